"""Commands that turn tracks into something to read."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, BadParameter, Option

from facesim.files import check_output

app = typer.Typer()


@app.command()
def report(
    track: Annotated[Path, Argument(help="A track (ours, OpenFace's or Live Link Face's), or a clip to fit first.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="The page; by default the track's name, with .html, here.")
    ] = None,
    face_id: Annotated[
        int | None, Option(min=0, metavar="N", help="Which face; by default the living one seen longest.")
    ] = None,
    title: Annotated[str | None, Option(help="The page's heading; by default the file's name.")] = None,
) -> None:
    """Write one HTML page: curves with error bands, episodes, motion energy, and the two sides compared."""
    if output:
        check_output(output, [track])
    if output and output.suffix.lower() not in (".html", ".htm"):
        raise BadParameter("its name must end in .html; a browser can print it to PDF", param_hint="--output")
    from facesim.reporting.page import report

    print(report(track, output, face_id, title))


@app.command()
def table(
    tracks: Annotated[list[Path], Argument(help="Tracks, or folders of them.")],
    output: Annotated[Path | None, Option("--output", "-o", help="The CSV; by default, stdout.")] = None,
    figure: Annotated[Path | None, Option(help="Also draw each clip's peak action units (.png, .svg, .pdf).")] = None,
    frames: Annotated[bool, Option("--frames", help="A row for each frame, not for each clip.")] = False,
) -> None:
    """Join many tracks into one table, with a row for each clip and face, and draw it."""
    if output and output.suffix.lower() not in (".csv", ".txt"):
        raise BadParameter("its name must end in .csv", param_hint="--output")
    from facesim.reporting.study import as_csv, table

    result = table(tracks, output, figure, frames)
    if not output:
        as_csv(result, sys.stdout)

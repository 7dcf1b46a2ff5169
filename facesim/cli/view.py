"""The command that opens the viewer."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from facesim.cli.options import FaceFile, FaceId, Mirrored, Neutral

app = typer.Typer()


@app.command()
def view(
    what: Annotated[
        str | None, Argument(help="A track, a clip or a camera number to play, or an expression to start from.")
    ] = None,
    face: FaceFile = None,
    web: Annotated[bool, Option("--web", help="Print its address and open no browser; run until Ctrl-C.")] = False,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="On this machine only; 0 takes a free one.")] = 0,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where what you save goes.")] = Path(),
    video: Annotated[
        Path | None,
        Option(help="The clip to show beside a track; by default one of the same name."),
    ] = None,
    neutral: Neutral = None,
    mirrored: Mirrored = False,
    face_id: FaceId = None,
) -> None:
    """Pose the face, pull its skin and peel its layers, or watch it follow a track, a clip or a camera."""
    from facesim.anatomy.face import load_face
    from facesim.viewer.opening import view

    view(what, load_face(face), web, port, output, video, neutral, mirrored, face_id)

"""Commands that turn tracks into something to read."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, BadParameter, Option
from typer.core import TyperCommand

from facesim.cli.options import CAMERA, Fov, Mirrored, Neutral
from facesim.files import check_output

app = typer.Typer()

_TRIALS = "Trials"
Tracks = Annotated[list[Path], Argument(help="Tracks, folders of them, or lists of them with their subjects.")]
Csv = Annotated[Path | None, Option("--output", "-o", help="The CSV; by default, stdout.")]
SkipSpeech = Annotated[bool, Option("--skip-speech", help="Leave out the frames in which a person speaks.")]
Readers = Annotated[int | None, Option("--jobs", "-j", min=1, help="Tracks to read at once; by default, up to 4.")]


class _OptionalEvents(TyperCommand):
    """Typer has no option whose value may be left out."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        bare = [
            word == "--events" and after.startswith("-") for word, after in zip(args, [*args[1:], "-"], strict=False)
        ]
        return super().parse_args(ctx, [word + "=" * is_bare for word, is_bare in zip(args, bare, strict=True)])


def _check_csv(path: Path | None, option: str) -> None:
    if path and path.suffix.lower() not in (".csv", ".txt"):
        raise BadParameter("its name must end in .csv", param_hint=option)


@app.command()
def report(
    track: Annotated[
        list[Path],
        Argument(
            help="A track, a clip or a folder of photos; several visits, in order; or a study's folder of tracks."
        ),
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="The page; by default the track's name, with .html, here.")
    ] = None,
    title: Annotated[str | None, Option(help="The page's heading; by default the file's name.")] = None,
    measures: Annotated[
        Path | None, Option(help="Also write each visit's measures of the two sides, as a CSV.")
    ] = None,
    face_id: Annotated[int | None, Option(min=0, metavar="N", help="Only this face.", rich_help_panel=CAMERA)] = None,
    neutral: Neutral = None,
    mirrored: Mirrored = False,
    ipd: Annotated[
        float | None,
        Option(
            min=20, max=100, metavar="MM", help="Distance between the pupils; by default, 63.", rich_help_panel=CAMERA
        ),
    ] = None,
    fov: Fov = None,
) -> None:
    """Write one HTML page: a clip's findings and curves, the course of several visits, or a study's quality."""
    if output:
        check_output(output, track)
    if output and output.suffix.lower() not in (".html", ".htm"):
        raise BadParameter("its name must end in .html; a browser can print it to PDF", param_hint="--output")
    _check_csv(measures, "--measures")
    from facesim.reporting.page import report

    options: dict[str, Any] = {"neutral": neutral, "mirrored": mirrored, "ipd": ipd, "fov": fov}
    print(report(track, output, face_id, title, measures=measures, **options))


@app.command(cls=_OptionalEvents)
def table(
    tracks: Tracks,
    output: Csv = None,
    figure: Annotated[
        Path | None, Option(help="Also draw the conditions, or else each clip's peaks (.png, .svg, .pdf).")
    ] = None,
    frames: Annotated[bool, Option("--frames", help="A row for each frame, not for each clip or trial.")] = False,
    signal: Annotated[
        list[str] | None, Option(metavar="NAME", help="Keep and draw only this muscle, unit or column; repeat it.")
    ] = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="The conditions to draw; by default, trial_type.")] = None,
    skip_speech: SkipSpeech = False,
    jobs: Readers = None,
    events: Annotated[
        str | None,
        Option(
            metavar="[FILE]",
            help="A row for each trial in a BIDS or PsychoPy file, or a folder of them; alone, in each clip's own.",
            rich_help_panel=_TRIALS,
        ),
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="S:S", help="Take off the mean of these seconds, as -1:0.", rich_help_panel=_TRIALS)
    ] = None,
    window: Annotated[
        str | None,
        Option(metavar="S:S", help="Seconds from the onset; by default, the trial.", rich_help_panel=_TRIALS),
    ] = None,
    onset: Annotated[
        str | None, Option(metavar="COLUMN", help="What starts a trial, as face.started.", rich_help_panel=_TRIALS)
    ] = None,
    clip_start: Annotated[
        str | None,
        Option(metavar="S|COLUMN", help="When the clip starts on the events' clock.", rich_help_panel=_TRIALS),
    ] = None,
    courses: Annotated[
        Path | None, Option(help="Also write each subject's mean time courses, as a CSV.", rich_help_panel=_TRIALS)
    ] = None,
) -> None:
    """Join many tracks into one table, with a row for each clip or trial and face, and draw it."""
    _check_csv(output, "--output")
    _check_csv(courses, "--courses")
    for name, value in {
        "baseline": baseline,
        "window": window,
        "onset": onset,
        "clip-start": clip_start,
        "courses": courses,
    }.items():
        if value is not None and events is None:
            raise BadParameter("it is for trials; add --events", param_hint=f"--{name}")
    from facesim.study.rows import write_csv
    from facesim.study.table import table

    result = table(
        tracks,
        output,
        figure,
        frames,
        events=True if events == "" else events,
        baseline=baseline,
        window=window,
        signals=signal,
        by=by,
        skip_speech=skip_speech,
        courses=courses,
        onset=onset,
        clip_start=clip_start,
        jobs=jobs,
    )
    if not output:
        write_csv(result, sys.stdout)


@app.command()
def synchrony(
    tracks: Tracks,
    output: Csv = None,
    figure: Annotated[Path | None, Option(help="Also draw it (.png, .svg, .pdf).")] = None,
    partner: Annotated[Path | None, Option(help="The other person's track, if each had a camera.")] = None,
    signal: Annotated[
        list[str] | None, Option(metavar="NAME", help="A muscle, unit or column; by default, zygomaticus_major.")
    ] = None,
    window: Annotated[float, Option(metavar="S", help="The length of each window.")] = 5,
    lag: Annotated[float, Option(metavar="S", help="The most by which either may follow the other.")] = 2,
    windows: Annotated[bool, Option("--windows", help="A row for each window and lag, not for each pair.")] = False,
    skip_speech: SkipSpeech = False,
    jobs: Readers = None,
) -> None:
    """For each pair of faces: who speaks, and their windowed, lagged correlation beside a shuffled baseline."""
    _check_csv(output, "--output")
    from facesim.study.pairs import synchrony
    from facesim.study.rows import write_csv

    options: dict[str, Any] = {"window": window, "lag": lag, "windows": windows, "skip_speech": skip_speech}
    result = synchrony(tracks, output, figure, partner=partner, signals=signal, jobs=jobs, **options)
    if not output:
        write_csv(result, sys.stdout)

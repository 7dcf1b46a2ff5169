"""The command that measures clips."""

import shutil
import signal
import sys
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer
from typer import Argument, BadParameter, Option

from facesim.cli.options import CAMERA, Fov, Jobs, Mirrored, exit_with
from facesim.errors import FacesimError
from facesim.files import TRACK_SUFFIXES, check_output

app = typer.Typer()


class Format(StrEnum):
    facesim = "facesim"
    openface = "openface"
    arkit = "arkit"


class Measure(StrEnum):
    both = "both"
    flow = "flow"
    landmarks = "landmarks"
    snakes = "snakes"


@app.command()
def fit(
    sources: Annotated[
        list[str],
        Argument(
            help="Videos, photos, folders of them or of frames, a study's list or a BIDS folder;"
            " or a camera number, a pipe, - or an address."
        ),
    ],
    output: Annotated[
        str | None, Option("--output", "-o", metavar="PATH", help="A CSV file, or a folder; by default, stdout.")
    ] = None,
    overlay: Annotated[
        Path | None, Option(help="A check video (.mp4, .gif) or picture (.png); for many clips, a folder.")
    ] = None,
    stream: Annotated[
        list[str] | None,
        Option(metavar="URL", help="Also send each frame to osc://HOST:PORT, lsl://NAME or livelink://HOST:PORT."),
    ] = None,
    format: Annotated[Format, Option(help="Our track, OpenFace's CSV or Live Link Face's.")] = Format.facesim,
    measure: Annotated[Measure, Option(help="What the filter is fed.")] = Measure.both,
    fast: Annotated[bool, Option("--fast", help="Interpolate more frames; slight movements suffer.")] = False,
    neutral: Annotated[
        list[str] | None,
        Option(
            help="The face at rest: a photo, a clip, a folder of one person's clips, a time range (0:1.5) or a .face."
            " Repeat it for several people.",
            rich_help_panel=CAMERA,
        ),
    ] = None,
    mirrored: Mirrored = False,
    ipd: Annotated[
        float | None,
        Option(
            min=20, max=100, metavar="MM", help="Distance between the pupils; by default, 63.", rich_help_panel=CAMERA
        ),
    ] = None,
    fov: Fov = None,
    face_id: Annotated[
        int | None, Option(min=0, metavar="N", help="Keep only this face.", rich_help_panel=CAMERA)
    ] = None,
    jobs: Jobs = None,
    scheduler: Annotated[str | None, Option(metavar="URL", help="Fit on the workers of this Dask scheduler.")] = None,
) -> None:
    """Measure each muscle, and the head's pose, in video. A camera or a stream runs until Ctrl-C."""
    from facesim.vision.footage import is_live

    people = dict(enumerate(neutral)) if neutral and len(neutral) > 1 else neutral[0] if neutral else None
    options = {"neutral": people, "mirrored": mirrored, "ipd": ipd, "fov": fov, "face_id": face_id}
    options |= {"measure": measure.value, "fast": fast}
    live = any(map(is_live, sources))
    if _names_folder(output) or len(sources) > 1 or (not live and _holds_videos(Path(sources[0]))):
        if live:
            raise BadParameter("a camera, a pipe or a stream is fitted by itself, into a file", param_hint="--output")
        if stream:
            raise BadParameter("it sends one clip or camera, not many", param_hint="--stream")
        _fit_many([*map(Path, sources)], output, overlay, format.value, jobs, scheduler, options)
    elif scheduler:
        raise BadParameter("it fits clips into a folder; add -o FOLDER/", param_hint="--scheduler")
    else:
        file = None if output in (None, "-") else Path(str(output))
        _fit_one(sources[0], file, overlay, format.value, stream or [], options | {"jobs": jobs})


def _names_folder(output: str | None) -> bool:
    if output is None or output == "-":
        return False
    path = Path(output)
    return output.endswith(("/", "\\")) or path.is_dir() or not (path.suffix or path.exists())


def _holds_videos(source: Path) -> bool:
    """A folder of frames is one clip, whatever else is in it."""
    if not source.is_dir():
        return source.suffix.lower() in TRACK_SUFFIXES and _is_study(source)
    from facesim.vision.clips import find_clips
    from facesim.vision.footage import PHOTO_SUFFIXES

    clips = find_clips([source])
    return source not in clips and any(clip.suffix.lower() not in PHOTO_SUFFIXES for clip in clips)


def _is_study(table: Path) -> bool:
    from facesim.formats.studies import is_study

    return is_study(table)


def _fit_one(
    source: str, output: Path | None, overlay: Path | None, format: str, stream: list[str], options: dict[str, Any]
) -> None:
    from facesim.batch.job import Job
    from facesim.track import TRACK
    from facesim.vision.footage import is_live

    live, neutral = is_live(source), options["neutral"]
    inputs = [None if live else source, *(neutral.values() if isinstance(neutral, dict) else [neutral])]
    for path, kind in ((output, TRACK), (overlay, None)):
        if path:
            check_output(path, inputs, kind)
    if output and output.suffix.lower() not in (".csv", ".txt"):
        raise BadParameter("a track's name ends in .csv; for a video, use --overlay", param_hint="--output")
    if overlay and overlay.suffix.lower() not in (".mp4", ".gif", ".png"):
        raise BadParameter("its name must end in .mp4, .gif or .png", param_hint="--overlay")
    if (live or stream) and not output and format == Format.facesim and "-" not in stream:
        stream = [*stream, "-"]
    if live:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that `timeout` and `kill` keep the track too
        if sys.stderr.isatty():
            print("Ctrl-C ends the run and keeps its track", file=sys.stderr)
    fitted = Job(source, format, overlay, options | {"stream": stream}).run()
    if output:
        fitted.save(output)
    elif "-" not in stream:
        with TemporaryDirectory() as folder:
            fitted.save(Path(folder, "track.csv"))
            with Path(folder, "track.csv").open(encoding="utf-8") as file:
                shutil.copyfileobj(file, sys.stdout)
    if fitted.overlay_error:
        raise FacesimError(f"{fitted.overlay_error}; the track was written")


def _fit_many(
    sources: list[Path],
    folder: str | None,
    overlays: Path | None,
    format: str,
    jobs: int | None,
    scheduler: str | None,
    options: dict[str, Any],
) -> None:
    if folder is None or folder == "-" or (folder.lower().endswith(".csv") and not Path(folder).is_dir()):
        hint = "many clips get a CSV each, so name a folder; `facesim table` then joins them"
        raise BadParameter(hint, param_hint="--output")
    if overlays and overlays.suffix.lower() in (".mp4", ".gif", ".png"):
        raise BadParameter("where -o is a folder, this is a folder too", param_hint="--overlay")
    from facesim.batch.many import fit_many

    batch = fit_many(
        sources, folder, format, overlays, jobs, scheduler, None if sys.stderr.isatty() else _log, **options
    )
    counts = {
        "fitted": len(batch.tracks) - len(batch.kept),
        "done before": len(batch.kept),
        "failed": len(batch.failed),
    }
    print(f"{folder}: " + ", ".join(f"{count} {what}" for what, count in counts.items() if count), file=sys.stderr)
    exit_with(batch.failed.values())


def _log(clip: Path, count: int, total: int) -> None:
    """Progress for a log file, where a bar would be noise."""
    print(f"{count}/{total} {clip}", file=sys.stderr)

"""The commands for facial features, identity, posture, gait and voice."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, BadParameter, Option

from facesim.cli.options import Json, exit_with, print_json
from facesim.errors import FacesimError
from facesim.progress import progress

app = typer.Typer()

_PANEL = "Beyond expressions"
_Video = Annotated[Path | None, Option(help="A check video (.mp4 or .gif).")]


class LocateMethod(StrEnum):
    mesh = "mesh"
    edges = "edges"
    groups = "groups"


class PostureMethod(StrEnum):
    pose = "pose"
    silhouette = "silhouette"


class GaitMethod(StrEnum):
    outline = "outline"
    contours = "contours"


@app.command(rich_help_panel=_PANEL)
def locate(
    photo: Path,
    method: Annotated[LocateMethod, Option(help="The landmark model, or oriented edges.")] = LocateMethod.mesh,
    overlay: Annotated[Path | None, Option(help="A check picture (.png).")] = None,
    as_json: Json = False,
) -> None:
    """Find the eyes, nose and mouth in a photo."""
    from facesim.person_analysis.locate import locate

    rows = [vars(region) for region in locate(photo, method.value, overlay)]
    _print(rows, as_json, "{name:<10} x {x:7.1f}  y {y:7.1f}  box {box}")


@app.command(rich_help_panel=_PANEL)
def identify(
    photos: list[Path],
    gallery: Annotated[Path, Option(metavar="DIR", help="A folder of photos, each named after its person.")],
    as_json: Json = False,
) -> None:
    """Name the person in a photo, whatever the expression. Not for access control."""
    from facesim.person_analysis.identify import identify, read_people

    people = read_people(gallery)
    _label_each(photos, lambda photo: identify(photo, people), as_json)


@app.command(rich_help_panel=_PANEL)
def posture(
    clip: Path,
    method: Annotated[
        PostureMethod, Option(help="A body-pose model, or the silhouette against a learnt background.")
    ] = PostureMethod.pose,
    overlay: _Video = None,
    as_json: Json = False,
) -> None:
    """Tell standing, sitting, squatting and lying through a clip."""
    from facesim.person_analysis.posture import posture

    rows = [vars(span) for span in posture(clip, method.value, overlay)]
    _print(rows, as_json, "{start:7.2f} to {end:7.2f} s  {posture}")


@app.command(rich_help_panel=_PANEL)
def gait(
    clips: list[Path],
    gallery: Annotated[Path, Option(metavar="CSV", help="Labels of clips of known walkers: file, label.")],
    method: Annotated[GaitMethod, Option(help="The whole outline, or only snakes along it.")] = GaitMethod.outline,
    overlay: _Video = None,
    as_json: Json = False,
) -> None:
    """Name a walker by the moving outline."""
    if overlay and len(clips) > 1:
        raise BadParameter("it shows one clip; name only one", param_hint="--overlay")
    from facesim.person_analysis.gait import gait, read_walkers

    walkers = gallery if len(clips) == 1 else read_walkers(gallery)
    _label_each(clips, lambda clip: gait(clip, walkers, method.value, overlay), as_json)


@app.command(rich_help_panel=_PANEL)
def voice(clips: Annotated[list[Path], Argument(help="Videos or sound files.")], as_json: Json = False) -> None:
    """Tell active speech (happy, surprised, angry) from passive (neutral, sad)."""
    from facesim.person_analysis.voice import voice

    _label_each(clips, voice, as_json)


def _label_each(files: list[Path], label: Callable[[Path], object], as_json: bool) -> None:
    """A file that cannot be used is reported, and does not stop the others."""
    rows: list[dict[str, Any]] = []
    for file in progress(files, "Reading", len(files)):
        try:
            rows.append({"file": str(file), **vars(label(file))})
        except FacesimError as error:
            rows.append({"file": str(file), "label": None, "error": str(error)})
    errors = [row["error"] for row in rows if "error" in row]
    if len(errors) < len(rows):
        _print([row for row in rows if as_json or "error" not in row], as_json, "{file}: {label}")
    exit_with(errors)


def _print(rows: list[dict[str, Any]], as_json: bool, line: str) -> None:
    if as_json:
        print_json(rows)
    else:
        print("\n".join(map(line.format_map, rows)))

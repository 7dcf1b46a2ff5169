"""What the viewer can open, and how each kind is told and read."""

import asyncio
import os
from collections.abc import Mapping
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from facesim import facs
from facesim.anatomy.face import Face, load_face
from facesim.errors import FacesimError
from facesim.expressions import controls_named
from facesim.files import PathLike
from facesim.formats.meshes import MESH_SUFFIXES
from facesim.formats.tracks import is_track, read_track, track_if_dataframe
from facesim.track import Track
from facesim.viewer import sources
from facesim.viewer.takes import Take
from facesim.viewer.tissue import healthy_model
from facesim.vision.footage import VIDEO_SUFFIXES, Footage, open_footage
from facesim.workers import start_worker

if TYPE_CHECKING:
    from facesim.tracking.neutral import Neutral

Opened = sources.Source | np.ndarray
"""What plays, or the first values of a pose."""


def prepare(
    what: Any,
    video: PathLike | None = None,
    neutral: "Neutral | None" = None,
    mirrored: bool = False,
    face_id: int | None = None,
) -> Opened:
    """Nothing slow is done until a source is started."""
    name, beside = "the track", None if video is None else open_footage(Path(video), mirrored)
    if isinstance(what, str | os.PathLike) and is_track(what):
        name, what, beside = str(what), read_track(what), beside or _clip_beside(Path(what), mirrored)
    if isinstance(what := track_if_dataframe(what), Track):
        if len(what) == 1 and what.seen[0] and not beside and "status" not in what:  # a saved pose
            facs.check_activations(what.activations)
            return Take(what, (0, 0)).poses[0]
        return sources.playing(name, what, face_id, beside)
    if beside:
        raise FacesimError(f"{video}: a video goes beside a track; name the track too, or view the video by itself")
    if isinstance(what, str) and not _names_footage(what):
        return controls_named(what)
    if what is None or isinstance(what, Mapping):
        return facs.controls_of(what or {})
    return sources.fitting(open_footage(what), face_id, neutral=neutral, mirrored=mirrored)


def _names_footage(text: str) -> bool:
    """Or else an expression, whose numbers may look like an ending: `jaw_open=0.4`."""
    if "=" in text:
        return os.path.exists(text)  # noqa: PTH110  (Path.exists raises for a long name)
    return text.isdecimal() or "." in text or "/" in text or Path(text).is_dir()


def _clip_beside(track: Path, mirrored: bool) -> Footage | None:
    """The video that a track was named after, if it is there and can be read."""
    with suppress(FacesimError, OSError):
        for path in sorted(track.parent.iterdir()):
            if path.stem == track.stem and path.suffix.lower() in VIDEO_SUFFIXES:
                return open_footage(path, mirrored)
    return None


def sort_out(paths: list[Path]) -> tuple[Path | None, Path | None, Path | None]:
    """The head, what it is to perform, and the video beside that. Files that come with a mesh are its textures."""
    heads = [path for path in paths if path.suffix.lower() in (".face", *MESH_SUFFIXES)]
    tracks = [path for path in paths if is_track(path)]
    others = [path for path in paths if path not in heads + tracks]
    if heads and heads[0].suffix.lower() != ".face":
        others = [path for path in others if path.suffix.lower() in VIDEO_SUFFIXES]
    if max(map(len, (heads, tracks, others))) > 1:
        raise FacesimError("open one head, one track and one clip or photo at a time")
    head, track, footage = (next(iter(found), None) for found in (heads, tracks, others))
    return (head, track, footage) if track else (head, footage, None)


async def face_of(path: Path) -> Face:
    """Rigged and reduced in a process of its own, since that can take a minute."""
    worker = start_worker()
    try:
        return await asyncio.wrap_future(worker.submit(_built, path))
    except BrokenExecutor as error:
        raise FacesimError(f"{path}: building its face ended the process; it may need more memory") from error
    finally:
        worker.shutdown(kill_workers=True)


def _built(path: Path) -> Face:
    from facesim.rigging.faces import rig

    face = (load_face if path.suffix.lower() == ".face" else rig)(path)
    face.lattice, healthy_model(face)  # noqa: B018
    return replace(face)

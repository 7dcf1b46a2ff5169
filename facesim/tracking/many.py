"""Many clips: which ones a list of files and folders holds, and their tracks, fitted on all cores."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from facesim.errors import FacesimError
from facesim.files import PathLike
from facesim.track import Track
from facesim.tracking.chart import chart
from facesim.tracking.fitting import fit
from facesim.tracking.neutral import learn_person, time_range
from facesim.vision.footage import PHOTO_SUFFIXES, VIDEO_SUFFIXES, files_in
from facesim.workers import run_all

OVERLAY_ENDING = ".overlay.mp4"


def find_clips(sources: Iterable[PathLike]) -> list[Path]:
    """The files named, and the videos, photos and folders of frames at any depth in the folders named; each once."""
    found: dict[str, Path] = {}
    for source in map(Path, sources):
        clips = list(_clips_in(source, set())) if source.is_dir() else [source]
        if not clips:
            raise FacesimError(f"{source}: the folder holds no videos or photos; check its name")
        for clip in clips:
            found.setdefault(os.path.abspath(clip), clip)  # noqa: PTH100 (a link keeps its own name)
    return list(found.values())


def _clips_in(folder: Path, visited: set[Path]) -> Iterator[Path]:
    visited.add(folder.resolve())
    yield from (path for path in files_in(folder, VIDEO_SUFFIXES) if not path.name.endswith(OVERLAY_ENDING))
    photos = files_in(folder, PHOTO_SUFFIXES)
    yield from [folder] if _are_frames(photos) else photos
    for inner in sorted(folder.iterdir()):
        if inner.is_dir() and not inner.name.startswith(".") and inner.resolve() not in visited:
            yield from _clips_in(inner, visited)


def _are_frames(photos: list[Path]) -> bool:
    """Frames share a name, and nearly all are numbered in even steps."""
    matches = [re.fullmatch(r"(.*?)(\d+)(\D*)", photo.name) for photo in photos]
    if len(photos) < 3 or not all(matches) or len({(match[1], match[3]) for match in matches if match}) > 1:
        return False
    steps = Counter(later - earlier for earlier, later in pairwise(int(match[2]) for match in matches if match))
    return max(steps.values()) >= 0.9 * steps.total()


def shared_options(options: dict[str, Any]) -> dict[str, Any]:
    """The options of `fit`, with the work that all clips have in common done once: the model, and the neutral face."""
    chart()
    neutral = options.get("neutral")
    if neutral is None or time_range(neutral):
        return options
    return options | {"neutral": learn_person(neutral, options.get("mirrored", False), options.get("fov"))}


@dataclass(frozen=True)
class _Work:
    function: Callable[..., Any]
    source: Any
    options: dict[str, Any]

    def __str__(self) -> str:
        return str(self.source)

    def run(self) -> Any:
        return self.function(self.source, **self.options)


def fit_each(
    sources: Sequence[PathLike],
    jobs: int | None = None,
    scheduler: str | None = None,
    by_subject: Sequence[str] | None = None,
    **options: Any,
) -> Iterator[tuple[PathLike, Track | FacesimError]]:
    """Each source with its track or its error, as they finish. The `options` are those of `fit`.

    `by_subject` says whom each source shows; a person's neutral face is then learnt once, from all their clips.
    """
    options = shared_options(options)
    groups: dict[str, list[PathLike]] = {}
    for subject, source in zip(by_subject or [""] * len(sources), sources, strict=True):
        groups.setdefault(subject, []).append(source)
    people: Iterable[tuple[Any, Any]] = [(sources, options.get("neutral"))]
    if by_subject:
        camera = {name: options[name] for name in ("mirrored", "fov") if name in options}
        learning = [_Work(learn_person, clips, camera) for clips in groups.values()]
        people = ((work.source, person) for work, person in run_all(_Work.run, learning, jobs, scheduler))
    fits = [
        _Work(fit, clip, options | {"neutral": None if isinstance(person, FacesimError) else person})
        for clips, person in people  # where no clip showed the person, each is left to give its own error
        for clip in clips
    ]
    for work, result in run_all(_Work.run, fits, jobs, scheduler):
        yield work.source, result

"""A visit: one person's clip or set of photos. Several give a course."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas

import facesim
from facesim.clinic.examination import Examination, examine_tracks
from facesim.errors import FacesimError
from facesim.files import shown_name
from facesim.formats.table import is_dataframe
from facesim.formats.tracks import is_track, read_track
from facesim.progress import progress
from facesim.recognition.sources import find_inputs
from facesim.track import Track

_MOST_PHOTOS = 30  # more are the frames of a clip
_AT_REST = re.compile(r"(?<![a-z])(rest(ing)?|neutral|repose)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Visit:
    name: str
    tracks: Sequence[Track]
    """Of everyone in each clip or photo."""
    face_id: int | None = None

    @cached_property
    def patient(self) -> list[Track]:
        """One face of each."""
        return [track.one_face(self.face_id, self.name) for track in self.tracks]

    @cached_property
    def examination(self) -> Examination:
        return examine_tracks(self.patient)


def examine(visits: Any, face_id: int | None = None, **options: Any) -> pandas.DataFrame:
    """The two sides compared, with a row for each visit and measure.

    A visit is a track, a DataFrame, a track's file, a clip, or a folder of one person's photos, clips or tracks. Give
    one, a list in order, or a dictionary by name. The `options` are those of `fit`, for footage.
    """
    return measures_of(read_visits(named_sources(visits), face_id, options))


def measures_of(visits: Sequence[Visit]) -> pandas.DataFrame:
    rows = [
        (
            visit.name,
            name,
            pair.left,
            pair.right,
            pair.difference,
            pair.asymmetry,
            pair.side,
            pair.doubt and str(pair.doubt),
        )
        for visit in visits
        for name, pair in visit.examination.measures.items()
    ]
    numbers = ["left", "right", "difference", "asymmetry"]
    frame = pandas.DataFrame(rows, columns=["visit", "measure", *numbers, "side", "doubt"])
    return frame.astype(dict.fromkeys(numbers, float))


def named_sources(sources: Any) -> list[tuple[str, Any]]:
    """One source, a list of them or a dictionary, each with a name that no other has. Dates in all names sort them."""
    named = _named(sources)
    days = days_of([name for name, _ in named])
    return [named[place] for place in sorted(range(len(days)), key=days.__getitem__)] or named


def days_of(names: list[str]) -> list[int]:
    """The dates in some names, as counts of days; none unless each name holds one."""
    try:
        return [date.fromisoformat(re.findall(r"\d{4}-\d\d-\d\d", name)[0]).toordinal() for name in names]
    except (ValueError, IndexError):
        return []


def _named(sources: Any) -> list[tuple[str, Any]]:
    if isinstance(sources, Mapping):
        return [(str(name), source) for name, source in sources.items()]
    listed = [sources] if isinstance(sources, str | os.PathLike | Track) or is_dataframe(sources) else list(sources)
    paths = [Path(source).absolute() if isinstance(source, str | os.PathLike) else None for source in listed]
    for depth in (1, 2, 3):
        names = [shown_name(Path(*path.parts[-depth:])) if path else "" for path in paths]
        if len(set(names)) == len(set(paths)):
            break
    numbered = [f"Visit {number}" if len(listed) > 1 else "Track" for number in range(1, len(listed) + 1)]
    return [(name or number, source) for name, number, source in zip(names, numbered, listed, strict=True)]


def read_visits(named: list[tuple[str, Any]], face_id: int | None, options: dict[str, Any]) -> list[Visit]:
    if not named:
        raise FacesimError("there is no visit; name a track, a clip or a folder of photos")
    return [Visit(name, _tracks_of(source, options), face_id) for name, source in named]


def _tracks_of(source: Any, options: dict[str, Any]) -> list[Track]:
    files = _files_of(Path(source)) if isinstance(source, str | os.PathLike) else []
    if not files or all(map(is_track, files)):
        if given := [name for name, value in options.items() if value]:
            raise FacesimError(f"{given[0]} is for fitting footage, and this is a track; give it to `facesim fit`")
        return [read_track(file) for file in files or [source]]
    if len(files) > 1:
        from facesim.tracking.neutral import learn_person, time_range

        neutral = options.get("neutral") or [file for file in files if _AT_REST.search(file.stem)] or files
        if not time_range(neutral):
            options = options | {"neutral": learn_person(neutral, options.get("mirrored", False), options.get("fov"))}
    return [facesim.fit(file, **options) for file in progress(files, f"Fitting {source}")]


def _files_of(source: Path) -> list[Path]:
    """A clinic's photos may be numbered, and as alike as a clip's frames."""
    if not source.is_dir():
        return [source]
    from facesim.vision.footage import PHOTO_SUFFIXES, files_in

    photos, found = files_in(source, PHOTO_SUFFIXES), find_inputs([source])
    return photos if found == [source] and len(photos) <= _MOST_PHOTOS else found

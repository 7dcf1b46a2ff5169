"""Which events belong to which track."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from facesim.errors import FacesimError
from facesim.files import TRACK_SUFFIXES
from facesim.formats.events import Events, events_beside, read_events
from facesim.formats.studies import SUBJECT_COLUMNS
from facesim.formats.table import folded
from facesim.recognition.sources import tables_in
from facesim.study.records import Face, Record, is_path

_CLIP_COLUMNS = ("clip", "file")


@dataclass(frozen=True)
class Schedule:
    """Where one track's events are."""

    onset: str | None
    clip_start: str
    given: Events | Path | None = None
    """Those that the call names."""
    search: bool = False
    """Whether to look beside the clip and the track."""

    def events_for(self, record: Record, face: Face) -> Events | None:
        rows = [*filter(None, [face.listed]), *record.listed]
        start = next((row.clip_start for row in rows if row.clip_start), self.clip_start)
        if isinstance(self.given, Events):
            return self.given.starting_at(start)
        path = next((Path(row.events) for row in rows if row.events), self.given)
        path = path or (_beside(record) if self.search else None)
        return read_events(path, self.onset).starting_at(start) if path else None


def _files_of(record: Record) -> list[Path]:
    return [file for file in (record.source, record.origin) if isinstance(file, Path)]


def _beside(record: Record, folder: Path | None = None) -> Path | None:
    return next(filter(None, (events_beside(file, folder) for file in _files_of(record))), None)


def schedules_for(records: Sequence[Record], events: Any, onset: str | None, clip_start: str) -> list[Schedule]:
    """`events` is True to find each track's own, a folder to find them in, or one file or DataFrame for them all."""
    plain = Schedule(onset, clip_start)
    if events is True:
        return [replace(plain, search=True)] * len(records)
    if is_path(events) and Path(events).is_dir():
        return [replace(plain, given=path) for path in _in_folder(records, Path(events))]
    return [replace(plain, given=own) for own in _shared_out(records, read_events(events, onset))]


def _keys(record: Record) -> list[str]:
    """The ways in which a table may name a clip, the most exact first."""
    names = [record.file, record.clip, *(file.name for file in _files_of(record))]
    return [_key(name) for name in (*names, *(file.stem for file in _files_of(record)))]


def _key(name: str) -> str:
    return folded(PureWindowsPath(name).as_posix())


def _subject_key(name: str) -> str:
    """A spreadsheet drops leading zeros, and BIDS adds a prefix."""
    name = folded(name).removeprefix("sub_")
    return str(int(name)) if name.isdecimal() else name


def _in_folder(records: Sequence[Record], folder: Path) -> list[Path | None]:
    """A track's file is named after it or its clip; or, as PsychoPy names them, it starts with the subject's name."""
    files = tables_in(folder, TRACK_SUFFIXES)
    by_name, by_subject = defaultdict(list), defaultdict(list)
    for file in files:
        by_name[_key(re.sub(r"(?i)[_.-]events$", "", file.stem))].append(file)
        by_subject[_subject_key(file.stem.split("_")[0])].append(file)
    clips = Counter(_subject_key(row.subject) for record in records for row in record.listed)
    found = []
    for record in records:
        named = [file for key in _keys(record) for file in by_name[key] if file not in _files_of(record)]
        subjects = [_subject_key(row.subject) for row in record.listed if row.subject]
        fitting = [*dict.fromkeys(named)] or [*filter(None, [_beside(record, folder)])]
        if not fitting and any(by_subject[subject] for subject in subjects):
            fitting = [file for subject in subjects for file in by_subject[subject] * clips[subject]]
        if len(fitting) > 1:
            raise FacesimError(
                f"{record}: cannot tell whether {fitting[0]} is its; name its events in the list of clips"
            )
        found.append(next(iter(fitting), None))
    return found


def _shared_out(records: Sequence[Record], events: Events) -> list[Events | None]:
    """A column that names clips or subjects gives each its own rows. Without one, all tracks have all of them."""
    clips, subjects = events.column(*_CLIP_COLUMNS), events.column(*SUBJECT_COLUMNS)
    if clips is not None:
        rows = _rows_by([*map(_key, clips)])
        # A name without its folder or ending serves, if that leaves no doubt.
        ours = Counter(key for record in records for key in set(_keys(record)))
        short = [(name, key) for key in rows for name in {PureWindowsPath(key).name, PureWindowsPath(key).stem}]
        theirs = Counter(name for name, _ in short)
        rows = {name: rows[key] for name, key in short if theirs[name] == ours[name] == 1} | rows
        matches = [next((rows[key] for key in _keys(record) if key in rows), None) for record in records]
        if any(match is not None for match in matches):  # or else it names the stimuli
            return [None if match is None else events.rows(match) for match in matches]
    if subjects is None or len(records) == 1 == len(set(subjects)):
        return [events] * len(records)
    rows = _rows_by([*map(_subject_key, subjects)])
    names = [[row.subject for row in record.listed if row.subject] or [record.clip] for record in records]
    matches = [next((rows[key] for key in map(_subject_key, own) if key in rows), None) for own in names]
    return [None if match is None else events.rows(match) for match in matches]


def _rows_by(keys: list[str]) -> dict[str, np.ndarray]:
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        rows[key].append(row)
    return {key: np.array(own) for key, own in rows.items()}

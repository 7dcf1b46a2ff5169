"""The tracks of a study, each with what is known of its clip and of the people in it."""

import os
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from facesim.errors import FacesimError, FacesimWarning
from facesim.files import TRACK_SUFFIXES, Kind, first_rows, shown_name, true_path
from facesim.formats.events import is_events
from facesim.formats.studies import Listed, bids_rows, entities, from_notes, is_study, read_study
from facesim.formats.table import is_dataframe
from facesim.formats.tracks import is_track, read_track
from facesim.journal import FAILED, Journal
from facesim.recognition.sources import current, tables_in
from facesim.track import Track


def _is_table(path: Path) -> bool:
    names = first_rows(path)[0]
    measured = any(name.endswith(("_peak", "_asymmetry")) for name in names)
    ours = measured or bool(names & {"jaw_open", "trial_time", "correlation"})
    return names >= {"clip", "file"} and ours or names >= {"trial_time", "trials"} or names >= {"visit", "asymmetry"}


TABLE = Kind("a table of facesim's", _is_table)


@dataclass(frozen=True)
class Face:
    """One face of a record."""

    number: int
    track: Track
    listed: Listed | None
    labels: dict[str, object]
    """The table's columns that say who and where this is."""


@dataclass(frozen=True)
class Record:
    clip: str
    file: str
    """Names, for the table."""
    source: Path | Track
    origin: Path | None = None
    """The clip, if the track's folder remembers it."""
    listed: list[Listed] = field(default_factory=list)
    named: bool = True
    """False if it was found in a folder, where it may be no track at all."""

    def __str__(self) -> str:
        return str(self.source) if isinstance(self.source, Path) else self.clip

    def faces(self, track: Track) -> list[Face]:
        """A listed person is the face at their position, or else the main one. Nobody is guessed at."""
        company, people = track.company, {}
        for one in self.listed:
            if one.position is None:
                people[track.main_face] = one
            elif len(company) >= max(len(self.listed), 2, one.position + 1, -one.position):
                people[company[one.position]] = one
        faces = []
        for number, own in track.each_face().items():
            row = people.get(number)
            labels = {"clip": self.clip, "file": self.file, "face": number, "subject": row and row.subject or None}
            labels |= {"position": place_of(number, track), "neutral": _origin_of_rest(own, row)}
            faces.append(Face(number, own, row, labels))
        return faces

    def own_columns(self, face: Face) -> dict[str, str]:
        """The list's. A face that is not listed gets what all who are have in common."""
        first, *others = [face.listed] if face.listed else self.listed or [Listed(Path())]
        return {name: cell for name, cell in first.columns.items() if all(o.columns.get(name) == cell for o in others)}


def place_of(number: int, track: Track) -> str | None:
    """Where a face is in the picture, among several."""
    company = track.company
    if len(company) < 2 or number not in company or track.places is None:
        return None
    return ("left", "right")[company.index(number)] if len(company) == 2 else str(company.index(number) + 1)


def _origin_of_rest(track: Track, row: Listed | None) -> str | None:
    if "neutral_given" not in track:
        return None
    return (row and row.neutral or "named") if track["neutral_given"][track.seen][-1] else "clip"


def sources_of(tracks: Any, word: str = "track") -> list[tuple[str, Any]]:
    """Each source with its name, which for a path is empty."""
    if isinstance(tracks, Mapping):
        return [(str(name), source) for name, source in tracks.items()]
    listed = [tracks] if isinstance(tracks, str | os.PathLike | Track) or is_dataframe(tracks) else list(tracks)
    return [("" if is_path(one) else f"{word} {number}", one) for number, one in enumerate(listed, 1)]


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def find_records(sources: list[tuple[str, Any]]) -> list[Record]:
    """In Tracks, DataFrames, files, folders and lists of tracks, as `sources_of` gives them."""
    found: dict[Path, Record] = {}
    for source in (Path(source) for name, source in sources if not name):
        for record in _records_in(source):
            assert isinstance(record.source, Path)
            found.setdefault(true_path(record.source), record)
    paths = [record.source for record in found.values() if isinstance(record.source, Path)]
    kept = set(current(paths))
    records = _with_names([record for record in found.values() if record.source in kept])
    return records + [Record(name, name, read_track(source)) for name, source in sources if name]


def _records_in(source: Path) -> Iterator[Record]:
    if source.is_dir():
        paths = (path for path in tables_in(source, TRACK_SUFFIXES) if not is_events(path))
        yield from (Record("", "", path, named=False) for path in paths if path.name != "participants.tsv")
    elif source.is_file() and is_track(source) and not TABLE.matches(source) and is_study(source):
        rows = defaultdict(list)
        for row in read_study(source):
            if not is_track(row.file):
                raise FacesimError(f"{source}: lists footage; fit it with `facesim fit {source} -o FOLDER/`")
            rows[row.file].append(replace(row, neutral=""))
        yield from (Record("", "", path, listed=listed) for path, listed in rows.items())
    else:
        yield Record("", "", source)


def _with_names(records: list[Record]) -> list[Record]:
    """Each track's name, and its clip where the folder remembers that, below the folder that holds all the clips."""
    if not records:
        return []
    paths = [Path(os.path.normpath(Path(str(record.source)).absolute())) for record in records]
    journals = {folder: Journal(folder) for folder in {path.parent for path in paths}}
    origins = [journals[path.parent].source_of(path.name) for path in paths]
    clips = _below([path.with_suffix("") for path in paths])
    files = _below([origin or path for origin, path in zip(origins, paths, strict=True)])
    in_bids = {row.file: [row] for row in bids_rows([path for path in paths if "sub" in entities(path)])}
    named = []
    for record, path, origin, clip, file in zip(records, paths, origins, clips, files, strict=True):
        notes = journals[path.parent].entries[path.name][-1].notes if origin else ""
        noted = from_notes(notes, origin or path, path.parent.resolve())
        listed = record.listed or (noted if any(row.subject for row in noted) else in_bids.get(path, noted))
        named.append(replace(record, clip=clip, file=file, origin=origin, listed=listed))
    return named


def _below(paths: list[Path]) -> list[str]:
    top = os.path.commonpath([path.parent for path in paths])
    return [shown_name(path.relative_to(top)) for path in paths]


def unfitted_in(folder: Path) -> list[tuple[str, str]]:
    """The clips that a run into this folder left without a track: each one's name, and why."""
    journal, missing = Journal(folder), []
    for name, entries in journal.entries.items():
        failed = entries[-1].content == FAILED
        if name.endswith(".csv") and (failed or journal.is_claimed(name) and not (folder / name).exists()):
            why = (entries[-1].notes or "It could not be fitted.") if failed else "Its fit has not ended."
            missing.append((shown_name(Path(name).with_suffix("")), why))
    return missing


def read_record(record: Record, without: Collection[str] = ()) -> Track | None:
    """A file in a folder that is no track is passed over: with a warning, unless it is a table of ours or a list."""
    try:
        if record.named or not TABLE.matches(Path(str(record.source))):
            return read_track(record.source, without)
    except (FacesimError, OSError) as error:
        if record.named:
            raise FacesimError(str(error)) from error
        warnings.warn(f"left out {error}", FacesimWarning, stacklevel=2)
    return None

"""The trials of an experiment: BIDS's `events.tsv`, or PsychoPy's CSV."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from facesim.errors import FacesimError, unknown_name
from facesim.files import TRACK_SUFFIXES, PathLike
from facesim.formats.rows import MAX_SECONDS
from facesim.formats.studies import bids_root, entities, own_cells
from facesim.formats.table import Header, column_name, find_header, read_table

if TYPE_CHECKING:
    import pandas

_EXPECTED = "events have a column onset, as in BIDS, or come from PsychoPy; --onset names another column"
_BIDS = ("onset", "duration", "trial_type")
_START, _STOP = "_started", "_stopped"


@dataclass(frozen=True)
class Events:
    name: str
    onsets: np.ndarray
    """On the file's own clock [s], (trial,)."""
    durations: np.ndarray
    """[s], (trial,). NaN where none is given."""
    columns: dict[str, np.ndarray]
    """The file's other columns as they are spelt, each text (trial,)."""
    moments: dict[str, np.ndarray]
    """The distinct values of each column of numbers, in rows that are no trials too."""
    clip_start: float = 0.0
    """On that clock [s]."""

    def __len__(self) -> int:
        return len(self.onsets)

    def column(self, *names: str) -> np.ndarray | None:
        """The first of these folded names that the file has."""
        found = {column_name(name): cells for name, cells in self.columns.items()}
        return next((found[name] for name in names if name in found), None)

    def starting_at(self, clip_start: str) -> Self:
        """For a clip that starts at these seconds on the file's clock, or at those in the column of this name."""
        with suppress(ValueError):
            if np.isfinite(seconds := float(clip_start.replace(",", ".") or 0)):
                return replace(self, clip_start=seconds)
        values = self.moments[_known(self.moments, clip_start, self.name)]
        if len(values) != 1:
            raise FacesimError(f"{self.name}: {clip_start} has {len(values)} values, and a clip has one start")
        return replace(self, clip_start=float(values[0]))

    def rows(self, chosen: np.ndarray) -> Self:
        columns = {name: cells[chosen] for name, cells in self.columns.items()}
        return replace(self, onsets=self.onsets[chosen], durations=self.durations[chosen], columns=columns)


def read_events(source: "PathLike | pandas.DataFrame", onset: str | None = None) -> Events:
    """The rows that have an onset. `onset` names its column."""
    chosen = onset and column_name(onset)
    header = find_header(source, lambda name: name in (*_BIDS, chosen) or name.endswith(_START), _EXPECTED)
    start = _onset_column(header, onset)
    stop = start.removesuffix(_START) + _STOP if start.endswith(_START) else "duration"
    texts = [name for name in header.names if name and header.names.count(name) == 1]
    table = read_table(header, [start, stop], texts, [name for name in texts if name not in (start, stop)])
    onsets = table.numbers[start]
    ends = table.numbers.get(stop, np.full(len(onsets), np.nan))
    durations = ends if stop == "duration" else ends - onsets
    table.refuse(durations < 0, stop, "a trial cannot end before it starts")
    table.refuse(durations > MAX_SECONDS, stop, "times are seconds, and the limit on a trial is 24 hours")
    if np.isnan(onsets).all():
        raise FacesimError(f"{header.path}: no row has a value of {header.spellings[start]}; choose another --onset")
    columns = {
        header.spellings[name]: np.array(own_cells(table, name), object) for name in texts if name not in _BIDS[:2]
    }
    moments = {name: np.unique(values[np.isfinite(values)]) for name, values in table.numbers.items()}
    return Events(str(header.path), onsets, durations, columns, moments).rows(np.isfinite(onsets))


def _known(names: Collection[str], name: str, file: object) -> str:
    """PsychoPy's `face` stands for `face.started`."""
    for column in (column_name(name) + _START, column_name(name)):
        if column in names:
            return column
    raise FacesimError(f"{file}: {unknown_name('column', name, filter(None, names))}")


def _onset_column(header: Header, onset: str | None) -> str:
    """PsychoPy times every routine and component, and only the experimenter knows which is the stimulus."""
    if onset:
        return _known(header.names, onset, header.path)
    starts = [name for name in header.names if name.endswith(_START)]
    if "onset" in header.names or not starts:
        header.require("onset")
        return "onset"
    numbers = read_table(header, if_numbers=starts).numbers
    repeated = [name for name, values in numbers.items() if np.isfinite(values).sum() > 1] or starts
    if len(repeated) > 1:
        choices = ", ".join(header.spellings[name] for name in repeated)
        raise FacesimError(f"{header.path}: say which column starts a trial, with --onset: {choices}")
    return repeated[0]


def is_events(path: Path) -> bool:
    """By its name alone."""
    return path.stem.lower().endswith("events")


def events_beside(file: Path, folder: Path | None = None) -> Path | None:
    """A clip's or a track's events: `NAME_events.tsv`, or by BIDS's rule the nearest file whose name fits its own.

    They are looked for in `folder`, or else beside the file and up to the top of its BIDS folder.
    """
    own, parents = entities(file), file.absolute().parents
    home = next((parent for parent in parents if parent.name.startswith("sub-")), None)
    places = [folder] if folder else parents[: parents.index(bids_root(home)) + 1] if home else parents[:1]
    for path in (places[0] / f"{file.stem}{mark}events{suffix}" for mark in "_.-" for suffix in TRACK_SUFFIXES):
        if path.is_file():
            return path
    own = (entities(home) if home else {}) | own
    for place in places if "sub" in own else ():
        fitting = [path for path in place.glob("*events.tsv") if entities(path).items() <= own.items()]
        if fitting:
            return max(sorted(fitting), key=lambda path: len(entities(path)))
    return None

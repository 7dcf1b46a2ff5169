"""Reading a track: our own CSV, OpenFace's or Live Link Face's, told apart by their headers."""

import mimetypes
import re
import warnings
from collections.abc import Collection
from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from facesim import facs
from facesim.errors import FacesimError, FacesimWarning, unknown_name
from facesim.files import TRACK_SUFFIXES, PathLike, existing_file
from facesim.formats import arkit, livelink, openface
from facesim.formats.levels import is_first_au25, level_named, unknown_given, with_edits
from facesim.formats.rows import checked_levels, timed_track
from facesim.formats.table import Header, Table, find_header, folded, is_dataframe, read_table
from facesim.track import CHECKSUM, POSE_COLUMNS, Track

if TYPE_CHECKING:
    import pandas

STATUSES = ("tracked", "partial", "lost")

_CLOCKS = ("time", "time_(s)", "time_[s]", "time(s)", "time_s")
_MEASURES = (*POSE_COLUMNS, *(f"{name}_sd" for name in facs.ACTUATORS))
_UNIT_ERRORS = {f"{unit.lower()}_sd": f"{unit}_sd" for unit in facs.UNIT_COLUMNS}
_COLUMNS = {*_CLOCKS, "frame", "face", "status", *_MEASURES, *_UNIT_ERRORS, CHECKSUM}
_ANY_FORMATS = _COLUMNS | openface.COLUMNS | livelink.COLUMNS
_LIKE_A_LEVEL = re.compile("|".join([r"(?<![a-z])au_?\d", *{name.split("_")[0] for name in facs.MUSCLE_PAIRS}]))
_EXPECTED = "a track has a time column and muscle or action-unit columns, or comes from OpenFace or Live Link Face"


def is_track(path: PathLike) -> bool:
    """By its name alone."""
    return Path(path).suffix.lower() in TRACK_SUFFIXES


def track_if_dataframe(source: Any) -> Any:
    """For functions that take a Track among other things: a DataFrame becomes one, and the rest stay as they are."""
    return read_track(source) if is_dataframe(source) else source


def read_track(
    path: "PathLike | Track | pandas.DataFrame", without: Collection[str] = (), key_frames: bool = False
) -> Track:
    """The track in a CSV file of ours, of OpenFace or of Live Link Face, or in a DataFrame with the same columns.

    To read many of our own is quicker `without` the error bars or millimetres that are not needed. If its rows may
    be `key_frames`, a blank level lies between the keys above and below it, and is no missing measurement.
    """
    if isinstance(path, Track):
        return path
    if not is_dataframe(path) and (mimetypes.guess_type(existing_file(path))[0] or "").startswith(("video/", "image/")):
        raise FacesimError(f"{path}: this is footage, not a track; measure it with `facesim fit`, and give that CSV")
    header = find_header(path, lambda name: name in _ANY_FORMATS or level_named(name), _EXPECTED)
    names, levels = set(header.names), _level_columns(tuple(header.names))
    if not (names & set(_CLOCKS) and set(levels.values()) - livelink.COLUMNS):
        if names & livelink.COLUMNS:
            return replace(livelink.read_livelink(header), unknown=_unknown_to_arkit(names))
        if names & openface.MEASURES:
            return openface.read_openface(header)
    return _read_ours(header, levels, without, key_frames)


def _unknown_to_arkit(columns: set[str]) -> frozenset[str]:
    shapes = {name for name in arkit.SHAPES if name.lower() in {column.replace("_", "") for column in columns}}
    return unknown_given([name for shape in shapes - set(arkit.APPROXIMATE) for name in arkit.SHAPES[shape].levels])


def _read_ours(header: Header, levels: dict[str, str], without: Collection[str], key_frames: bool) -> Track:
    clock = next((name for name in _CLOCKS if name in header.names), "time")
    header.require(clock)
    full = set(levels) >= set(facs.ACTUATORS)
    usual = {*_COLUMNS, *levels.values()}
    extra = [name for name in header.names if name not in usual]
    _check_spelling(header, extra, levels, full)
    added = [name for name in extra if re.fullmatch(r"[a-z]\w*", name, re.ASCII)]
    added = [name for name in added if name not in ("activations", "cls")]  # they would be taken for arguments
    driving = [column for name, column in levels.items() if name in facs.CONTROLS or not full]
    optional = [*added, CHECKSUM, *(column for column in levels.values() if column not in driving)]
    skipped = {name.lower() for name in without}
    measures, optional = ([n for n in names if n not in skipped] for names in ((*_MEASURES, *_UNIT_ERRORS), optional))
    table = read_table(header, (clock, "frame", "face", *measures, *driving), ["status"], optional)

    filled = {name: values for name, values in table.numbers.items() if np.isfinite(values).any()}
    known = {*measures, *added}
    kept = (name for name in header.names if name in filled and name in known)
    others = {_UNIT_ERRORS.get(name, name): filled[name] for name in kept}
    others |= {name: table.whole_numbers(name) for name in ("frame", "face") if name in table.numbers}
    given = {name: column for name, column in levels.items() if column in filled}
    if set(given) >= set(facs.ACTUATORS) or not given:
        given = {name: column for name, column in levels.items() if column in driving}
    if "status" in table.texts:
        others["status"] = _statuses(table)
        lost = others["status"] == "lost"
    else:
        if key_frames:
            _fill_between_keys(table, clock, [column for column in given.values() if column in filled])
        lost = _lost_without_status(table, list(given.values()))
    checked = checked_levels(table, given.values(), lost)
    controls = facs.controls_of({name: checked[column] for name, column in given.items()})
    activations, shown = controls[:, : len(facs.ACTUATORS)], set(given) - set(facs.ORAL)
    if shown == set(facs.ACTUATORS):
        units = {name: column for name, column in levels.items() if name not in given and column in table.numbers}
        if units.get("AU25") in filled and is_first_au25(filled[units["AU25"]], activations):
            others["AU25"] = filled[units.pop("AU25")]
        activations[:] = with_edits(table, activations, units, lost)
        emptied = {name for name, column in units.items() if column not in filled}
        shown = set(facs.UNIT_COLUMNS) - emptied if emptied else shown
    track = timed_track(table, clock, table.numbers[clock], lost, controls, others)
    return replace(track, unknown=unknown_given(shown))


@lru_cache(maxsize=4)
def _level_columns(names: tuple[str, ...]) -> dict[str, str]:
    """The column of each muscle and action unit. In `AU12_r` the `r` is OpenFace's, unless some unit has an `l`."""
    lettered = any(re.fullmatch(r"au_?\d+_l", name) for name in names)
    columns: dict[str, str] = {}
    for column in sorted(dict.fromkeys(names), key=lambda name: not facs.canonical_name(name)):
        if (name := level_named(column)) and (lettered or not re.fullmatch(r"au\d+_r", column)):
            columns.setdefault(name, column)
    return columns


def _check_spelling(header: Header, extra: list[str], levels: dict[str, str], full: bool) -> None:
    """A misspelt level is refused, for it would be read as rest. In a `full` track it only gets a warning."""
    for name in extra:
        spelling, known = header.spellings[name], level_named(name)
        nearest = get_close_matches(name, [level.lower() for level in facs.RECIPES], 1, 0.8) if not full else []
        if not full and known in levels and not name.endswith("_r"):
            raise FacesimError(f"{header.path}: {known} appears twice, once as {spelling!r}; remove one")
        if not full and (re.match(r"au_?\d", name) or (nearest and facs.canonical_name(nearest[0]) not in levels)):
            error = unknown_name("muscle or action unit", spelling, facs.RECIPES, "rename or delete it")
            raise FacesimError(f"{header.path}, line {header.line}: {error}")
        if known or nearest or _LIKE_A_LEVEL.search(name):
            message = f"{header.path}: the column {spelling!r} drives nothing; `facesim muscles` lists those that do"
            warnings.warn(message, FacesimWarning, stacklevel=4)
    if not levels:
        raise FacesimError(f"{header.path}: no column is a muscle or an action unit; `facesim muscles` lists them")


def _statuses(table: Table) -> np.ndarray:
    spelt = {cell: folded(cell[:20]).rstrip(".") for cell in set(table.texts["status"])}
    status = np.array([*map(spelt.__getitem__, table.texts["status"])])
    table.refuse(~np.isin(status, STATUSES), "status", "it must be tracked, partial or lost")
    return status


def _fill_between_keys(table: Table, clock: str, columns: list[str]) -> None:
    """Evenly, within each face. Before a column's first key and after its last, that key holds."""
    time = table.numbers[clock]
    faces = table.numbers.get("face", np.zeros(len(time)))
    for values in (table.numbers[name] for name in columns):
        for face in np.unique(faces[np.isnan(values)]):
            keys, blank = ((faces == face) & test(values) for test in (np.isfinite, np.isnan))
            if keys.any() and ((values[keys] >= 0) & (values[keys] <= 1)).all() and np.isfinite(time).all():
                values[blank] = np.interp(time[blank], time[keys], values[keys])
            else:  # the fault is refused later, on its own line
                values[blank] = 0


def _lost_without_status(table: Table, driving: list[str]) -> np.ndarray:
    """Rows with no values at all. One gap in a lone column is more likely a slip than a lost face."""
    return np.all([np.isnan(table.numbers[name]) for name in driving], axis=0) & (len(driving) > 1)

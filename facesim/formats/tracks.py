"""Reading a track: our own CSV, OpenFace's or Live Link Face's, told apart by their headers."""

import mimetypes
import re
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from facesim import facs
from facesim.errors import FacesimError, unknown_name
from facesim.files import TRACK_SUFFIXES, PathLike, existing_file
from facesim.formats import livelink, openface
from facesim.formats.rows import checked_levels, timed_track
from facesim.formats.table import Header, Table, find_header, folded, read_table
from facesim.track import POSE_COLUMNS, Track

STATUSES = ("tracked", "partial", "lost")

_CLOCKS = ("time", "time_(s)", "time_[s]", "time(s)", "time_s")
_MEASURES = (*POSE_COLUMNS, *(f"{name}_sd" for name in facs.ACTUATORS))
_LEVELS = {spelling for name in facs.RECIPES for spelling in (name.lower(), name.lower().replace("au0", "au"))}
_COLUMNS = {*_CLOCKS, "frame", "face", "status", *_MEASURES, *_LEVELS}
_EXPECTED = "a track has a time column and muscle or action-unit columns, or comes from OpenFace or Live Link Face"


def is_track(path: PathLike) -> bool:
    """By its name alone."""
    return Path(path).suffix.lower() in TRACK_SUFFIXES


def read_track(path: PathLike) -> Track:
    """The track in a CSV file of ours, of OpenFace or of Live Link Face."""
    if (mimetypes.guess_type(existing_file(path))[0] or "").startswith(("video/", "image/")):
        raise FacesimError(f"{path}: this is footage, not a track; measure it with `facesim fit`, and give that CSV")
    header = find_header(path, _COLUMNS | openface.COLUMNS | livelink.COLUMNS, _EXPECTED)
    names = set(header.names)
    if not (names & set(_CLOCKS) and names & _LEVELS):
        if names & livelink.COLUMNS:
            return livelink.read_livelink(header)
        if names & openface.MEASURES:
            return openface.read_openface(header)
    return _read_ours(header)


def _read_ours(header: Header) -> Track:
    clock = next((name for name in _CLOCKS if name in header.names), "time")
    header.require(clock)
    driving = _driving_columns(header)
    added = [name for name in header.names if name not in _COLUMNS and re.fullmatch(r"[a-z]\w*", name, re.ASCII)]
    added = [name for name in added if name not in ("activations", "cls")]  # they would be taken for arguments
    table = read_table(header, (clock, "frame", "face", *_MEASURES, *driving), ["status"], added)

    others = {name: table.numbers[name] for name in (*_MEASURES, *added) if name in table.numbers}
    others = {name: values for name, values in others.items() if np.isfinite(values).any()}
    others |= {name: table.whole_numbers(name) for name in ("frame", "face") if name in table.numbers}
    if "status" in table.texts:
        others["status"] = _statuses(table)
        lost = others["status"] == "lost"
    else:
        lost = _lost_without_status(table, driving)
    activations = facs.activations_of(checked_levels(table, driving, lost))
    return timed_track(table, clock, table.numbers[clock], lost, activations, others)


def _driving_columns(header: Header) -> list[str]:
    """The muscle and action-unit columns that count. A misspelt one is refused, for it would be read as rest."""
    driving = [name for name in header.names if name in _LEVELS]
    if set(driving) >= set(facs.ACTUATORS):
        return list(facs.ACTUATORS)
    for name in (name for name in header.names if name not in _COLUMNS):
        nearest = get_close_matches(name, _LEVELS, 1, 0.8)
        if re.match(r"au_?\d", name) or (nearest and nearest[0] not in driving):
            error = unknown_name("muscle or action unit", header.spellings[name], facs.RECIPES, "rename or delete it")
            raise FacesimError(f"{header.path}, line {header.line}: {error}")
    if not driving:
        raise FacesimError(f"{header.path}: no column is a muscle or an action unit; `facesim muscles` lists them")
    if len({facs.canonical_name(name) for name in driving}) < len(set(driving)):
        raise FacesimError(f"{header.path}: an action unit appears twice, with and without its 0; remove one")
    return driving


def _statuses(table: Table) -> np.ndarray:
    spellings, position = np.unique([cell[:20] for cell in table.texts["status"]], return_inverse=True)
    status = np.array([folded(spelling).rstrip(".") for spelling in spellings])[position]
    table.refuse(~np.isin(status, STATUSES), "status", "it must be tracked, partial or lost")
    return status


def _lost_without_status(table: Table, driving: list[str]) -> np.ndarray:
    """Rows with no values at all. One gap in a lone column is more likely a slip than a lost face."""
    return np.all([np.isnan(table.numbers[name]) for name in driving], axis=0) & (len(driving) > 1)

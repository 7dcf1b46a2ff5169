"""Muscle and action-unit columns: how people spell them, what a set of them shows, and edits to a fitted track's."""

import re
import warnings
from collections.abc import Collection, Mapping
from functools import lru_cache

import numpy as np

from facesim import facs
from facesim.errors import FacesimWarning
from facesim.formats.table import Table
from facesim.track import CHECKSUM, checksum

_SIDE_MARKS = {"left": ("left", "l", "lt"), "right": ("right", "r", "rt")}
_ROUNDING = 0.01  # a difference that needs no edit to explain it
# Release 0.1 estimated AU25 as this sum of muscles.
_FIRST_AU25 = {"jaw_open": 3.0, "depressor_labii_inferioris": 1.3, "levator_labii_superioris": 1.1, "mentalis": -1.0}
_FIRST_AU25 |= {f"orbicularis_oris_{part}": 0.5 for part in ("superficial_upper", "superficial_lower")}
_FIRST_AU25 |= {"orbicularis_oris_peripheral": -1.0}


def _bare(name: str) -> str:
    return re.sub(r"[_()\[\]]", "", name.lower()).replace("au0", "au")


def _spellings() -> dict[str, str]:
    sided: dict[str, str] = {}
    for name in facs.RECIPES:
        stem, _, side = name.rpartition("_")
        for mark in _SIDE_MARKS.get(side, ()):
            sided |= {_bare(stem + mark): name, _bare(mark + stem): name}
    oral = {_bare(spelling): name for name, unit in facs.ORAL.items() for spelling in (name, unit)}
    return sided | oral | {_bare(name): name for name in facs.RECIPES}


_SPELLINGS = _spellings()


@lru_cache(maxsize=4096)
def level_named(column: str) -> str | None:
    """Our name for a folded column such as `left_au12`, `au12l` or `zygomaticus_major_(l)`, if it is a level."""
    return _SPELLINGS.get(_bare(column))


def unknown_given(names: Collection[str]) -> frozenset[str]:
    """The muscles and action units that a file with only these levels does not show."""
    return _unknown_given(frozenset(names))


@lru_cache(maxsize=16)
def _unknown_given(names: frozenset[str]) -> frozenset[str]:
    def chief(name: str) -> np.ndarray:
        return facs.RECIPES[name] == facs.RECIPES[name].max()

    def has_side(name: str) -> bool:
        return name in facs.JAW or name.endswith(facs.SIDES) or not chief(name)[: len(facs.MUSCLES)].any()

    both, apart = np.zeros((2, len(facs.ACTUATORS)), bool)
    for name in set(names) - {"AU25", *facs.ORAL}:  # lips part in too many ways to tell of any muscle
        both |= chief(name)
        apart |= chief(name) & has_side(name)
    apart |= both & apart[facs.MIRRORED]
    reported = set(facs.ACTUATORS + facs.MUSCLE_PAIRS + facs.UNIT_COLUMNS) - set(names)
    return frozenset(name for name in reported if not (apart if has_side(name) else both)[chief(name)].all())


def is_first_au25(level: np.ndarray, activations: np.ndarray) -> bool:
    """Whether a file's AU25 (row,) is release 0.1's. Its muscles would now give another, so it is kept as it is."""
    first = sum(share * facs.unit_level(name, activations) for name, share in _FIRST_AU25.items())
    return bool(
        np.nanmax(abs(level - np.clip(first, 0, 1)))
        <= _ROUNDING
        < np.nanmax(abs(level - facs.unit_level("AU25", activations)))
    )


def with_edits(table: Table, activations: np.ndarray, columns: Mapping[str, str], lost: np.ndarray) -> np.ndarray:
    """A full track's activations (row, actuator), after any edits to the action units' `columns`.

    Where units and muscles disagree, the checksum tells which were edited. Unless it vouches for the muscles, they win.
    """
    units = {name: np.where(lost, np.nan, table.numbers[column]) for name, column in columns.items()}
    differing = {name: np.abs(level - facs.unit_level(name, activations)) > _ROUNDING for name, level in units.items()}
    edited = {name: rows for name, rows in differing.items() if rows.any()}
    untouched = (np.abs(table.numbers.get(CHECKSUM, np.nan) - checksum(activations)) <= _ROUNDING)[~lost].all()
    followed = [name for name in edited if untouched and name in facs.UNIT_COLUMNS and name != "AU25"]
    activations = activations.copy()
    for name in sorted(followed, key=lambda name: name.endswith(facs.SIDES)):  # a side wins
        rows, own = edited[name], facs.RECIPES[name] > 0
        table.refuse((units[name] < 0) | (units[name] > 1), columns[name], "it must be a number from 0 to 1")
        old, new = facs.unit_level(name, activations[rows])[:, None], units[name][rows, None]
        part = activations[rows][:, own]
        # Towards rest or towards the full unit, which keeps the stronger side the stronger.
        lowered = part * new / np.maximum(old, 1e-9)
        raised = part + (facs.RECIPES[name][own] - part) * (new - old) / np.maximum(1 - old, 1e-9)
        activations[np.ix_(rows, own)] = np.where(new < old, lowered, raised).clip(0, 1)
    if ignored := [name for name in edited if name not in followed]:
        listed = ", ".join(ignored[:4]) + " and more" * (len(ignored) > 4)
        message = f"the muscles disagree with {listed}, and win; to drive by action units, delete the muscles' columns"
        warnings.warn(f"{table.header.path}: {message}", FacesimWarning, stacklevel=2)
    return activations

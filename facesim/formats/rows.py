"""What holds for the rows of a track, whichever tool wrote them."""

from collections.abc import Collection, Mapping

import numpy as np

from facesim.errors import FacesimError
from facesim.formats.table import Table
from facesim.track import Track

MAX_SECONDS = 24 * 3600


def checked_levels(table: Table, names: Collection[str], lost: np.ndarray, full: float = 1, slack: float = 0) -> dict:
    """Columns that run from 0 to `full`, as levels (row,) from 0 to 1. They are 0 in the `lost` rows.

    Other tools stray outside their own range, by up to `slack` of it.
    """
    levels = {}
    for name in names:
        level = np.where(lost, 0, table.numbers[name] / full)
        table.refuse(~((level >= -slack) & (level <= 1 + slack)), name, f"it must be a number from 0 to {full:g}")
        levels[name] = level.clip(0, 1)
    return levels


def timed_track(
    table: Table, clock: str, time: np.ndarray, lost: np.ndarray, activations: np.ndarray, others: Mapping
) -> Track:
    """A track whose `time` [s], read from the column `clock`, never goes back. Its `lost` rows are emptied."""
    table.refuse(np.isnan(time), clock, "every row needs its time")
    table.refuse(np.abs(time - time[0]) > MAX_SECONDS, clock, "times are seconds, and the limit on a track is 24 hours")
    faces = others.get("face", np.zeros(len(time), int))
    order = np.argsort(faces, kind="stable")
    earlier = np.zeros(len(time), bool)
    earlier[order[1:]] = (np.diff(time[order]) < 0) & (np.diff(faces[order]) == 0)
    table.refuse(earlier, clock, "that is before the row above; sort the rows by time, and keep one clip in a file")
    if lost.all():
        raise FacesimError(f"{table.header.path}: no row has a face with values; fit or export the clip again")
    for values in (activations, *others.values()):
        if values.dtype.kind == "f":
            values[lost] = np.nan
    return Track.from_activations(time, activations, **others)


def statuses(lost: np.ndarray) -> np.ndarray:
    return np.where(lost, "lost", "tracked")

"""One face's rows, and how far each of their values can be trusted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facesim import facs
from facesim.track import SAME_TIME, SURE, Track
from facesim.viewer.controls import ACTUATORS, POSE, levels_in, weights_of

_FOREHEAD = 70.0  # [mm]

Rows = slice | list[int]


@dataclass(frozen=True, eq=False)
class Take:
    track: Track
    span: tuple[float, float]
    """Its start and its end, which a fit may not have reached yet [s]."""
    picture: Callable[[float], np.ndarray | None] | None = None
    """The video at a time, as RGB."""
    focus: np.ndarray | None = None
    """Left, top, right and bottom of where the face goes, as shares of the picture."""

    @property
    def time(self) -> np.ndarray:
        return self.track.time

    @cached_property
    def poses(self) -> np.ndarray:
        """Their played part, (row, value). Where the face is lost, they hold the last that was seen, or rest."""
        track = self.track
        poses = np.nan_to_num(np.hstack([track.controls.clip(0, 1), track.head_angles, track.gaze]))
        return poses[np.maximum.accumulate(np.arange(len(track)) * track.seen)]

    @cached_property
    def status(self) -> np.ndarray:
        """`tracked`, `partial` or `lost`, (row,)."""
        return np.where(self.track.seen, self.track.columns.get("status", "tracked"), "lost")

    @cached_property
    def frames(self) -> np.ndarray:
        return self.track.columns.get("frame", np.arange(len(self.track)))

    @cached_property
    def places(self) -> np.ndarray:
        """The eyes as shares of the picture, and about how far above them the forehead ends in its widths, (row, 3)."""
        if (places := self.track.places) is None or "head_z" not in self.track:
            return np.full((len(self.track), 3), np.nan)
        return np.column_stack([places, _FOREHEAD / self.track["head_z"]])

    @cached_property
    def _sd(self) -> np.ndarray:
        """(row, actuator); NaN if the track has none."""
        missing = np.full(len(self.track), np.nan)
        return np.column_stack([self.track.columns.get(f"{name}_sd", missing) for name in facs.ACTUATORS])

    @cached_property
    def _unknown(self) -> frozenset[str]:
        """Units that no track reports are as unknown as their muscles."""
        unknown = {*self.track.unknown, *(name for name in POSE[ACTUATORS.stop :] if name not in self.track.columns)}
        for unit, (_, muscles) in facs.ACTION_UNITS.items() if self.track.unknown else ():
            for side in ("", "_left", "_right"):
                if unit + side not in facs.UNIT_COLUMNS and any(name + side in unknown for name in muscles):
                    unknown.add(unit + side)
        return frozenset(unknown)

    def knows(self, name: str) -> bool:
        return name not in self._unknown

    def row_at(self, time: float) -> int:
        return max(int(np.searchsorted(self.time, time + SAME_TIME, "right")) - 1, 0)

    def measures(self, names: tuple[str, ...], rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Levels, standard deviations, and whether they are unsure, each (row, name). What is not known is NaN.

        A level with no standard deviation of its own gets the most that its muscles' allow. In a partly hidden face,
        only that can vouch for a level.
        """
        status, weights = self.status[rows, None], np.abs(weights_of(names)[ACTUATORS])
        known, muscular = (status != "lost") & [self.knows(name) for name in names], weights.any(axis=0)
        sd = self._sd[rows] @ weights
        for column, name in enumerate(names):
            if (own := self.track.columns.get(f"{name}_sd")) is not None:
                sd[:, column] = own[rows]
        unsure = known & muscular & (status == "partial") & ~(sd < SURE)
        return (
            np.where(known, levels_in(self.poses[rows], names), np.nan),
            np.where(known & muscular, sd, np.nan),
            unsure,
        )

"""The two sides of the face compared: at rest, in effort, and in how far brow, lids and mouth corner travel."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

import numpy as np

from facesim import facs
from facesim.anatomy import contours
from facesim.anatomy.bundled import bundled_head
from facesim.physics.reduced import ReducedModel
from facesim.physics.reduction import bundled_model
from facesim.track import Track

LEAST_EFFORT = 0.15
"""The activation that one side must reach for a movement to count as made."""
_NEAR_PEAK = 0.9
_SURE = 0.1  # the standard deviation of a muscle that is seen well
_SLIGHT, _MARKED = 0.1, 1 / 3  # differences, as shares of the stronger side
_UNSHARED = 0.7  # of a muscle's error; the rest is the same on both sides, and cancels. See benchmarks/symmetry.py

# For each part: its muscles, and on each side the landmarks whose signed sum follows it.
_PARTS = {
    "brow": (
        ("frontalis_medial", "frontalis_lateral"),
        {side: dict.fromkeys(contours.BROW_TOP[side][1:4], 1 / 3) for side in facs.SIDES},
    ),
    "lid": (
        ("orbicularis_oculi_palpebral",),
        {side: {contours.UPPER_LID[side][4]: 1.0, contours.LOWER_LID[side][4]: -1.0} for side in facs.SIDES},
    ),
    "mouth_corner": (
        ("zygomaticus_major",),
        {"left": {contours.UPPER_LIP_OUTER[-1]: 1.0}, "right": {contours.UPPER_LIP_OUTER[0]: 1.0}},
    ),
}


class Doubt(StrEnum):
    """Why the sides cannot be compared."""

    NO_SIDES = "no sides"
    HIDDEN = "hidden"
    NOT_MADE = "not made"
    NO_REST = "no rest"
    NOISY = "noisy"


@dataclass(frozen=True)
class Effort:
    """One side at its strongest: a mean over the frames within a tenth of its peak.

    A side that never stirs is taken at the other's peak, where it may be dragged along.
    """

    time: float
    """Of the peak [s]."""
    activation: float
    sd: float | None
    excursion: float
    """How far the part has moved the way that its muscles pull it [mm], on the bundled head."""


@dataclass(frozen=True)
class Comparison:
    rest: float | None
    """Left minus right at rest [mm], if the track has it: the height of brow or corner, or the opening of the lids."""
    left: Effort | None = None
    right: Effort | None = None
    """None where the track does not show them."""
    weaker: str | None = None
    """`left`, `right` or `neither`; or None, for the reason in `doubt`."""
    doubt: Doubt | None = None

    @property
    def ratio(self) -> float | None:
        """The weaker side's activation over the stronger's, if a movement was seen."""
        if not (self.left and self.right) or self.doubt is Doubt.NOT_MADE:
            return None
        return min(self.left.activation, self.right.activation) / max(self.left.activation, self.right.activation)


def compare_sides(track: Track) -> dict[str, Comparison]:
    """For `brow`, `lid` and `mouth_corner`, from the track of one face."""
    return {part: _compare(track, part) for part in _PARTS}


def in_view(track: Track, muscles: Sequence[str]) -> np.ndarray:
    """The rows (row,) that show these muscles. In a partly hidden face, only their error bars can vouch for them."""
    if "status" not in track:
        return track.seen
    sure = np.all([track.columns.get(f"{name}_sd", np.ones(len(track))) < _SURE for name in muscles], axis=0)
    return track.seen & ((track["status"] != "partial") | sure)


def _compare(track: Track, part: str) -> Comparison:
    """The one rule for verdicts: each is given only if the track supports it."""
    resting = track.columns.get(f"rest_{part}_mm", np.zeros(0))
    rest = float(np.nanmedian(resting)) if np.isfinite(resting).any() else None
    pairs = [name for name in _PARTS[part][0] if not {f"{name}_{side}" for side in facs.SIDES} & track.unknown]
    if not pairs:
        return Comparison(rest, doubt=Doubt.NO_SIDES)
    shown = in_view(track, [f"{name}_{side}" for name in pairs for side in facs.SIDES])
    levels = {side: np.mean([track[f"{name}_{side}"] for name in pairs], axis=0) for side in facs.SIDES}
    stronger = np.maximum(*levels.values())
    peak = stronger[shown].max(initial=0)
    # The movement may have been made, or have gone further, while the part was hidden.
    if (track.seen & ~shown).any() and (peak < LEAST_EFFORT or peak < np.nanmax(stronger) / 2):
        return Comparison(rest if shown.any() else None, doubt=Doubt.HIDDEN)

    levels = {side: level[shown] for side, level in levels.items()}
    left, right = (_effort(track.rows(shown), part, pairs, levels, side) for side in facs.SIDES)
    most, difference = max(left.activation, right.activation), abs(left.activation - right.activation)
    noise = 2 * _UNSHARED * np.hypot(left.sd or 0, right.sd or 0)
    if most < LEAST_EFFORT:
        return Comparison(rest, left, right, doubt=Doubt.NOT_MADE)
    if difference > noise and difference >= _SLIGHT * most:
        return Comparison(rest, left, right, "left" if left.activation < right.activation else "right")
    # With no sight of the face at rest, a side that did not move passes for the person's own shape.
    if stronger[shown].min() > peak / 2 and max(left.sd or 0, right.sd or 0) >= _SURE:
        return Comparison(None, doubt=Doubt.NO_REST)
    if difference + noise > _MARKED * most:
        return Comparison(rest, left, right, doubt=Doubt.NOISY)
    return Comparison(rest, left, right, "neither")


def _effort(track: Track, part: str, pairs: list[str], levels: dict[str, np.ndarray], side: str) -> Effort:
    muscles, level = [f"{muscle}_{side}" for muscle in pairs], levels[side]
    leading = level if level.max() >= LEAST_EFFORT else max(levels.values(), key=np.max)
    near = np.flatnonzero(leading >= _NEAR_PEAK * leading.max())
    strongest = track.rows(near[:: len(near) // 200 + 1])
    measured = all(f"{muscle}_sd" in track for muscle in muscles)
    sd = float(np.mean([strongest[f"{muscle}_sd"] for muscle in muscles])) if measured else None

    model = _model_of(part, side)
    pull = (model.positions(facs.activations_of(dict.fromkeys(muscles, 1))) - model.rest)[0]
    moved = (model.positions(strongest.activations) - model.rest)[:, 0].mean(axis=0)
    excursion = 1000 * float(moved @ pull / np.linalg.norm(pull))
    return Effort(float(track.time[leading.argmax()]), float(level[near].mean()), sd, excursion)


@cache
def _model_of(part: str, side: str) -> ReducedModel:
    head, weights = bundled_head(), _PARTS[part][1][side]
    return bundled_model().at(
        head.nearest_skin(head.landmarks[list(weights)])[None], np.array([list(weights.values())])
    )

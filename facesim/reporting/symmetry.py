"""The two sides of the face compared: at rest, in effort, and in how far brow, lids and mouth corner travel."""

from dataclasses import dataclass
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
_UNSHARED = 0.5  # of a muscle's error; the rest is the same on both sides, and cancels. See benchmarks/symmetry.py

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
    left: Effort
    right: Effort

    @property
    def ratio(self) -> float | None:
        """The weaker side's activation over the stronger's, or None if the movement was not made."""
        weaker, stronger = sorted((self.left.activation, self.right.activation))
        return weaker / stronger if stronger >= LEAST_EFFORT else None

    @property
    def weaker(self) -> str | None:
        """The weaker side, unless the difference is within twice its error or a tenth of the stronger."""
        difference = self.left.activation - self.right.activation
        noise = 2 * _UNSHARED * np.hypot(self.left.sd or 0, self.right.sd or 0)
        if self.ratio is None or self.ratio > 0.9 or abs(difference) <= noise:
            return None
        return "left" if difference < 0 else "right"


def compare_sides(track: Track) -> dict[str, Comparison]:
    """For `brow`, `lid` and `mouth_corner`, from the track of one face."""
    track = track.rows(track.seen)
    comparisons = {}
    for part in _PARTS:
        rest = float(np.nanmedian(track[f"rest_{part}_mm"])) if f"rest_{part}_mm" in track else None
        comparisons[part] = Comparison(rest, _effort(track, part, "left"), _effort(track, part, "right"))
    return comparisons


def _effort(track: Track, part: str, side: str) -> Effort:
    muscles = [f"{muscle}_{side}" for muscle in _PARTS[part][0]]
    levels = {s: np.mean([track[f"{muscle}_{s}"] for muscle in _PARTS[part][0]], axis=0) for s in facs.SIDES}
    level = levels[side]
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

"""What resting human faces are like, and so which of a person's faces is at rest and what is held in it."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from facesim import facs
from facesim.anatomy.bundled import bundled_head
from facesim.physics.reduced import ReducedModel
from facesim.tracking.chart import EYE_CORNERS, GUIDES, chart

ZONES = ("brows", "lids", "mouth")
"""The parts of a face that come to rest independently."""
_X, _Y = 0, 1
_STILL = [*EYE_CORNERS, 168, 6, 197, 195, 5, 4, 10, 109, 338, 21, 251, 162, 389, 127, 356, 234, 454, 93, 323]


@dataclass(frozen=True)
class Proportion:
    """The distance along an axis from the mean of some landmarks to that of others, with 63 mm between the eyes."""

    zone: str
    axis: int
    start: tuple[int, ...]
    end: tuple[int, ...]
    mean: float
    """[mm], among adults at rest."""
    spread: float
    """Their standard deviation [mm]."""
    usually: int
    """The way in which expressions mostly change it: 1 if it grows, -1 if it shrinks, 0 if either."""
    slack: float = np.inf
    """How far any expression can change it the other way [mm]."""


# From 34 people of the Face Research Lab London Set (DeBruine and Jones, 2017), by benchmarks/resting_faces.py.
# The spread between the lips is widened for those who rest with them apart.
PROPORTIONS = {
    "brow slope": Proportion("brows", _Y, (53, 283, 63, 293), (55, 285, 107, 336), -2.0, 1.2, 1, slack=2.5),
    "outer brow height": Proportion("brows", _Y, (33, 263), (53, 283, 63, 293), 20.0, 2.7, 1, slack=2.0),
    "between brows": Proportion("brows", _X, (55, 107), (285, 336), 28.8, 1.5, -1),
    "upper lid height": Proportion("lids", _Y, (33, 133, 263, 362), (159, 386), 6.0, 0.8, -1, slack=2.0),
    "lower lid height": Proportion("lids", _Y, (33, 133, 263, 362), (145, 374), -3.9, 0.6, 1),
    "mouth width": Proportion("mouth", _X, (61,), (291,), 50.9, 3.0, 1),
    "corner height": Proportion("mouth", _Y, (13, 0), (61, 291), -4.5, 1.4, 0),
    "between lips": Proportion("mouth", _Y, (14, 87, 317), (13, 82, 312), 0.2, 0.8, 1),
    "lip thickness": Proportion("mouth", _Y, (17, 13), (14, 0), 8.6, 1.9, 0),
    "nose to corners": Proportion("mouth", _Y, (61, 291), (2,), 24.3, 2.5, -1),
    "nose to lips": Proportion("mouth", _Y, (13,), (2,), 23.0, 2.2, -1),
    "lips to chin": Proportion("mouth", _Y, (175,), (13,), 43.6, 3.2, 1),
    "nose width": Proportion("mouth", _X, (129,), (358,), 42.6, 1.9, 1),
    "eyes to nose wings": Proportion("mouth", _Y, (129, 358), (133, 362), 37.1, 1.8, -1),
}
_MEANS, _SPREADS, _USUALLY, _SLACKS = np.array([(p.mean, p.spread, p.usually, p.slack) for p in PROPORTIONS.values()]).T
_SPREADS *= 1.15  # video is less kind than a studio photo, and other people vary more
_SPREADS[list(PROPORTIONS).index("corner height")] *= 2  # a slight error in the head's pitch changes it greatly
_IN_ZONE = np.array([[p.zone == zone for p in PROPORTIONS.values()] for zone in ZONES], float)

# The movements that can be told from a face's own build in a single picture, and the evidence [nats] that each needs.
_HELD = {
    "AU12": 2.0,
    "AU26": 3.0,
    "AU25": 3.0,
    "AU45": 5.0,
    "AU01": 5.0,
    "AU02": 5.0,
    "AU15": 5.0,
    "AU18": 5.0,
    "AU09": 6.0,
}


def face_on(landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Landmarks [px] (478, 3) turned into the head frame [m]; also the rotation undone, and the scale [px/m]."""
    usual, seen = bundled_head().landmarks, landmarks * [1, -1, -1]
    left, _, right = np.linalg.svd((seen[_STILL] - seen[_STILL].mean(axis=0)).T @ usual[_STILL])
    rotation = left * [1, 1, np.linalg.det(left @ right)] @ right
    turned = (seen - seen[EYE_CORNERS].mean(axis=0)) @ rotation
    scale = float(between_eyes(turned) / between_eyes(usual))
    return turned / scale + usual[EYE_CORNERS].mean(axis=0), rotation, scale


def between_eyes(landmarks: np.ndarray) -> float:
    return float(np.linalg.norm([0.5, 0.5, -0.5, -0.5] @ landmarks[EYE_CORNERS]))


@cache
def _rulers() -> np.ndarray:
    rulers = np.zeros((478, 3, len(PROPORTIONS)))
    for column, proportion in enumerate(PROPORTIONS.values()):
        for members, sign in ((proportion.start, -1000), (proportion.end, 1000)):
            rulers[members, proportion.axis, column] += sign / len(members)
    return rulers


def proportions_of(landmarks: np.ndarray) -> np.ndarray:
    """[mm], (..., proportion), of landmarks in the head frame (..., 478, 3)."""
    return np.tensordot(landmarks, _rulers(), 2)


def restfulness(shapes: np.ndarray, doubt: np.ndarray, noise: float) -> np.ndarray:
    """Weights (zone, shape) that pick out the resting ones among one person's landmarks (shape, 478, 3).

    A resting face is a likely human face, is often returned to, and is left in the usual directions.
    `doubt` [nats] (zone, shape) counts against a shape, and `noise` is that of its proportions [mm].
    """
    proportions = proportions_of(shapes)
    strangeness = _IN_ZONE @ (3 * np.log1p(((proportions - _MEANS) / _SPREADS) ** 2 / 5)).T
    change = (proportions - proportions[:, None]) / noise  # from each shape, to each other
    effort = np.log1p(abs(change)) * np.where(change * _USUALLY > 0, 0.5, np.where(_USUALLY, 1.5, 1))
    unreachable = np.clip(np.percentile(-change * _USUALLY * noise, 93, axis=1) - _SLACKS, 0, 3)
    cost = strangeness + _IN_ZONE @ (1.5 * effort.mean(axis=1) + 3 * unreachable).T + doubt
    excess = np.minimum(cost - cost.min(axis=1, keepdims=True), 4)
    cost += 0.4 * (excess.sum(axis=0) - excess)  # one part at work makes it likelier that another is
    likelihood = np.exp(cost.min(axis=1, keepdims=True) - cost)
    nearness = np.exp(-np.tensordot(_IN_ZONE / _IN_ZONE.sum(axis=1, keepdims=True), change**2, (1, 2)))
    weights = np.einsum("zs,zst->zt", likelihood**2, nearness) * likelihood**0.3  # the likeliest, and those like them
    return weights / weights.sum(axis=1, keepdims=True)


def held_expression(shape: np.ndarray, model: ReducedModel) -> np.ndarray:
    """The activations (actuator,) that turn a likely resting face into landmarks (478, 3), by a model of them.

    Only movements for which the evidence is clear are counted.
    """
    recipes = np.array([facs.RECIPES[name] for name in _HELD])
    effects = (proportions_of(model.positions(recipes / 2) - model.rest) * 2 / _SPREADS).T
    oddity = (proportions_of(shape) - _MEANS) / _SPREADS
    needed = np.array(list(_HELD.values()))

    def explain(members: list[int]) -> tuple[float, np.ndarray]:
        basis = effects[:, members]
        levels = np.linalg.solve(basis.T @ basis + 2 * np.eye(len(members)), basis.T @ oddity).clip(0, 1)
        return 0.5 * ((oddity - basis @ levels) ** 2).sum() + levels @ levels + needed[members].sum(), levels

    # Each set of up to three movements counts by its probability, so the answer never jumps.
    sets = [list(members) for size in range(4) for members in combinations(range(len(_HELD)), size)]
    costs, levels = zip(*map(explain, sets), strict=True)
    shares = np.exp(1.5 * (min(costs) - np.array(costs)))
    held = sum(share * level @ recipes[members] for share, level, members in zip(shares, levels, sets, strict=True))
    return _with_sides(held / shares.sum(), shape, model)


def _with_sides(held: np.ndarray, shape: np.ndarray, model: ReducedModel) -> np.ndarray:
    """Share out between the sides what is evidently lifted or shut. Any other asymmetry is the resting face's own."""
    lopsided = (shape - shape[chart().twins] * [-1, 1, 1])[GUIDES, :2].ravel() / 2
    for unit in ("AU12", "AU01", "AU02", "AU45"):
        left, right = (facs.RECIPES[f"{unit}_{side}"] for side in facs.SIDES)
        effect = np.tensordot(left - right, model.basis[: len(left), GUIDES, :2], 1).ravel()
        lean, level = effect @ lopsided / (effect @ effect), held @ left
        held = held + (left - right) * np.sign(lean) * np.clip(2 * (abs(lean) - 0.08), 0, min(abs(lean), level))
    return np.clip(held, 0, 1)

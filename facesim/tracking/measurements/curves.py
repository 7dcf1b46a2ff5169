"""The contours that `snakes` follows, laid along the landmarks."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from facesim.anatomy import contours
from facesim.vision.snake import elastic, parametric

_UPPER, _LOWER = contours.UPPER_LIP_OUTER, contours.LOWER_LIP_OUTER

SNAKES: dict[str, list[tuple[int, ...]]] = {
    "brow tops": [*contours.BROW_TOP.values()],
    "brow bottoms": [*contours.BROW_BOTTOM.values()],
    "brow heads": [(336, 285), (107, 55)],
    "nasolabial furrows": [(423, 426, 436, 432), (203, 206, 216, 212)],
    "sides of the nose": [(417, 465, 343, 437), (193, 245, 114, 217)],
    "wings of the nose": [(429, 279, 358, 327), (209, 49, 129, 98)],
    "nose tip": [(98, 97, 2, 326, 327)],
    "chin boss": [(406, 313, 18, 83, 182)],
    "chin": [(176, 148, 152, 377, 400)],
}
# Hammal's curves, with the degree of each. The first and last landmarks only give the direction at the ends.
PARAMETRIC: dict[str, tuple[int, list[tuple[int, ...]]]] = {
    "upper lids": (3, [*contours.UPPER_LID.values()]),
    "lower lids": (2, [*contours.LOWER_LID.values()]),
    "corners of the eyes": (0, [(466, 263, 249), (246, 33, 7), (398, 362, 382), (173, 133, 155)]),
    "outer lips": (3, [_UPPER[:6], _UPPER[5:], _LOWER[:7], _LOWER[4:]]),
    "cupid's bow": (1, [_UPPER[3:7], _UPPER[4:8]]),
    "inner lips": (3, [contours.UPPER_LIP_INNER, contours.LOWER_LIP_INNER]),
    "corners of the mouth": (0, [(409, 291, 375), (185, 61, 146), (415, 308, 324), (191, 78, 95)]),
}


@dataclass(frozen=True, eq=False)
class Curves:
    """The nodes of all the contours in one row."""

    points: np.ndarray
    """The landmark of each, (node,)."""
    neighbours: np.ndarray
    """The landmarks before and after it, (2, node)."""
    body: np.ndarray
    """How each contour may bend, (node, node)."""
    averaging: np.ndarray
    """Takes the mean over each contour, (node, node)."""

    def normals(self, landmarks: np.ndarray) -> np.ndarray:
        """Unit vectors (node, 2), for landmarks (478 or more, 2)."""
        along = landmarks[self.neighbours[1]] - landmarks[self.neighbours[0]]
        return along[:, ::-1] * [-1, 1] / (np.linalg.norm(along, axis=1, keepdims=True) + 1e-9)


@cache
def curves() -> Curves:
    parts = [
        ((line[0], *line, line[-1]), elastic(len(line), 0.15, 0.15)) for lines in SNAKES.values() for line in lines
    ]
    parts += [(line, parametric(len(line) - 2, degree)) for degree, lines in PARAMETRIC.values() for line in lines]
    before, points, after = np.hstack([(line[:-2], line[1:-1], line[2:]) for line, _ in parts])
    owners = np.repeat(np.arange(len(parts)), [len(body) for _, body in parts])
    together = owners[:, None] == owners
    bodies = np.zeros(together.shape)
    bodies[together] = np.concatenate([body.ravel() for _, body in parts])
    return Curves(points, np.stack([before, after]), bodies, together / together.sum(1, keepdims=True))

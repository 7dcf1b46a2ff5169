"""Eyes, nose and mouth as Guizatdinova published it: group the edge points, check their portraits, arrange them."""

from itertools import permutations

import cv2
import numpy as np

from facesim.person_analysis.locate.edges import DIRECTIONS, oriented_edges, resized
from facesim.person_analysis.locate.portraits import LAYOUT

_UP, _DOWN = 4, 12  # the directions of level edges
_SLANTS = [2, 3, 4, 5, 6, 10, 11, 12, 13, 14]
_MOST_GROUPS = 30


def grouped_face(grey: np.ndarray) -> np.ndarray | None:
    """The boxes of the right eye, left eye, nose and mouth [px], (4, [left, top, right, bottom]); None if none fit."""
    found = [(0.6, None)]
    for side in (220, 150):
        level = resized(grey, min(side / min(grey.shape), 4 * side / max(grey.shape)))
        direction, contrast = oriented_edges(level)
        for least_contrast in (0.3, 0.2, 0.13):
            misfit, boxes = _arrange(_groups(direction, contrast > least_contrast))
            found.append((misfit, boxes * len(grey) / len(level) - 0.5))
    return min(found, key=lambda face: face[0])[1]


def _groups(direction: np.ndarray, strong: np.ndarray) -> np.ndarray:
    """The boxes (group, 4) of clusters whose portrait peaks at level edges and lacks few slants."""
    points = strong & np.isin(direction, _SLANTS)
    joined = cv2.morphologyEx(points.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 5), np.uint8))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
    portraits = np.bincount(labels[points] * DIRECTIONS + direction[points], minlength=count * DIRECTIONS)
    portraits = portraits.reshape(count, DIRECTIONS)
    fits = (np.abs(portraits.argmax(1) % 8 - _UP) <= 1) & ((portraits[:, _SLANTS] > 0).sum(1) >= 6)
    fits &= portraits[:, [_UP, _DOWN]].min(1) > 0
    chosen = stats[fits][np.argsort(-portraits[fits].sum(1))[:_MOST_GROUPS]]
    return np.hstack([chosen[:, :2], chosen[:, :2] + chosen[:, 2:4]])


def _arrange(boxes: np.ndarray) -> tuple[float, np.ndarray]:
    """The four groups that lie most as in a face, and their misfit [pupil distances]."""
    centres, widths = (boxes[:, :2] + boxes[:, 2:]) / 2 @ [1, 1j], boxes[:, 2] - boxes[:, 0]
    best = np.inf, np.zeros((4, 4))
    for right, left in permutations(range(len(boxes)), 2):
        across = centres[left] - centres[right]
        if abs(np.angle(across)) < 0.25 and 0.25 * abs(across) < widths[[right, left]].min() < abs(across):
            places = (centres - centres[right]) / across + LAYOUT[0] @ [1, 1j]
            misfits = np.abs(places - (LAYOUT[2:] @ [1, 1j])[:, None]) + (widths > 1.4 * abs(across))
            nose, mouth = misfits.argmin(1)
            misfit = misfits.min(1).sum() + abs(np.angle(across)) + abs(widths[right] - widths[left]) / abs(across)
            if misfit < best[0] and nose != mouth:
                best = misfit, boxes[[right, left, nose, mouth]]
    return best

"""Eyes, nose and mouth from orientation portraits that are slid over the picture, at every size of face.

The published method first groups edge points, and fails where hair joins the groups. Here nothing is grouped, and a
portrait has 3 x 3 cells, so that a brow above an eye is told from the edges of hair.
"""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from facesim.person_analysis.locate.edges import DIRECTIONS, MIRRORED, oriented_edges, resized

PUPILS = 20
"""Pictures are scaled until a face's pupils would be this far apart [px]."""
STRIDE, CELL = 2, 3  # px from one place to the next; places from one cell to the next
LAYOUT = np.array([[-0.5, -0.1], [0.5, -0.1], [0, 0.65], [0, 1.1]])
"""The centres of the right eye with its brow, the left, the nose and the mouth [pupil distances from mid-eyes]."""
SIZES = 0.07 * 1.19 ** np.arange(12)  # between the pupils, as a share of the picture's shorter side
TILTS = np.radians([0, -14, 14])

Portraits = Mapping[str, Mapping[str, Any]]
"""For `eye` (the right), `nose` and `mouth`, in tenths of log odds: a `bias`, and `cells` (cell, direction)."""


def histograms(grey: np.ndarray) -> np.ndarray:
    """How much edge of each direction lies around each place, (row / STRIDE, column / STRIDE, direction)."""
    direction, contrast = oriented_edges(grey)
    strength = contrast / (contrast + cv2.blur(contrast, (PUPILS + 1, PUPILS + 1)) + 0.03)
    rows, columns = -(-np.array(grey.shape) // STRIDE)
    places = (np.arange(len(grey)) // STRIDE * columns)[:, None] + np.arange(grey.shape[1]) // STRIDE
    counts = np.bincount((places * DIRECTIONS + direction).ravel(), strength.ravel(), rows * columns * DIRECTIONS)
    return cv2.sqrt(cv2.GaussianBlur(counts.astype(np.float32).reshape(rows, columns, DIRECTIONS), (5, 5), 1.1))


def mirrored(portrait: np.ndarray) -> np.ndarray:
    """(..., cell, direction)."""
    return portrait[..., [2, 1, 0, 5, 4, 3, 8, 7, 6], :][..., MIRRORED]


def best_face(grey: np.ndarray, portraits: Portraits) -> tuple[float, np.ndarray]:
    """The best arrangement's mean log odds, and its four centres [px], (4, 2)."""
    eye, nose, mouth = (np.array(portraits[name]["cells"], np.float32) / 10 for name in ("eye", "nose", "mouth"))
    weights = np.concatenate([eye, mirrored(eye), nose, mouth])
    bias = sum(portraits[name]["bias"] for name in ("eye", "eye", "nose", "mouth")) / 10
    largest = resized(grey, min(1.0, 1.5 * PUPILS / (SIZES[0] * min(grey.shape)), 2000 / max(grey.shape)))
    found = [(-np.inf, np.zeros((4, 2)))]
    for pupils in SIZES * min(largest.shape):
        if pupils >= PUPILS / 2:
            level = resized(largest, PUPILS / pupils)
            score, places = _arrange(_likeness(histograms(level), weights))
            found.append(((score + bias) / 4, (places + 0.5) * STRIDE * np.divide(grey.shape, level.shape)[::-1] - 0.5))
    return max(found, key=lambda face: face[0])


def _likeness(counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each place to each portrait, (4, row, column)."""
    rows, columns = counts.shape[:2]
    by_cell = (weights @ counts.reshape(-1, DIRECTIONS).T).reshape(4, 3, 3, rows, columns)
    total = np.zeros((4, rows + 2 * CELL, columns + 2 * CELL), np.float32)
    for down, across in np.ndindex(3, 3):
        top, left = (2 - down) * CELL, (2 - across) * CELL
        total[:, top : top + rows, left : left + columns] += by_cell[:, down, across]
    return total[:, CELL:-CELL, CELL:-CELL]


def _arrange(likeness: np.ndarray) -> tuple[float, np.ndarray]:
    """The best score of four places that lie as in a face, give or take one place each; and the places (4, 2)."""
    margin, (rows, columns) = 2 * PUPILS // STRIDE, likeness.shape[1:]
    likeness = np.pad(likeness, ((0, 0), (margin, margin), (margin, margin)), constant_values=-20)
    nearby = [cv2.dilate(one, np.ones((3, 3))) for one in likeness]
    best, starts = -np.inf, np.zeros((4, 2), int)
    for tilt in TILTS:
        turn = np.array([[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]])
        offsets = np.round(LAYOUT @ turn * PUPILS / STRIDE).astype(int) + margin
        total = sum(one[y : y + rows, x : x + columns] for one, (x, y) in zip(nearby, offsets, strict=True))
        _, score, _, where = cv2.minMaxLoc(np.asarray(total))
        if score > best:
            best, starts = score, offsets + where
    around = [one[y - 1 : y + 2, x - 1 : x + 2] for one, (x, y) in zip(likeness, starts, strict=True)]
    return best, starts - margin - 1 + [cv2.minMaxLoc(patch)[3] for patch in around]

"""What the reader is given of each half of a face. The right half is mirrored, so that one network serves both."""

import math
from functools import cache

import cv2
import numpy as np

from facesim.tracking.alignment import Alignment
from facesim.tracking.excerpt import Excerpt
from facesim.tracking.mesh import MeshPair
from facesim.tracking.template import COLUMNS, LANDMARKS, NODES, ROWS, template
from facesim.vision.flow import CELL
from facesim.vision.landmarks import Mesh

_DIRECTIONS = 6
_CELLS = (21, 16)  # of a histogram of gradients, down and across the whole face
_DOUBLE_ANGLES = np.arange(_DIRECTIONS // 2) * 2 * np.pi / _DIRECTIONS
_LAYERS = ((32, 2), (64, 4))  # each hidden layer's channels, and the nodes across one of its cells


def features_of(meshes: MeshPair, alignment: Alignment, excerpt: Excerpt) -> np.ndarray:
    """(side, feature), float32, in the blocks that `layout` describes."""
    shapes = 1000 * alignment.shape.T[:2].take(_sides_landmarks(), axis=1)
    shapes[0, 1] *= -1
    grid = alignment.nodes.reshape(2, ROWS, COLUMNS)
    halves = grid[..., COLUMNS // 2 :], grid[..., COLUMNS // 2 - 1 :: -1].copy()
    halves[1][0] = meshes.width - 1 - halves[1][0]
    blocks = [
        shapes.transpose(1, 2, 0),
        _gradient_histograms(excerpt.through(alignment.nodes)),  # creases, wherever the skin has moved
        _gradient_histograms(excerpt.through(alignment.rigid_nodes)),  # and where the features lie
        np.stack([_layers_at(mesh, half) for mesh, half in zip((meshes.direct, meshes.mirrored), halves, strict=True)]),
    ]
    return np.hstack([block.reshape(2, -1) for block in blocks], dtype=np.float32)


@cache
def layout() -> tuple[np.ndarray, np.ndarray]:
    """Each feature's block (feature,), and its height on the face [m] (feature,)."""
    rows = template().points[NODES, 1].reshape(ROWS, COLUMNS)[:, COLUMNS // 2]
    cells = np.interp((np.arange(_CELLS[0]) + 0.5) * ROWS / _CELLS[0] - 0.5, np.arange(ROWS), rows)
    heights = [
        template().points[_left_landmarks(), 1].repeat(2),
        *[cells.repeat(_CELLS[1] // 2 * _DIRECTIONS)] * 2,
        *(rows.reshape(-1, size).mean(axis=1).repeat(COLUMNS // 2 // size * channels) for channels, size in _LAYERS),
    ]
    return np.repeat(np.arange(len(heights)), [len(block) for block in heights]), np.concatenate(heights)


@cache
def _left_landmarks() -> np.ndarray:
    return np.flatnonzero(template().points[LANDMARKS, 0] > -1e-4)


@cache
def _sides_landmarks() -> np.ndarray:
    """Those and their twins, (side, landmark)."""
    return np.stack([_left_landmarks(), template().twins[_left_landmarks()]])


@cache
def _pooling(cells: int, pixels: int) -> np.ndarray:
    """Gaussian weights (cell, pixel)."""
    weights = np.exp(-0.5 * ((np.arange(pixels) + 0.5 - (np.arange(cells)[:, None] + 0.5) * pixels / cells) / 3) ** 2)
    weights[weights < 1e-4] = 0
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _gradient_histograms(image: np.ndarray) -> np.ndarray:
    """Oriented gradients of the log brightness, in units of the local contrast, (side, row, column, direction)."""
    shade = cv2.GaussianBlur(np.log(image + 10), (5, 5), 0.7)
    x, y = cv2.Sobel(shade, -1, 1, 0), cv2.Sobel(shade, -1, 0, 1)
    xx, yy = x * x, y * y
    size = np.sqrt(xx + yy) + 1e-6  # cv2.magnitude rounds differently from run to run
    contrast = cv2.blur(cv2.blur(size, (29, 29)), (29, 29)) + 0.03
    gain = 1 / (size * np.sqrt(size * contrast))
    doubled = (xx - yy) * gain, x * y * gain
    down, across = _pooling(_CELLS[0], ROWS * CELL), _pooling(_CELLS[1], COLUMNS * CELL).T
    pooled = np.empty((2, _DIRECTIONS // 2, *_CELLS), np.float32)
    for direction, angle in enumerate(_DOUBLE_ANGLES):  # each gradient counts for this one or for its opposite
        along = cv2.addWeighted(doubled[0], math.cos(angle), doubled[1], 2 * math.sin(angle), 0)
        for sense, kept in enumerate((cv2.THRESH_TOZERO, cv2.THRESH_TOZERO_INV)):
            part = cv2.threshold(along, 0, 0, kept)[1]
            pooled[sense, direction] = down @ np.square(part, out=part) @ across
    cells, middle = np.sqrt(pooled).reshape(_DIRECTIONS, *_CELLS).transpose(1, 2, 0), _CELLS[1] // 2
    return np.stack([cells[:, middle:], cells[:, middle - 1 :: -1][..., -np.arange(_DIRECTIONS)]])


def _layers_at(mesh: Mesh, nodes: np.ndarray) -> np.ndarray:
    """The landmark network's hidden layers at a grid of nodes [px] (2, row, column), pooled into cells."""
    cosine, sine = math.cos(mesh.box.angle) / mesh.box.side, math.sin(mesh.box.angle) / mesh.box.side
    in_box = np.array([[cosine, sine], [-sine, cosine]]) @ (nodes.reshape(2, -1) - mesh.box.centre[:, None]) + 0.5
    places, cells = np.dstack(in_box.astype(np.float32).reshape(nodes.shape)), []
    for layer, (_, size) in zip(mesh.layers, _LAYERS, strict=True):
        at = cv2.resize(places, None, fx=2 / size, fy=2 / size, interpolation=cv2.INTER_AREA) * len(layer) - 0.5
        sampled = cv2.remap(layer, at, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        rows = sampled[::2] + sampled[1::2]
        cells.append((rows[:, ::2] + rows[:, 1::2]).ravel())
    return np.concatenate(cells) / 4

"""What the reader is given of each half of a face. The right half is mirrored, so that one network serves both."""

from functools import cache

import cv2
import numpy as np

from facesim.tracking.alignment import Alignment
from facesim.tracking.excerpt import Excerpt
from facesim.tracking.mesh import MeshPair
from facesim.tracking.template import COLUMNS, LANDMARKS, NODES, ROWS, template
from facesim.vision.flow import CELL
from facesim.vision.frame import transform
from facesim.vision.landmarks import Mesh

_DIRECTIONS = 6
_CELLS = (21, 16)  # of a histogram of gradients, down and across the whole face
_DOUBLE_ANGLES = np.arange(_DIRECTIONS) * 2 * np.pi / _DIRECTIONS
_AXES = np.column_stack([np.cos(_DOUBLE_ANGLES), np.sin(_DOUBLE_ANGLES)]).astype(np.float32)
_LAYERS = ((32, 2), (64, 4))  # each hidden layer's channels, and the nodes across one of its cells


def features_of(meshes: MeshPair, alignment: Alignment, excerpt: Excerpt) -> np.ndarray:
    """(side, feature), float32, in the blocks that `layout` describes."""
    shapes = np.stack([alignment.shape, alignment.shape[template().twins] * [-1, 1, 1]])[:, _left_landmarks(), :2]
    grid = alignment.nodes.T.reshape(ROWS, COLUMNS, 2)
    halves = grid[:, COLUMNS // 2 :], meshes.reflect(grid[:, COLUMNS // 2 - 1 :: -1])
    blocks = [
        1000 * shapes,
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
def _pooling(cells: int, pixels: int) -> np.ndarray:
    """Gaussian weights (cell, pixel)."""
    weights = np.exp(-0.5 * ((np.arange(pixels) + 0.5 - (np.arange(cells)[:, None] + 0.5) * pixels / cells) / 3) ** 2)
    weights[weights < 1e-4] = 0
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _gradient_histograms(image: np.ndarray) -> np.ndarray:
    """Oriented gradients of the log brightness, in units of the local contrast, (side, row, column, direction)."""
    shade = cv2.GaussianBlur(np.log(image + 10), (5, 5), 0.7)
    x, y = cv2.Sobel(shade, -1, 1, 0), cv2.Sobel(shade, -1, 0, 1)
    size = np.sqrt(x * x + y * y) + 1e-6
    contrast = cv2.blur(cv2.blur(size, (29, 29)), (29, 29)) + 0.03
    doubled = np.stack([x * x - y * y, 2 * x * y]) / (size * np.sqrt(size * contrast))
    along = np.maximum(_AXES @ doubled.reshape(2, -1), 0).reshape(_DIRECTIONS, *image.shape)
    pooled = _pooling(_CELLS[0], ROWS * CELL) @ (along * along) @ _pooling(_CELLS[1], COLUMNS * CELL).T
    cells, middle = np.sqrt(pooled).transpose(1, 2, 0), _CELLS[1] // 2
    return np.stack([cells[:, middle:], cells[:, middle - 1 :: -1][..., -np.arange(_DIRECTIONS)]])


def _layers_at(mesh: Mesh, nodes: np.ndarray) -> np.ndarray:
    """The landmark network's hidden layers at a grid of nodes [px] (row, column, 2), pooled into cells."""
    in_box = (transform(np.linalg.inv(mesh.box.to_picture(1)), nodes) + 0.5).astype(np.float32)
    cells = []
    for layer, (_, size) in zip(mesh.layers, _LAYERS, strict=True):
        places = _block_means(in_box, size // 2) * len(layer) - 0.5
        sampled = cv2.remap(layer, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        cells.append(_block_means(sampled, 2).ravel())
    return np.concatenate(cells)


def _block_means(grid: np.ndarray, size: int) -> np.ndarray:
    return np.add.reduce([grid[row::size, column::size] for row in range(size) for column in range(size)]) / size**2

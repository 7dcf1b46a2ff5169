"""Coarse-to-fine optical flow between a reference image and a frame that is sampled through a grid of nodes.

The frame is warped back to the reference by the nodes, so the flow that is left is small, and moves the nodes
until the two agree (Lucas and Kanade, with the reference's gradients). Flow against a reference cannot drift.
"""

from dataclasses import dataclass

import cv2
import numpy as np

CELL = 4
"""Pixels of the reference between neighbouring nodes."""

_LARGEST_ERROR = 1.2  # in units of the local contrast
_SETTLED = 0.25  # [px of the reference]


def sample(grey: np.ndarray, nodes: np.ndarray, cell: int = CELL) -> np.ndarray:
    """A float32 image as seen through nodes [px] (2, row, column): (cell * row, cell * column)."""
    x, y = (cv2.resize(coordinate, None, fx=cell, fy=cell) for coordinate in nodes)
    return cv2.remap(grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _pooling(nodes: int, cell: int, near: float, tail: float, cut: int | None = None) -> np.ndarray:
    """How much each pixel counts for each node (node, pixel): a core `near` cells wide, and a faint wide tail."""
    position = (np.arange(nodes * cell) + 0.5) / cell - 0.5
    distance = position - np.arange(nodes)[:, None]
    weights = np.exp(-0.5 * (distance / near) ** 2) + tail * np.exp(-0.5 * (distance / (3 * near)) ** 2)
    if cut is not None:
        weights *= np.where((position > cut - 0.5) == (np.arange(nodes)[:, None] >= cut), 1, 0.1)
    weights[weights < 1e-4] = 0
    return (weights / weights.sum(axis=1).max()).astype(np.float32)


def _differences(nodes: int, cut: int | None = None) -> np.ndarray:
    """The derivative along one axis of the grid, per pixel (node, node). It does not reach across the cut."""
    pieces = np.split(np.eye(nodes), [] if cut is None else [cut])
    return np.vstack([np.gradient(piece, CELL, axis=0) for piece in pieces]).astype(np.float32)


class _Level:
    """The reference at one scale."""

    def __init__(self, reference: np.ndarray, mask: np.ndarray, cut: int, shrink: int, near: float) -> None:
        self._shrink = shrink
        self._window = (7, 7) if shrink == 1 else (9, 9)
        self._mask = (self._shrunk(mask) > 0.7).astype(np.float32)
        self._share = self._mask / np.maximum(cv2.blur(self._mask, self._window), 1e-3)
        rows, columns = (length // CELL for length in mask.shape)
        self._down = _pooling(rows, CELL // shrink, near, 0.06, cut)
        self._across = np.ascontiguousarray(_pooling(columns, CELL // shrink, near, 0.06).T)
        self.image = self.contrast(reference)
        inside = cv2.erode(self._mask, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
        self._slopes = x, y = np.stack(np.gradient(self.image)[::-1]) * inside / shrink
        self.structure = xx, xy, yy = self.pool(np.stack([x * x, x * y, y * y]))
        damping = 0.004 / shrink**2
        self._solver = np.array([[yy + damping, -xy], [-xy, xx + damping]]) / ((xx + damping) * (yy + damping) - xy**2)
        self.energy = self.pool(self.image**2)

    def _shrunk(self, image: np.ndarray) -> np.ndarray:
        for _ in range(self._shrink // 2):
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return image

    def pool(self, images: np.ndarray) -> np.ndarray:
        return self._down @ images @ self._across

    def contrast(self, image: np.ndarray) -> np.ndarray:
        """Detail in units of its local strength, which a change of light or exposure leaves as it is."""
        image = self._shrunk(image) * self._mask
        mean = cv2.blur(image, self._window) * self._share
        detail = cv2.GaussianBlur(image - mean, (3, 3), 0.7) * self._mask
        faintest = 0.025 * mean + 0.5  # weaker detail is mostly noise
        return detail / cv2.sqrt(cv2.blur(detail * detail, (9, 9)) + faintest * faintest)

    def step(self, contrast: np.ndarray) -> np.ndarray:
        """The flow at the nodes [px of the reference], (2, row, column)."""
        error = np.minimum(np.maximum(self.image - contrast, -_LARGEST_ERROR), _LARGEST_ERROR)
        x, y = self.pool(self._slopes * error)
        return self._solver[0] * x + self._solver[1] * y


@dataclass(frozen=True)
class Registration:
    nodes: np.ndarray
    """[px], (2, row, column)."""
    precision: np.ndarray
    """The xx, xy and yy entries of each node's inverse covariance [1/px²], (3, row, column)."""
    moments: np.ndarray
    """Around each node: the energy of the reference's detail and the frame's, and their product, (3, row, column)."""
    image: np.ndarray
    """The frame as warped to the reference."""


def correlation(moments: np.ndarray) -> np.ndarray:
    """How well the frame matches the reference, from -1 to 1, for moments (3, ...) or sums of them."""
    return moments[2] / np.sqrt(moments[0] * moments[1] + 1e-5)


class Reference:
    """An image (float32) and the mask of its usable pixels. The rows of nodes above `cut` may part from the others."""

    def __init__(self, image: np.ndarray, mask: np.ndarray, cut: int) -> None:
        self.fine = _Level(image, mask, cut, shrink=1, near=0.7)
        self.coarse = _Level(image, mask, cut, shrink=2, near=1.5)
        self._down = _differences(len(mask) // CELL, cut)
        self._across = np.ascontiguousarray(_differences(mask.shape[1] // CELL).T)
        self._blur = (
            _pooling(len(mask) // CELL, 1, 0.8, 0.03, cut),
            _pooling(mask.shape[1] // CELL, 1, 0.8, 0.03).T.copy(),
        )
        self._textured = np.minimum(self.fine.energy / self.fine.energy.mean(), 1)

    def smoothed(self, field: np.ndarray, trust: np.ndarray) -> np.ndarray:
        """A field (2, row, column), filled in from its neighbours and faded where `trust` (row, column) is low."""
        weighted = np.concatenate([field, np.ones_like(field[:1])]) * (trust * self._textured)
        weighted += 2 * (self._blur[0] @ weighted @ self._blur[1])
        return weighted[:2] / (weighted[2] + 0.4)

    def register(self, grey: np.ndarray, nodes: np.ndarray, smooth: np.ndarray, far: bool = False) -> Registration:
        """Move nodes [px] (2, row, column) over a float32 image until it matches the reference.

        `smooth` is a noiseless guess at the nodes, which gives the grid's local axes. `far` says that it is a poor one.
        """
        axes = smooth @ self._across, self._down @ smooth
        image = sample(grey, nodes)
        coarse_steps = 3 if far else 1
        for attempt in range(6 if far else 3):
            contrast = self.fine.contrast(image)
            flow = self.fine.step(contrast)
            motion = np.partition((np.hypot(*flow) * self._textured).ravel(), -12)[-12]
            if attempt < coarse_steps and (far or motion > 2.5 * _SETTLED):
                flow = self.coarse.step(self.coarse.contrast(image))
            nodes = nodes + axes[0] * flow[0] + axes[1] * flow[1]
            if motion < _SETTLED * (1 + attempt) and (attempt >= coarse_steps or not far):
                break
            image = sample(grey, nodes)
        moments = np.stack([self.fine.energy, *self.fine.pool(np.stack([contrast, self.fine.image]) * contrast)])
        return Registration(nodes, self._precision(moments, axes), moments, image)

    def _precision(self, moments: np.ndarray, axes: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """The reference's gradients over the error that is left, turned from the grid's axes to the picture's."""
        match = np.maximum(correlation(moments), 0)
        error = moments[0] + moments[1] - 2 * moments[2] + 0.02
        (a, c), (b, d) = axes
        area = a * d - b * c
        xx, xy, yy = self.fine.structure * (4 * match**4 / (error * (area * area + 1e-3)))
        return np.stack(
            [
                xx * d * d - 2 * xy * c * d + yy * c * c,
                xy * (a * d + b * c) - xx * b * d - yy * a * c,
                xx * b * b - 2 * xy * a * b + yy * a * a,
            ]
        )

"""A Frame: one picture, upright and with square pixels, of which only the parts that are asked for are converted."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from time import perf_counter
from typing import Self

import cv2
import numpy as np

_CUT = 16  # grey levels
_BACKWARD = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def similarity(centre: np.ndarray, side: float, angle: float, pixels: int) -> np.ndarray:
    """The map (3, 3) from a crop of `pixels` squared to a square of the picture, turned clockwise by `angle` [rad]."""
    cosine, sine = math.cos(angle) * side / pixels, math.sin(angle) * side / pixels
    half = (pixels - 1) / 2
    x, y = float(centre[0]) - half * (cosine - sine), float(centre[1]) - half * (sine + cosine)
    return np.array([[cosine, -sine, x], [sine, cosine, y], [0, 0, 1]])


def scaling(across: float, down: float) -> np.ndarray:
    """The map (3, 3) from a picture's pixels to those of a resized copy."""
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points (..., 2) under an affine map (3, 3)."""
    return points @ matrix[:2, :2].T + matrix[:2, 2]


@dataclass(frozen=True, eq=False)
class Frame:
    """Positions are (x, y) in pixels of the upright picture, with the top left pixel's centre at (0, 0)."""

    index: int
    time: float
    """Since the first frame [s]."""
    size: tuple[int, int]
    """Width and height [px]."""
    planes: tuple[np.ndarray, ...]
    """Y, Cr and Cb as they were stored, each (row, column), uint8; or Y alone, of a picture that came as RGB."""
    to_stored: np.ndarray
    """From the upright picture to the Y plane, (3, 3)."""
    stored_rgb: Callable[[], np.ndarray]
    arrived: float = field(default_factory=perf_counter)
    """When it was read, by `time.perf_counter` [s]."""

    @classmethod
    def from_rgb(cls, rgb: np.ndarray, index: int = 0, time: float = 0.0) -> Self:
        """A frame of an image (row, column, 3), uint8."""
        planes = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY),)
        return cls(index, time, (rgb.shape[1], rgb.shape[0]), planes, np.eye(3), lambda: rgb)

    def mirrored(self) -> Self:
        return replace(self, to_stored=self.to_stored @ np.array([[-1, 0, self.size[0] - 1], [0, 1, 0], [0, 0, 1]]))

    def without_picture(self) -> Self:
        return replace(self, planes=(), stored_rgb=partial(np.empty, 0))

    @cached_property
    def rgb(self) -> np.ndarray:
        """The whole picture (row, column, 3), uint8."""
        return self._upright(self.stored_rgb())

    @cached_property
    def grey(self) -> np.ndarray:
        """The whole picture's luma (row, column), uint8."""
        return self._upright(self.planes[0])

    def _upright(self, stored: np.ndarray) -> np.ndarray:
        if np.array_equal(self.to_stored, np.eye(3)):
            return np.ascontiguousarray(stored)
        return cv2.warpAffine(stored, self.to_stored[:2], self.size, flags=_BACKWARD, borderMode=cv2.BORDER_REPLICATE)

    def is_cut_from(self, earlier: "Frame") -> bool:
        """Whether most of the picture has changed."""
        return bool(np.median(cv2.absdiff(self._thumbnail, earlier._thumbnail)) > _CUT)

    @property
    def is_blank(self) -> bool:
        return bool(np.ptp(self._thumbnail) < _CUT)

    @cached_property
    def _thumbnail(self) -> np.ndarray:
        return cv2.resize(self.planes[0], (32, 32), interpolation=cv2.INTER_NEAREST)

    def grey_crop(self, to_picture: np.ndarray, pixels: int) -> np.ndarray:
        """Luma (pixels, pixels), uint8, under a map (3, 3) from the crop to the picture."""
        return _warp(self.planes[0], self.to_stored @ to_picture, pixels)

    def grey_excerpt(self, to_picture: np.ndarray, pixels: int) -> tuple[np.ndarray, np.ndarray]:
        """The stored luma that such a crop would be sampled from, and the map (3, 3) from the picture to it."""
        part, to_part = _excerpt(self.planes[0], self.to_stored @ to_picture, pixels)
        return part, to_part @ self.to_stored

    def excerpt(self, to_picture: np.ndarray, pixels: int) -> Self:
        """A small grey stand-in for the frame, good only inside such a crop."""
        part, to_part = self.grey_excerpt(to_picture, pixels)
        luma = part.copy()
        return replace(self, planes=(luma,), to_stored=to_part, stored_rgb=partial(np.dstack, [luma] * 3))

    def rgb_crop(self, to_picture: np.ndarray, pixels: int) -> np.ndarray:
        """Colours (pixels, pixels, 3), uint8, at the contrast at which they were stored."""
        to_luma = self.to_stored @ to_picture
        if len(self.planes) == 1:
            return _warp(self.stored_rgb(), to_luma, pixels)
        (rows, columns), (fewer_rows, fewer_columns) = self.planes[0].shape, self.planes[1].shape
        to_chroma = scaling(fewer_columns / columns, fewer_rows / rows) @ to_luma
        planes = [_warp(plane, to_chroma if k else to_luma, pixels) for k, plane in enumerate(self.planes)]
        return cv2.cvtColor(cv2.merge(planes), cv2.COLOR_YCrCb2RGB)


def _warp(plane: np.ndarray, to_plane: np.ndarray, pixels: int) -> np.ndarray:
    part, to_part = _excerpt(plane, to_plane, pixels)
    return cv2.warpAffine(part, to_part[:2] @ to_plane, (pixels, pixels), None, _BACKWARD, cv2.BORDER_REPLICATE)


def _excerpt(plane: np.ndarray, to_plane: np.ndarray, pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """The part of a plane that a crop covers, averaged down lest the crop alias, and the plane's map to it."""
    (a, b, x), (c, d, y), _ = to_plane.tolist()
    halvings = int(math.log2(max(1.0, 1.25 * abs(a * d - b * c) ** 0.5)))
    step = 1 << halvings
    left, right = int(x + pixels * (min(a, 0) + min(b, 0))), int(x + pixels * (max(a, 0) + max(b, 0)))
    top, bottom = int(y + pixels * (min(c, 0) + min(d, 0))), int(y + pixels * (max(c, 0) + max(d, 0)))
    left, top = max(left // step - 1, 0) * step, max(top // step - 1, 0) * step
    part = plane[top : max(bottom + 2 * step, 0), left : max(right + 2 * step, 0)]
    if min(part.shape[:2]) < step:  # the crop lies outside the picture
        return plane[:1, :1], np.eye(3)
    part = part[: len(part) // step * step, : part.shape[1] // step * step]
    for _ in range(halvings):  # OpenCV halves far faster than it takes any other average
        part = cv2.resize(part, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return part, np.array(
        [[1 / step, 0, (0.5 - left) / step - 0.5], [0, 1 / step, (0.5 - top) / step - 0.5], [0, 0, 1]]
    )

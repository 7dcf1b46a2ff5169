"""A pinhole camera at the origin, with x to the picture's right, y up and z towards the viewer.

A pose is (6,): yaw, pitch and roll [rad], then the position of the head frame's origin [m].
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from facesim.vision.tiles import Tile

USUAL_FOV = 55.0
"""[degrees], across the picture's longer side."""
_USUALLY_BEYOND = 0.5  # [m]; a face that looks nearer was more probably zoomed in on, or cropped


def rotation_of(pose: np.ndarray) -> np.ndarray:
    """`rotations.head_rotation` written out, since this runs several times a frame."""
    return _rotation(*pose[:3].tolist())


@lru_cache(maxsize=4)
def _rotation(yaw: float, pitch: float, roll: float) -> np.ndarray:
    cy, cp, cr = math.cos(yaw), math.cos(pitch), math.cos(roll)
    sy, sp, sr = math.sin(yaw), math.sin(pitch), math.sin(roll)
    return np.array(
        [
            [cy * cr - sy * sp * sr, -cy * sr - sy * sp * cr, sy * cp],
            [cp * sr, cp * cr, sp],
            [-sy * cr - cy * sp * sr, sy * sr - cy * sp * cr, cy * cp],
        ],
        np.float32,
    )


def pose_slopes(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """How points (3, point) move with each number of the pose, along the head's own axes, (6, 3, point)."""
    rotation = rotation_of(pose)
    axes = rotation[1].tolist(), (-math.cos(pose[2]), math.sin(pose[2]), 0), (0, 0, 1)
    slopes = np.empty((6, *points.shape), np.float32)
    slopes[:3] = np.array([[[0, -z, y], [z, 0, -x], [-y, x, 0]] for x, y, z in axes], np.float32) @ points
    slopes[3:] = rotation[..., None]
    return slopes


@dataclass(frozen=True)
class Camera:
    size: tuple[int, int]
    """Width and height [px]."""
    focal: float
    """[px]."""
    tile: Tile | None = None
    """The part of the picture that this camera filmed, if not all."""

    @classmethod
    def with_fov(cls, size: tuple[int, int], fov: float, tile: Tile | None = None) -> Self:
        return cls(size, max(tile[2:] if tile else size) / 2 / math.tan(math.radians(fov) / 2), tile)

    @classmethod
    def of(cls, size: tuple[int, int], fov: float | None, scale: float, tile: Tile | None = None) -> Self:
        """With that field of view, or else a guess, for a face that is seen at `scale` [px/m]."""
        if fov:
            return cls.with_fov(size, fov, tile)
        return cls(size, max(cls.with_fov(size, USUAL_FOV, tile).focal, scale * _USUALLY_BEYOND), tile)

    @cached_property
    def _gains(self) -> np.ndarray:
        return np.array([[self.focal], [-self.focal]], np.float32)

    @cached_property
    def centre(self) -> np.ndarray:
        """[px], (2, 1)."""
        left, top, width, height = self.tile or (0, 0, *self.size)
        return np.array([[left + width / 2 - 0.5], [top + height / 2 - 0.5]], np.float32)

    @cached_property
    def _middle(self) -> np.ndarray:
        return np.array(self.size, np.float32)[:, None] / 2 - 0.5

    def contains(self, pixels: np.ndarray) -> np.ndarray:
        """Which pixels (2, point) lie inside the picture, (point,)."""
        across, down = abs(pixels - self._middle) < self._middle
        return across & down

    def scale(self, pose: np.ndarray) -> float:
        """[px/m] at the head."""
        return self.focal / -float(pose[5])

    def _rays(self, pose: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        placed = rotation_of(pose) @ points
        placed += pose[3:6, None].astype(np.float32)
        nearness = 1 / np.maximum(-placed[2], 0.01)
        return placed[:2] * nearness, nearness

    def project(self, pose: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Pixels (2, point) of points in the head frame [m] (3, point)."""
        return self._rays(pose, points)[0] * self._gains + self.centre

    def slopes(self, pose: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The derivative of the projection by each point's position in the head frame [px/m], (2, 3, point)."""
        rays, nearness = self._rays(pose, points)
        rotation = rotation_of(pose)[..., None]
        gain = nearness * self._gains
        return (rotation[:2] + rays[:, None] * rotation[2]) * gain[:, None]

    def ray(self, pixel: np.ndarray) -> np.ndarray:
        """The point (..., 3) one metre in front of the camera that is seen at a pixel (..., 2)."""
        ray = np.full((*pixel.shape[:-1], 3), -1.0)
        ray[..., :2] = (pixel - self.centre[:, 0]) / self._gains[:, 0]
        return ray


def towards_camera(pose: np.ndarray) -> np.ndarray:
    """The direction (3,) from the head to the camera, in the head frame."""
    return (-pose[3:6] / math.hypot(*pose[3:6])).astype(np.float32) @ rotation_of(pose)

"""The 478 landmarks of a face (Google's attention mesh). Landmark 33 is the outer corner of the subject's right eye."""

import json
import math
from dataclasses import dataclass
from functools import cache
from typing import Self

import cv2
import numpy as np

from facesim.files import ASSETS
from facesim.vision.frame import Frame, similarity
from facesim.vision.network import run_network

RIGHT_EYE_CORNERS, LEFT_EYE_CORNERS = (33, 133), (263, 362)
"""Outer, then inner."""
RIGHT_PUPIL, LEFT_PUPIL = 468, 473

PIXELS = 192
"""Across the network's input."""
_MARGIN = 1.5


@dataclass(frozen=True)
class Box:
    """A square of the picture that holds a face with a margin, turned so that the face stands upright in it."""

    centre: np.ndarray
    """[px], (2,)."""
    side: float
    """[px]."""
    angle: float
    """Clockwise [rad]."""

    @classmethod
    def around(cls, landmarks: np.ndarray) -> Self:
        """The box in which to look for the face next, from landmarks (468 or more, 2 or 3)."""
        across = landmarks[LEFT_EYE_CORNERS[0], :2] - landmarks[RIGHT_EYE_CORNERS[0], :2]
        centre, size, angle = _bounds(landmarks[:, :2].T, across)
        return cls(np.array(centre), _MARGIN * max(size), angle)

    def to_picture(self, pixels: int) -> np.ndarray:
        return similarity(self.centre, self.side, self.angle, pixels)

    def overlaps(self, other: "Box") -> bool:
        """Whether both hold the same face."""
        return bool(np.hypot(*(self.centre - other.centre)) < 0.25 * max(self.side, other.side))


def network_input(frame: Frame, box: Box, pixels: int) -> np.ndarray:
    """The box's colours from 0 to 1 (1, pixels, pixels, 3), brightened if the footage is dark."""
    crop = frame.rgb_crop(box.to_picture(pixels), pixels)
    darkest, brightest = cv2.minMaxLoc(crop[3::5, 3::5, 1])[:2]
    black = min(darkest, 16)  # video's black level
    gain = 1 / 219 * min(max(1, 160 / (brightest - black + 1)), 6)
    return np.multiply(cv2.convertScaleAbs(crop, alpha=255 * gain, beta=-255 * gain * black), np.float32(1 / 255))[None]


@dataclass(frozen=True, eq=False)
class Mesh:
    """What the network makes of a box."""

    landmarks: np.ndarray
    """x, y and depth away from the camera [px], (478, 3)."""
    box: Box
    layers: tuple[np.ndarray, ...]
    """Two of its hidden layers over the box, (48, 48, 32) and (24, 24, 64)."""
    presence: float

    @property
    def turned(self) -> float:
        """From 0 within 25 degrees of the front to 1 beyond 35. The network is never sure of a turned face."""
        across = self.landmarks[LEFT_EYE_CORNERS[0]] - self.landmarks[RIGHT_EYE_CORNERS[0]]
        return min(max((abs(across[2]) / math.hypot(*across) - 0.42) / 0.15, 0), 1)


def landmarks_in(frame: Frame, box: Box, least_presence: float = 0.0) -> np.ndarray | None:
    """The landmarks of `mesh_in`."""
    mesh = mesh_in(frame, box, least_presence)
    return mesh.landmarks if mesh else None


def mesh_in(frame: Frame, box: Box, least_presence: float = 0.0) -> Mesh | None:
    """None if the box holds no face.

    Presence is a logit: over 20 for a real face, even half covered, and up to 11 for a pattern that resembles one.
    """
    return mesh_of(network_input(frame, box, PIXELS), box, least_presence)


def mesh_of(crop: np.ndarray, box: Box, least_presence: float) -> Mesh | None:
    """The same, of the box's `network_input`."""
    mesh, presence, features, *layers = run_network("mesh_trunk", crop)
    if presence.item() < least_presence:
        return None
    points = _refine(mesh.reshape(468, 3).T, features[0])
    to_picture = box.to_picture(PIXELS)
    points[:2] = to_picture[:2, :2] @ (points[:2] - 0.5) + to_picture[:2, 2:]
    points[2] *= box.side / PIXELS
    return Mesh(points.T, box, tuple(layer[0] for layer in layers), presence.item())


@cache
def _regions() -> list[tuple[np.ndarray, int, int]]:
    """For the lips and each eye: their landmarks, and the two that give their tilt."""
    regions = json.loads((ASSETS / "models" / "mesh_regions.json").read_text())
    return [(np.array(r["subset_idxs"]), r["left_rotation_idx"], r["right_rotation_idx"]) for r in regions]


def _refine(mesh: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Look again at the lips and eyes in the trunk's features (48, 48, 32), and add the irises.

    From points (3, 468) to (3, 478), in the input's pixels with its edges at 0.
    """
    maps, patches = [], []
    for members, left, right in _regions():
        (x, y), (width, height), angle = _bounds(mesh[:2, members], mesh[:2, right] - mesh[:2, left])
        cosine, sine = math.cos(angle) * _MARGIN / 64, math.sin(angle) * _MARGIN / 64
        a, b, c, d = cosine * width, -sine * height, sine * width, cosine * height
        x, y = x - 32 * (a + b), y - 32 * (c + d)
        maps.append(np.array([[a, b, x], [c, d, y]]))
        to_features = np.array([[a, b, x / 4 + (a + b - 1) / 2], [c, d, y / 4 + (c + d - 1) / 2]])
        patches.append(cv2.warpAffine(features, to_features, (16, 16), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP))
    lips, right_eye, right_iris, left_eye, left_iris = run_network("mesh_heads", *(patch[None] for patch in patches))
    points = np.empty((3, 478))
    points[:, :468] = mesh
    for (members, _, _), to_crop, contour in zip(_regions(), maps, (lips, right_eye, left_eye), strict=True):
        points[:2, members] = to_crop[:, :2] @ contour.reshape(-1, 2).T + to_crop[:, 2:]
    for region, first, iris in ((1, RIGHT_PUPIL, right_iris), (2, LEFT_PUPIL, left_iris)):
        points[:2, first : first + 5] = maps[region][:, :2] @ iris.reshape(5, 2).T + maps[region][:, 2:]
        points[2, first : first + 5] = mesh[2, _regions()[region][0][:16]].sum() / 16
    return points


def _bounds(points: np.ndarray, across: np.ndarray) -> tuple[tuple[float, float], tuple[float, float], float]:
    """The centre, size and angle of the rectangle around points (2, point) whose top edge runs along `across`."""
    angle = math.atan2(across[1], across[0])
    cosine, sine = math.cos(angle), math.sin(angle)
    aligned = np.array([[cosine, sine], [-sine, cosine]]) @ points
    (left, top), (right, bottom) = aligned.min(axis=1).tolist(), aligned.max(axis=1).tolist()
    x, y = (left + right) / 2, (top + bottom) / 2
    return (cosine * x - sine * y, sine * x + cosine * y), (right - left, bottom - top), angle

"""A Sighting: a face in one frame, kept to learn a person from and to know them again by."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import cv2
import numpy as np

from facesim.tracking.chart import LANDMARKS, NODES, chart
from facesim.tracking.excerpt import BOX_PIXELS, Excerpt
from facesim.tracking.population import face_on
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box


@dataclass(frozen=True, eq=False)
class Sighting:
    frame: Frame
    """Only the face is kept of it."""
    landmarks: np.ndarray
    """[px], (478, 3)."""

    @classmethod
    def of(cls, frame: Frame, landmarks: np.ndarray) -> Self:
        return cls(frame.excerpt(Box.around(landmarks).to_picture(BOX_PIXELS), BOX_PIXELS), landmarks)

    @cached_property
    def box(self) -> Box:
        return Box.around(self.landmarks)

    @cached_property
    def whole(self) -> bool:
        """Whether nearly all of the face is inside the picture."""
        inside = ((self.landmarks[:, :2] >= 0) & (self.landmarks[:, :2] < self.frame.size)).all(axis=1)
        return bool(inside.mean() > 0.9)

    @cached_property
    def turned(self) -> tuple[np.ndarray, np.ndarray, float]:
        """What `face_on` gives."""
        return face_on(self.landmarks)

    @cached_property
    def likeness(self) -> np.ndarray:
        """What `likeness_of` gives."""
        return likeness_of(self._image)

    @cached_property
    def sharpness(self) -> float:
        """The middle of the face's fine detail, as a share of its broad detail."""
        image = self._image[16:-16, 16:-16]
        near, far = (cv2.GaussianBlur(image, (0, 0), spread) for spread in (1, 3))
        return cv2.norm(image, near) / (cv2.norm(near, far) + 1e-6)

    @cached_property
    def _image(self) -> np.ndarray:
        """Through the chart's nodes, with pose and expression undone by the landmarks alone."""
        _, rotation, scale = self.turned
        flat = (chart().points @ rotation[:2].T * [scale, -scale]).astype(np.float32)
        nodes = flat[NODES] + chart().nodes_from_landmarks @ (self.landmarks[:, :2] - flat[LANDMARKS]).astype("f4")
        return Excerpt(self.frame, self.box).through(nodes.T)


def likeness_of(image: np.ndarray) -> np.ndarray:
    """The broad detail of a face seen through the chart's nodes: its upper and lower half, as unit arrays."""
    mask, near, far = _blurred_masks()
    shade = np.log(cv2.resize(image, mask.shape[::-1], interpolation=cv2.INTER_AREA) + 10) * mask
    detail = (cv2.GaussianBlur(shade, (0, 0), 0.5) / near - cv2.GaussianBlur(shade, (0, 0), 2) / far) * mask
    halves = np.tanh(1.7 * detail / (detail.std() + 1e-6)).reshape(2, -1, mask.shape[1])
    return halves / (np.linalg.norm(halves, axis=(1, 2), keepdims=True) + 1e-6)


@cache
def _blurred_masks() -> tuple[np.ndarray, ...]:
    mask = np.floor(cv2.resize(chart().mask, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return mask, *(cv2.GaussianBlur(mask, (0, 0), spread) + 1e-6 for spread in (0.5, 2))


def resemblance(likenesses: list[np.ndarray], others: list[np.ndarray]) -> float:
    """How alike the closest pair from two sets of likenesses is, up to 1. A covered mouth costs only a little."""
    ours, theirs = (np.reshape(group, (len(group), 2, -1)) for group in (likenesses, others))
    upper, lower = (ours[:, half] @ theirs[:, half].T for half in (0, 1))
    return float(np.maximum((upper + lower) / 2, upper - 0.1).max())

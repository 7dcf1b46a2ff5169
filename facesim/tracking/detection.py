"""A Detection: what the networks make of one face in one frame, whoever it is."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from facesim.tracking.alignment import Alignment, align
from facesim.tracking.descriptor import descriptor_of
from facesim.tracking.excerpt import BOX_PIXELS, Excerpt
from facesim.tracking.mesh import mesh_pair
from facesim.tracking.reader.features import features_of
from facesim.tracking.reader.network import Reading, read
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box

_CUT = 0.72  # the correlation of one face's descriptors in two neighbouring keyframes is higher


@dataclass(frozen=True, eq=False)
class Detection:
    frame: Frame
    landmarks: np.ndarray
    """[px], (478, 3)."""
    box: Box
    alignment: Alignment
    excerpt: Excerpt
    reading: Reading

    def cropped(self) -> Self:
        """The same, with only the face kept of its frame."""
        return replace(self, frame=self.frame.excerpt(self.box.to_picture(BOX_PIXELS), BOX_PIXELS))

    def is_cut_from(self, earlier: "Detection") -> bool:
        """Whether the face has changed all at once, as at a cut to someone else. A cover does not count."""
        covered = self.reading.hidden.any() or earlier.reading.hidden.any()
        return not covered and bool(np.einsum("hrc,hrc->h", self.descriptor, earlier.descriptor).max() < _CUT)

    @cached_property
    def whole(self) -> bool:
        """Whether nearly all of the face is inside the picture."""
        inside = ((self.landmarks[:, :2] >= 0) & (self.landmarks[:, :2] < self.frame.size)).all(axis=1)
        return bool(inside.mean() > 0.9)

    @cached_property
    def descriptor(self) -> np.ndarray:
        return descriptor_of(self.excerpt.through(self.alignment.nodes))

    @cached_property
    def sharpness(self) -> float:
        """The middle of the face's fine detail, as a share of its broad detail."""
        image = self.excerpt.through(self.alignment.nodes)[16:-16, 16:-16]
        near, far = (cv2.GaussianBlur(image, (0, 0), spread) for spread in (1, 3))
        return cv2.norm(image, near) / (cv2.norm(near, far) + 1e-6)


def detect(frame: Frame, box: Box, least_presence: float) -> Detection | None:
    """None if the box holds no face."""
    if not (meshes := mesh_pair(frame, box, least_presence)):
        return None
    landmarks = meshes.landmarks
    box, alignment = Box.around(landmarks), align(landmarks)
    excerpt = Excerpt(frame, box)
    return Detection(frame, landmarks, box, alignment, excerpt, read(features_of(meshes, alignment, excerpt)))

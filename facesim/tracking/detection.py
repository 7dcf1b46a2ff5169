"""A Detection: what the networks make of one face in one frame, whoever it is."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from facesim.tracking.alignment import Alignment, align
from facesim.tracking.descriptor import Looks, colour_distance, descriptor_of, looks_of
from facesim.tracking.excerpt import BOX_PIXELS, Excerpt
from facesim.tracking.mesh import mesh_pair
from facesim.tracking.reader.features import features_of
from facesim.tracking.reader.network import Reading, read
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box
from facesim.vision.tiles import Tile

_CUT = 0.72  # the correlation of one face's descriptors in two neighbouring keyframes is higher
_NO_CUT, _OTHER_COLOURS = 0.85, 22  # two people's is lower in both halves, and their colours are further apart


@dataclass(frozen=True, eq=False)
class Detection:
    frame: Frame
    landmarks: np.ndarray
    """[px], (478, 3)."""
    box: Box
    alignment: Alignment
    excerpt: Excerpt
    reading: Reading
    tile: Tile | None = None
    """Of a call, that holds the face. It is known only of those that are kept to calibrate by."""

    def cropped(self, tile: Tile | None = None) -> Self:
        """The same, with only the face kept of its frame."""
        cropped = replace(self, frame=self.frame.excerpt(self.box.to_picture(BOX_PIXELS), BOX_PIXELS), tile=tile)
        vars(cropped)["looks"] = self.looks  # they need the whole frame
        return cropped

    def is_cut_from(self, earlier: "Detection") -> bool:
        """Whether the face has changed all at once, as at a cut to someone else. A cover does not count."""
        halves = np.einsum("hrc,hrc->h", self.descriptor, earlier.descriptor)
        if halves.max() > _NO_CUT or self.reading.hidden.any() or earlier.reading.hidden.any():
            return False
        return bool(halves.max() < _CUT or colour_distance([self.looks], [earlier.looks]).item() > _OTHER_COLOURS)

    @cached_property
    def whole(self) -> bool:
        """Whether nearly all of the face is inside the picture."""
        inside = ((self.landmarks[:, :2] >= 0) & (self.landmarks[:, :2] < self.frame.size)).all(axis=1)
        return bool(inside.mean() > 0.9)

    @cached_property
    def width(self) -> float:
        """Of the face, as if from the front [px]."""
        return self.alignment.scale * float(np.ptp(self.alignment.shape[:, 0]))

    @cached_property
    def looks(self) -> Looks:
        return looks_of(self.descriptor, self.frame, self.box)

    @cached_property
    def descriptor(self) -> np.ndarray:
        return descriptor_of(self.excerpt.through(self.alignment.nodes))


def detect(frame: Frame, box: Box, least_presence: float) -> Detection | None:
    """None if the box holds no face."""
    if not (meshes := mesh_pair(frame, box, least_presence)):
        return None
    landmarks = meshes.landmarks
    box, alignment = Box.around(landmarks), align(landmarks)
    excerpt = Excerpt(frame, box)
    return Detection(frame, landmarks, box, alignment, excerpt, read(features_of(meshes, alignment, excerpt)))

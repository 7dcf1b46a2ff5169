"""The landmark network, run on a face and on its mirror image so that it favours neither side."""

from dataclasses import dataclass

import cv2
import numpy as np

from facesim.tracking.template import template
from facesim.vision.ahead import helper
from facesim.vision.frame import Frame
from facesim.vision.landmarks import PIXELS, Box, Mesh, mesh_of, network_input

_TURNED_DOUBT = 7.0


@dataclass(frozen=True, eq=False)
class MeshPair:
    direct: Mesh
    mirrored: Mesh
    width: int
    """Of the picture [px]."""

    @property
    def landmarks(self) -> np.ndarray:
        """[px], (478, 3). The network's errors differ between the sides, and would read as asymmetry."""
        reflected = self.mirrored.landmarks.T.take(template().twins, axis=1)
        reflected[0] = self.width - 1 - reflected[0]
        return ((self.direct.landmarks.T + reflected) / 2).T


def mesh_pair(frame: Frame, box: Box, least_presence: float) -> MeshPair | None:
    """None if the pictures show no face. Less presence is asked of a turned one."""
    reflection = Box(np.array([frame.size[0] - 1 - box.centre[0], box.centre[1]]), box.side, -box.angle)
    crop, least = network_input(frame, box, PIXELS), least_presence - _TURNED_DOUBT
    other = helper("landmarks").submit(mesh_of, cv2.flip(crop[0], 1)[None], reflection, least)
    direct, mirrored = mesh_of(crop, box, least), other.result()
    if not (direct and mirrored):
        return None
    present = min(direct.presence, mirrored.presence) >= least_presence - _TURNED_DOUBT * direct.turned
    return MeshPair(direct, mirrored, frame.size[0]) if present else None

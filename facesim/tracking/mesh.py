"""The landmark network, run on a face and on its mirror image so that it favours neither side."""

from dataclasses import dataclass

import numpy as np

from facesim.tracking.template import template
from facesim.vision.ahead import helper
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box, Mesh, mesh_in

_TURNED_DOUBT = 7.0


@dataclass(frozen=True, eq=False)
class MeshPair:
    direct: Mesh
    mirrored: Mesh
    width: int
    """Of the picture [px]."""

    def reflect(self, points: np.ndarray) -> np.ndarray:
        """Points [px] (..., 2 or 3) of either picture, in the other."""
        return np.concatenate([self.width - 1 - points[..., :1], points[..., 1:]], axis=-1)

    @property
    def landmarks(self) -> np.ndarray:
        """[px], (478, 3). The network's errors differ between the sides, and would read as asymmetry."""
        return (self.direct.landmarks + self.reflect(self.mirrored.landmarks[template().twins])) / 2


def mesh_pair(frame: Frame, box: Box, least_presence: float) -> MeshPair | None:
    """None if the pictures show no face. Less presence is asked of a turned one."""
    reflection = Box(np.array([frame.size[0] - 1 - box.centre[0], box.centre[1]]), box.side, -box.angle)
    other = helper("landmarks").submit(mesh_in, frame.mirrored(), reflection, least_presence - _TURNED_DOUBT)
    direct, mirrored = mesh_in(frame, box, least_presence - _TURNED_DOUBT), other.result()
    if not (direct and mirrored):
        return None
    present = min(direct.presence, mirrored.presence) >= least_presence - _TURNED_DOUBT * direct.turned
    return MeshPair(direct, mirrored, frame.size[0]) if present else None

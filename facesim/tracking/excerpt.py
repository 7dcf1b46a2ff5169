"""The part of a frame through which the template's nodes are sampled."""

import numpy as np

from facesim.tracking.template import COLUMNS, ROWS
from facesim.vision.flow import CELL, Registration, sample
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box

BOX_PIXELS = 200
"""Across a face's box, at the resolution of the nodes' image."""
_USED = 152  # of those pixels


class Excerpt:
    """The luma around a face, ready to be sampled through nodes that are given in the picture's pixels."""

    def __init__(self, frame: Frame, box: Box, shrink: int = 1) -> None:
        self._cell, pixels = CELL // shrink, _USED // shrink
        without_margin = Box(box.centre, box.side * _USED / BOX_PIXELS, box.angle)
        luma, to_luma = frame.grey_excerpt(without_margin.to_picture(pixels), pixels)
        self.grey = luma.astype(np.float32)
        self._linear, self._offset = to_luma[:2, :2].astype(np.float32), to_luma[:2, 2:].astype(np.float32)

    def inside(self, nodes: np.ndarray) -> np.ndarray:
        """Nodes (2, node) as a grid in the excerpt's own pixels, (2, row, column)."""
        return (self._linear @ nodes + self._offset).reshape(2, ROWS, COLUMNS)

    def through(self, nodes: np.ndarray) -> np.ndarray:
        return sample(self.grey, self.inside(nodes), self._cell)

    def outside(self, registration: Registration) -> tuple[np.ndarray, np.ndarray]:
        """The registered nodes (2, node) and their precision (3, node), in the picture's pixels."""
        (a, b), (c, d) = self._linear.tolist()
        back = np.array([[d, -b], [-c, a]], np.float32) / (a * d - b * c)
        carry = np.array(
            [[a * a, 2 * a * c, c * c], [a * b, a * d + b * c, c * d], [b * b, 2 * b * d, d * d]], np.float32
        )
        return back @ (registration.nodes.reshape(2, -1) - self._offset), carry @ registration.precision.reshape(3, -1)

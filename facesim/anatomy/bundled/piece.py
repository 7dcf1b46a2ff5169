"""The pieces that the bundled head is put together from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from facesim.anatomy.head import Part


@dataclass(frozen=True)
class Piece:
    vertices: np.ndarray
    """[m], (vertex, 3)."""
    triangles: np.ndarray
    uv: np.ndarray
    """(vertex, 2)."""
    part: Part
    material: str

    def mirrored(self) -> Self:
        part = Part.EYE_RIGHT if self.part == Part.EYE_LEFT else self.part
        return replace(self, vertices=self.vertices * [-1, 1, 1], triangles=self.triangles[:, ::-1], part=part)


def sheet(points: np.ndarray, uv: np.ndarray, part: Part, material: str, closed: bool = False) -> Piece:
    """A grid of points (row, column, 3). It faces a viewer who sees rows run down and columns run right."""
    rows, columns = points.shape[:2]
    index = np.arange(rows * columns).reshape(rows, columns)
    if closed:
        index = np.column_stack([index, index[:, 0]])
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    triangles = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    return Piece(
        points.reshape(-1, 3), triangles, np.broadcast_to(uv, (rows, columns, 2)).reshape(-1, 2), part, material
    )

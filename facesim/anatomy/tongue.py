"""The tongue, which is not tissue: like the jaw it is carried along a path, out over the lower teeth."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from facesim.anatomy.geometry import sides_of, smoothstep
from facesim.anatomy.head import Head, Part
from facesim.anatomy.tables import MM, Table

_MIDDLE, _HALF_SIZE = np.array([0, -2, -32]) * MM, np.array([18, 10, 23]) * MM  # from the lower incisors' edge


@dataclass(frozen=True, eq=False)
class Tongue:
    table: Table
    size: float
    behind: np.ndarray
    """How far each vertex lies behind the lower incisors [m], (vertex,)."""
    share: np.ndarray
    """How far it belongs to the tongue, (vertex,). A head may have none."""

    @classmethod
    def of(cls, head: Head, size: float, table: Table) -> Self:
        """It is whatever moves with the jaw and lies within the arch of the teeth."""
        lower = np.flatnonzero(head.parts == Part.LOWER_TEETH)
        if not len(lower):
            return cls(table, size, *np.zeros((2, len(head.vertices))))
        edge = head.vertices[lower[(head.vertices[lower] @ [0, 1, 1] - abs(head.vertices[lower, 0])).argmax()]]
        places = (head.vertices - edge * [0, 1, 1]) / size
        outside = np.linalg.norm((places - _MIDDLE) / _HALF_SIZE, axis=1)
        ends = sides_of(head.triangles_of(Part.LOWER_TEETH))
        piece = connected_components(sparse.csr_array((np.ones(len(ends)), ends.T), (len(places),) * 2))[1]
        central = (outside < 1) & (abs(places[:, 0]) < 6 * MM) & (head.parts == Part.LOWER_TEETH)
        share = np.isin(piece, piece[central]) * 1.0
        if share.any() and places[share > 0, 2].max() > -3 * MM:  # it is of one piece with the gums
            share *= 1 - smoothstep((outside - 1) / 0.25)
        return cls(table, size, -places[:, 2], share)

    def displacement(self, level: float) -> np.ndarray:
        """In the jaw's frame [m], (vertex, 3). The root stays, and what has passed the lip curves down."""
        forward = level * self.table["forward"] * MM * (1 - smoothstep(self.behind / (60 * MM) - 0.25))
        lift = min(2.5 * level, 1) * self.table["lift"] * MM * (1 - smoothstep(self.behind / (30 * MM) - 0.5))
        up = lift - (forward - self.behind - 6 * MM).clip(0) ** 2 / (2 * self.table["curl"] * MM)
        return self.size * self.share[:, None] * np.column_stack([0 * up, up, forward])

"""How a Head's triangles relate to those of its source file. Rigging cuts some, drops some, and adds others."""

import numpy as np

from facesim.anatomy.head import Head


def source_triangles(head: Head) -> np.ndarray:
    """The file's own, (triangle, 3)."""
    return head.appearance.get("source_triangles", head.triangles)


def origins(head: Head) -> np.ndarray:
    """The file's triangle that each of the head's lies in, or -1 for one that rigging added, (triangle,)."""
    in_order = np.arange(len(head.triangles))
    return head.appearance.get("source_origins", np.where(in_order < len(source_triangles(head)), in_order, -1))


def rewound(head: Head, corners: np.ndarray) -> np.ndarray:
    """Values at the corners of the head's triangles (triangle, 3, ...), in the file's winding."""
    corners, turned = corners.copy(), np.isin(origins(head), head.appearance.get("source_turned", ()))
    corners[turned] = corners[turned, ::-1]
    return corners


def source_corners(head: Head) -> np.ndarray:
    """The file's vertex at each corner of the head's triangles, or -1 where rigging made one, (triangle, 3)."""
    origin = origins(head)
    candidates = source_triangles(head)[origin]
    same = (head.source_index[candidates][:, None] == head.triangles[..., None]) & (origin >= 0)[:, None, None]
    return np.where(same.any(axis=2), np.take_along_axis(candidates, same.argmax(axis=2), axis=1), -1)

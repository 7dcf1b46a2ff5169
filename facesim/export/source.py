"""A Head's triangles as its source file had them."""

import numpy as np

from facesim.anatomy.head import Head


def source_triangles(head: Head) -> np.ndarray:
    """The file's own, (triangle, 3). They are the head's first: rigging appends what the file lacks."""
    return head.appearance.get("source_triangles", head.triangles)


def rewound(head: Head, corners: np.ndarray) -> np.ndarray:
    """Values at the corners of the file's triangles (triangle, 3, ...), from its winding to the head's or back."""
    corners = corners[: len(source_triangles(head))].copy()
    turned = head.appearance.get("source_turned", np.zeros(0, int))
    corners[turned] = corners[turned, ::-1]
    return corners

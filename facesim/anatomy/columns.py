"""Where the lattice's columns stand on the chart: well-shaped triangles, finest at the lips and lids."""

import numpy as np
from scipy.spatial import Delaunay, KDTree

from facesim.anatomy.chart import Layout

_GROWTH = 0.028  # of the spacing, for each millimetre from an opening
_COARSEST = 2.3  # times the spacing at the lips


def place_columns(layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Positions on the chart (column, 2) and anticlockwise triangles (triangle, 3).

    Each side is meshed by itself, so that a symmetric head gets a symmetric lattice.
    """
    midline = _midline(layout)
    left, left_triangles = _mesh_side(layout, midline, 1)
    right, right_triangles = _mesh_side(layout, midline, -1)
    right_triangles = np.where(right_triangles < len(midline), 0, len(left) - len(midline)) + right_triangles
    return np.vstack([left, right[len(midline) :]]), np.vstack([left_triangles, right_triangles[:, ::-1]])


def _spacing_at(layout: Layout, uv: np.ndarray) -> np.ndarray:
    growth = _GROWTH * 1000 / layout.chart.size
    from_eyes = np.minimum(*(eye.distance(uv) for eye in layout.eyes))
    relative = np.minimum(1 + growth * layout.mouth.distance(uv), 0.8 + 1.4 * growth * from_eyes)
    return layout.spacing * np.minimum(relative, _COARSEST)


def _along(layout: Layout, curve: np.ndarray) -> np.ndarray:
    """Points at the local spacing along a finely sampled curve (sample, 2), with both its ends."""
    steps = np.linalg.norm(np.diff(curve, axis=0), axis=1) / _spacing_at(layout, curve[1:])
    covered = np.concatenate([[0], np.cumsum(steps)])
    wanted = np.linspace(0, covered[-1], round(covered[-1]) + 1)
    return np.column_stack([np.interp(wanted, covered, coordinate) for coordinate in curve.T])


def _midline(layout: Layout) -> np.ndarray:
    centre, half = layout.chart.extent
    upper, lower = layout.mouth.margins(np.zeros(()))
    runs = ((centre[1] - half[1], float(lower)), (float(upper), centre[1] + half[1]))
    return np.vstack([_along(layout, np.linspace((0, start), (0, end), 400)) for start, end in runs])


def _mesh_side(layout: Layout, midline: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """One side's points, the midline's first, and its triangles. It is meshed as if it were the left."""
    flip = np.array([side, 1])
    centre, half = layout.chart.extent
    angles = np.linspace(-np.pi / 2, np.pi / 2, 800)
    oval = np.column_stack([np.cos(angles), np.sin(angles)]) * half
    rim = centre + oval / layout.chart.outwardness(centre + oval)[:, None]
    fixed = [midline, _along(layout, rim * flip)[1:-1] * flip]
    for opening in layout.openings:
        for v, stations in ((opening.upper, slice(None)), (opening.lower, slice(1, -1))):
            margin = np.column_stack([opening.u * side, v])[stations][::side]
            fixed.append(margin[margin[:, 0] > 0])
    held = np.vstack(fixed).round(9)

    points = np.vstack([held, _scatter(layout, held, flip)])
    for _ in range(4):  # even out the triangles
        triangles = _triangulate(layout, points, flip)
        sums = np.zeros_like(points)
        np.add.at(sums, triangles, points[triangles].mean(axis=1, keepdims=True))
        points[len(held) :] = (sums / np.bincount(triangles.ravel())[:, None])[len(held) :]
    return points * flip, _triangulate(layout, points, flip)


def _scatter(layout: Layout, held: np.ndarray, flip: np.ndarray) -> np.ndarray:
    """Fill the side with points at the local spacing, working outward from the openings."""
    centre, half = layout.chart.extent
    pitch = layout.spacing / 4
    grid = np.mgrid[0 : half[0] : pitch, centre[1] - half[1] : centre[1] + half[1] : pitch].reshape(2, -1).T
    distance = np.min([opening.distance(grid * flip) for opening in layout.openings], axis=0).round(7)
    room = (0.86 * _spacing_at(layout, grid * flip)).round(7)
    free = (layout.chart.outwardness(grid) < 1) & (distance > 0) & (KDTree(held).query(grid)[0] > room)
    tree, chosen = KDTree(grid), []
    for candidate in np.argsort(distance, kind="stable"):
        if free[candidate]:
            chosen.append(candidate)
            free[tree.query_ball_point(grid[candidate], room[candidate])] = False
    return grid[chosen]


def _triangulate(layout: Layout, points: np.ndarray, flip: np.ndarray) -> np.ndarray:
    triangles = Delaunay(points).simplices
    centres = points[triangles].mean(axis=1) * flip
    return triangles[np.min([opening.distance(centres) for opening in layout.openings], axis=0) > 1e-7]

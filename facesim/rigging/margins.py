"""Put the lid and inner lip contours exactly on the mesh's own lid margins and lip line.

The landmark model is a millimetre or two out, which would leave a lid ajar or part the lips in the wrong place.
Everything here is in the head frame, in metres.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import dijkstra

from facesim.anatomy.raster import rasterise
from facesim.rigging.topology import edge_lengths

STEP = np.array([1e-4, 4e-5])  # between the columns and between the rows of a relief
_FAR = -1.0  # the depth of a hole
LID_DEPTH = 0.008  # a lid reaches this far behind its margin
SHUT_LIDS = 0.002  # lids that are nowhere farther apart are shut
SEALED = 0.02  # a shorter way than this from lip to lip means that they are one surface


@dataclass(frozen=True, eq=False)
class Relief:
    """The front of the skin round an opening, as a height map."""

    x: np.ndarray
    """(column,)."""
    y: np.ndarray
    """Rising, (row,)."""
    z: np.ndarray
    """(row, column)."""

    @classmethod
    def around(cls, contour: np.ndarray, vertices: np.ndarray, triangles: np.ndarray, step: np.ndarray = STEP) -> Self:
        low = np.floor((contour[:, :2].min(axis=0) - 0.012) / step)
        high = np.ceil((contour[:, :2].max(axis=0) + 0.012) / step)
        x, y = (np.arange(low[k], high[k] + 1) * step[k] for k in (0, 1))
        in_front = triangles[vertices[triangles, 2].max(axis=1) > contour[:, 2].min() - 0.03]
        raster = rasterise(np.column_stack([vertices[:, :2] / step - low, vertices[:, 2]]), in_front, (len(y), len(x)))
        return cls(x, y, raster.interpolate(in_front, vertices[:, 2], _FAR))

    def at(self, points: np.ndarray) -> np.ndarray:
        """The height (...,) at points (..., 2 or more)."""
        pixels = [np.interp(points[..., k], axis, np.arange(len(axis))) for k, axis in ((1, self.y), (0, self.x))]
        return ndimage.map_coordinates(self.z, pixels, order=1)

    def column(self, x: float) -> int:
        return int(abs(self.x - x).argmin())

    def point(self, row: int, column: int) -> np.ndarray:
        return np.array([self.x[column], self.y[row], self.z[row, column]])

    def between(self, upper: np.ndarray, lower: np.ndarray, margin: float) -> np.ndarray:
        """The pixels from just below one contour to just above the other, (row, column) bool."""
        y = self.y[:, None]
        return (y < height_along(upper, self.x) + margin) & (y > height_along(lower, self.x) - margin)

    def behind_rim(self, upper: np.ndarray, lower: np.ndarray, margin: float) -> np.ndarray:
        """How far each pixel lies behind the chord from just above one contour to just below the other."""
        columns = np.arange(len(self.x))
        top, bottom = (
            np.searchsorted(self.y, height_along(contour, self.x) + shift)
            for contour, shift in ((upper, margin), (lower, -margin))
        )
        share = (np.arange(len(self.y))[:, None] - bottom) / np.maximum(top - bottom, 1)
        chord = share * self.z[top, columns] + (1 - share) * self.z[bottom, columns]
        return np.where((share > 0) & (share < 1), chord - self.z, 0)

    def edges(self, opening: np.ndarray, column: int) -> tuple[np.ndarray, np.ndarray] | None:
        """The last skin above an opening (row, column) and below it, if the opening reaches this column."""
        rows = np.flatnonzero(opening[1:-1, column]) + 1
        return (self.point(rows[-1] + 1, column), self.point(rows[0] - 1, column)) if len(rows) else None

    def crease(self, x: float, y: float, doubt: float) -> np.ndarray:
        """The bottom of the sharpest groove near a height."""
        column, reach = self.column(x), round(1.5 * doubt / STEP[1])
        z = np.pad(self.z[:, column], reach, "edge")
        depth = np.clip((z[2 * reach :] + z[: -2 * reach]) / 2 - z[reach:-reach], 0, 0.01) + 1e-4
        rim = ndimage.maximum_filter1d(self.z[:, column], round(0.002 / STEP[1]))
        depth[(self.z[:, column] < rim - 0.008) | (self.z[:, column] == _FAR)] = 1e-300  # seen through a slit
        row = int((np.log(depth) - 0.5 * ((self.y - y) / doubt) ** 2).argmax())
        near = slice(max(row - reach // 4, 0), row + reach // 4 + 1)
        return self.point(near.start + int(depth[near].argmax()) if depth[row] > 3e-4 else row, column)


def height_along(contour: np.ndarray, x: np.ndarray | float) -> np.ndarray:
    order = np.argsort(contour[:, 0])
    return np.interp(x, contour[order, 0], contour[order, 1])


def above(contour: np.ndarray, points: np.ndarray) -> np.ndarray:
    """How far each point (point, 3) lies above a contour, (point,)."""
    return points[:, 1] - height_along(contour, points[:, 0])


def along_lid(margin: np.ndarray, points: np.ndarray, reach: float = 0.006) -> np.ndarray:
    """Which points (point, 3) lie between a lid's corners, not far above, below or behind its margin, (point,)."""
    x, _, z = points.T
    in_front = z > height_along(margin[:, ::2], x) - LID_DEPTH
    return (x > margin[:, 0].min()) & (x < margin[:, 0].max()) & in_front & (abs(above(margin, points)) < reach)


def _largest(region: np.ndarray) -> np.ndarray:
    labels, count = ndimage.label(region, np.ones((3, 3)))
    return labels == np.bincount(labels.ravel())[1:].argmax() + 1 if count else region


def lid_margins(
    vertices: np.ndarray, skin: np.ndarray, eyeball: np.ndarray, guess: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """The upper and lower margins (2, point, 3), from the outer corner to the inner, near a guess at them.

    `skin` and `eyeball` are triangles, and `shares` (2, point) say how far across the eye each point belongs.
    """
    relief = Relief.around(guess.reshape(-1, 3), vertices, skin)
    opening = _eye_opening(relief, Relief.around(guess.reshape(-1, 3), vertices, eyeball), guess)
    outer, inner = guess[0, 0], guess[0, -1]
    spanned = relief.x[opening.any(axis=0)][:: 1 if inner[0] > outer[0] else -1]
    if len(spanned) * STEP[0] < 0.6 * abs(inner[0] - outer[0]) or opening.sum(axis=0).max() * STEP[1] < SHUT_LIDS:
        return _carved_lids(relief, guess)

    outer, nasal = (np.mean(relief.edges(opening, relief.column(x)) or guess, axis=0) for x in spanned[[0, -1]])
    # The caruncle is skin, so the inner corner may lie beyond the opening.
    inner = relief.crease(inner[0], (inner[1] + nasal[1]) / 2, 0.001) if abs(inner[0]) < abs(nasal[0]) else nasal
    margins = np.empty_like(guess)
    for lid, point in np.ndindex(shares.shape):
        x = outer[0] + shares[lid, point] * (inner[0] - outer[0])
        edges = relief.edges(opening, relief.column(x))
        beside = float(height_along(np.array([nasal, inner]), x)) + (0.001, -0.0007)[lid]
        margins[lid, point] = edges[lid] if edges else relief.crease(x, beside, 0.0003)
    margins[:, 0], margins[:, -1] = outer, inner
    return margins


def socket_rim(vertices: np.ndarray, skin: np.ndarray, iris: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The margins (2, point, 3) of a cartoon's eye: the steep edge of the dish in which its iris (point, 3) floats."""
    middle, size = (iris.min(axis=0) + iris.max(axis=0)) / 2, np.ptp(iris, axis=0) / 2
    relief = Relief.around(middle + np.outer((-1, 1), size * (2, 1, 1)), vertices, skin)
    turn, reach = np.linspace(0, 2 * np.pi, 72, endpoint=False)[:, None], np.linspace(0.6, 2.4, 120)
    rays = middle[:2] + size[:2] * np.stack([np.cos(turn) * reach, np.sin(turn) * reach], axis=-1)
    z = relief.at(rays)
    rise = np.diff(z)
    steepest = rise.argmax(axis=1)[:, None]
    gentler = (np.arange(rise.shape[1]) > steepest) & (rise < 0.5 * rise.max(axis=1, keepdims=True))
    plane = np.linalg.lstsq(np.column_stack([iris[:, :2], np.ones(len(iris))]), iris[:, 2])[0]
    ended = gentler | (z > rays @ plane[:2] + plane[2] + 0.0005)[:, :-1]  # skin in front of the iris is a lid
    step = ndimage.median_filter(np.where(ended.any(axis=1), ended.argmax(axis=1), steepest[:, 0]), 9, mode="wrap")
    rim = np.column_stack([rays[range(len(rays)), step], ndimage.maximum_filter1d(z, 9)[range(len(rays)), step]])
    rim = np.roll(rim, -abs(rim[:, 0]).argmax(), axis=0)
    inner = abs(rim[:, 0]).argmin()
    lids = sorted([rim[: inner + 1], np.vstack([rim[:1], rim[: inner - 1 : -1]])], key=lambda lid: -lid[:, 1].mean())
    across = [(lid[:, 0] - rim[0, 0]) / (rim[inner, 0] - rim[0, 0]) for lid in lids]
    return np.array(
        [
            np.column_stack([np.interp(share, np.maximum.accumulate(own), axis) for axis in lid.T])
            for lid, own, share in zip(lids, across, shares, strict=True)
        ]
    )


def _carved_lids(relief: Relief, guess: np.ndarray) -> np.ndarray:
    """Lids that are shut, or of one piece with the eye, show only faint grooves: each arch is bent to follow them."""
    gap, arching = (guess[0] - guess[1])[:, 1].max(), above(guess[0, [0, -1]], guess[0, 3:6]).mean()
    shut = gap < 0.004 or (gap < 0.007 and arching < 0.002)  # the landmark model leaves bare lids ajar
    margins, arch = np.empty_like(guess), np.sin(np.linspace(0, np.pi, guess.shape[1]))
    for lid in (0, 1):
        x, y, _ = (np.average(guess, 0, (1, 1 + 3 * (gap > 0.004))) if shut else guess[lid]).T
        grooves = np.array([relief.crease(*place, 0.0015 if shut else 0.0008)[1] for place in zip(x, y, strict=True)])
        heights = grooves if shut else y + arch * np.median((grooves - y)[2:-2])
        margins[lid] = [relief.crease(*place, 0.0001) for place in zip(x, heights, strict=True)]
    return margins


def _eye_opening(skin: Relief, eyeball: Relief, guess: np.ndarray) -> np.ndarray:
    """Where the eyeball or the empty socket shows, with the pits at the corners, (row, column) bool."""
    seen = np.maximum(skin.z, eyeball.z)
    pits = ndimage.grey_closing(seen, (round(0.009 / STEP[1]), 1)) - seen > 0.0015
    near = skin.between(guess[0], guess[1], 0.0015)
    near &= (skin.x > guess[..., 0].min() - 0.002) & (skin.x < guess[..., 0].max() + 0.002)
    return _largest((eyeball.z > skin.z) | (skin.behind_rim(guess[0], guess[1], 0.004) > 0.008) | pits & near)


def lip_margins(
    vertices: np.ndarray, skin: np.ndarray, guess: np.ndarray, border: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """The edges of the upper and lower lip (2, point, 3), from right to left, near a guess at them.

    `border` (2, point, 3) is the outline of the lips, and `shares` (2, point) say how far across each point belongs.
    """
    relief = Relief.around(border.reshape(-1, 3), vertices, skin)
    opening = relief.behind_rim(border[0], border[1], 0.003) > 0.009
    opening &= relief.between(guess[0], guess[1], 0.005)

    def edges_at(x: float) -> np.ndarray:
        middle = float(height_along(guess[0], x) + height_along(guess[1], x)) / 2
        return np.array(relief.edges(opening, relief.column(x)) or [relief.crease(x, middle, 0.002)] * 2)

    corners = _commissures(vertices, skin, relief, edges_at(guess[0, :, 0].mean()))
    if corners is None or abs(corners[:, 0] - guess[0, [0, -1], 0]).max() > 0.01:
        corners = np.array([edges_at(x).mean(axis=0) for x in guess[0, [0, -1], 0]])
    places = corners[0, 0] + shares * (corners[1, 0] - corners[0, 0])
    margins = np.array([[edges_at(x)[lip] for x in places.mean(axis=0)] for lip in (0, 1)])
    margins[:, [0, -1]] = corners
    return margins


def _commissures(vertices: np.ndarray, skin: np.ndarray, relief: Relief, middle: np.ndarray) -> np.ndarray | None:
    """Where the lips join, right and left (2, 3): as far aside as the shortest way from lip to lip must go."""
    near = skin[np.linalg.norm(vertices[skin[:, 0]] - middle.mean(axis=0), axis=1) < 0.06]
    corners = []
    for side in (-1, 1):
        half = near[(side * (vertices[near, 0] - middle[0, 0])).max(axis=1) > 0]
        own = np.unique(half)
        rows = np.searchsorted(relief.y, middle[:, 1] + (0.003, -0.003))
        ends = [relief.point(row, relief.column(middle[0, 0] + side * 0.004)) for row in rows]
        start, end = (own[np.linalg.norm(vertices[own] - point, axis=1).argmin()] for point in ends)
        length, previous = dijkstra(edge_lengths(vertices, half), False, start, return_predecessors=True)
        if not SEALED < length[end] < np.inf:
            return None
        way = [end]
        while way[-1] != start:
            way.append(previous[way[-1]])
        corners.append(vertices[way[(side * vertices[way, 0]).argmax()]])
    return np.array(corners)

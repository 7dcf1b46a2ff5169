"""Open the shut eyes of a scan: the lids are parted, and their skin slides back over its own shape."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from facesim.anatomy import contours
from facesim.anatomy.geometry import fade, unit
from facesim.anatomy.head import EYES, Head, Part
from facesim.facs import SIDES
from facesim.rigging import editing
from facesim.rigging.landmarks import LIDS
from facesim.rigging.margins import Relief, above, along_lid, height_along
from facesim.rigging.topology import along_surface, pieces

_LID_THICKNESS = 0.002  # [m]
_SHARES = (0.84, -0.04)  # of the usual opening, by which the upper and the lower margin rise
_LOWER_LID = 0.006  # how far down its skin gives way [m]
_COARSE = np.array([2e-4, 2e-4])  # a relief's steps [m]


def opened(head: Head, template: Head, side: int) -> Head:
    """With one eye about as open as the template's. `source_opening` records how far each vertex was moved."""
    line, usual = head.landmarks[LIDS[side]].mean(axis=0), template.landmarks[LIDS[side]]
    gap = (usual[0] - usual[1])[:, 1] * np.ptp(line[:, 0]) / np.ptp(usual[..., 0])
    brow = head.landmarks[list(contours.BROW_BOTTOM[SIDES[side]])]
    relief = Relief.around(np.vstack([line, brow]), head.vertices, head.triangles_of(Part.SKIN), _COARSE)
    relief = replace(relief, z=np.maximum(relief.z, line[:, 2].min() - 0.01))
    smooth = replace(relief, z=ndimage.gaussian_filter(relief.z, 0.0012 / _COARSE))
    lacking, centres, radius = EYES[side] not in head.parts, head.eye_centres.copy(), head.eye_radii[side]
    if lacking:
        centres[side] = _under_lid(smooth, centres[side, 0], line[4, 1] + 0.42 * gap[4], radius)
    head, below = _lids_apart(head, line, relief)
    arch = height_along(np.column_stack([line[:, 0], gap]), relief.x)
    reaches = max(float(height_along(brow, line[4, 0])) - line[4, 1], 1.7 * gap.max()), _LOWER_LID

    def slid(points: np.ndarray, is_lower: np.ndarray) -> np.ndarray:
        x, _, z = points.T
        far = (np.where(is_lower, -1, 1) * above(line, points) / np.take(reaches, is_lower * 1)).clip(0, 1)
        near_margin, broad = (np.interp(x, relief.x, ndimage.gaussian_filter1d(arch, blur)) for blur in (2, 18))
        rise = np.take(_SHARES, is_lower * 1) * (near_margin + fade(0, 0.5, far) * (broad - near_margin))
        rise *= (3 * (1 - far) + fade(1, 0, far)) / 4 * fade(0.03, 0.015, smooth.at(points) - z)
        shift = np.outer(rise, (0, 1, 0))
        shift[:, 2] = smooth.at(points + shift) - smooth.at(points)
        return shift

    def onto_eyeball(points: np.ndarray) -> np.ndarray:
        spokes = points - centres[side]
        return lacking * unit(spokes) * np.maximum(radius + 0.0004 - np.linalg.norm(spokes, axis=1), 0)[:, None]

    opening = slid(head.vertices, below)
    if lacking:
        behind = relief.at(head.vertices) - head.vertices[:, 2]
        seen = behind < np.where(abs(above(line, head.vertices)) < 0.001, 0.005, 0.001)
        spokes = head.vertices + opening - centres[side]
        opening += onto_eyeball(head.vertices + opening) * seen[:, None]
        socket = _socket(head, ~seen, np.linalg.norm(spokes, axis=1) / radius)
        opening[socket] += 0.7 * radius * unit(spokes[socket]) - spokes[socket]
    opening *= (np.isin(head.parts, (Part.SKIN, Part.HAIR)) & ~head.is_rigid)[:, None]

    landmarks = head.landmarks + slid(head.landmarks, above(line, head.landmarks) < 0)
    for lid, marks in enumerate(LIDS[side]):
        landmarks[marks] = line + slid(line, np.full(len(line), bool(lid)))
        landmarks[marks] += onto_eyeball(landmarks[marks])
    iris = list(contours.IRIS[SIDES[side]])
    landmarks[iris] = head.landmarks[iris] + centres[side] - head.eye_centres[side]
    looks = head.appearance | {"source_opening": head.appearance.get("source_opening", 0) + opening}
    return replace(head, vertices=head.vertices + opening, landmarks=landmarks, eye_centres=centres, appearance=looks)


def _lids_apart(head: Head, line: np.ndarray, relief: Relief) -> tuple[Head, np.ndarray]:
    """And which vertices belong below the line (vertex,). Lids that only overlap need no cut."""
    places, level = line[2:-2] + np.reshape([0, 0.003, 0, 0, -0.003, 0], (2, 1, 3)), above(line, head.vertices)
    places[..., 2] = relief.at(places)
    starts = head.nearest_skin(places)
    ways = along_surface(head.vertices, head.triangles_of(Part.SKIN), starts.ravel()).reshape(*starts.shape, -1)
    if ways[0, 2, starts[1, 2]] < np.linalg.norm(np.subtract(*head.vertices[starts[:, 2]])) + 0.012:
        return editing.slit(head, level, along_lid(line, head.vertices))
    from_upper, from_lower = ways.min(axis=1)
    return head, np.where(np.minimum(from_upper, from_lower) < 0.015, from_lower < from_upper, level < 0)


def _socket(head: Head, hidden: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The hidden skin that reaches into the eyeball, (vertex,). It is put inside, or it would cut through the lids.

    `radii` (vertex,) are distances from the eyeball's centre, over its radius.
    """
    near, skin = hidden & (radii < 2.2), head.triangles_of(Part.SKIN)
    piece = pieces(skin[near[skin].all(axis=1)], len(near))
    return np.isin(piece, piece[near & (radii < 1) & (head.parts == Part.SKIN)])


def _under_lid(relief: Relief, x: float, y: float, radius: float) -> np.ndarray:
    """The centre (3,) of an eyeball that lies just under the shut lid."""
    reach = radius + _LID_THICKNESS
    offsets = reach * np.array([(0, 0), (0.4, 0), (-0.4, 0), (0, 0.3)])
    return np.array([x, y, (relief.at(offsets + (x, y)) - np.sqrt(reach**2 - np.sum(offsets**2, axis=1))).min()])

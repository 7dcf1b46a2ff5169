"""Give a head eyes that work: eyeballs in empty sockets, in place of painted or carved ones, and behind shut lids."""

from dataclasses import replace

import cv2
import numpy as np

from facesim.anatomy import contours
from facesim.anatomy.bundled.mouth import wet_uv
from facesim.anatomy.geometry import fade, sides_of, unit
from facesim.anatomy.head import EYES, Head, Part
from facesim.facs import SIDES
from facesim.formats.surface import Mesh, is_coloured
from facesim.rigging import editing
from facesim.rigging.landmarks import LIDS
from facesim.rigging.margins import SHUT_LIDS, STEP, Relief, height_along
from facesim.rigging.topology import along_surface, pieces
from facesim.rigging.views import View, affine, first_hit

_LID_DEPTH = 0.008  # [m]
_LID_THICKNESS = 0.0012  # [m]
_FOLDING = np.radians(30)  # the skin that folds away as a lid opens reaches this far beyond the open margin
_TEXELS = 256


def with_eyes(head: Head, template: Head, open_eyes: bool) -> Head:
    for side, part in enumerate(EYES):
        upper, lower = head.landmarks[LIDS[side]]
        shut, lacking, paint = (upper - lower)[:, 1].max() < SHUT_LIDS, part not in head.parts, None
        if shut and not open_eyes:
            continue
        hollow = not shut and _is_hollow(head, side)
        if shut:
            head = _opened(head, template, side, lacking)
        elif lacking and not hollow:
            paint = _painted_eye(head, side) if is_coloured(head.appearance) else None
            head = _cut_out(head, side)
        if lacking:
            head = _with_eyeball(head if hollow else _with_rim(head, template, side), template, side, paint)
        if lacking and shut:  # behind shut lids it lies deeper, clear of the lower one
            head.appearance["source_opening"][head.parts == part, 2] = 0.004
    return head


def _is_hollow(head: Head, side: int) -> bool:
    middle = head.landmarks[LIDS[side][:, 4]].mean(axis=0)
    return first_hit(head.vertices, head.triangles_of(Part.SKIN), middle)[0] < middle[2] - 0.005


def _along(contour: np.ndarray, points: np.ndarray, reach: float = 0.006) -> np.ndarray:
    """Which points (point, 3) lie between a lid's corners, not far above, below or behind its margin, (point,)."""
    x, y, z = points.T
    order = np.argsort(contour[:, 0])
    in_front = z > np.interp(x, contour[order, 0], contour[order, 2]) - _LID_DEPTH
    return (
        (x > contour[:, 0].min()) & (x < contour[:, 0].max()) & in_front & (abs(y - height_along(contour, x)) < reach)
    )


def _above(contour: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points[:, 1] - height_along(contour, points[:, 0])


def _cut_out(head: Head, side: int) -> Head:
    """Without the skin between the lids."""
    upper, lower = head.landmarks[LIDS[side]]
    for margin in (upper, lower):
        head, _ = editing.split(head, _above(margin, head.vertices), _along(margin, head.vertices, 0.015))
    middles = head.vertices[head.triangles].mean(axis=1)
    inside = _along(lower, middles, 0.05) & (_above(upper, middles) < 0) & (_above(lower, middles) > 0)
    return editing.with_triangles(head, ~inside | (head.triangle_parts != Part.SKIN))


def _opened(head: Head, template: Head, side: int, lacking: bool) -> Head:
    """With the lids cut apart and turned back over the eyeball, as far as the template's are."""
    line, usual = head.landmarks[LIDS[side]].mean(axis=0), template.landmarks[LIDS[side]]
    gap = (usual[0] - usual[1])[:, 1] * np.ptp(line[:, 0]) / np.ptp(usual[..., 0])
    shifts = np.outer((0.9, -0.1), gap)  # of the upper and the lower margin [m], (2, point)
    centres = head.eye_centres.copy()
    if lacking:
        centres[side] = _under_lid(head, side, line[4, 1] + 0.42 * gap[4])
    head, below = _lids_apart(head, line)

    def turned(points: np.ndarray, is_lower: np.ndarray) -> np.ndarray:
        spokes, margin = ((own - centres[side]) @ (0, 1j, 1) for own in (points, line))
        order = np.argsort(line[:, 0])
        sweeps = np.arcsin(np.clip((margin.imag + shifts) / abs(margin), -0.9, 0.9)) - np.angle(margin)
        start, *both = (np.interp(points[:, 0], line[order, 0], own[order]) for own in (np.angle(margin), *sweeps))
        sweep = np.where(is_lower, both[1], both[0]) * _along(line, points + (0, 0, 0.012), 0.03)
        share = np.clip(1 - abs(np.angle(spokes) - start) / (abs(sweep) + _FOLDING), 0, 1)
        share = (np.sin(np.pi / 2 * share) ** 2 + share) / 2 * fade(0.008, 0.002, abs(spokes) - abs(margin).max())
        swing = spokes * (np.exp(1j * sweep * share) - 1)
        return np.column_stack([0 * sweep, swing.imag, swing.real])

    def on_eyeball(points: np.ndarray) -> np.ndarray:
        spokes = points - centres[side]
        return unit(spokes) * np.maximum(head.eye_radii[side] + 0.0006 - np.linalg.norm(spokes, axis=1), 0)[:, None]

    opening = turned(head.vertices, below)
    if lacking:
        seen, spokes = _in_sight(head, line), head.vertices + opening - centres[side]
        opening += on_eyeball(head.vertices + opening) * seen[:, None]
        socket = _socket(head, ~seen, np.linalg.norm(spokes, axis=1) / head.eye_radii[side])
        opening[socket] += 0.7 * head.eye_radii[side] * unit(spokes[socket]) - spokes[socket]
    opening *= (np.isin(head.parts, (Part.SKIN, Part.HAIR)) & ~head.is_rigid)[:, None]
    landmarks = head.landmarks + turned(head.landmarks, _above(line, head.landmarks) < 0)
    for lid, marks in enumerate(LIDS[side]):
        landmarks[marks] = line + turned(line, np.full(len(line), lid))
        landmarks[marks] += lacking * on_eyeball(landmarks[marks])
    iris = list(contours.IRIS[SIDES[side]])
    landmarks[iris] = head.landmarks[iris] + centres[side] - head.eye_centres[side]
    looks = head.appearance | {"source_opening": head.appearance.get("source_opening", 0) + opening}
    return replace(head, vertices=head.vertices + opening, landmarks=landmarks, eye_centres=centres, appearance=looks)


def _lids_apart(head: Head, line: np.ndarray) -> tuple[Head, np.ndarray]:
    """And which vertices belong below the line (vertex,). Lids that only overlap need no cut."""
    skin, level = head.triangles_of(Part.SKIN), _above(line, head.vertices)
    places = line[2:-2, None] + np.outer((0.003, -0.003), (0, 1, 0))
    places[..., 2] = [[max(first_hit(head.vertices, skin, own)[0], own[2] - 0.01) for own in pair] for pair in places]
    starts = head.nearest_skin(places).T
    ways = along_surface(head.vertices, skin, starts.ravel()).reshape(2, len(places), -1)
    straight = np.linalg.norm(np.subtract(*head.vertices[starts[:, 2]]))
    if ways[0, 2, starts[1, 2]] < straight + 0.012:
        return editing.slit(head, level, _along(line, head.vertices))
    from_upper, from_lower = ways.min(axis=1)
    return head, np.where(np.minimum(from_upper, from_lower) < 0.015, from_lower < from_upper, level < 0)


def _in_sight(head: Head, line: np.ndarray) -> np.ndarray:
    """The skin round an eye that is seen from the front, and not that of a socket behind it, (vertex,)."""
    relief = Relief.around(line, head.vertices, head.triangles_of(Part.SKIN))
    column, row = ((head.vertices[:, :2] - (relief.x[0], relief.y[0])) / STEP).round().astype(int).T
    front = relief.z[row.clip(0, len(relief.y) - 1), column.clip(0, len(relief.x) - 1)]
    return head.vertices[:, 2] > front - np.where(abs(_above(line, head.vertices)) < 0.001, 0.005, 0.001)


def _socket(head: Head, hidden: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The hidden skin that reaches into the eyeball, (vertex,). It is put inside, or it would cut through the lids.

    `radii` (vertex,) are distances from the eyeball's centre, over its radius.
    """
    near, skin = hidden & (radii < 2.2), head.triangles_of(Part.SKIN)
    piece = pieces(skin[near[skin].all(axis=1)], len(near))
    return np.isin(piece, piece[near & (radii < 1) & (head.parts == Part.SKIN)])


def _under_lid(head: Head, side: int, height: float) -> np.ndarray:
    """The centre (3,), at a height, of an eyeball that lies just under the shut lid."""
    x, reach = head.eye_centres[side, 0], head.eye_radii[side] + _LID_THICKNESS
    offsets = reach * np.array([(0, 0), (0.4, 0), (-0.4, 0), (0, 0.3)])
    skin = head.triangles_of(Part.SKIN)
    depths = np.array([first_hit(head.vertices, skin, offset + (x, height))[0] for offset in offsets])
    deepest = (depths - np.sqrt(reach**2 - np.sum(offsets**2, axis=1))).min()
    return np.array([x, height, max(deepest, head.eye_centres[side, 2] - 0.006)])


def _with_rim(head: Head, template: Head, side: int) -> Head:
    """Cut lids are given a thickness: their edge runs on into the eyeball."""
    ends, lids = sides_of(head.triangles_of(Part.SKIN)), head.landmarks[LIDS[side]].reshape(-1, 3)
    low, high = lids.min(axis=0) - (0.004, 0.003, _LID_DEPTH), lids.max(axis=0) + 0.004
    ends = ends[((head.vertices > low) & (head.vertices < high)).all(axis=1)[ends].all(axis=1)]
    ends = ends[~np.isin(ends @ (1 << 32, 1), ends @ (1, 1 << 32))]
    if not len(ends):
        return head
    edge, number = np.unique(ends, return_inverse=True)
    centre, radius, inner = head.eye_centres[side], 0.97 * head.eye_radii[side], len(head.vertices) + number
    sunk = centre + radius * unit(head.vertices[edge] - centre)
    head = editing.with_loose_vertices(head, sunk, head.parts[edge])
    if (opening := head.appearance.get("source_opening")) is not None:
        opening[-len(edge) :] = sunk - centre - radius * unit(head.vertices[edge] - opening[edge] - centre)
    triangles = np.vstack([np.column_stack([ends[:, ::-1], inner[:, 0]]), np.column_stack([inner, ends[:, 1]])])
    uv = wet_uv("lid", np.where(np.isin(triangles, edge), 0.05, 0.4))
    return editing.with_surface(head, triangles, uv, template.appearance[_texture_of(template, Part.UPPER_TEETH)])


def _texture_of(template: Head, part: Part) -> str:
    return f"texture_{template.appearance['material'][template.triangle_parts == part][0]}"


def _with_eyeball(head: Head, template: Head, side: int, paint: np.ndarray | None) -> Head:
    spokes = (template.vertices - template.eye_centres[side]) / template.eye_radii[side]
    if paint is not None:
        uv = 0.5 + 0.495 * spokes[template.triangles, :2] * (1, -1)
        template = replace(template, appearance=template.appearance | {"uv": uv, _texture_of(template, EYES[0]): paint})
    placed = head.eye_centres[side] + head.eye_radii[side] * spokes
    return editing.joined(head, template, template.triangle_parts == EYES[side], placed)


def _painted_eye(head: Head, side: int) -> np.ndarray:
    """The eye's own picture, for its eyeball (row, column, 3). What the lids hid repeats it round the pupil."""
    scale = 0.99 / head.eye_radii[side]
    skin = editing.with_triangles(head, head.triangle_parts == Part.SKIN)
    to_view = affine(scale * np.eye(3), -scale * head.eye_centres[side])
    view = View(Mesh(skin.vertices, skin.triangles, appearance=skin.appearance), skin.vertices, to_view, _TEXELS)
    outline = head.landmarks[contours.EYE[SIDES[side]]] @ view.to_pixels[:2, :3].T + view.to_pixels[:2, 3]
    opening = cv2.fillPoly(np.zeros((_TEXELS,) * 2, np.uint8), [outline.round().astype(np.int32)], 1)
    depth, colours = cv2.distanceTransform(opening, cv2.DIST_L2, 3), view.colours()
    seen = depth > 0.2 * depth.max()
    darkness = np.maximum(np.percentile(colours[seen].sum(axis=1), 30) + 1 - colours.sum(axis=2), 0) * seen
    rows, columns = np.indices(seen.shape)
    pupil = [np.average(axis, weights=darkness) for axis in (rows, columns)]
    ring = (np.hypot(rows - pupil[0], columns - pupil[1]) / 3).astype(int)
    rings = np.unique(ring[seen])
    profile = np.array([np.median(colours[seen & (ring == number)], axis=0) for number in rings])
    whitest = profile.sum(axis=1).argmax() + 1
    around = np.dstack([np.interp(ring, rings[:whitest], channel[:whitest]) for channel in profile.T])
    own = fade(0.05 * depth.max(), 0.3 * depth.max(), depth)[..., None]
    return (own * colours + (1 - own) * around).round().astype(np.uint8)

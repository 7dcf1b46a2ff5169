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
from facesim.rigging.margins import LID_DEPTH, SHUT_LIDS, Relief, above, along_lid
from facesim.rigging.shut_eyes import opened
from facesim.rigging.views import View, affine, first_hit

_TEXELS = 256


def with_eyes(head: Head, template: Head, open_eyes: bool) -> Head:
    for side, part in enumerate(EYES):
        upper, lower = head.landmarks[LIDS[side]]
        shut, lacking, paint = (upper - lower)[:, 1].max() < SHUT_LIDS, part not in head.parts, None
        if shut and not open_eyes:
            continue
        hollow = not shut and _is_hollow(head, side)
        if shut:
            head = opened(head, template, side)
        elif lacking and not hollow:
            paint = _painted_eye(head, side) if is_coloured(head.appearance) else None
            head = _set_back(_cut_out(head, side), side)
        if lacking:
            head = _with_eyeball(head if hollow else _with_rim(head, template, side), template, side, paint)
        if lacking and shut:  # behind shut lids it lies deeper, clear of the lower one
            head.appearance["source_opening"][head.parts == part, 2] = 0.004
    return head


def _is_hollow(head: Head, side: int) -> bool:
    middle = head.landmarks[LIDS[side][:, 4]].mean(axis=0)
    return first_hit(head.vertices, head.triangles_of(Part.SKIN), middle)[0] < middle[2] - 0.005


def _cut_out(head: Head, side: int) -> Head:
    """Without the skin between the lids."""
    upper, lower = head.landmarks[LIDS[side]]
    for margin in (upper, lower):
        head, _ = editing.split(head, above(margin, head.vertices), along_lid(margin, head.vertices, 0.015))
    middles = head.vertices[head.triangles].mean(axis=1)
    inside = along_lid(lower, middles, 0.05) & (above(upper, middles) < 0) & (above(lower, middles) > 0)
    return editing.with_triangles(head, ~inside | (head.triangle_parts != Part.SKIN))


def _set_back(head: Head, side: int) -> Head:
    """With the eyeball's place deep enough that it comes through no skin."""
    (upper, lower), centre = head.landmarks[LIDS[side]], head.eye_centres[side]
    relief = Relief.around(np.vstack([upper, lower]), head.vertices, head.triangles_of(Part.SKIN), np.full(2, 3e-4))
    bulge = head.eye_radii[side] ** 2 - (relief.x - centre[0]) ** 2 - (relief.y[:, None] - centre[1]) ** 2
    covered = (bulge > 0) & (relief.z > centre[2]) & ~relief.between(upper, lower, 0.0005)
    shift = np.clip((centre[2] + np.sqrt(bulge[covered]) - relief.z[covered]).max(initial=-1) + 0.0002, 0, 0.004)
    centres, landmarks = head.eye_centres.copy(), head.landmarks.copy()
    centres[side, 2] -= shift
    landmarks[list(contours.IRIS[SIDES[side]]), 2] -= shift
    return replace(head, eye_centres=centres, landmarks=landmarks)


def _with_rim(head: Head, template: Head, side: int) -> Head:
    """Cut lids are given a thickness: their edge runs on into the eyeball."""
    ends, lids = sides_of(head.triangles_of(Part.SKIN)), head.landmarks[LIDS[side]].reshape(-1, 3)
    low, high = lids.min(axis=0) - (0.004, 0.003, LID_DEPTH), lids.max(axis=0) + 0.004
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

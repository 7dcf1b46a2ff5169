"""Give a head what it needs to open its mouth: parted lips, and the bundled head's teeth, tongue and lining."""

from dataclasses import replace

import numpy as np

from facesim.anatomy.bundled.skin import layout
from facesim.anatomy.head import TEETH, Head, Part
from facesim.rigging.editing import joined, slit
from facesim.rigging.landmarks import INNER_LIPS, OUTER_LIPS
from facesim.rigging.margins import SEALED, height_along
from facesim.rigging.topology import along_surface
from facesim.rigging.views import first_hit

_LIP_DEPTH = 0.018  # [m]
_SHUT = 0.002  # lips this near [m] are closed


def with_mouth(head: Head, template: Head) -> Head:
    head = _with_lips_parted(head)
    part_of = template.triangle_parts
    if _is_sealed(head):
        return head
    ring, lip = (
        np.pad(values, (0, len(template.vertices) - len(values)), constant_values=1)
        for values in (layout().lip_ring, layout().lip_side)
    )
    fitted = _mouth_fitted(head, template, lip)
    if not np.isin(head.parts, TEETH).any() and _has_room(head, fitted, template):
        head = joined(head, template, np.isin(part_of, TEETH), fitted)
    if not _has_lining(head):
        head = _with_lining(head, template, ring <= 0, fitted - (0, 0, 0.0003))
    return head


def _with_lining(head: Head, template: Head, lining: np.ndarray, fitted: np.ndarray) -> Head:
    """The template's `lining` (vertex,), made a plain pouch, with a lower palate and a pointed throat."""
    lips = head.landmarks[13]
    fitted[:, 1] -= np.maximum(fitted[:, 1] - lips[1] - 0.012, 0) / 2
    throat = lining & (fitted[:, 2] < lips[2] - 0.068)
    fitted[throat] = lips - (0, 0, 0.08)
    chosen = lining[template.triangles].all(axis=1) & (throat[template.triangles].sum(axis=1) < 2)
    triangles = np.where(throat[template.triangles], throat.argmax(), template.triangles)
    return joined(head, replace(template, triangles=triangles), chosen, fitted)


def _has_lining(head: Head) -> bool:
    """Behind the lips lies the back of the mouth, which faces them, and not the back of the neck, which does not."""
    lips, skin = head.landmarks[INNER_LIPS[:, 5]].mean(axis=0), head.triangles_of(Part.SKIN)
    return first_hit(head.vertices, skin[head.vertices[skin, 2].min(axis=1) < lips[2] - 0.025], lips)[1]


def _has_room(head: Head, fitted: np.ndarray, template: Head) -> bool:
    """Teeth that are part of the skin, as in a sculpture, leave none."""
    tip = fitted[np.where(template.parts == Part.UPPER_TEETH, fitted[:, 2], -1).argmax()]
    skin = head.triangles_of(Part.SKIN)
    above_edge = tip + (0.003, 0.002, 0)
    depth, facing = first_hit(head.vertices, skin[head.vertices[skin, 2].max(axis=1) < tip[2] + 0.002], above_edge)
    return not (facing and tip[2] - 0.008 < depth)


def _is_sealed(head: Head) -> bool:
    upper, lower = head.landmarks[INNER_LIPS[:, 5]]
    ends = (0.5 * head.landmarks[OUTER_LIPS[:, 5]] + 0.5 * np.array([upper, lower])) + (0, 0, 0.001)
    start, end = head.nearest_skin(ends)
    length = along_surface(head.vertices, head.triangles_of(Part.SKIN), start)[end]
    return length < SEALED + np.linalg.norm(ends[0] - ends[1])


def _with_lips_parted(head: Head) -> Head:
    """A scan's closed lips are one surface. Cut it along the line between them."""
    upper, lower = head.landmarks[INNER_LIPS]
    if (upper - lower)[:, 1].max() > _SHUT or not _is_sealed(head):
        return head
    line, (x, y, z) = (upper + lower) / 2, head.vertices.T
    height, depth = y - height_along(line, x), np.interp(x, line[:, 0], line[:, 2]) - z
    in_lips = (x > line[0, 0] + 0.001) & (x < line[-1, 0] - 0.001) & (depth < _LIP_DEPTH)
    return slit(head, height, in_lips & (abs(height) < 0.015))[0]


def _mouth_fitted(head: Head, template: Head, side: np.ndarray) -> np.ndarray:
    """The template's vertices (vertex, 3), moved so that its mouth lies behind this head's upper and lower lip.

    `side` (vertex,) is positive on its upper lip and negative on its lower.
    """
    lowerness = np.select([template.parts == part for part in TEETH], [0, 1], (1 - np.sign(side)) / 2)[:, None]
    own, theirs = head.landmarks[INNER_LIPS], template.landmarks[INNER_LIPS]
    width = np.ptp(own[0, :, 0]) / np.ptp(theirs[0, :, 0])
    scale = np.array([width, *[min(width, 1) ** 0.5] * 2])
    scaled, shifts = template.vertices * scale, own - theirs * scale
    rigid = shifts[:, 3:8].mean(axis=1)
    rigid[:, 2] = np.minimum(rigid[:, 2], shifts[:, 1:-1, 2].min(axis=1) + 0.001)
    along = [np.column_stack([np.interp(scaled[:, 0], own[lip, :, 0], c) for c in shifts[lip].T]) for lip in (0, 1)]
    soft = (template.parts == Part.SKIN)[:, None]  # the lining follows the lips' curve; the teeth keep their own
    return (
        scaled + (1 - lowerness) * np.where(soft, along[0], rigid[0]) + lowerness * np.where(soft, along[1], rigid[1])
    )

"""Give a head what it needs to open its mouth and eyes: parted lips, and the bundled head's teeth, lining and eyeballs.

What is added follows the file's own vertices and triangles. It is drawn, but left out of exported meshes.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import dijkstra

from facesim.anatomy.bundled.skin import layout
from facesim.anatomy.geometry import area_normals, sides_of
from facesim.anatomy.head import EYES, TEETH, Head, Part
from facesim.anatomy.raster import rasterise
from facesim.formats.surface import is_coloured
from facesim.rigging.landmarks import INNER_LIPS, LIDS, OUTER_LIPS
from facesim.rigging.margins import SEALED, height_along
from facesim.rigging.topology import edge_lengths

_LIP_DEPTH = 0.018  # [m]
_SHUT = 0.002  # lips this near [m] are closed


def completed(head: Head, template: Head) -> Head:
    head = _with_lips_parted(head)
    part_of = template.triangle_parts
    for side, part in enumerate(EYES):
        if part not in head.parts and _is_hollow(head, side):
            spokes = (template.vertices - template.eye_centres[side]) / template.eye_radii[side]
            head = _joined(head, template, part_of == part, head.eye_centres[side] + head.eye_radii[side] * spokes)
    if _is_sealed(head):
        return head
    ring, lip = (
        np.pad(values, (0, len(template.vertices) - len(values)), constant_values=1)
        for values in (layout().lip_ring, layout().lip_side)
    )
    fitted = _mouth_fitted(head, template, lip)
    if not np.isin(head.parts, TEETH).any() and _has_room(head, fitted, template):
        head = _joined(head, template, np.isin(part_of, TEETH), fitted)
    if not _has_lining(head):
        head = _joined(head, template, ring[template.triangles].max(axis=1) <= 0, fitted - (0, 0, 0.0003))
    return head


def _first_hit(head: Head, triangles: np.ndarray, place: np.ndarray) -> tuple[float, bool]:
    """The z at which a line of sight meets some triangles, and whether it meets their front."""
    raster = rasterise(head.vertices - (*place[:2], 0), triangles, (1, 1))
    depth = raster.interpolate(triangles, head.vertices[:, 2], -np.inf).item()
    return depth, bool(np.isfinite(depth) and area_normals(head.vertices, triangles[raster.triangle[0]])[0, 2] > 0)


def _is_hollow(head: Head, side: int) -> bool:
    middle = head.landmarks[LIDS[side][:, 4]].mean(axis=0)
    return _first_hit(head, head.triangles_of(Part.SKIN), middle)[0] < middle[2] - 0.005


def _has_lining(head: Head) -> bool:
    """Behind the lips lies the back of the mouth, which faces them, and not the back of the neck, which does not."""
    lips, skin = head.landmarks[INNER_LIPS[:, 5]].mean(axis=0), head.triangles_of(Part.SKIN)
    return _first_hit(head, skin[head.vertices[skin, 2].min(axis=1) < lips[2] - 0.025], lips)[1]


def _has_room(head: Head, fitted: np.ndarray, template: Head) -> bool:
    """Teeth that are part of the skin, as in a sculpture, leave none."""
    tip = fitted[np.where(template.parts == Part.UPPER_TEETH, fitted[:, 2], -1).argmax()]
    skin = head.triangles_of(Part.SKIN)
    above_edge = tip + (0.003, 0.002, 0)
    depth, facing = _first_hit(head, skin[head.vertices[skin, 2].max(axis=1) < tip[2] + 0.002], above_edge)
    return not (facing and tip[2] - 0.008 < depth)


def _is_sealed(head: Head) -> bool:
    upper, lower = head.landmarks[INNER_LIPS[:, 5]]
    ends = (0.5 * head.landmarks[OUTER_LIPS[:, 5]] + 0.5 * np.array([upper, lower])) + (0, 0, 0.001)
    start, end = head.nearest_skin(ends)
    length = dijkstra(edge_lengths(head.vertices, head.triangles_of(Part.SKIN)), False, start, limit=0.1)[end]
    return length < SEALED + np.linalg.norm(ends[0] - ends[1])


def _with_lips_parted(head: Head) -> Head:
    """A scan's closed lips are one surface. Cut it at the vertices nearest to the line between them."""
    upper, lower = head.landmarks[INNER_LIPS]
    if (upper - lower)[:, 1].max() > _SHUT or not _is_sealed(head):
        return head
    line, (x, y, z) = (upper + lower) / 2, head.vertices.T
    height, depth = y - height_along(line, x), np.interp(x, line[:, 0], line[:, 2]) - z
    in_lips = (x > line[0, 0] + 0.001) & (x < line[-1, 0] - 0.001) & (depth < _LIP_DEPTH)
    ends = sides_of(head.triangles_of(Part.SKIN))
    across = ends[height[ends].prod(axis=1) <= 0]
    cut = np.unique(across[np.arange(len(across)), abs(height[across]).argmin(axis=1)])
    cut = cut[in_lips[cut]]
    height[cut] *= 1e-6  # a triangle goes with its other corners
    below = height[head.triangles].sum(axis=1) < 0

    renumbered = np.arange(len(head.vertices))
    renumbered[cut] = len(head.vertices) + np.arange(len(cut))
    triangles = np.where(below[:, None], renumbered[head.triangles], head.triangles)
    index = np.r_[np.arange(len(head.vertices)), cut]
    colours = {"colours": head.appearance["colours"][index]} if "colours" in head.appearance else {}
    return _grown(head, head.vertices[index], triangles, head.parts[index], colours)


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


def _joined(head: Head, template: Head, chosen: np.ndarray, vertices: np.ndarray) -> Head:
    """The head with some of the template's triangles (triangle,), at new positions (template vertex, 3)."""
    used, triangles = np.unique(template.triangles[chosen], return_inverse=True)
    own, theirs, looks = head.appearance, template.appearance, {}
    if "uv" in own or is_coloured(own):
        looks["uv"] = np.vstack([own.get("uv", np.zeros((len(head.triangles), 3, 2), "f4")), theirs["uv"][chosen]])
    if "colours" in own:
        looks["colours"] = np.vstack([own["colours"], np.full((len(used), 3), 255, np.uint8)])
    if is_coloured(own):
        material = own.get("material", np.zeros(len(head.triangles), np.uint8))
        numbers, added = np.unique(theirs["material"][chosen], return_inverse=True)
        looks["material"] = np.r_[material, material.max() + 1 + added].astype(np.uint8)
        looks |= {f"texture_{material.max() + 1 + k}": theirs[f"texture_{number}"] for k, number in enumerate(numbers)}
    return _grown(
        head,
        np.vstack([head.vertices, vertices[used]]),
        np.vstack([head.triangles, len(head.vertices) + triangles.reshape(-1, 3)]),
        np.r_[head.parts, template.parts[used]],
        looks,
    )


def _grown(head: Head, vertices: np.ndarray, triangles: np.ndarray, parts: np.ndarray, looks: dict) -> Head:
    index, appearance = head.source_index, head.appearance | looks
    return replace(
        head, vertices=vertices, triangles=triangles, parts=parts, appearance=appearance, source_vertices=index
    )

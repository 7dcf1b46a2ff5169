"""Cut a head's surface and add to it, keeping its colours and its ties to the source file.

The file's vertices keep their numbers: new ones follow them.
"""

from dataclasses import replace

import numpy as np

from facesim.anatomy.head import Head, Part
from facesim.formats.surface import is_coloured
from facesim.rigging.topology import edge_keys

_OF_VERTICES = ("colours", "source_opening")
_OF_CORNERS = ("uv", "source_shares")
_OF_TRIANGLES = ("material", "source_origins")
_SLIT = 0.0001  # the two sides of a cut lie this far apart [m], so that place alone tells them apart
_SNAP = 0.0002  # a cut that would pass this near a vertex [m] goes through it


def with_vertices(head: Head, ends: np.ndarray, share: np.ndarray | float = 0.0) -> Head:
    """The head with more vertices, each a share (new,) of the way along a pair of its own (new, 2)."""
    along = np.reshape(share, (-1, 1))

    def grown(values: np.ndarray) -> np.ndarray:
        blend = (1 - along) * values[ends[:, 0]] + along * values[ends[:, 1]]
        return np.vstack([values, (blend.round() if values.dtype.kind == "u" else blend).astype(values.dtype)])

    looks = {key: grown(head.appearance[key]) for key in _OF_VERTICES if key in head.appearance}
    return _grown(head, grown(head.vertices), head.triangles, np.r_[head.parts, head.parts[ends[:, 0]]], looks)


def with_triangles(head: Head, chosen: np.ndarray) -> Head:
    """The head with only some of its triangles, or with some twice."""
    looks = {key: head.appearance[key][chosen] for key in (*_OF_CORNERS, *_OF_TRIANGLES) if key in head.appearance}
    return replace(head, triangles=head.triangles[chosen], appearance=head.appearance | looks)


def split(head: Head, level: np.ndarray, near: np.ndarray) -> tuple[Head, np.ndarray]:
    """Give the skin edges along the line where a level [m] (vertex,) is 0, on the edges that have an end `near`.

    Also gives the level at the new head's vertices, which is exactly 0 on that line.
    """
    ends = np.stack([head.triangles, np.roll(head.triangles, -1, axis=1)], axis=-1)[head.triangle_parts == Part.SKIN]
    ends = np.unique(np.sort(ends[near[ends].any(axis=-1) & (level[ends].prod(axis=-1) <= 0)]), axis=0)
    level = level.copy()
    level[ends[abs(level[ends]) < _SNAP]] = 0
    ends = ends[level[ends].prod(axis=1) < 0]
    if not len(ends):
        return head, level
    keys, first = edge_keys(ends), len(head.vertices)
    head = with_vertices(head, ends, level[ends[:, 0]] / (level[ends[:, 0]] - level[ends[:, 1]]))
    for _ in range(2):  # a line crosses two sides of a triangle at most
        sides = np.stack([head.triangles, np.roll(head.triangles, -1, axis=1)], axis=-1)
        own = edge_keys(sides.reshape(-1, 2)).reshape(-1, 3)
        crossed = np.isin(own, keys)
        which = np.flatnonzero(crossed.any(axis=1))
        side = crossed[which].argmax(axis=1)
        head = _halved(head, which, side, first + np.searchsorted(keys, own[which, side]))
    return head, np.pad(level, (0, len(ends)))


def _halved(head: Head, which: np.ndarray, side: np.ndarray, middle: np.ndarray) -> Head:
    """Each of some triangles as two, which meet at a vertex on the side that starts at one of its corners."""
    count, following = len(head.triangles), (side + 1) % 3
    start, end = head.vertices[head.triangles[which, side]], head.vertices[head.triangles[which, following]]
    share = (np.linalg.norm(head.vertices[middle] - start, axis=1) / np.linalg.norm(end - start, axis=1))[:, None]
    head, twins = with_triangles(head, np.r_[np.arange(count), which]), count + np.arange(len(which))
    head.triangles[which, following] = head.triangles[twins, side] = middle
    for values in (head.appearance[key] for key in _OF_CORNERS if key in head.appearance):
        between = (1 - share) * values[which, side] + share * values[which, following]
        values[which, following] = values[twins, side] = between
    return head


def slit(head: Head, level: np.ndarray, near: np.ndarray) -> tuple[Head, np.ndarray]:
    """Cut the skin open where a level [m] (vertex,) is 0, and where it is `near` (vertex,).

    Also gives which of the new head's vertices lie below the cut, (vertex,).
    """
    head, level = split(head, level, near)
    near = np.pad(near, (0, len(level) - len(near)), constant_values=True)
    below = level[head.triangles].sum(axis=1) < 0
    line = np.intersect1d(head.triangles[below], head.triangles[~below])
    line = line[(level[line] == 0) & near[line] & (head.parts[line] == Part.SKIN)]
    renumbered = np.arange(len(level))
    renumbered[line] = len(level) + np.arange(len(line))
    triangles = np.where(below[:, None], renumbered[head.triangles], head.triangles)
    head = replace(with_vertices(head, np.column_stack([line, line])), triangles=triangles)
    head.vertices[len(level) :, 1] -= _SLIT
    return head, np.r_[level < 0, np.ones(len(line), bool)]


def joined(head: Head, template: Head, chosen: np.ndarray, vertices: np.ndarray) -> Head:
    """The head with some of the template's triangles (triangle,), at new positions (template vertex, 3)."""
    used, triangles = np.unique(template.triangles[chosen], return_inverse=True)
    theirs, start = template.appearance, len(head.vertices)
    head = with_loose_vertices(head, vertices[used], template.parts[used])
    for number in np.unique(theirs["material"][chosen]):
        own = theirs["material"][chosen] == number
        corners = start + triangles.reshape(-1, 3)[own]
        head = with_surface(head, corners, theirs["uv"][chosen][own], theirs[f"texture_{number}"])
    return head


def with_loose_vertices(head: Head, vertices: np.ndarray, parts: np.ndarray) -> Head:
    looks = {
        key: np.pad(head.appearance[key], ((0, len(vertices)), (0, 0)), constant_values=255 * (key == "colours"))
        for key in _OF_VERTICES
        if key in head.appearance
    }
    return _grown(head, np.vstack([head.vertices, vertices]), head.triangles, np.r_[head.parts, parts], looks)


def with_surface(head: Head, triangles: np.ndarray, uv: np.ndarray, texture: np.ndarray) -> Head:
    """The head with more triangles, which wear a texture if it has colours. `uv` is (triangle, 3, 2)."""
    own, count = head.appearance, len(triangles)
    looks = {"source_origins": np.pad(own["source_origins"], (0, count), constant_values=-1)}
    looks["source_shares"] = np.pad(own["source_shares"], ((0, count), (0, 0), (0, 0)))
    if "uv" in own or is_coloured(own):
        looks["uv"] = np.vstack([own.get("uv", np.zeros((len(head.triangles), 3, 2), "f4")), uv], dtype="f4")
    if is_coloured(own):
        material = own.get("material", np.zeros(len(head.triangles), np.uint8))
        unused = int(material.max()) + 1
        number = next((k for k in range(unused) if own.get(f"texture_{k}") is texture), unused)
        looks |= {"material": np.pad(material, (0, count), constant_values=number), f"texture_{number}": texture}
    return replace(head, triangles=np.vstack([head.triangles, triangles]), appearance=own | looks)


def _grown(head: Head, vertices: np.ndarray, triangles: np.ndarray, parts: np.ndarray, looks: dict) -> Head:
    return replace(
        head,
        vertices=vertices,
        triangles=triangles,
        parts=parts.astype(np.uint8),
        appearance=head.appearance | looks,
        source_vertices=head.source_index,
        rigid=None if head.rigid is None else np.pad(head.rigid, (0, len(vertices) - len(head.vertices))),
    )

"""The bundled head's skin: a bust cut from the base mesh and refined, with its lips closed and its lids seated."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from facesim.anatomy.bundled.makehuman import Person, base_mesh, group_vertices, mirror_pairs, recipe, shaped, symmetric
from facesim.anatomy.bundled.quads import Refinement, edge_loop, refine, rings_from
from facesim.anatomy.geometry import fade, sides_of, sum_by
from facesim.files import MESHES

IRIS_SHARE = 0.465  # of the eyeball's radius

_FAR = 14  # rings are counted this far
_LID_LINING = 2  # rings kept behind the lid margin
_EYE_RADIUS = 0.0133


@dataclass(frozen=True)
class Layout:
    """What all people share. Its arrays have a row for each skin vertex, unless they say otherwise."""

    cage: np.ndarray
    """The base mesh's vertices that are kept."""
    refinement: Refinement
    twins: np.ndarray
    lip_ring: np.ndarray
    """Edge loops from the line where the lips part: positive outside the mouth, negative inside."""
    lip_side: np.ndarray
    """1 above that line and -1 below it."""
    lid_ring: np.ndarray
    """Edge loops from the nearer lid margin: positive on the face, negative behind the lids."""
    nostril: np.ndarray
    """1 at the middle of a nostril, where the base mesh has only a dent."""
    clothed: np.ndarray
    """Whether it belongs to the shirt, (triangle,)."""

    @property
    def triangles(self) -> np.ndarray:
        return self.refinement.triangles


@dataclass(frozen=True)
class Skin:
    layout: Layout
    vertices: np.ndarray
    """[m], in the head frame, (vertex, 3)."""
    eye_centre: np.ndarray
    """The left one [m], (3,)."""
    eye_radius: float

    def lip_line(self, side: int, ring: float = 0) -> np.ndarray:
        """An edge loop's upper (1) or lower (-1) half, from the right corner to the left one [m], (point, 3)."""
        points = self.vertices[(self.layout.lip_ring == ring) & (self.layout.lip_side * side >= 0)]
        return points[np.argsort(points[:, 0])]

    def lid_line(self, side: int, ring: float = 0) -> np.ndarray:
        """The left eye's upper (1) or lower (-1) margin, from the inner corner to the outer [m], (point, 3)."""
        points = self.vertices[(self.layout.lid_ring == ring) & (self.vertices[:, 0] > 0)]
        points = points[np.argsort(points[:, 0])]
        return points[side * (points[:, 1] - np.interp(points[:, 0], *points[[0, -1], :2].T)) >= 0]


def _signed_rings(quads: np.ndarray, loop: np.ndarray, inside: np.ndarray, count: int) -> np.ndarray:
    behind = rings_from(quads, inside, count, 40, barrier=loop) < 40
    return rings_from(quads, loop, count, _FAR) * np.where(behind, -1, 1)


@cache
def layout() -> Layout:
    base, named = base_mesh(), recipe()["vertices"]
    points = shaped(Person(**recipe()["default"]))
    quads = base.groups["body"]
    twins = mirror_pairs(base.vertices[: quads.max() + 1])
    x, y, _ = points[quads].mean(axis=1).T
    quads = quads[y > -0.262 + 2.4 * x**2]

    margin, socket = edge_loop(quads, *named["left_lid_margin"]), np.array([named["in_left_socket"]])
    lid_ring = _signed_rings(quads, np.append(margin, twins[margin]), np.append(socket, twins[socket]), len(points))
    quads = quads[lid_ring[quads].min(axis=1) >= -_LID_LINING]
    seam = edge_loop(quads, *named["lip_seam"])
    lip_ring = _signed_rings(quads, seam, np.array([named["in_mouth"]]), len(points))
    corner = np.abs(points[seam[: len(seam) // 2], 0]).argmax()
    upper, lower = np.append(seam[:corner], seam[1 - corner :]), seam[corner + 1 : -corner]
    lip_side = np.sign(rings_from(quads, lower, len(points), _FAR) - rings_from(quads, upper, len(points), _FAR))

    cage, quads = np.unique(quads, return_inverse=True)
    points = symmetric(points[: len(twins)], twins)[cage]
    rings = np.column_stack([lip_ring, lip_side, lid_ring])[cage]
    refinement = refine(quads.reshape(-1, 4), points, _longest_edges(points, rings[:, 0]))
    smooth = refinement.smooth(points)
    _, y, z = smooth[refinement.triangles].mean(axis=1).T
    clothed = y < -0.182 - 0.42 * (z + 0.085)
    lip_ring, lip_side, lid_ring = refinement.linear(rings).T
    return Layout(cage, refinement, mirror_pairs(smooth), lip_ring, lip_side, lid_ring, _nostril(smooth), clothed)


def _nostril(points: np.ndarray) -> np.ndarray:
    x, y, z = (np.column_stack([np.abs(points[:, 0]), points[:, 1:]]) * 1000 - [8.6, -41.7, 32.2]).T
    along, across = 0.82 * z - 0.57 * x, 0.82 * x + 0.57 * z
    return fade(1.25, 0.35, np.sqrt((along / 5.2) ** 2 + (across / 2.7) ** 2 + (y / 3) ** 2))


def _longest_edges(points: np.ndarray, lip_ring: np.ndarray) -> np.ndarray:
    """Fine where the face moves, and coarser at the ears and behind them [m], (vertex,)."""
    _, y, z = points.T
    longest = np.where((z > -0.035) & (y > -0.13), 0.0031, 0.0062)
    return np.where(lip_ring < -2, 0.012, np.where(y < -0.2, 0.03, longest))


def make_skin(person: Person) -> Skin:
    plan, body = layout(), shaped(person)
    vertices = symmetric(plan.refinement.smooth(body[plan.cage]), plan.twins)
    size = np.ptp(body[group_vertices("helper-l-eye"), 0]) / 0.0317
    skin = Skin(plan, vertices, body[group_vertices("joint-l-eye")].mean(axis=0), _EYE_RADIUS * size)
    vertices[:, 1] += 0.007 * size * plan.nostril
    _thicken_neck(skin, person.build)
    _tailor(skin)
    _shorten_throat(skin)
    return settled(skin)


def settled(rough: Skin) -> Skin:
    """With the lips closed, the eyeballs behind the lids, and the origin between them."""
    skin = Skin(rough.layout, rough.vertices.copy(), rough.eye_centre.copy(), rough.eye_radius)
    _close_lips(skin)
    _seat_eyes(skin)
    origin = skin.eye_centre * [0, 1, 1]
    vertices = symmetric(skin.vertices - origin, skin.layout.twins)
    return Skin(skin.layout, vertices, skin.eye_centre - origin, skin.eye_radius)


def _thicken_neck(skin: Skin, build: float) -> None:
    x, y, z = skin.vertices.T
    size = skin.eye_centre[0] / 0.0315
    x *= 1 + 0.16 * build * fade(-0.085, -0.14, (y + 0.4 * z) / size) * fade(0, -0.04, z / size)


def _tailor(skin: Skin) -> None:
    """Straighten the stair steps of the shirt's neckline and hem, and draw the shoulders out of a picture's frame."""
    shirt = skin.layout.triangles[skin.layout.clothed]
    edges, uses = np.unique(np.sort(sides_of(shirt), axis=1), axis=0, return_counts=True)
    rim = np.concatenate([edges[uses == 1], edges[uses == 1, ::-1]])
    hem = np.setdiff1d(rim, skin.layout.triangles[~skin.layout.clothed])
    for rounds, among in ((6, np.unique(rim)), (10, hem)):
        for _ in range(rounds):
            neighbours = sum_by(rim[:, 0], skin.vertices[rim[:, 1]], len(skin.vertices))[among] / 2
            skin.vertices[among] = (skin.vertices[among] + neighbours) / 2
    x, y, _ = skin.vertices.T
    beyond = np.maximum(np.abs(x) - 0.68 * x.max(), 0) * np.isin(np.arange(len(x)), shirt)
    x += np.sign(x) * 14 * beyond**2
    y -= 9 * beyond**2


def _close_lips(skin: Skin) -> None:
    """Bring the lips to 0.1 mm of each other, with no part of either across the line between them."""
    ring, side = skin.layout.lip_ring, skin.layout.lip_side
    x, y, _ = skin.vertices.T
    upper, lower = (np.interp(x, *skin.lip_line(half)[:, :2].T) for half in (1, -1))
    seam = 0.7 * upper + 0.3 * lower
    y += np.where(side > 0, seam - upper, seam - lower) * np.abs(side) * np.clip(1 - np.abs(ring) / 6, 0, 1)
    between_corners = np.clip(1 - (x / skin.lip_line(1)[-1, 0]) ** 8, 0, 1)
    near = (np.abs(ring) <= 2) & (side != 0) & (between_corners > 0)
    clearance = (0.00005 + 0.0002 * np.abs(ring)) * between_corners
    y[near] = (seam + np.sign(side) * np.maximum(np.sign(side) * (y - seam), clearance))[near]


def _shorten_throat(skin: Skin) -> None:
    """The base mesh's mouth reaches back to the spine."""
    _, y, z = skin.vertices.T
    throat = (skin.layout.lip_ring < 0) & (z < -0.025)
    z[throat] = -0.025 + 0.4 * (z[throat] + 0.025)
    y[throat] = np.maximum(y[throat], skin.lip_line(1)[0, 1] - 0.028)


def _seat_eyes(skin: Skin) -> None:
    """Put the eyeball just behind the lids, its iris touching the lower one, and lay the lids' lining on it."""
    centre, radius = skin.eye_centre, skin.eye_radius
    upper, lower = (np.array([np.interp(centre[0], *skin.lid_line(s)[:, [0, k]].T) for k in (1, 2)]) for s in (1, -1))
    centre[1] = lower[0] + 0.55 * (upper[0] - lower[0])
    centre[2] = np.mean([z - np.sqrt((radius + 0.0007) ** 2 - (y - centre[1]) ** 2) for y, z in (upper, lower)])

    ring = skin.layout.lid_ring
    centres = centre * np.where(skin.vertices[:, :1] > 0, 1, [-1, 1, 1])
    spokes = skin.vertices - centres
    distance = np.linalg.norm(spokes, axis=1)
    wanted = np.maximum(distance, radius + np.interp(ring, [-2, 0, 1], [0.00005, 0.0004, 0.001]))
    wanted[ring <= -_LID_LINING] = radius - 0.0002  # tucked under the facets of the eyeball
    skin.vertices[:] = centres + spokes * (wanted / distance)[:, None]


@cache
def _landmark_table() -> np.ndarray:
    return np.loadtxt(MESHES / "head_landmarks.csv", delimiter=",", skiprows=2)


def landmark_twins() -> np.ndarray:
    """For each of the 478 landmarks, the number of its mirror image."""
    return np.append(_landmark_table()[:, 1], [473, 476, 475, 474, 477, 468, 471, 470, 469, 472]).astype(int)


def landmarks_on(skin: Skin) -> np.ndarray:
    """[m], (478, 3)."""
    table = _landmark_table()
    on_skin = np.einsum("lk,lkx->lx", table[:, 5:], skin.vertices[table[:, 2:5].astype(int)])
    across = IRIS_SHARE * np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]])
    iris = skin.eye_radius * np.column_stack([across, np.sqrt(1 - (across**2).sum(axis=1))])
    points = np.concatenate([on_skin, skin.eye_centre * [-1, 1, 1] + iris, skin.eye_centre + iris])
    return symmetric(points, landmark_twins())

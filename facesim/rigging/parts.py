"""Tell skin, eyeballs, teeth, facial hair and rigid things apart by their shape and place, in the head frame."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from facesim.anatomy import contours
from facesim.anatomy.head import Part
from facesim.anatomy.raster import rasterise
from facesim.formats.surface import Mesh
from facesim.rigging.topology import edge_lengths
from facesim.rigging.views import View, first_hit

EYEBALL_RADII = (0.008, 0.024)  # [m]
MOUTH_BOX = np.array([[-0.055, -0.075, -0.125], [0.055, 0.055, 0.004]])  # round the middle of the lips [m]
_TOOTH = 0.02  # no tooth is this wide or deep [m]
_BOTH_JAWS = 0.009  # a piece that reaches this far above and below the bite [m] belongs to both
_ROOTED = 0.004  # hair starts this near the skin [m]


@dataclass(frozen=True)
class Ball:
    centre: np.ndarray
    radius: float


def members_of(piece: np.ndarray) -> list[np.ndarray]:
    """The vertices of each piece."""
    return np.split(np.argsort(piece, kind="stable"), np.cumsum(np.bincount(piece))[:-1])


def skin_pieces(view: View, piece: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The pieces on which much of the face is seen. Eyes, teeth and brows each take far less."""
    points = view.surface
    low, high = landmarks.min(axis=0), landmarks.max(axis=0)
    on_face = np.linalg.norm((points - (low + high) / 2)[..., :2] / (high - low)[:2], axis=-1) < 0.42
    seen = np.bincount(piece[view.mesh.triangles[view.raster.triangle[on_face], 0]])
    return np.flatnonzero(seen > 0.3 * seen.max())


def find_rigid(mesh: Mesh, parts: np.ndarray, piece: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Which of the HAIR is no lash, brow or beard, nor a patch on the face, (vertex,)."""
    rigid, loose = np.zeros(len(parts), bool), np.flatnonzero(parts == Part.HAIR)
    if not len(loose):
        return rigid
    corners = mesh.vertices[mesh.triangles[parts[mesh.triangles[:, 0]] == Part.SKIN]]
    corners = corners[(np.linalg.norm(corners, axis=2) < 0.2).any(axis=1)]
    steps = int(np.clip(np.sqrt(6e5 / len(corners)), 1, 12))
    shares = np.array([(a, b, steps - a - b) for a in range(steps + 1) for b in range(steps + 1 - a)]) / steps
    skin = KDTree((shares @ corners).reshape(-1, 3), balanced_tree=False)
    points, owner = mesh.vertices[loose], piece[loose]
    gap = np.minimum(skin.query(points, distance_upper_bound=0.02)[0], 0.02)
    x, y, z = points.T
    span = landmarks[263, 0] - landmarks[33, 0]

    def share(which: np.ndarray) -> np.ndarray:
        return (np.bincount(owner, which) / np.bincount(owner).clip(1))[owner]

    def from_line(*lines: tuple[int, ...]) -> np.ndarray:
        marks = np.vstack([landmarks[list(line)] for line in lines])
        return KDTree(np.vstack([marks, (marks[1:] + marks[:-1]) / 2])).query(points)[0] / span

    rooted, on_bridge = (
        share(gap < _ROOTED) > 0,
        share((abs(x) < 0.15 * span) & (y < landmarks[9, 1] - 0.1 * span)) == 1,
    )
    lids = [from_line(contours.UPPER_LID[side], contours.LOWER_LID[side]) for side in contours.EYE]
    lash = (share(np.minimum(*lids) < 0.2) == 1) & (share(np.minimum(*lids) < 0.06) > 0.2)
    brow = (share(from_line(*contours.BROW_TOP.values()) < 0.25) == 1) & (share(gap < 1.5 * _ROOTED) > 0.7)
    in_front = z > landmarks[234, 2] - 0.3 * span
    below_eyes = share(in_front & (y < landmarks[159, 1] + 0.15 * span)) == 1
    on_jaw = (y < landmarks[4, 1]) & (y > landmarks[152, 1] - 0.2 * span) & (z > landmarks[234, 2] + 0.1 * span)
    beard = below_eyes & (share(on_jaw & (gap < _ROOTED)) > 0.25 * share(gap < _ROOTED))
    patch = (share(in_front & (y < landmarks[10, 1]) & (gap < _ROOTED / 2)) > 0.9) & ~on_bridge
    rigid[loose] = ~(lash | brow | (rooted & beard) | patch)
    return rigid


def find_eyeball(vertices: np.ndarray, loose: list[np.ndarray], guess: np.ndarray) -> tuple[Ball | None, np.ndarray]:
    """The eyeball near a guess at its centre, if the mesh has one, and its vertices, with iris and cornea."""
    near = [own for own in loose if np.linalg.norm(vertices[own] - guess, axis=1).max() < 0.04]
    balls = [ball for own in near if (ball := _as_ball(vertices[own], guess))]
    if not balls:
        return None, np.zeros(0, int)
    ball = max(balls, key=lambda ball: ball.radius)
    return ball, np.concatenate([own for own in near if _turns_with(ball, vertices[own])])


def find_iris(
    vertices: np.ndarray, skin: np.ndarray, loose: list[np.ndarray], guess: np.ndarray
) -> tuple[Ball | None, np.ndarray]:
    """A cartoon's eye: discs that float in a dish. Gives the ball on which they turn, and their vertices."""
    discs = []
    for own in loose:
        middle, size = (vertices[own].max(axis=0) + vertices[own].min(axis=0)) / 2, np.ptp(vertices[own], axis=0)
        if np.linalg.norm((middle - guess)[:2]) < 0.012 and is_flat(vertices[own]) and 0.008 < size[1] < 0.05:
            behind, *around = (first_hit(vertices, skin, middle + (0, k * size[1], 0))[0] for k in (0, -0.65, 0.65))
            if behind < middle[2] - 0.001 and np.mean(around) > middle[2] - 0.004:  # a lens stands farther out
                discs.append((size, middle))
    if not discs:
        return None, np.zeros(0, int)
    size, middle = max(discs, key=lambda disc: disc[0][1])
    within = [own for own in loose if (abs(vertices[own] - middle) < size / 2 + (0.001, 0.001, 0.003)).all()]
    radius = float(np.clip(size[1], *EYEBALL_RADII))
    return Ball(middle - (0, 0, radius), radius), np.concatenate([own for own in within if _is_round(vertices[own])])


def is_flat(points: np.ndarray) -> bool:
    """Whether they make a disc that faces forward, as an iris does and no eyeball."""
    normal = np.linalg.eigh(np.cov(points.T))[1][:, 0]
    return _is_round(points) and bool(abs(normal[2]) > 0.7 and np.ptp(points @ normal) < 0.22 * np.ptp(points[:, 1]))


def _is_round(points: np.ndarray) -> bool:
    width, height, _ = np.ptp(points, axis=0)
    return bool(width < 1.6 * height and height < 2 * width)


def _as_ball(points: np.ndarray, guess: np.ndarray) -> Ball | None:
    """The sphere through a piece, if it is as round, large and deep as an eyeball or its front half."""
    if len(points) < 12 or np.ptp(points, axis=0)[:2].min() < 0.014:
        return None
    weight = np.ones((len(points), 1))
    for _ in range(8):  # reweighted, because the cornea bulges and the iris is sunken
        system = np.column_stack([2 * (points - guess), np.ones(len(points))])
        offset = np.linalg.lstsq(system * weight, np.sum((points - guess) ** 2, axis=1) * weight[:, 0])[0][:3]
        distance = np.linalg.norm(points - guess - offset, axis=1)
        radius = float(np.median(distance))
        weight = 1 / np.hypot(distance - radius, 2e-4)[:, None]
    is_round = np.median(abs(distance - radius)) < 0.08 * radius and np.ptp(points[:, 1]) > 1.2 * radius
    in_place = np.linalg.norm(offset[:2]) < 0.009 and EYEBALL_RADII[0] < radius < EYEBALL_RADII[1]
    return Ball(guess + offset, radius) if is_round and in_place else None


def _turns_with(ball: Ball, points: np.ndarray) -> bool:
    """Whether a piece lies in the ball and is as wide as it is high, which lashes and tear lines are not."""
    width, height, _ = np.ptp(points, axis=0)
    return bool(np.linalg.norm(points - ball.centre, axis=1).max() < 1.35 * ball.radius and width < 1.4 * height)


def find_teeth(mesh: Mesh, skin: np.ndarray, loose: list[np.ndarray], lips: np.ndarray) -> np.ndarray:
    """UPPER_TEETH or LOWER_TEETH for the vertices of pieces inside the mouth, and 0 for the others, (vertex,)."""
    places = mesh.vertices - lips
    pixels = (places - MOUTH_BOX[0]) * 1000
    cover = rasterise(pixels, skin, (130, 110)).interpolate(skin, places[:, 2], -1.0)
    column, row = pixels[:, :2].astype(int).clip(0, (109, 129)).T
    covered = cover[row, column] > places[:, 2] + 0.001
    inside = [own for own in loose if _in_mouth(places[own], covered[own])]
    parts = np.zeros(len(places), np.uint8)
    height = _above_bite(places, inside)
    for own in inside:
        large = np.ptp(places[own][:, [0, 2]], axis=0).max() > _TOOTH
        front = height[own[places[own, 2] >= np.percentile(places[own, 2], 60)]]  # farther back, the bite may slope
        upper: np.ndarray | bool
        if large and min(front.max(), -front.min()) > _BOTH_JAWS:
            upper = _nearer_the_top(mesh, own, height[own])
        elif large:  # a tongue lies level with the bite, or rises behind a tip that does not
            upper = height[own].mean() > 0.003 and front.mean() > 0 and not _is_tongue(places[own], front)
        else:
            upper = height[own].mean() > 0
        parts[own] = np.where(upper, Part.UPPER_TEETH, Part.LOWER_TEETH)
    return parts


def _is_tongue(places: np.ndarray, front: np.ndarray) -> bool:
    """It is long, and fills its outline where an arch of teeth is hollow. `front` are its tip's heights [m]."""
    size, flat = np.ptp(places, axis=0)[::2], places[:, ::2]
    filled = (abs(flat - flat.min(axis=0) - size / 2) < size / 6).all(axis=1).any()
    return bool(filled and size[1] > size[0] and front.min() < 0.004 and front.max() < 0.012)


def _in_mouth(places: np.ndarray, covered: np.ndarray) -> bool:
    """Beards and moustaches are nearly as close to the lips, but not behind them."""
    hidden = covered.mean() > 0.85 and np.ptp(places[:, 0]) > 0.015
    boxed = ((places > MOUTH_BOX[0]) & (places < MOUTH_BOX[1] + (0, 0, 0.01 * hidden))).all()
    x, y, z = places.mean(axis=0)
    return bool(boxed and (hidden or z < -0.003 - 14 * x**2) and abs(x) < 0.038 and -0.045 < y < 0.03)


def _above_bite(places: np.ndarray, inside: list[np.ndarray]) -> np.ndarray:
    """Height above where the teeth meet [m], (vertex,). Separate teeth show how that slopes."""
    teeth = np.array(
        [places[own].mean(axis=0) for own in inside if np.ptp(places[own][:, [0, 2]], axis=0).max() < _TOOTH]
    )
    if len(teeth) < 16:
        return places[:, 1]
    _, y, z = teeth.T
    upper = y > np.polyval(np.polyfit(z, y, 1), z)
    if min(upper.sum(), (~upper).sum()) < 6 or y[upper].mean() - y[~upper].mean() < 0.004:  # one jaw's only
        return places[:, 1]
    bite = (np.polyfit(z[upper], y[upper], 1) + np.polyfit(z[~upper], y[~upper], 1)) / 2
    return places[:, 1] - np.polyval(bite, places[:, 2].clip(z.min(), z.max()))


def _nearer_the_top(mesh: Mesh, own: np.ndarray, height: np.ndarray) -> np.ndarray:
    """Along the surface, since the back of the tongue is higher than the tips of the upper teeth."""
    graph = edge_lengths(mesh.vertices, mesh.triangles[np.isin(mesh.triangles[:, 0], own)])
    top, bottom = own[height > 0.55 * height.max()], own[height < 0.35 * height.min()]
    from_top, from_bottom = (dijkstra(graph, False, seeds, min_only=True)[own] for seeds in (top, bottom))
    return from_top < from_bottom

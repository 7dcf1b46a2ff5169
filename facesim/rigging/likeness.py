"""A person's colours and skin, taken from a photo onto the bundled head's texture."""

import cv2
import numpy as np

from facesim.anatomy import contours
from facesim.anatomy.bundled import person_of
from facesim.anatomy.bundled.atlas import SHAPE, spread, template
from facesim.anatomy.bundled.colouring import Colouring, mix
from facesim.anatomy.bundled.complexion import blemishes
from facesim.anatomy.bundled.hair import hairline_depth, painted_hair
from facesim.anatomy.bundled.skin import Skin
from facesim.anatomy.geometry import fade, vertex_normals

_BARE_SKIN = [9, 151, 108, 337, 50, 280, 101, 330, 118, 347, 197, 195]
_LIPS = [15, 16, 85, 315, 86, 316, 11, 72, 302]


def likeness(photo: np.ndarray, seen: np.ndarray, skin: Skin, pixels: np.ndarray) -> tuple[Colouring, np.ndarray, bool]:
    """The colouring, the skin's texture, and whether the person has hair.

    `seen` (478, 3) are the photo's landmarks, and `pixels` (vertex, 2) says where each vertex of the skin appears.
    """
    colouring, hairy = _colouring(photo, seen, pixels)
    places = spread(pixels)
    taken = cv2.remap(_without_openings(photo, seen), places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    taken = taken.astype(np.float32)

    inside, y = cv2.remap(_inside_outline(photo, seen), places, None, cv2.INTER_LINEAR), template().vertices[:, 1]  # type: ignore[call-overload]
    facing = fade(0.25, 0.6, vertex_normals(skin.vertices, skin.layout.triangles)[:, 2])
    trust = fade(0.002, 0.012, inside) * np.maximum(spread(facing), fade(0.014, 0.022, inside))
    trust *= spread(fade(-0.06, -0.045, template().vertices[:, 2]) * fade(-0.135, -0.122, y))
    exposed = np.maximum(spread(fade(0.034, 0.04, y)), fade(0.012, 0.006, inside) * spread(fade(-0.05, -0.03, y)))
    strands = fade(0.15, 0.28, _unlike(cv2.GaussianBlur(taken, (0, 0), 2), colouring.skin)) * exposed
    trust *= 1 - np.minimum(2 * cv2.GaussianBlur(strands, (0, 0), 7), 1)

    taken = _evenly_lit(taken, trust)
    rest = _carried_on(taken, trust, colouring.skin) * blemishes(person_of(None, None, None), np.random.default_rng(2))
    complexion = mix(rest, taken, trust)
    return colouring, mix(complexion, *painted_hair(colouring.hair)) if hairy else complexion, hairy


def _unlike(colours: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.linalg.norm(colours - other, axis=-1) / (np.linalg.norm(other) + 40)


def _colours_at(photo: np.ndarray, points: np.ndarray) -> np.ndarray:
    column, row = np.clip(np.round(points[:, :2]).astype(int), 0, np.array(photo.shape[1::-1]) - 1).T
    return photo[row, column].clip(8).astype(float)


def _colouring(photo: np.ndarray, seen: np.ndarray, pixels: np.ndarray) -> tuple[Colouring, bool]:
    """And whether the person has hair."""
    irises = []
    for pupil, side, _, _, below in (seen[list(iris)] for iris in contours.IRIS.values()):
        turn = np.linspace(0.1, np.pi - 0.1, 24)[:, None]
        irises.append(pupil + 0.66 * (np.cos(turn) * (side - pupil) + np.sin(turn) * (below - pupil)))
    skin = np.median(_colours_at(photo, seen[_BARE_SKIN]), axis=0)
    lips, iris = (np.median(_colours_at(photo, points), axis=0) for points in (seen[_LIPS], np.concatenate(irises)))
    brows = 0.7 * np.median(_colours_at(photo, (seen[[105, 66, 334, 296]] + seen[[52, 65, 282, 295]]) / 2), axis=0)

    hair = _hair_colour(photo, seen, pixels, skin, brows)
    return Colouring(skin, lips, brows if hair is None else hair, 1.15 * iris), hair is not None


def _hair_colour(
    photo: np.ndarray, seen: np.ndarray, pixels: np.ndarray, skin: np.ndarray, fallback: np.ndarray
) -> np.ndarray | None:
    """What lies over the scalp and is neither skin nor backdrop; None for a bald head."""
    x, y, z = template().vertices.T
    in_view = ((pixels >= 0) & (pixels < photo.shape[1::-1])).all(axis=1)
    scalp = in_view & (hairline_depth() > 0.008) & (y > 0.03) & (z > -0.07)
    samples = _colours_at(photo, pixels[scalp])
    bare = _unlike(samples, skin) < 0.2
    on_top = (np.abs(x) < 0.04)[scalp] & (y > 0.085)[scalp] & (y < 0.105)[scalp]
    if bare[on_top].sum() > max(0.8 * on_top.sum(), 10):
        return None
    backdrop = np.median(_colours_at(photo, np.array([[1.6, -0.6], [-0.6, 1.6]]) @ seen[[21, 251]]), axis=0)
    samples = samples[~bare & (_unlike(samples, backdrop) > 0.1)]
    return np.percentile(samples, 30, axis=0) if len(samples) > 20 else fallback


def _pixels_per_metre(seen: np.ndarray) -> float:
    return float(np.linalg.norm(seen[473] - seen[468])) / 0.063


def _filled(photo: np.ndarray, seen: np.ndarray, outlines: list[list[int]], margin: float = 0.0) -> np.ndarray:
    """A mask (row, column) of what lies within some outlines of landmarks, or within a margin [m] of them."""
    mask = np.zeros(photo.shape[:2], np.uint8)
    polygons = [np.round(seen[outline, :2] * 16).astype(np.int32) for outline in outlines]
    cv2.fillPoly(mask, polygons, (255,), shift=4)
    cv2.polylines(mask, polygons, True, (255,), max(1, round(2 * margin * _pixels_per_metre(seen))), shift=4)
    return mask


def _without_openings(photo: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The eyes and the dark line between the lips painted out, or they would move with the lids and lips."""
    outlines = [*contours.EYE.values(), contours.INNER_LIPS]
    return cv2.inpaint(photo, _filled(photo, seen, outlines, 0.0009), 2, cv2.INPAINT_TELEA)


def _inside_outline(photo: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """How far each pixel lies within the face [m], (row, column)."""
    return cv2.distanceTransform(_filled(photo, seen, [list(contours.OVAL)]), cv2.DIST_L2, 5) / _pixels_per_metre(seen)


def _blurred(colours: np.ndarray, weights: np.ndarray, sigma: float) -> np.ndarray:
    """Weighted colours and their weight (row / 8, column / 8, 4), blurred by `sigma` texels."""
    small = cv2.resize(
        np.dstack([colours * weights[..., None], weights]), None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA
    )
    return cv2.GaussianBlur(small, (0, 0), sigma / 8)


def _evenly_lit(colours: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """Take out the broad difference between the two sides, which is the photo's light and not the person."""
    blurred = _blurred(colours, trust, 45)
    level = (blurred[..., :3].mean(axis=2) + 0.1) / (blurred[..., 3] + 1e-3)
    factor = np.clip((level + level[:, ::-1]) / (2 * level), 0.7, 1.8)
    return colours * cv2.resize(factor, SHAPE[::-1])[..., None]


def _carried_on(colours: np.ndarray, trust: np.ndarray, skin: np.ndarray) -> np.ndarray:
    """Where the photo shows nothing: the colours nearby, fading into the skin's usual colour."""
    usual = 0.93 * (0.85 * skin + 0.15 * skin.mean())  # cheeks are redder than a neck
    total = _blurred(colours, trust**2, 20) + 0.3 * _blurred(colours, trust**2, 55) + 0.08 * np.append(usual, 1)
    return cv2.resize((total[..., :3] / total[..., 3:]).astype(np.float32), SHAPE[::-1])

"""Scalp hair, combed back from the face so that it hides no muscle."""

from functools import cache

import cv2
import numpy as np

from facesim.anatomy.bundled.atlas import azimuth, spread, template
from facesim.anatomy.bundled.colouring import as_texture, noise
from facesim.anatomy.bundled.piece import Piece, sheet
from facesim.anatomy.bundled.skin import Skin
from facesim.anatomy.geometry import curve_through, fade, unit, vertex_normals
from facesim.anatomy.head import Part

# Azimuth [degrees] and height [mm] on the template, from the forehead round the ear to the nape.
_HAIRLINE = np.array(
    [(0, 67), (14, 68), (28, 66), (40, 59), (49, 45), (55, 31), (64, 17), (72, 2), (77, -20), (83, -18), (85, -2)]
    + [(94, 7), (107, 4), (116, -12), (121, -40), (134, -66), (156, -78), (180, -80)]
)
_KNOT = np.array([0, 0.005, -0.175])  # where all the strands lead
_MIDDLE = np.array([0, 0.02, -0.075])
_STRANDS = (256, 1536)  # along, and across
_SHELL_STARTS = 0.005  # nearer the hairline than this, hair is only painted [m]


@cache
def hairline_depth() -> np.ndarray:
    """How far each skin vertex lies inside the hairline [m], (vertex,)."""
    scale = np.array([np.radians(0.08), 0.001])
    line = curve_through(_HAIRLINE, np.linspace(0, 1, 300)) * scale
    vertices = template().vertices
    along, y = np.abs(azimuth(vertices)) * 0.08, vertices[:, 1]
    distance = np.hypot(along[:, None] - line[:, 0], y[:, None] - line[:, 1]).min(axis=1)
    return distance * np.sign(y - np.interp(along, *line.T))


def _strand_uv(points: np.ndarray) -> np.ndarray:
    """Across the strands, from the parting down either side, and along them, (..., 2)."""
    back = unit(_KNOT - _MIDDLE)
    spokes = unit(points - _MIDDLE)
    across = np.arctan2(np.abs(spokes[..., 0]), spokes @ np.cross([1, 0, 0], back))
    return np.stack([across, np.arccos(spokes @ back)], axis=-1) / np.pi


@cache
def _strands() -> np.ndarray:
    """Light and dark strands that gather into locks, of about unit size, (along, across)."""
    random = np.random.default_rng(5)
    straight = sum(
        size * noise(random, _STRANDS, cell) for size, cell in ((0.8, (16, 1.6)), (0.55, (34, 4)), (0.4, (60, 15)))
    )
    row, column = np.indices(_STRANDS, np.float32)
    column += 6 * noise(random, _STRANDS, (36, 70)) + 2 * noise(random, _STRANDS, (18, 12))
    return cv2.remap(np.asarray(straight), column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _shaded(colour: np.ndarray, strands: np.ndarray) -> np.ndarray:
    return colour.astype(np.float32) * np.exp(min(0.22, 19 / float(colour.mean())) * strands)[..., None]


def hair_texture(colour: np.ndarray) -> np.ndarray:
    return as_texture(_shaded(colour, _strands()))


def painted_hair(colour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """On the skin's texture: the hair's colour (row, column, 3), and how much it covers (row, column)."""
    texels = spread(_strand_uv(template().vertices) * _STRANDS[::-1] - 0.5)
    strands = cv2.remap(_strands(), texels[..., 0], texels[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    x, y, z = template().vertices.T
    ear = fade(0, 0.003, np.abs(x) - np.interp(z, [-0.1, -0.07], [0.068, 0.074])) * fade(0.012, 0.006, y)
    depth = spread(hairline_depth() - 0.02 * ear)
    return _shaded(colour, strands), fade(-0.008, 0.005, depth - 0.0011 * strands * fade(0.008, 0, depth))


def hair_pieces(skin: Skin, sex: float) -> list[Piece]:
    """A shell over the scalp, and for a woman a bun."""
    depth, plain = hairline_depth(), template().vertices
    kept, triangles = np.unique(
        skin.layout.triangles[depth[skin.layout.triangles].max(axis=1) > _SHELL_STARTS], return_inverse=True
    )
    uv = _strand_uv(plain[kept])
    on_top = fade(0.0, 0.1, plain[kept, 1])
    locks = 0.025 * np.sin(uv[:, 0] * 53 + 3 * np.sin(uv[:, 1] * 9)) + 0.025 * np.sin(uv[:, 0] * 31 + uv[:, 1] * 11)
    thickness = (0.009 - 0.003 * sex + (0.002 + 0.006 * sex) * on_top) * (1 + locks)
    rise = (depth[kept] - _SHELL_STARTS) / 0.022
    lift = np.where(rise > 0, thickness * (1 - np.exp(-1.6 * rise)), np.maximum(0.02 * rise, -0.001))
    normals = vertex_normals(skin.vertices, skin.layout.triangles)[kept]
    shell = Piece(skin.vertices[kept] + normals * lift[:, None], triangles.reshape(-1, 3), uv, Part.HAIR, "hair")
    if sex >= 0.5:
        return [shell]
    return [shell, _bun(skin.vertices[np.linalg.norm(plain - _KNOT, axis=1).argmin()] * [0, 1, 1])]


def _bun(root: np.ndarray) -> Piece:
    along, around = np.meshgrid(np.linspace(0.02, 0.98, 10), np.linspace(0, 1, 21), indexing="ij")
    radius = 0.036 * np.sin(np.pi * along) ** 0.8
    turn = 2 * np.pi * around
    points = np.stack([radius * np.sin(turn), -radius * np.cos(turn), 0.024 * np.cos(np.pi * along) - 0.02], axis=-1)
    return sheet(root + points, np.stack([np.abs(2 * around - 1) * 0.7, along * 0.5], axis=-1), Part.HAIR, "hair")

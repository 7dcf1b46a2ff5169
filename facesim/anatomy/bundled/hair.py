"""Scalp hair, in styles that keep off the face so that they hide no muscle."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from facesim.anatomy.bundled.atlas import azimuth, spread, template
from facesim.anatomy.bundled.colouring import as_texture, noise
from facesim.anatomy.bundled.makehuman import Person, ancestry_of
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


@dataclass(frozen=True)
class Hairstyle:
    fullness: float = 1.0
    """A factor on the hair's thickness. At 0 it is shaved, and only painted on the scalp."""
    curly: bool = False
    back: str = "short"
    """short, bun or long."""
    receded: float = 0.0
    """How far the hairline has drawn back over the temples and the crown [m]."""


COMBED = Hairstyle()


def hairstyle_of(person: Person) -> Hairstyle:
    if not person.identity:
        return COMBED if person.sex >= 0.5 else Hairstyle(back="bun")
    random = np.random.default_rng([person.identity, 6])
    curl, cut, balding, fullness = random.random(4)
    curly = bool(curl < 0.08 + 0.85 * ancestry_of(person.identity)["african"])
    if person.sex < 0.5:
        back = "bun" if cut < 0.3 else "long" if cut < 0.85 and not curly else "short"
        return Hairstyle(0.8 + fullness * (3 if curly and back == "short" else 0.7), curly, back)
    receded = 0.09 * float(fade(20, 70, person.age) * fade(0.35, 1, balding))
    shaved = cut < 0.22 or receded > 0.03
    return Hairstyle(0 if shaved else 0.45 + fullness * (1.3 if curly else 0.9), curly, receded=receded)


def _depth(style: Hairstyle) -> np.ndarray:
    """How far each skin vertex lies inside this style's hairline [m], (vertex,)."""
    x, y, _ = template().vertices.T
    return hairline_depth() - style.receded * fade(0.02, 0.075, y) * (0.75 + 0.5 * fade(0, 0.045, abs(x)))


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
def _strands(curly: bool) -> np.ndarray:
    """Light and dark strands that gather into locks, of about unit size, (along, across)."""
    random = np.random.default_rng(5)
    if curly:
        return 0.9 * noise(random, _STRANDS, (1.3, 4)) + 0.6 * noise(random, _STRANDS, (3, 11))
    straight = sum(
        size * noise(random, _STRANDS, cell) for size, cell in ((0.8, (16, 1.6)), (0.55, (34, 4)), (0.4, (60, 15)))
    )
    row, column = np.indices(_STRANDS, np.float32)
    column += 6 * noise(random, _STRANDS, (36, 70)) + 2 * noise(random, _STRANDS, (18, 12))
    return cv2.remap(np.asarray(straight), column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _shaded(colour: np.ndarray, strands: np.ndarray) -> np.ndarray:
    return colour.astype(np.float32) * np.exp(min(0.22, 19 / float(colour.mean())) * strands)[..., None]


def hair_texture(colour: np.ndarray, style: Hairstyle) -> np.ndarray:
    return as_texture(_shaded(colour, _strands(style.curly)))


def painted_hair(colour: np.ndarray, style: Hairstyle = COMBED) -> tuple[np.ndarray, np.ndarray]:
    """On the skin's texture: the hair's colour (row, column, 3), and how much it covers (row, column)."""
    texels = spread(_strand_uv(template().vertices) * _STRANDS[::-1] - 0.5)
    strands = _strands(style.curly or not style.fullness)
    strands = cv2.remap(strands, texels[..., 0], texels[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    x, y, z = template().vertices.T
    ear = fade(0, 0.003, np.abs(x) - np.interp(z, [-0.1, -0.07], [0.068, 0.074])) * fade(0.012, 0.006, y)
    depth = spread(_depth(style) - 0.02 * ear)
    cover = fade(-0.008, 0.005, depth - 0.0011 * strands * fade(0.008, 0, depth))
    return _shaded(colour, strands), cover if style.fullness else cover * np.clip(0.72 - 0.14 * strands, 0, 1)


def hair_pieces(skin: Skin, sex: float, style: Hairstyle) -> list[Piece]:
    """A shell over the scalp, and a bun or long hair behind it."""
    if not style.fullness:
        return []
    depth, plain = _depth(style), template().vertices
    kept, triangles = np.unique(
        skin.layout.triangles[depth[skin.layout.triangles].max(axis=1) > _SHELL_STARTS], return_inverse=True
    )
    uv = _strand_uv(plain[kept])
    on_top = fade(0.0, 0.1, plain[kept, 1])
    locks = 0.025 * np.sin(uv[:, 0] * 53 + 3 * np.sin(uv[:, 1] * 9)) + 0.025 * np.sin(uv[:, 0] * 31 + uv[:, 1] * 11)
    if style.curly:
        locks = 0.07 * np.sin(uv[:, 0] * 131 + uv[:, 1] * 57) * np.sin(uv[:, 1] * 113)
    thickness = style.fullness * (0.009 - 0.003 * sex + (0.002 + 0.006 * sex) * on_top) * (1 + locks)
    rise = (depth[kept] - _SHELL_STARTS) / 0.022
    lift = np.where(rise > 0, thickness * (1 - np.exp(-1.6 * rise)), np.maximum(0.02 * rise, -0.001))
    normals = vertex_normals(skin.vertices, skin.layout.triangles)[kept]
    shell = Piece(skin.vertices[kept] + normals * lift[:, None], triangles.reshape(-1, 3), uv, Part.HAIR, "hair")
    knot = skin.vertices[np.linalg.norm(plain - _KNOT, axis=1).argmin()] * [0, 1, 1]
    if style.back == "long":
        return [shell, _long_hair(knot, shell.vertices[:, 0].max())]
    return [shell, _bun(knot)] if style.back == "bun" else [shell]


def _long_hair(knot: np.ndarray, half_width: float) -> Piece:
    """It falls behind the ears to the shoulders."""
    down, around = np.meshgrid(np.linspace(0, 1, 14), np.linspace(0, 1, 33), indexing="ij")
    turn, size = 2 * np.pi * around, knot[2] / _KNOT[2]
    girth = np.interp(down, [0, 0.12, 0.3, 0.6, 0.92, 1], [0.6, 0.88, 1.0, 1.0, 1.03, 0.85])
    girth *= 1 + 0.03 * down * np.cos(11 * turn)
    y = 0.065 - down * (0.235 + 0.008 * np.cos(7 * turn))
    z = -0.115 - girth * np.cos(turn) * np.where(np.cos(turn) > 0, 0.072, 0.012)
    points = np.stack([-half_width * girth * np.sin(turn), size * y, size * z], axis=-1)
    return sheet(points, np.stack([np.abs(2 * around - 1) * 0.8, down * 0.6], axis=-1), Part.HAIR, "hair")


def _bun(root: np.ndarray) -> Piece:
    along, around = np.meshgrid(np.linspace(0.02, 0.98, 10), np.linspace(0, 1, 21), indexing="ij")
    radius = 0.036 * np.sin(np.pi * along) ** 0.8
    turn = 2 * np.pi * around
    points = np.stack([radius * np.sin(turn), -radius * np.cos(turn), 0.024 * np.cos(np.pi * along) - 0.02], axis=-1)
    return sheet(root + points, np.stack([np.abs(2 * around - 1) * 0.7, along * 0.5], axis=-1), Part.HAIR, "hair")

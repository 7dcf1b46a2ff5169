"""Teeth, gums and tongue, and the one small texture that colours all that is wet."""

import numpy as np

from facesim.anatomy.bundled.colouring import Colouring, as_texture, noise, ramp
from facesim.anatomy.bundled.piece import Piece, sheet
from facesim.anatomy.bundled.skin import Skin
from facesim.anatomy.geometry import curve_through, fade, unit
from facesim.anatomy.head import Part
from facesim.anatomy.tables import MM

# From the midline back: each crown's width, height and thickness [mm], how broad its biting edge is, and how pointed.
_UPPER = np.array(
    [(8.7, 10.6, 7, 0.2, 0.1), (6.8, 9.3, 6, 0.2, 0.3), (7.7, 10.2, 8, 0.3, 1), (7, 8.4, 9, 0.7, 0.7)]
    + [(6.8, 7.6, 9, 0.7, 0.6), (10.2, 7, 11, 0.8, 0.3), (9.4, 6.6, 11, 0.8, 0.3)]
)
_LOWER = np.array(
    [(5.4, 9, 6, 0.2, 0.05), (5.9, 9.2, 6, 0.2, 0.1), (6.9, 10, 7, 0.3, 0.7), (7, 8.4, 8, 0.7, 0.6)]
    + [(7.1, 7.8, 8, 0.7, 0.5), (11, 7.2, 10, 0.8, 0.3), (10.4, 6.8, 10, 0.8, 0.3)]
)
# The outer faces of the upper teeth, across and back from the incisors [mm].
_ARCH = np.array(
    [
        (-8.6, -1.3),
        (0, 0),
        (8.6, -1.3),
        (16.2, -5.9),
        (21.2, -13.2),
        (24.4, -21.7),
        (26.9, -30.4),
        (28.6, -39.5),
        (29.6, -49),
    ]
)
_BANDS = ("tooth", "gum", "tongue", "lip", "lid")


def wet_uv(band: str, position: np.ndarray, across: np.ndarray | float = 0.5) -> np.ndarray:
    """Texture coordinates (..., 2) at a position from 0 to 1 along one of the texture's gradients."""
    v = (_BANDS.index(band) + 0.25 + 0.5 * np.asarray(across)) / len(_BANDS)
    return np.stack(np.broadcast_arrays(0.04 + 0.92 * np.clip(position, 0, 1), v), axis=-1)


def wet_texture(colouring: Colouring) -> np.ndarray:
    flesh = 0.75 * np.array([192, 104, 104]) + 0.25 * colouring.lips
    gradients = {
        "tooth": [(224, 219, 208), (240, 232, 214), (236, 224, 201), (222, 204, 174), (150, 122, 98)],
        "gum": [flesh * [1.08, 1.25, 1.22], flesh * 1.05, flesh * [0.9, 0.75, 0.8]],
        "tongue": [flesh * 0.8, flesh * [0.95, 1.02, 1.02], flesh * [0.8, 0.92, 0.9], flesh * 0.45],
        "lip": [
            colouring.lips * [0.98, 0.94, 0.95],
            flesh * [0.95, 0.85, 0.87],
            flesh * [0.8, 0.62, 0.65],
            flesh * 0.55,
        ],
        "lid": [
            colouring.skin * [0.9, 0.72, 0.74],
            0.6 * flesh + 0.4 * colouring.skin,
            (214, 160, 150),
            (220, 200, 192),
        ],
    }
    position = (np.linspace(0, 1, 128) - 0.04) / 0.92
    rows = [ramp(position, np.linspace(0, 1, len(gradients[band])), gradients[band]) for band in _BANDS]
    texture = np.repeat(rows, 64, axis=0)
    grain = np.repeat([0.004, 0.015, 0.035, 0.015, 0], 64)[:, None] * noise(np.random.default_rng(6), texture.shape, 2)
    return as_texture(texture * (1 + grain[..., None]))


def mouth_pieces(skin: Skin) -> list[Piece]:
    """They are modelled in millimetres from the edge of the upper incisors, and then fitted behind the lips."""
    lip = skin.lip_line(1)
    size = np.sqrt(lip[-1, 0] / 0.025 * skin.eye_centre[0] / 0.0315)
    lining = skin.vertices[(skin.layout.lip_ring == -3) & (skin.layout.lip_side > 0) & (skin.vertices[:, 0] == 0)][0]
    origin = np.array([0, lip[len(lip) // 2, 1] - 2.6 * MM * size, lining[2] - 0.5 * MM])

    halves = [*_jaw(_UPPER, 1, 0.0, 0.0, Part.UPPER_TEETH), *_jaw(_LOWER, -1, 2.4, 1.6, Part.LOWER_TEETH), _tongue()]
    placed = [Piece(origin + p.vertices * MM * size, p.triangles, p.uv, p.part, p.material) for p in halves]
    return [*placed, *(piece.mirrored() for piece in placed)]


def _along_arch(distance: np.ndarray, inset: float) -> tuple[np.ndarray, np.ndarray]:
    """Points (..., 3) at distances [mm] along the left half of an arch, and the outward directions there."""
    flat = curve_through(_ARCH, np.linspace(0, 1, 401))
    line = np.column_stack([flat[:, 0], np.zeros(len(flat)), flat[:, 1]])
    outward = np.cross(unit(np.gradient(line, axis=0)), [0, 1, 0])[50:]
    line = line[50:] - inset * outward
    line[:, 1] = 3.2 * fade(0, -34, line[:, 2])  # the bite curves up towards the molars
    line[0, 0] = outward[0, 0] = 0
    lengths = np.append(0, np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1)))
    points, normals = (np.stack([np.interp(distance, lengths, c) for c in a.T], axis=-1) for a in (line, outward))
    return points, normals


def _jaw(teeth: np.ndarray, up: int, inset: float, overbite: float, part: Part) -> list[Piece]:
    """The left half of one jaw. `up` is the direction from the biting edges to the roots."""
    ends = np.cumsum(teeth[:, 0])
    grids = [_crown(end - tooth[0] / 2, tooth) for end, tooth in zip(ends, teeth, strict=True)] + [_gum(teeth)]
    pieces = []
    for local, uv in grids:
        points, outward = _along_arch(local[..., 0], inset)
        points = points + local[..., 2:] * outward + (up * local[..., 1:2] + overbite) * np.array([0, 1, 0])
        pieces.append(sheet(points[::-up], uv[::-up], part, "wet"))
    return pieces


def _crown(middle: float, tooth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A grid (row, column, 3) along the arch, towards the root and outward [mm], and its texture coordinates."""
    width, height, thickness, broad, pointed = tooth
    level = np.array([0, 0.015, 0.12, 0.42, 0.78, 1.15])[:, None]
    wide = np.array([0.7, 0.88, 0.99, 1.02, 0.88, 0.6])[:, None]
    deep = np.array([0, 0.75 * broad, broad + 0.08, 0.45 + 0.55 * broad, 0.95, 0.9])[:, None]
    across = np.array([-1, -0.86, -0.45, 0.45, 0.86, 1, 0.6, -0.6, -1])
    behind = np.array([0.42, 0.14, 0.02, 0.02, 0.14, 0.42, 1, 1, 0.42])

    front = np.array([0.5 + 0.45 * broad * thickness, 0.35 + broad, 0.15 + 0.3 * broad, 0, 0.3, 1.2])[:, None]
    edge = (0.35 + 1.5 * pointed) * np.abs(across) ** (3 - 1.8 * pointed) + (
        0.7 if 6.5 < width < 6.9 and broad < 0.5 else 0
    )
    rise = level * height + (edge - 0.5 * pointed) * fade(0.5, 0, level)
    local = np.stack([middle + across * wide * width / 2, rise, -front - behind * deep * thickness], axis=-1)
    local[..., 0] = np.maximum(local[..., 0], 0.02)
    return local, wet_uv("tooth", 0.7 * np.minimum(level, 1) + 0.5 * fade(0.86, 1, np.abs(across)) * (0.5 + level))


def _gum(teeth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """It arches over each tooth, dips between them, and runs on behind them as the palate or the mouth's floor."""
    steps = np.arange(4 * len(teeth) + 1) / 4
    distance = np.interp(steps, np.arange(len(teeth) + 1), np.append(0, np.cumsum(teeth[:, 0])))
    height, thickness = (np.interp(steps, np.arange(len(teeth)) + 0.5, teeth[:, k]) for k in (1, 2))
    between = np.abs(np.cos(np.pi * steps)) ** 3
    margin = height * (0.95 - 0.33 * between)
    rows = [
        (0.6 * height, -0.5 * thickness, 0.3),
        (margin, -0.75 - 0.7 * between, 0),
        (margin + 1.0, -0.15 - 0.4 * between, 0.2),
        (height + 3.0, -0.7 - 0.3 * between, 0.6),
        (height + 7.0, -3.5, 1),
        (height + 6.0, -thickness - 5, 1),
        (0.65 * height, -thickness - 0.6, 0.4),
        (0.6 * height, -0.5 * thickness, 0.3),
    ]
    local = np.stack([np.stack(np.broadcast_arrays(distance, rise, out), axis=-1) for rise, out, _ in rows])
    return local, wet_uv("gum", np.array([row[2] for row in rows])[:, None], steps / len(teeth))


def _tongue() -> Piece:
    """Its left half, lying within the lower teeth."""
    along, around = np.meshgrid(np.linspace(0.0005, 1, 11) ** 1.6, np.linspace(0, np.pi, 8), indexing="ij")
    girth = np.sin(np.pi * along**0.72 * 0.97) ** 0.55
    x = 20 * girth * np.sin(around) * (around < np.pi)
    y = -5.5 + 5 * np.sin(np.pi * along * 0.85) + girth * (6.5 * np.cos(around) - 1.2 * np.exp(-((around / 0.3) ** 2)))
    points = np.stack([x, y, -9.5 - 50 * along], axis=-1)[::-1]
    return sheet(points, wet_uv("tongue", (0.12 + 0.88 * along)[::-1], around / np.pi), Part.LOWER_TEETH, "wet")

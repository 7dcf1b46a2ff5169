"""Eyeballs and lashes, and their textures."""

import cv2
import numpy as np

from facesim.anatomy.bundled.colouring import Colouring, as_texture, mix, noise, stroke
from facesim.anatomy.bundled.piece import Piece, sheet
from facesim.anatomy.bundled.skin import IRIS_SHARE, Skin
from facesim.anatomy.geometry import fade, unit
from facesim.anatomy.head import Part

_EYE_TEXELS = 256
_LASH_TEXELS = (128, 512)  # the upper lashes, then the lower
_PUPIL_SHARE = 0.38  # of the iris's radius


def eyeball(skin: Skin) -> Piece:
    """The left one. Its texture is laid on from the front, so that the pupil lies at its middle."""
    polar = np.radians([0.01, 9, 18, 26, 33, 40, 47, 54, 62, 71, 84, 105, 135, 179.8])[:, None]
    around = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    x, y = np.sin(polar) * np.cos(around), np.sin(polar) * np.sin(around)
    directions = np.stack([x, y, np.cos(polar) + 0 * x], axis=-1)
    reach = np.where(polar < np.pi / 2, np.sin(polar), 1)[..., None]
    uv = 0.5 + 0.495 * reach * np.stack([np.cos(around), -np.sin(around)], axis=-1)
    return sheet(skin.eye_centre + skin.eye_radius * directions, uv, Part.EYE_LEFT, "eye", closed=True)


def eye_texture(colouring: Colouring) -> np.ndarray:
    random = np.random.default_rng(3)
    down, across = (np.indices((_EYE_TEXELS,) * 2, np.float32) + 0.5) / (_EYE_TEXELS / 2) - 1
    radius, turn = np.hypot(across, down), np.arctan2(down, across) / (2 * np.pi) + 0.5
    in_iris = radius / IRIS_SHARE

    def radial(cell: tuple[float, float]) -> np.ndarray:
        return cv2.remap(noise(random, (129, 513), cell), turn * 512, radius * 128, cv2.INTER_LINEAR)

    iris = mix(colouring.iris, 0.55 * colouring.iris + [40, 22, 6], fade(0.7, 0.42, in_iris + 0.05 * radial((40, 12))))
    # The cornea gathers light from above onto the lower half of the iris.
    iris *= (1 + 0.15 * radial((22, 4)) + 0.08 * radial((9, 10)) + 0.3 * down / IRIS_SHARE)[..., None]
    iris *= (1 - 0.62 * fade(0.76, 0.98, in_iris))[..., None]
    iris = mix(iris, (7, 6, 7), fade(_PUPIL_SHARE + 0.04, _PUPIL_SHARE - 0.04, in_iris))

    veins = fade(0.13, 0, np.abs(radial((30, 11)))) * fade(0.55, 0.95, radius)
    white = mix((222, 214, 206), (206, 168, 158), 0.75 * fade(0.65, 1, radius) + 0.4 * veins)
    return as_texture(mix(iris, white * (1 - 0.2 * fade(1.25, 1, in_iris))[..., None], fade(0.95, 1.07, in_iris)))


def lashes(skin: Skin, sex: float) -> list[Piece]:
    """The left eye's two curled strips, on which the lashes are drawn."""
    along, out = np.linspace(0, 1, 15), np.linspace(0, 1, 4)[:, None]
    strips = []
    for side, length, (start, curl), rows in (
        (1, 0.0085 - 0.002 * sex, (-0.15, 1.3), 0.0),
        (-1, 0.0036, (0.5, 0.7), 0.5),
    ):
        margin = skin.lid_line(side, ring=1)
        x = margin[0, 0] + np.ptp(margin[:, 0]) * (0.14 + 0.84 * np.sin(along * np.pi / 2 * 0.9) / np.sin(np.pi * 0.45))
        roots = np.column_stack([np.interp(x, margin[:, 0], column) for column in margin.T])
        forward = unit((roots - skin.eye_centre) * [0.8, 0, 1] + [0.002, 0, 0.006])
        angle = (start + curl * out / 2)[..., None]
        reach = length * out * np.interp(along, [0, 0.25, 0.5, 0.75, 1], [0.45, 0.85, 1, 1, 0.7])
        points = roots + reach[..., None] * (np.cos(angle) * forward + np.sin(angle) * [0, side, 0])
        uv = np.stack(np.broadcast_arrays(along, rows + 0.02 + 0.46 * out), axis=-1)
        strips.append(sheet(points, uv, Part.HAIR, "lashes"))
    return strips


def lash_texture(colouring: Colouring) -> np.ndarray:
    """With alpha, (row, column, 4)."""
    random = np.random.default_rng(4)
    height, width = _LASH_TEXELS
    cover, out = np.zeros((2 * height, 2 * width), np.uint8), np.linspace(0, 1, 7)
    for count, first_row, thickness in ((125, 0, 5), (38, height, 3)):
        for root in (np.arange(count) + random.uniform(0, 1, count)) / count * 2 * width:
            lean, length = random.normal(8, 13), random.uniform(0.55, 0.95) * height
            lash = np.column_stack([root + lean * out**1.5, first_row + 3 + length * out])
            for k in range(len(out) - 1):
                stroke(cover, lash[k : k + 2], 255, max(1, round(thickness * (1 - out[k]))))
    alpha = cv2.resize(cover, (width, height), interpolation=cv2.INTER_AREA)
    colour = np.broadcast_to(np.minimum(0.4 * colouring.hair, 48), (height, width, 3))
    return np.dstack([as_texture(colour), alpha])

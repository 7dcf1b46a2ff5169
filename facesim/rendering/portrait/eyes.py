"""A photo's eyeballs, carried on under the lids, so that they can turn and the lids can open wider."""

from collections.abc import Iterable

import numpy as np

from facesim.anatomy import contours
from facesim.anatomy.bundled.colouring import mix, stroke
from facesim.anatomy.geometry import curve_through, fade, unit
from facesim.rendering.portrait.fill import blurred, filled, inside

_LASHES = 70
_LEAST_SHARE = 0.55  # of the brightest white, below which it is lashes, shadow or flesh


def whole_eyes(photo: np.ndarray, seen: np.ndarray, mm: float) -> tuple[np.ndarray, np.ndarray]:
    """The eyeballs with no lids (row, column, 3), float32, and the colour of their whites (3,).

    `seen` (478, 2) are the landmarks in `photo`, and `mm` the pixels to a millimetre.
    """
    result, whites = photo.astype(np.float32), []
    for side, outline in contours.EYE.items():
        centre, *rim = seen[list(contours.IRIS[side])]
        low, high = (np.round(centre + reach * mm).astype(int).clip(0) for reach in (-24, 24))
        window = np.s_[low[1] : high[1], low[0] : high[0]]
        patch = photo[window].astype(np.float32)
        bare = inside(seen[outline] - low, patch.shape) / mm
        radius = np.linalg.norm(np.subtract(rim, centre), axis=1).mean() / mm
        result[window], white = _whole_eye(patch, bare, centre - low, radius, mm)
        whites.append(white)
    return result, np.mean(whites, axis=0)


def _whole_eye(
    patch: np.ndarray, bare: np.ndarray, centre: np.ndarray, radius: float, mm: float
) -> tuple[np.ndarray, np.ndarray]:
    """`bare` (row, column) is how far each pixel lies within the lids [mm], and `radius` that of the iris [mm]."""
    y, x = np.indices(bare.shape)
    out, grey = np.hypot(x - centre[0], y - centre[1]) / mm, patch.mean(axis=2)
    beside = (bare > 0.3) & (out > radius + 0.3)
    beside = beside if beside.any() else bare >= bare.max()
    white = np.median(patch[beside & (grey >= np.percentile(grey[beside], 75))], axis=0)
    clear = beside * fade(_LEAST_SHARE, _LEAST_SHARE + 0.25, grey / max(white.mean(), 1))
    sclera = mix(filled(patch, clear), white, 0.5 * fade(1, -1.5, bare))

    rings, shown = np.linspace(0, radius, 9), (bare > 0.8) | (bare >= bare.max())
    colours = [
        np.median(patch[near], axis=0) if (near := shown & (abs(out - ring) < 0.6)).any() else 0.2 * white
        for ring in np.minimum(rings, radius - 0.7)
    ]
    iris = np.dstack([np.interp(out, rings, channel) for channel in np.transpose(colours)])
    iris = mix(0.8 * iris, patch, fade(0.2, 1.4, bare))
    return mix(sclera, iris, fade(radius + 0.5, radius - 0.3, out)), white


def lashes(shape: tuple[int, ...], lids: Iterable[tuple[np.ndarray, float]], down: np.ndarray, mm: float) -> np.ndarray:
    """How far they darken each pixel (row, column). The photo's point up, so these take over as a lid comes down.

    A lid is its margin [px] (point, 2) from the inner corner to the outer, and how far it is shut, from 0 to 1.
    """
    cover, random = np.zeros(shape[:2], np.float32), np.random.default_rng(0)
    for margin, shut in lids:
        along = (np.arange(_LASHES) + random.uniform(0, 1, _LASHES)) / _LASHES
        roots, canvas = curve_through(margin, along), np.zeros(shape[:2], np.uint8)
        lengths = np.interp(along, [0, 0.3, 0.8, 1], [0.2, 0.8, 1, 0.6]) * random.uniform(0.4, 1, _LASHES)
        outward = np.outer(along - 0.3 + random.normal(0, 0.15, _LASHES), unit(margin[-1] - margin[0]))
        tips = roots + (down + outward) * (lengths * mm * (0.4 + 3.4 * shut**2))[:, None]
        for lash in np.stack([roots, tips], axis=1):
            stroke(canvas, lash, 190, max(round(0.3 * mm), 1))
        stroke(canvas, roots[2:], 255, round(0.8 * mm))
        cover = np.maximum(cover, canvas * np.float32(fade(0.05, 0.6, shut) / 255))
    return blurred(cover, 0.35 * mm)

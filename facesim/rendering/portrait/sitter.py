"""The person in a photo: a head of their shape, and where each of its vertices lies in the picture."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.ndimage import gaussian_filter1d, map_coordinates, median_filter

from facesim.anatomy import contours
from facesim.anatomy.bundled import person_of
from facesim.anatomy.bundled.assembly import assemble
from facesim.anatomy.bundled.colouring import colouring_of
from facesim.anatomy.bundled.skin import Layout
from facesim.anatomy.from_photo import ON_SKIN, PhotoFit, View, lopsided
from facesim.anatomy.geometry import curve_through
from facesim.anatomy.head import Head, Part
from facesim.files import PathLike
from facesim.rendering.portrait.stored import opacity
from facesim.vision.footage import read_photo
from facesim.vision.frame import scaling, transform

SKIN = (200, 200, 200)
"""The head's skin is plain, so that a picture of it shows only light and shade."""
_CREASES = 111  # the seed of a plain pattern: a clear nasolabial fold, and no dimples that the person may lack
_LOWER_LIP = [15, 16, 85, 315, 86, 316]


@dataclass(frozen=True, eq=False)
class Sitter:
    photo: np.ndarray
    """RGB (row, column, 3), uint8, at its own size."""
    opacity: np.ndarray | None
    """Of a cut-out, (row, column), uint8."""
    seen: np.ndarray
    """The landmarks [px], (478, 2)."""
    view: View
    head: Head
    layout: Layout
    pixels: np.ndarray
    """Where each vertex appears at rest [px], (vertex, 2)."""

    @classmethod
    def of(cls, path: PathLike) -> Self:
        photo = read_photo(path)
        fit = PhotoFit.of(photo, path)
        to_photo = scaling(*np.divide(photo.shape[1::-1], fit.photo.shape[1::-1]))
        seen, zoom = transform(to_photo, _with_seam_found(fit.photo, fit.seen[:, :2])), to_photo[0, 0]
        view = View(fit.view.rotation, fit.view.pixels_per_metre * zoom, transform(to_photo, fit.view.origin[None])[0])
        head = _plain_head(fit)
        return cls(photo, opacity(path), seen, view, head, fit.skin.layout, _registered(head, view, seen))


def _plain_head(fit: PhotoFit) -> Head:
    """With no hair or lashes, since the photo has its own."""
    person = person_of(None, None, None)
    lips = np.median([cv2.getRectSubPix(fit.photo, (1, 1), at) for at in fit.seen[_LOWER_LIP, :2].tolist()], axis=0)
    colouring = replace(colouring_of(person), lips=lips.ravel())
    head = assemble(person, fit.skin, colouring, np.full((8, 8, 3), SKIN), finish="matte", hairy=False)
    kept = head.triangle_parts != Part.HAIR
    looks = head.appearance | {name: head.appearance[name][kept] for name in ("uv", "material")}
    looks["wrinkle_seed"] = np.array([_CREASES])
    return lopsided(replace(head, triangles=head.triangles[kept], appearance=looks), fit.asymmetry)


def _with_seam_found(photo: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The landmarks (478, 2), with the lips' inner ones on the dark line between them, which they miss by a little."""
    upper, lower = list(contours.UPPER_LIP_INNER), list(contours.LOWER_LIP_INNER)
    across = (seen[473] - seen[468]) / 63  # a millimetre
    down, along = np.array([-across[1], across[0]]), np.linspace(0, 1, 61)
    middle, offsets = curve_through((seen[upper] + seen[lower]) / 2, along), np.linspace(-3, 3, 49)
    places = middle[:, None] + offsets[:, None] * down
    grey = map_coordinates(photo[..., :2].mean(axis=2), places.T[::-1], order=1, mode="nearest").T
    cost = gaussian_filter1d(np.log(grey + 10), 1.5, axis=0) + 0.02 * offsets**2
    found = gaussian_filter1d(median_filter(offsets[cost.argmin(axis=1)], 7, mode="nearest"), 1.5, mode="nearest")
    seen = seen.copy()
    seen[upper] = seen[lower] = (middle + found[:, None] * down)[::6]
    return seen


def _registered(head: Head, view: View, seen: np.ndarray) -> np.ndarray:
    """The head's own projection, bent so that its lips and lids lie on the photo's."""
    sites = np.setdiff1d(np.arange(ON_SKIN), contours.LOWER_LIP_INNER[1:-1])
    flat = head.landmarks[sites, :2]
    misses = seen[sites] - view.project(head.landmarks[sites])
    bend = RBFInterpolator(flat, misses, kernel="linear", smoothing=1e-4)
    return view.project(head.vertices) + bend(head.vertices[:, :2])

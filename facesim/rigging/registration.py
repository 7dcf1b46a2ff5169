"""Slide the bundled head's face over another until their slopes agree, and carry its landmarks along.

Without brows or lip colour to go by, the landmark model strays by several millimetres from head to head.
The slide is a Gaussian process in x and y, fitted by Gauss-Newton to both faces' normals as seen from the front.
"""

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from facesim.anatomy import contours
from facesim.rigging.margins import height_along
from facesim.rigging.views import View, moved

SLIDES = ((0.010, 0.090), (0.003, 0.025), (0.001, 0.008))  # how far the face may slide [m], and over what width
PARTING = (0.006, 0.025)  # the same, for the lips moving apart
BLURS = (0.004, 0.004, 0.002, 0.002, 0.001, 0.001, 0.001)  # [m], one for each step
SLOPE_DOUBT = 0.4  # of one normal, allowing for how alike its neighbours are
_MODES = 220


def registered(template: np.ndarray, model: View, target: View, seen: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """Where the landmarks (478, 3) of the face in `model` belong on that in `target`. Depth is only rough.

    `seen` (478, 3) is where they seem to be, give or take `doubt` [m] (478,).
    """
    samples = _face_samples(template, model)
    at_marks, at_samples = _modes(template, samples)
    weighed = at_marks / doubt[:, None]
    stiffness = np.kron(np.eye(2), np.eye(_MODES) + weighed.T @ weighed)
    pull = (weighed.T @ ((seen - template)[:, :2] / doubt[:, None])).T.ravel()
    amounts = np.linalg.solve(stiffness, pull)
    for blur in BLURS:
        slid = samples + np.pad(at_samples @ amounts.reshape(2, -1).T, ((0, 0), (0, 1)))
        normals, slopes = _normals_at(target, slid, blur)
        misfit = _normals_at(model, samples, blur)[0] - normals
        trust = 1 / (1 + np.sum(misfit**2, axis=1) / 0.15**2) / SLOPE_DOUBT**2
        metric = np.einsum("s,sca,scb->abs", trust, slopes, slopes)
        hessian = np.block([[(at_samples.T * weight) @ at_samples for weight in row] for row in metric])
        gradient = (np.einsum("s,sca,sc->as", trust, slopes, misfit) @ at_samples).ravel()
        amounts += np.linalg.solve(stiffness + hessian, pull - stiffness @ amounts + gradient)

    rise = target.under(moved(slid, target.to_pixels))[:, 2] - samples[:, 2]
    near = (abs(rise) < 0.02) / (cdist(template[:, :2], samples[:, :2]) + 0.008) ** 6
    depth = near @ np.nan_to_num(rise) / (near.sum(axis=1) + 1e-300)
    return template + np.column_stack([at_marks @ amounts.reshape(2, -1).T, depth])


def _face_samples(template: np.ndarray, model: View) -> np.ndarray:
    """Points (sample, 3) about 2 mm apart over the face, but for its eyes."""
    places = (16 * moved(template, model.to_pixels)[:, :2]).round().astype(np.int32)
    region = cv2.fillPoly(np.zeros((model.pixels,) * 2, np.uint8), [places[list(contours.OVAL)]], 1, shift=4)
    eyes = [places[outline] for outline in contours.EYE.values()]
    region = cv2.erode(cv2.fillPoly(region, eyes, 0, shift=4), np.ones((5, 5), np.uint8))
    grid = np.s_[::3, model.pixels // 2 + 1 :: 3]
    left = model.surface[grid][(region[grid] > 0) & (model.raster.triangle[grid] >= 0)]
    return np.vstack([left, left * (-1, 1, 1)])


def _modes(template: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest slides, each as large as it is likely: at the landmarks (478, mode) and samples (sample, mode)."""
    points = np.vstack([template, samples])[:, :2]
    lip_line = template[list(contours.UPPER_LIP_INNER)]
    side = np.where(points[:, 1] > height_along(lip_line, points[:, 0]), 0.3, -1.0)
    side[list(contours.UPPER_LIP_INNER)], side[list(contours.LOWER_LIP_INNER)] = 0.3, -1.0
    side *= np.clip(1 - (points[:, 0] / lip_line[-1, 0]) ** 2, 0, 1) ** 0.5
    side *= np.exp(-(((points[:, 1] - lip_line[5, 1]) / 0.02) ** 2))

    squared = cdist(points, template[:, :2], "sqeuclidean")
    kernel = sum(size**2 * np.exp(-squared / (2 * width**2)) for size, width in SLIDES)
    kernel += np.outer(side, side[: len(template)]) * PARTING[0] ** 2 * np.exp(-squared / (2 * PARTING[1] ** 2))
    values, vectors = np.linalg.eigh(kernel[: len(template)])
    modes = kernel @ (vectors[:, -_MODES:] / np.sqrt(values[-_MODES:]))
    return modes[: len(template)], modes[len(template) :]


def _normals_at(view: View, points: np.ndarray, blur: float) -> tuple[np.ndarray, np.ndarray]:
    """The blurred normals' x and y (point, 2), and how they change along x and y [1/m], (point, 2, 2)."""
    per_metre = view.to_pixels[0, 0]
    image = cv2.GaussianBlur(view.facing[..., :2], (0, 0), blur * per_metre)
    image = image - 0.9 * cv2.GaussianBlur(image, (0, 0), 0.008 * per_metre)  # broad slopes differ between people
    down, across = np.gradient(image * per_metre, axis=(0, 1))
    rows_columns = moved(points, view.to_pixels)[:, 1::-1].T
    layers = np.moveaxis(np.dstack([image, across, -down]), -1, 0)
    values = np.column_stack([ndimage.map_coordinates(layer, rows_columns, order=1) for layer in layers])
    return values[:, :2], values[:, 2:].reshape(-1, 2, 2).swapaxes(1, 2)

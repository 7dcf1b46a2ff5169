"""Black and Yacoob's local parametric models of image motion, fitted by robust regression.

With x to the picture's right and y down, in millimetres from a region's centre:

    u = a0 + a1 x + a2 y + p0 x² + p1 xy
    v = a3 + a4 x + a5 y + p0 xy + p1 y² + c x²
"""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from facesim.anatomy import contours
from facesim.recognition.landmarks import landmark_model, model_motion, upright_crop

if TYPE_CHECKING:
    from facesim.tracking.results import FaceFit
    from facesim.vision.frame import Frame

PARAMETERS = ("a0", "a1", "a2", "a3", "a4", "a5", "p0", "p1", "c")
AFFINE, PLANAR, CURVED = [*range(6)], [*range(8)], [*range(6), 8]
REGIONS = {
    "mouth": (contours.OUTER_LIPS, CURVED),
    **{f"{side} brow": ([*top, *contours.BROW_BOTTOM[side]], CURVED) for side, top in contours.BROW_TOP.items()},
    **{f"{side} eye": (outline, AFFINE) for side, outline in contours.EYE.items()},
}
"""The landmarks around each feature, and its model."""

_PIXELS = 160  # of the upright crop, one to a millimetre
_HEAD = [*contours.OVAL[:11], 2, *contours.OVAL[-10:]]
_MARGIN = 3  # [mm]
_SCHEDULE = ((0, 20.0), (0, 12.0), (1, 10.0), (1, 6.0))  # blur level and the norm's scale [grey], as both are lowered
_BLURS = (2.0, 0.7)


def flow_basis(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The flow that each parameter makes at points (point,): (parameter, 2, point)."""
    none, one = np.zeros_like(x), np.ones_like(x)
    u = [one, x, y, none, none, none, x * x, x * y, none]
    v = [none, none, none, one, x, y, x * y, y * y, x * x]
    return np.array([u, v]).transpose(1, 0, 2)


def blurred(image: np.ndarray) -> list[np.ndarray]:
    """A grey image from coarse to fine."""
    return [cv2.GaussianBlur(image.astype(np.float32), (0, 0), blur) for blur in _BLURS]


class Window:
    """A rectangle of pixels around some points [px] (point, 2)."""

    def __init__(self, points: np.ndarray, stride: int, size: int = _PIXELS) -> None:
        low = np.clip(points.min(axis=0) - _MARGIN, 1, size - 8).astype(int)
        high = np.clip(points.max(axis=0) + _MARGIN, low + 6, size - 2).astype(int)
        self.centre = (low + high) / 2
        self.pixels = np.mgrid[low[1] : high[1] + 1 : stride, low[0] : high[0] + 1 : stride][::-1].reshape(2, -1)

    def keep(self, mask: np.ndarray) -> None:
        """Only those pixels that an image (row, column) marks, if there are any."""
        if (kept := mask[self.pixels[1], self.pixels[0]] > 0).any():
            self.pixels = self.pixels[:, kept]

    def basis(self, pixels: np.ndarray) -> np.ndarray:
        return flow_basis(*(pixels - self.centre[:, None]).astype(np.float32))


def fit_motion(
    first: list[np.ndarray], second: list[np.ndarray], window: Window, model: list[int], known: np.ndarray | float = 0
) -> np.ndarray:
    """The parameters (parameter,) of the motion between two blurred images, beyond a `known` flow (2, pixel).

    It minimises the Geman-McClure norm of the brightness error by reweighted least squares.
    """
    (x, y), basis = window.pixels, window.basis(window.pixels)[model]
    sizes = np.sqrt((basis * basis).mean(axis=(1, 2)))
    basis, start = basis / sizes[:, None, None], (window.pixels + known).astype(np.float32)
    slopes = [
        basis[:, 0] * (i[y, x + 1] - i[y, x - 1]) / 2 + basis[:, 1] * (i[y + 1, x] - i[y - 1, x]) / 2 for i in first
    ]
    found, damping = np.zeros(len(model), np.float32), 0.01 * len(x) * np.eye(len(model), dtype=np.float32)
    for level, scale in _SCHEDULE:
        across, down = (start + (found @ basis.reshape(len(model), -1)).reshape(2, -1))[:, None]
        error = (
            first[level][y, x] - cv2.remap(second[level], across, down, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)[0]
        )
        weighted = slopes[level] / (1 + (error / scale) ** 2) ** 2
        found += np.linalg.solve(weighted @ slopes[level].T + damping, weighted @ error)
    parameters = np.zeros(len(PARAMETERS))
    parameters[model] = found / sizes
    return parameters


def _head_window(points: np.ndarray) -> Window:
    """The face above the mouth, without the features: they and the jaw do not move as the head does."""
    mask, corners = np.zeros((_PIXELS, _PIXELS), np.uint8), points.round().astype(np.int32)
    cv2.fillConvexPoly(mask, cv2.convexHull(corners[_HEAD]), (1,))
    for members, _ in REGIONS.values():
        low, high = corners[members].min(axis=0) - 2 * _MARGIN, corners[members].max(axis=0) + 2 * _MARGIN
        cv2.rectangle(mask, low.tolist(), high.tolist(), (0,), cv2.FILLED)
    window = Window(points[_HEAD], 3)
    window.keep(mask)
    return window


class RegionWatcher:
    """Each feature's motion since the frame before, with the head's planar motion taken out."""

    def __init__(self) -> None:
        self._last: tuple[int, np.ndarray, list[np.ndarray], np.ndarray] | None = None

    def see(self, frame: "Frame", face: "FaceFit") -> np.ndarray:
        """(region, parameter)."""
        from facesim.vision.frame import transform

        motions = np.zeros((len(REGIONS), len(PARAMETERS)))
        if self._last and self._last[0] == frame.index - 1:
            _, crop, first, points = self._last
            second, head = blurred(frame.grey_crop(crop, _PIXELS)), _head_window(points)
            planar = fit_motion(first, second, head, PLANAR)
            for row, (members, model) in enumerate(REGIONS.values()):
                window = Window(points[members], 2)
                motions[row] = fit_motion(
                    first, second, window, model, np.tensordot(planar, head.basis(window.pixels), 1)
                )
        landmarks = face.landmarks()
        crop = upright_crop(landmarks, _PIXELS)
        self._last = (
            frame.index,
            crop,
            blurred(frame.grey_crop(crop, _PIXELS)),
            transform(np.linalg.inv(crop), landmarks),
        )
        return motions


def model_parameters(activations: np.ndarray) -> np.ndarray:
    """The same (frame, region, parameter) for a track, by least squares on the model's landmarks."""
    fitted = np.zeros((len(activations), len(REGIONS), len(PARAMETERS)))
    for row, (members, model) in enumerate(REGIONS.values()):
        rest = 1000 * landmark_model().rest[members, :2] * [1, -1]
        basis = flow_basis(*(rest - (rest.min(axis=0) + rest.max(axis=0)) / 2).T)[model].reshape(len(model), -1)
        moved = (model_motion(activations, members)[..., :2] * [1, -1]).transpose(0, 2, 1)
        fitted[:, row, model] = moved.reshape(len(moved), -1) @ np.linalg.pinv(basis)
    return np.diff(fitted, axis=0, prepend=fitted[:1])

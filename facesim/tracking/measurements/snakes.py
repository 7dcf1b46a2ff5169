"""Contours on ravine potentials (Terzopoulos and Waters), with Hammal's parametric curves for lips and eyes.

On the resting face, each contour settles into the nearest ravine of the brightness gradient. In a frame it starts where
the filter expects it, and slides along its normals to where the gradient looks most as it did there. So faint edges
serve as well as strong ones, and nothing is placed by hand or painted on.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facesim.tracking.measurements.curves import curves
from facesim.tracking.measurements.protocol import Points, View
from facesim.tracking.person import Person
from facesim.tracking.template import COLUMNS, NODES, ROWS, template
from facesim.vision.flow import CELL
from facesim.vision.frame import transform
from facesim.vision.snake import settle

_PIXELS = 256
_STEP = 0.0005  # [m]
_ACROSS = np.arange(-18, 19) * _STEP  # the samples along a normal [m]
_BESIDE = np.array([-0.0015, 0, 0.0015])  # the normals that are averaged for one node [m]
_BLUR, _REACH, _SLIPPED, _ERROR = 0.0008, 0.003, 0.003, 0.0002  # [m]
_WINDOW = np.hanning(23)[3:-3] / np.hanning(23)[3:-3].sum()  # over the samples that make up the look of an edge
_FAINT = 0.01  # an edge that is half trusted: the change of log brightness in a millimetre


@dataclass(frozen=True, eq=False)
class Contours(Points):
    snakes: "Snakes"


def snakes(view: View, last: Contours | None = None) -> Contours:
    """Each node says how far it lies across its contour, and nothing of where it lies along it."""
    return (last.snakes if last else Snakes(view.person)).observe(view)


class Snakes:
    """The contours as they look on a person's resting face."""

    def __init__(self, person: Person) -> None:
        assert person.image is not None
        usual = template().points[:, :2] * [1, -1]
        slopes = _slopes(person.image, _in_resting_image(_samples(usual[curves().points], curves().normals(usual), 1)))
        mean = curves().averaging @ slopes
        strongest = (abs(mean) * _nearness()).argmax(1)
        self._signs = np.sign(_at(mean, strongest))[:, None]
        edges = np.maximum(self._signs * slopes, 0) / np.maximum(abs(_at(mean, strongest)), 0.4 * _FAINT)[:, None]
        on_edge = np.rint(settle(-3 * edges / (2 + edges), strongest, curves().body))
        self._looks = _at(_windows(slopes), on_edge)
        self._resting = settle(self._ravines(slopes), on_edge, curves().body)
        """Where each node's ravine lies when the model is right [samples]."""
        self._clarity = _at(self._signs * slopes, self._resting).clip(0)

    def observe(self, view: View) -> Contours:
        places, normals = _start(view), curves().normals(view.predicted.T)
        to_picture = view.detection.box.to_picture(_PIXELS)
        image, to_crop = (
            view.detection.frame.grey_crop(to_picture, _PIXELS).astype(np.float32),
            np.linalg.inv(to_picture),
        )
        for _ in range(2):
            slopes = _slopes(image, transform(to_crop, _samples(places, normals, view.scale)))
            found = self._slide(self._ravines(slopes))
            clarity = _at(self._signs * slopes, found).clip(0, 1.5 * self._clarity)
            trust = clarity**2 / (clarity**2 + _FAINT**2) + 1e-4
            shifts = (found - self._resting) * _STEP * view.scale
            positions = places + normals * shifts[:, None]
            # A shift of the whole face also carries each contour along itself, which no one contour can see.
            places = places + np.linalg.lstsq(normals * trust[:, None], shifts * trust)[0]
        x, y = normals.T
        precision = np.stack([x * x, x * y, y * y]) * trust / (_ERROR * view.scale) ** 2
        return Contours(curves().points, positions.T.astype("f4"), precision.astype("f4"), self)

    def _ravines(self, slopes: np.ndarray) -> np.ndarray:
        """The potential (node, sample): lowest where the edge looks as it does at rest, and 0 where it is unlike."""
        seen, resting = _windows(slopes), self._looks[:, None]
        likeness = 2 * (seen * resting) @ _WINDOW / ((seen**2 + resting**2) @ _WINDOW + (0.3 * _FAINT) ** 2)
        return -1.3 * likeness.clip(0) ** 3

    def _slide(self, ravines: np.ndarray) -> np.ndarray:
        """Each contour leaps whole to the deepest ravine nearby, and then settles [samples], (node,)."""
        leaps = np.rint(_ACROSS / _STEP)
        landings = np.clip(np.rint(self._resting)[:, None] + leaps, 0, len(_ACROSS) - 1).astype(int)
        depths = 0.05 - curves().averaging @ np.take_along_axis(ravines, landings, 1)
        return settle(ravines, self._resting + leaps[(depths * _nearness()).argmax(1)], curves().body, steps=12)


def _start(view: View) -> np.ndarray:
    """The nodes as predicted [px], (node, 2). The landmarks restart a contour that slipped."""
    places = view.predicted[:, curves().points].T.astype(float)
    error = view.detection.landmarks[curves().points, :2] - places
    return places + error * (np.linalg.norm(curves().averaging @ error, axis=1, keepdims=True) > _SLIPPED * view.scale)


def _samples(places: np.ndarray, normals: np.ndarray, scale: float) -> np.ndarray:
    """Where to read the picture, (beside, node, sample, 2), in the units of `places`: `scale` of them to a metre."""
    beside = places + _BESIDE[:, None, None] * normals[:, ::-1] * [scale, -scale]
    return beside[:, :, None] + normals[:, None] * (_ACROSS * scale)[:, None]


def _slopes(image: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The blurred change of log brightness along each normal [1/mm], (node, sample)."""
    places = samples.reshape(-1, *samples.shape[2:]).astype(np.float32)
    profiles = cv2.remap(image, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    profiles = profiles.reshape(samples.shape[:3]).mean(0, dtype=np.float32)
    smooth = cv2.GaussianBlur(profiles, (0, 1), _BLUR / _STEP, borderType=cv2.BORDER_REPLICATE)
    return np.gradient(np.log(smooth + 0.1 * smooth.mean() + 1), 1000 * _STEP, axis=1)


def _in_resting_image(places: np.ndarray) -> np.ndarray:
    """From the bundled head's x and -y [m] (..., 2) to pixels of a Person's image."""
    grid = template().points[NODES].reshape(ROWS, COLUMNS, 3)
    x, down = places.reshape(-1, 2).T
    columns = np.interp(x, grid[0, :, 0], np.arange(COLUMNS))
    rows = np.array([np.interp(down, -heights, np.arange(ROWS)) for heights in grid[..., 1].T])
    rows = (rows * np.maximum(1 - abs(columns - np.arange(COLUMNS)[:, None]), 0)).sum(0)
    return (np.stack([columns, rows], axis=-1).reshape(places.shape) + 0.5) * CELL - 0.5


def _windows(slopes: np.ndarray) -> np.ndarray:
    """The slopes around each sample, (node, sample, window)."""
    return sliding_window_view(np.pad(slopes, ((0, 0), (len(_WINDOW) // 2,) * 2), "edge"), len(_WINDOW), axis=1)


def _nearness() -> np.ndarray:
    return np.exp(-0.5 * (_ACROSS / _REACH) ** 2)


def _at(values: np.ndarray, samples: np.ndarray) -> np.ndarray:
    return values[np.arange(len(values)), np.rint(samples).astype(int)]

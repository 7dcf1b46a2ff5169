"""The looks by which someone is known again: a descriptor of the face, and the colours of the hair and the clothes."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from facesim.tracking.template import template
from facesim.vision.frame import Frame, similarity
from facesim.vision.landmarks import Box

_PIXELS = 48  # across three heights of a face
_DOWN, _ACROSS = (np.indices((_PIXELS, _PIXELS)) - (_PIXELS - 1) / 2) * 3 / _PIXELS
_ZONES = (
    (np.hypot(_ACROSS / 0.55, (_DOWN + 0.2) / 0.62) < 1) & (_DOWN < 0),  # the brow and the hair
    (abs(_ACROSS) < 0.8) & (_DOWN > 0.55) & (_DOWN < 1.2),  # the neck and the shoulders
    (abs(_ACROSS) > 0.9) & (_DOWN < 0.3),  # the backdrop
)
_PERSON, _BACKDROP = np.s_[:2], np.s_[2:]
_QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_USUAL_CONTRAST = 120  # levels
_COLOURS_APART, _COLOURS_WORTH = (4, 17, 30), (0.24, 0, -0.16)
"""A distance, and what it adds to a resemblance. One person's colours are within 12 from moment to moment, and two
people's rarely within 14, even in one room."""
_OTHER_ROOM = 20, 40  # distances between backdrops, over which the light may have changed the colours


class Looks(NamedTuple):
    descriptor: np.ndarray
    colours: np.ndarray
    """Quantiles of Y, Cr and Cb [levels], (zone, quantile, 3). They outlast a turn, a blur and a small size."""
    contrast: float
    """Of the head and its surroundings [levels]."""


def looks_of(descriptor: np.ndarray, frame: Frame, box: Box) -> Looks:
    crop = frame.rgb_crop(similarity(box.centre, 2 * box.side, box.angle, _PIXELS), _PIXELS)
    crop = cv2.cvtColor(crop, cv2.COLOR_RGB2YCrCb)
    colours = np.array([_quantiles(crop[zone]) for zone in _ZONES])
    return Looks(descriptor, colours, float(np.ptp(_quantiles(crop[..., 0].ravel()))))


def _quantiles(values: np.ndarray) -> np.ndarray:
    return np.sort(values, axis=0)[(_QUANTILES * len(values)).astype(int)].astype(np.float32)


def descriptor_of(image: np.ndarray) -> np.ndarray:
    """The broad detail of a face seen through the template's nodes: its upper and lower half, as unit arrays."""
    mask, near, far = _blurred_masks()
    shade = np.log(cv2.resize(image, mask.shape[::-1], interpolation=cv2.INTER_AREA) + 10) * mask
    detail = (cv2.GaussianBlur(shade, (0, 0), 0.5) / near - cv2.GaussianBlur(shade, (0, 0), 2) / far) * mask
    halves = np.tanh(1.7 * detail / (detail.std() + 1e-6)).reshape(2, -1, mask.shape[1])
    return halves / (np.linalg.norm(halves, axis=(1, 2), keepdims=True) + 1e-6)


@cache
def _blurred_masks() -> tuple[np.ndarray, ...]:
    mask = np.floor(cv2.resize(template().mask, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return mask, *(cv2.GaussianBlur(mask, (0, 0), spread) + 1e-6 for spread in (0.5, 2))


def resemblance(descriptors: list[np.ndarray], others: list[np.ndarray]) -> np.ndarray:
    """How alike each pair from two sets of descriptors is, up to 1. A covered mouth costs only a little."""
    ours, theirs = (np.reshape(group, (len(group), 2, -1)) for group in (descriptors, others))
    upper, lower = (ours[:, half] @ theirs[:, half].T for half in (0, 1))
    return np.maximum((upper + lower) / 2, upper - 0.1)


def colour_distance(looks: list[Looks], others: list[Looks], zones: slice = _PERSON) -> np.ndarray:
    """Between each pair [levels]. In a dim or flat picture, it is as it would be at the usual contrast."""
    ours, theirs = (np.array([one.colours[zones] for one in group]) for group in (looks, others))
    contrast = np.maximum.outer(*([one.contrast for one in group] for group in (looks, others)))
    gain = _USUAL_CONTRAST / contrast.clip(15, _USUAL_CONTRAST)
    return abs(ours[:, None] - theirs).mean(axis=(2, 3)) @ [1, 3, 3] * gain


def likeness(looks: list[Looks], others: list[Looks]) -> float:
    """Of the closest pair: the resemblance of the faces, with the colours for or against it."""
    faces = resemblance(*([one.descriptor for one in group] for group in (looks, others)))
    colours = np.interp(colour_distance(looks, others), _COLOURS_APART, _COLOURS_WORTH)
    same_room = np.interp(colour_distance(looks, others, _BACKDROP), _OTHER_ROOM, (1, 0.25))
    return float((faces + np.maximum(colours, colours * same_room)).max())

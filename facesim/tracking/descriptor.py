"""A descriptor of a face's looks, by which it is known again."""

from functools import cache

import cv2
import numpy as np

from facesim.tracking.template import template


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


def resemblance(descriptors: list[np.ndarray], others: list[np.ndarray]) -> float:
    """How alike the closest pair from two sets of descriptors is, up to 1. A covered mouth costs only a little."""
    ours, theirs = (np.reshape(group, (len(group), 2, -1)) for group in (descriptors, others))
    upper, lower = (ours[:, half] @ theirs[:, half].T for half in (0, 1))
    return float(np.maximum((upper + lower) / 2, upper - 0.1).max())

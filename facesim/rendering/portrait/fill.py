"""Carrying an image's values on into where it has none."""

import cv2
import numpy as np


def filled(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Values (row, column, channel), float32, kept as far as they are `known` (row, column), from 0 to 1.

    The rest is the mean of ever wider surroundings: the pull-push of Gortler and others (1996).
    """
    weight = known.astype(np.float32)[..., None]
    return _pushed(np.dstack([values * weight, weight]))[..., :-1]


def _pushed(weighted: np.ndarray) -> np.ndarray:
    if max(weighted.shape[:2]) == 1:
        return weighted / np.maximum(weighted[..., -1:], 1e-20)
    coarse = cv2.pyrDown(weighted, borderType=cv2.BORDER_REPLICATE)
    coarse = coarse * 2 / np.maximum(2 * coarse[..., -1:], 1)
    return weighted + (1 - weighted[..., -1:]) * cv2.pyrUp(_pushed(coarse), dstsize=weighted.shape[1::-1])


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    """By a Gaussian [px], as float32."""
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma)


def inside(outline: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """How far each pixel (row, column) lies within an outline (point, 2) [px]. It is negative outside."""
    mask = np.zeros(shape[:2], np.uint8)
    cv2.fillPoly(mask, [np.round(outline * 16).astype(np.int32)], (1,), shift=4)
    return depth_in(mask)


def depth_in(mask: np.ndarray) -> np.ndarray:
    """How far each pixel lies within a mask (row, column) [px]. It is negative outside."""
    within, without = (cv2.distanceTransform(part.astype(np.uint8), cv2.DIST_L2, 5) for part in (mask, mask == 0))
    return np.where(mask, within - 0.5, 0.5 - without)

"""Oriented edges (Guizatdinova): 16 directions from differences of shifted Gaussians. No neural model."""

import cv2
import numpy as np

DIRECTIONS = 16
"""Direction k has its brighter side k * 22.5 degrees clockwise from the picture's right."""
MIRRORED = (DIRECTIONS // 2 - np.arange(DIRECTIONS)) % DIRECTIONS
_SIGMA = 1.2


def _kernel(angle: float) -> np.ndarray:
    y, x = np.mgrid[-3:4, -3:4]
    ahead = np.exp(-((x - _SIGMA * np.cos(angle)) ** 2 + (y - _SIGMA * np.sin(angle)) ** 2) / (2 * _SIGMA**2))
    return ((ahead - ahead[::-1, ::-1]) / ahead.sum()).astype(np.float32)


_KERNELS = [_kernel(2 * np.pi * k / DIRECTIONS) for k in range(DIRECTIONS // 2)]


def oriented_edges(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's strongest direction and its contrast, (row, column). Contrast is a ratio, so exposure drops out."""
    brightness = cv2.log(grey.astype(np.float32) + 0.15 * float(grey.mean()) + 1)
    direction, contrast = np.zeros(grey.shape, np.uint8), np.zeros(grey.shape, np.float32)
    for k, kernel in enumerate(_KERNELS):
        response = cv2.filter2D(brightness, -1, kernel)
        size = np.abs(response)
        np.copyto(
            direction, (response < 0).view(np.uint8) * np.uint8(DIRECTIONS // 2) + np.uint8(k), where=size > contrast
        )
        np.maximum(contrast, size, out=contrast)
    return direction, contrast


def resized(grey: np.ndarray, scale: float) -> np.ndarray:
    size = np.maximum(np.round(np.array(grey.shape[::-1]) * scale), 1).astype(int).tolist()
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)

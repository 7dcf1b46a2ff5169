"""Filters along time, for arrays (frame, ...). Widths are odd numbers of frames."""

import numpy as np
from scipy import ndimage


def smoothed(values: np.ndarray, width: int) -> np.ndarray:
    return ndimage.uniform_filter1d(values, width, axis=0, mode="nearest")


def lowest(values: np.ndarray, width: int) -> np.ndarray:
    return ndimage.minimum_filter1d(values, width, axis=0, mode="nearest")


def highest(values: np.ndarray, width: int) -> np.ndarray:
    return ndimage.maximum_filter1d(values, width, axis=0, mode="nearest")


def held(values: np.ndarray, width: int) -> np.ndarray:
    """What is left when every peak narrower than `width` is cut off (a morphological opening)."""
    return highest(lowest(values, width), width)


def runs(chosen: np.ndarray) -> list[slice]:
    """Each unbroken run of True in (frame,)."""
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).tolist()
    return list(map(slice, edges[::2], edges[1::2]))

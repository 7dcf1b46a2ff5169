"""Pictures that a program hands over."""

from typing import Any

import cv2
import numpy as np

from facesim.errors import FacesimError
from facesim.vision.limits import check_size


def is_picture(thing: Any) -> bool:
    """Whether it is one picture, and not a clip or a name: an array of grey levels or colours, or a Pillow image."""
    shape: tuple[int, ...] = getattr(thing, "shape", ())
    return len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4)) or hasattr(thing, "getbands")


def as_rgb(picture: Any, name: str) -> np.ndarray:
    """A copy (row, column, 3), uint8, since a camera's driver writes each frame over the last."""
    if not is_picture(picture) or not np.prod(getattr(picture, "shape", 1)):
        found = f"an array {tuple(picture.shape)}" if hasattr(picture, "shape") else type(picture).__name__
        raise FacesimError(f"{name}: a picture must be an array (row, column, 3) of uint8, not {found}")
    pixels = np.asarray(picture.convert("RGB") if hasattr(picture, "getbands") else picture)
    if pixels.dtype != np.uint8:
        raise FacesimError(f"{name}: a picture must be uint8, from 0 to 255, not {pixels.dtype}; convert it")
    check_size(name, pixels.shape[1], pixels.shape[0])
    if pixels.ndim == 2 or pixels.shape[2] == 1:
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    return np.array(pixels[..., :3], order="C")

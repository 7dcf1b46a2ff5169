"""What a photo's file holds besides its colours."""

import numpy as np
from PIL import Image, ImageOps

from facesim.files import PathLike


def colour_profile(photo: PathLike) -> bytes | None:
    """Its ICC profile, if that is one of RGB colours."""
    with Image.open(photo) as stored:
        return stored.info.get("icc_profile") if stored.mode.startswith("RGB") else None


def opacity(photo: PathLike) -> np.ndarray | None:
    """Of a cut-out, the right way up, (row, column), uint8. None if it is opaque."""
    with Image.open(photo) as stored:
        if not stored.has_transparency_data:
            return None
        alpha = np.array(ImageOps.exif_transpose(stored).convert("RGBA").getchannel("A"))
    return alpha if alpha.min() < 255 else None

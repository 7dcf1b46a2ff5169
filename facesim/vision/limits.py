"""The largest and smallest input that is accepted."""

from facesim.errors import FacesimError

MAX_PIXELS = 80_000_000
MAX_SIDE = 16_384
MAX_FRAMES = 1_000_000
MAX_HOURS = 12
MAX_FACES = 16
"""At once. The largest are kept."""
MIN_FACE_WIDTH = 32
"""[px]. Under it, the units of the brows and the lids are mostly noise."""


def check_size(name: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise FacesimError(
            f"{name}: {width}x{height} is over the limit of {MAX_PIXELS // 10**6} megapixels "
            f"and {MAX_SIDE} pixels a side; scale it down"
        )


def check_length(name: str, frames: int, seconds: float) -> None:
    if frames > MAX_FRAMES or seconds > MAX_HOURS * 3600:
        raise FacesimError(f"{name}: over the limit of {MAX_FRAMES:,} frames and {MAX_HOURS} hours; cut it into parts")

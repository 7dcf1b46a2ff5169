"""Which frames need measuring: those in which a small registered image of the face has changed."""

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from facesim.tracking.template import CUT, template

_MIDDLE = np.s_[8:56, 8:40]
_OPENINGS = np.s_[15:21, 8:18], np.s_[15:21, 30:40], np.s_[2 * CUT - 2 : 2 * CUT + 2, 16:32]
"""The eyes and the mouth. Flow cannot follow what happens inside them."""
_FAINTEST = 0.06  # contrast, as a share of the face's brightness


@dataclass(frozen=True)
class Policy:
    """A frame is skipped if it comes within `pause` [s] of a keyframe, and its thumbnail shows less `change`."""

    pause: float
    change: float


EVERY_FRAME, USUAL, FAST = Policy(0, 0), Policy(0.115, 0.28), Policy(0.14, 0.84)


@cache
def _skin() -> np.ndarray:
    """Without the rim, where the backdrop shows when the head turns."""
    row, column = np.indices((64, 48))
    inner = np.hypot((row - 30) / 29, (column - 23.5) / 18) < 1
    return inner * template().mask[::2, ::2] * template().mask[1::2, 1::2]


def _patches(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image * image, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA)


class Thumbnail:
    def __init__(self, image: np.ndarray) -> None:
        """Of a face as seen through the template's nodes."""
        small = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        self._image = small * np.float32(1 / (cv2.mean(small[_MIDDLE])[0] + 5))

    @cached_property
    def _slopes(self) -> np.ndarray:
        return np.array([cv2.Sobel(self._image, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0)])

    @cached_property
    def _shift_finder(self) -> np.ndarray:
        slopes = (self._slopes * _skin()).reshape(2, -1)
        return slopes / (np.einsum("ap,ap->a", slopes, slopes)[:, None] + 1e-6)

    @cached_property
    def _patch_energies(self) -> np.ndarray:
        return 4 * _patches(self._slopes[1] * _skin()) + 4 * _FAINTEST**2

    @cached_property
    def _contrasts(self) -> list[float]:
        return [cv2.meanStdDev(self._image[part])[1].item() + _FAINTEST for part in _OPENINGS]

    def change(self, later: "Thumbnail") -> float:
        """The largest change of an eye, the mouth or a patch of skin, as a share of its own contrast.

        A slight shift of the whole face is left aside.
        """
        change = later._image - self._image
        across, down = (self._shift_finder @ change.ravel()).clip(-0.4, 0.4)
        change -= across * self._slopes[0] + down * self._slopes[1]
        return max(self._in_openings(change), float((_patches(change * _skin()) / self._patch_energies).max()) ** 0.5)

    def _in_openings(self, change: np.ndarray) -> float:
        sizes = (cv2.norm(change[part]) / change[part].size ** 0.5 for part in _OPENINGS)
        return max(size / contrast for size, contrast in zip(sizes, self._contrasts, strict=True))

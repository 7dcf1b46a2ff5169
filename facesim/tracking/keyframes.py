"""Which frames need measuring: those in which a small registered image of the face has changed."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from facesim.tracking.excerpt import Excerpt
from facesim.tracking.template import CUT, template
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box

_SHAPE, _PATCH = (64, 48), 8  # [px]
_MIDDLE = np.s_[8:56, 8:40]
_OPENINGS = np.s_[14:22, 9:17], np.s_[14:22, 31:39], np.s_[2 * CUT - 2 : 2 * CUT + 2, 16:32]
"""The eyes and the mouth, each as large as a patch. Flow cannot follow what happens inside them."""
_FAINTEST = 0.06  # contrast, as a share of the face's brightness
_SLIGHT_SHIFT = 0.4  # [px]


@dataclass(frozen=True)
class Policy:
    """A frame is skipped if it comes within `pause` [s] of a keyframe, and its thumbnail shows less `change`."""

    pause: float
    change: float


EVERY_FRAME, USUAL, FAST = Policy(0, 0), Policy(0.115, 0.28), Policy(0.14, 0.84)


class Thumbnail:
    """A face as seen through the template's nodes [px] (2, node)."""

    def __init__(self, frame: Frame, box: Box, nodes: np.ndarray) -> None:
        self._box, self._middle = box, nodes.mean(axis=1)
        self._image = image = self._seen(frame, nodes)
        across, down = (cv2.Sobel(image, -1, x, 1 - x, ksize=1, scale=0.5).ravel() for x in (1, 0))
        self._slopes = np.array([across, down])
        on_skin = self._slopes * _skin()
        self._shift_finder = on_skin / (np.vecdot(on_skin, on_skin)[:, None] + 1e-6)
        pixels, mask = _patches()
        edges = on_skin[1].take(pixels[len(_OPENINGS) :])
        openings = [cv2.meanStdDev(image[part])[1].item() + _FAINTEST for part in _OPENINGS]
        skin = 2 * np.sqrt(np.vecdot(edges, edges) / _PATCH**2 + _FAINTEST**2)
        contrasts = np.concatenate([openings, skin], dtype=np.float32)
        self._weights = mask / (_PATCH * contrasts[:, None])

    def _seen(self, frame: Frame, nodes: np.ndarray) -> np.ndarray:
        box = Box(self._box.centre + nodes.mean(axis=1) - self._middle, self._box.side, self._box.angle)
        image = Excerpt(frame, box, shrink=2).through(nodes)
        return image * np.float32(1 / (cv2.mean(image[_MIDDLE])[0] + 5))

    def change(self, frame: Frame, nodes: np.ndarray) -> float:
        """The largest change of an eye, the mouth or a patch of skin in a later frame, as a share of its own contrast.

        The `nodes` are those expected there. A slight shift of the whole face is left aside.
        """
        change = (self._seen(frame, nodes) - self._image).ravel()
        change -= np.minimum(np.maximum(self._shift_finder @ change, -_SLIGHT_SHIFT), _SLIGHT_SHIFT) @ self._slopes
        patches = change.take(_patches()[0]) * self._weights
        return float(np.vecdot(patches, patches).max()) ** 0.5


@cache
def _skin() -> np.ndarray:
    """(pixel,), without the rim, where the backdrop shows when the head turns."""
    row, column = np.indices(_SHAPE)
    inner = np.hypot((row - 30) / 29, (column - 23.5) / 18) < 1
    return (inner * template().mask[::2, ::2] * template().mask[1::2, 1::2]).ravel()


@cache
def _patches() -> tuple[np.ndarray, np.ndarray]:
    """The pixels of the openings and of each square of skin, and which of them count; each (patch, pixel)."""
    index = np.arange(np.prod(_SHAPE)).reshape(_SHAPE)
    squares = index.reshape(-1, _PATCH, _SHAPE[1] // _PATCH, _PATCH).swapaxes(1, 2).reshape(-1, _PATCH**2)
    squares, openings = squares[_skin()[squares].any(axis=1)], np.array([index[part].ravel() for part in _OPENINGS])
    return np.vstack([openings, squares]), np.vstack([np.ones(openings.shape, np.float32), _skin()[squares]])

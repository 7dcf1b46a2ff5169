"""Benoit and Caplier's model of the retina, and the log-polar spectrum of what it puts out.

The constants are the defaults of Benoit's later implementation in OpenCV's `bioinspired` module.
"""

from functools import cache

import numpy as np

ORIENTATIONS = 12
"""Of the spectrum, over half a turn: 0 is for contours that move sideways, and 6 for those that move up and down."""

_BANDS = np.geomspace(0.04, 0.3, 6)  # [cycles/px]
_FADE = np.exp(-1 / 2)  # of the inner layer's memory, in one frame at 30 frames/s


class LowPass:
    """A layer of cells that leak to their neighbours and remember: four one-pole sweeps, as two matrices."""

    def __init__(self, shape: tuple[int, ...], leak: float, memory: float, reach: float) -> None:
        t = (1 + leak + memory) / (1.6 * reach**2)
        pole = 1 + t - np.sqrt((1 + t) ** 2 - 1)
        sweeps = [pole ** np.abs(np.subtract.outer(np.arange(length), np.arange(length))) for length in shape]
        self._down, self._across = (np.float32(sweep / sweep.sum(axis=1, keepdims=True)) for sweep in sweeps)
        self._leak, self._memory = leak, memory
        self._last: np.ndarray | None = None

    def __call__(self, image: np.ndarray) -> np.ndarray:
        for _ in range(1 if self._last is not None else 8):  # the first picture has always been there
            fed = image + self._memory * (image if self._last is None else self._last)
            self._last = self._down @ fed @ self._across.T / (1 + self._leak + self._memory)
        assert self._last is not None
        return self._last


class Retina:
    """Give it grey images (row, column) one after another."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._surround = LowPass(shape, 0, 0, 7)
        self._photoreceptors, self._horizontal_cells = LowPass(shape, 0, 0.9, 0.53), LowPass(shape, 0.01, 0.5, 7)
        self._channels: np.ndarray | None = None
        self._moving = np.zeros((2, *shape), np.float32)

    def __call__(self, grey: np.ndarray, frames: float = 1) -> tuple[np.ndarray, np.ndarray]:
        """The outer layer's contours, and the inner layer's moving contours, after so many thirtieths of a second."""
        light = grey.astype(np.float32)
        halfway = 0.75 * self._surround(light) + 0.25 * float(light.mean()) + 1
        received = self._photoreceptors(255 * light / (light + halfway))
        contours = received - self._horizontal_cells(received)
        channels = np.maximum([contours, -contours], 0)  # ON and OFF
        if self._channels is not None:
            self._moving = np.maximum(_FADE**frames * (self._moving + channels - self._channels), 0)
        self._channels = channels
        return contours, self._moving[0] - self._moving[1]


@cache
def _log_polar(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """A window for the image, and log-Gabor cells over its spectrum, summed over the bands: (orientation, bin)."""
    down, across = np.meshgrid(np.fft.fftfreq(shape[0]), np.fft.rfftfreq(shape[1]), indexing="ij")
    radial = np.exp(-0.5 * (np.log(np.hypot(down, across)[..., None] / _BANDS + 1e-9) / 0.25) ** 2).sum(axis=2)
    turns = np.arctan2(down, across) - np.pi * np.arange(ORIENTATIONS)[:, None, None] / ORIENTATIONS
    cells = radial * np.cos(turns) ** 50 * np.where(across > 0, 2, 1)  # the half spectrum stands for the other too
    window = np.outer(*(np.hanning(length + 2)[1:-1] for length in shape))
    return window, cells.reshape(ORIENTATIONS, -1) / window.size**2


def oriented_energy(image: np.ndarray) -> np.ndarray:
    """The energy of an image's log-polar spectrum at each orientation, (ORIENTATIONS,)."""
    window, cells = _log_polar(image.shape)
    return cells @ (np.abs(np.fft.rfft2(window * (image - image.mean()))) ** 2).ravel()

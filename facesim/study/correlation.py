"""Windowed, lagged cross-correlation of two signals, beside that of windows that were not at the same time.

The second is a baseline for chance: the same movements, with their timing taken away.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facesim.study.signals import mean_of

_LEAST_SEEN = 0.8  # of a window
_LEAST_SPREAD = 0.005  # a window with a smaller standard deviation holds no movement to correlate
_MOST_SHUFFLES, _FEWEST_SHUFFLES = 100, 5


@dataclass(frozen=True)
class Correlation:
    times: np.ndarray
    """The middle of each window [s]."""
    lags: np.ndarray
    """By how much the second signal trails the first [s]."""
    windows: np.ndarray
    """Pearson's r, (window, lag). NaN where either signal is unseen or still."""
    shuffled: np.ndarray
    """The `profile` of each way of pairing windows from different times, (shuffle, lag)."""

    @cached_property
    def profile(self) -> np.ndarray:
        """The mean over the windows, (lag,). Fisher's z would let one chance match outweigh the rest."""
        return mean_of(self.windows)

    def summary(self) -> dict[str, float]:
        """The highest point of the profile, and the same of the shuffled ones."""
        found = np.isfinite(self.profile).any()
        best = int(np.nanargmax(self.profile)) if found else None
        peaks = np.fmax.reduce(self.shuffled, axis=1)
        peaks = peaks[np.isfinite(peaks)]
        enough = found and len(peaks) >= _FEWEST_SHUFFLES
        low, high = np.percentile(peaks, [2.5, 97.5]) if enough else (np.nan, np.nan)
        return {
            "correlation": np.nan if best is None else self.profile[best],
            "lag": np.nan if best is None else self.lags[best],
            "shuffled": peaks.mean() if enough else np.nan,
            "shuffled_low": low,
            "shuffled_high": high,
            "windows": 0 if best is None else int(np.isfinite(self.windows[:, best]).sum()),
        }


def correlate(
    first: np.ndarray, second: np.ndarray, rate: float, start: float, window: float, lag: float
) -> Correlation:
    """Of two signals (sample,) at `rate` [1/s] from `start` [s]. Windows overlap by half."""
    width, reach = max(round(window * rate), 3), round(lag * rate)
    hop, lags = max(width // 2, 1), np.arange(-reach, reach + 1)
    starts = np.arange(0, len(first) - width + 1, hop)
    apart = -(-(width + reach) // hop)  # windows this far apart share no sample at any lag
    shifts = np.arange(apart, len(starts) - apart + 1)
    shifts = np.random.default_rng(0).permutation(shifts)[:_MOST_SHUFFLES]
    windows, shuffled = np.full((len(starts), len(lags)), np.nan), np.full((len(shifts), len(lags)), np.nan)
    if len(starts):
        ours = _standardised(sliding_window_view(first, width)[starts])
        padded = sliding_window_view(np.pad(second, reach, constant_values=np.nan), width)
        for column in range(len(lags)):
            theirs = np.tile(_standardised(padded[starts + column]), (2, 1))
            products = [np.einsum("ws,ws->w", ours, theirs[shift : shift + len(starts)]) for shift in (0, *shifts)]
            windows[:, column], shuffled[:, column] = products[0].clip(-1, 1), mean_of(np.transpose(products))[1:]
    return Correlation(start + (starts + (width - 1) / 2) / rate, lags / rate, windows, shuffled)


def _standardised(windows: np.ndarray) -> np.ndarray:
    """(window, sample), each with no mean and a length of one. A sample that was not seen counts as the mean."""
    centred = np.nan_to_num(windows - mean_of(windows.T)[:, None])
    length = np.linalg.norm(centred, axis=1)
    usable = (np.isfinite(windows).mean(axis=1) >= _LEAST_SEEN) & (length > _LEAST_SPREAD * windows.shape[1] ** 0.5)
    return centred / np.where(usable, length, np.nan)[:, None]

"""Curves as SVG paths in a box of 1000 by 100, which the page stretches. Their size does not grow with the clip."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from facesim.formats.rows import statuses
from facesim.recognition.signals import runs
from facesim.track import Track

_BINS = 500


@dataclass(frozen=True)
class Curve:
    style: str
    """Its class in the page."""
    label: str
    line: str
    band: str


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    low: float
    high: float
    unit: str
    curves: list[Curve]


class Timeline:
    """The horizontal axis that all charts share."""

    def __init__(self, time: np.ndarray, most: int = _BINS, span: np.ndarray | None = None) -> None:
        """For rows at these times [s], in at `most` so many bins. The axis covers `span`, or else those times."""
        span = time if span is None else span
        self.start, self.length = float(span[0]), float(np.ptp(span))
        self.x = self.place(time)
        bins = np.minimum(self.x * most // 1000, most - 1) if len(time) > most else np.arange(len(time))
        self.firsts = np.flatnonzero(np.diff(bins, prepend=-1))
        """The first row of each bin."""

    def place(self, time: ArrayLike) -> np.ndarray:
        return 1000 * (np.asarray(time) - self.start) / (self.length or 1)

    def ticks(self) -> list[tuple[float, str]]:
        """Places and labels of round times."""
        steps = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400)
        step = next((step for step in steps if self.length <= 5 * step), steps[-1])
        times = step * np.arange(np.ceil(self.start / step), np.floor((self.start + self.length) / step + 1e-9) + 1)
        return [(float(self.place(t)), f"{t / 60:g} min" if step >= 60 else f"{t + 0:.6g} s") for t in times]

    def spans(self, chosen: np.ndarray) -> list[tuple[float, float]]:
        """The place and width of each stretch that has `chosen` (row,) rows."""
        edges = np.append(self.x[self.firsts], self.x[-1] if self.length else 1000)
        marked = runs(np.logical_or.reduceat(chosen, self.firsts))
        return [(min(edges[run.start], 997), max(edges[run.stop] - edges[run.start], 3)) for run in marked]

    def curve(
        self, style: str, label: str, values: np.ndarray, spread: np.ndarray | None, low: float, high: float
    ) -> Curve:
        """A line through each bin's extremes, so that no blink is lost, in a band of `spread` either way."""

        def heights(reduce: np.ufunc, values: np.ndarray) -> np.ndarray:
            return 100 * ((high - reduce.reduceat(values, self.firsts)) / (high - low)).clip(0, 1)

        x, least, most = self.x[self.firsts], heights(np.fmin, values), heights(np.fmax, values)
        line = "".join(_path(x[run].repeat(2), np.ravel([least[run], most[run]], "F")) for run in runs(least >= 0))
        if not self.length:
            x = np.array([0, 1000])
            line = _path(x, least[[0, 0]])
        if spread is None:
            return Curve(style, label, line, "")
        lower, upper = (
            np.resize(h, len(x)) for h in (heights(np.fmin, values - spread), heights(np.fmax, values + spread))
        )
        outlines = (_path(np.r_[x[run], x[run][::-1]], np.r_[lower[run], upper[run][::-1]]) for run in runs(lower >= 0))
        return Curve(style, label, line, "".join(outlines))


def status_of(track: Track) -> np.ndarray:
    """`tracked`, `partial` or `lost`, (row,)."""
    return track["status"] if "status" in track else statuses(~track.seen)


def _path(x: np.ndarray, y: np.ndarray) -> str:
    points = [f"{across:.1f} {down:.1f}" for across, down in zip(x.tolist(), y.tolist(), strict=True)]
    return "M" + " ".join(point for k, point in enumerate(points) if k < 2 or point != points[k - 1])

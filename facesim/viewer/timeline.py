"""The curves under the face, as SVG paths in a box of 1000 by 100."""

from typing import Any

import numpy as np

from facesim.viewer.controls import GROUPS, Controls, Listing, sides_of
from facesim.viewer.player import Player
from facesim.viewer.takes import Take

_LANES, _WIDTH, _HEIGHT = 5, 1000, 100
_COLUMNS = 500  # rows that share one are drawn as their highest, so that blinks survive
_BAND = 2  # standard deviations to either side
_MOST_RANKED_ROWS = 2000
_CAMERA_PACE = 0.1  # a camera's curves are drawn once in this [s]


class Timeline:
    def __init__(self, player: Player, controls: Controls) -> None:
        self.player, self._controls = player, controls
        self._magnified, self._start = 1.0, 0.0
        self._plot: tuple[tuple[object, ...], dict[str, Any]] = ((), {})
        self._ranked: tuple[tuple[object, ...], list[str]] = ((), [])

    def magnify(self, notches: float) -> None:
        if take := self.player.take:
            before, time = self._magnified, self.player.time
            self._magnified = float(np.clip(before * 1.3**notches, 1, max(take.span[1] - take.span[0], 1)))
            self._start = time - (time - self._start) * before / self._magnified

    def state(self, pointed_at: str | None) -> dict[str, Any] | None:
        """The lanes show what is pinned, what moves most, and the slider or muscle that is pointed at."""
        player, pinned = self.player, self._controls.pinned
        if not (take := player.take) or take.span[0] == take.span[1]:
            return None
        names = list(dict.fromkeys([*pinned, *self._liveliest(take)]))[: max(_LANES, len(pinned))]
        names[len(pinned) :] = sorted(names[len(pinned) :])
        if pointed_at and pointed_at not in names:
            names[max(len(names) - 1, len(pinned)) :] = [pointed_at]
        window = self._window(take)
        rolling = player.source.live and player.playing
        key = names, player.source.face, window[1] // _CAMERA_PACE if rolling else (take, window)
        if self._plot[0] != key:
            self._plot = key, _plotted(take, names, *window)
        return self._plot[1]

    def _window(self, take: Take) -> tuple[float, float]:
        """The times in view. It turns a page when the playhead leaves it."""
        first, last = take.span
        length = (last - first) / self._magnified
        if not self._start <= self.player.time <= self._start + length:
            self._start = self.player.time
        self._start = max(min(self._start, last - length), first)
        return float(self._start), float(self._start + length)

    def _liveliest(self, take: Take) -> list[str]:
        """A camera's lanes are chosen afresh only every two seconds, so that they can be read."""
        listing = Listing.MUSCLES if self._controls.listing is Listing.MUSCLES else Listing.UNITS
        if self._ranked[0] != (key := (take.time[-1] // 2 if self.player.source.live else take, listing)):
            names = [name for group in GROUPS[listing].values() for name in group]
            rows = slice(None, None, len(take.time) // _MOST_RANKED_ROWS + 1)
            levels = {name: np.nan_to_num(take.measures(_curves_of(take, name), rows)[0]) for name in names}
            score = {name: (level.std(axis=0) + 0.3 * level.mean(axis=0)).max() for name, level in levels.items()}
            self._ranked = key, sorted(names, key=lambda name: -score[name])
        return self._ranked[1]


def _curves_of(take: Take, name: str) -> tuple[str, ...]:
    return tuple(filter(take.knows, sides_of(name))) or (name,)


def _plotted(take: Take, names: list[str], start: float, end: float) -> dict[str, Any]:
    rows = slice(take.row_at(start), take.row_at(end) + 2)
    x = (take.time[rows] - start) / (end - start) * _WIDTH
    firsts = np.flatnonzero(np.diff(np.floor(x * _COLUMNS / _WIDTH), prepend=-np.inf))
    x = x[firsts]
    edges = np.concatenate([x[:1], (x[1:] + x[:-1]) / 2, x[-1:]]).clip(0, _WIDTH).round(1)

    def stretches(marked: np.ndarray) -> list[list[float]]:
        return edges[_runs(np.logical_or.reduceat(marked, firsts))].tolist()

    def curve(name: str, level: np.ndarray, sd: np.ndarray) -> dict[str, str]:
        middle, high = (np.fmax.reduceat(values, firsts) for values in (level, level + _BAND * sd))
        low = np.fmin.reduceat(level - _BAND * sd, firsts)
        lines = (f"M{_points(x[a:b], middle[a:b])}h0" for a, b in _runs(np.isfinite(middle)))
        bands = (
            f"M{_points(x[a:b], high[a:b])} {_points(x[a:b][::-1], low[a:b][::-1])}Z"
            for a, b in _runs(np.isfinite(low))
        )
        return {"name": name, "line": "".join(lines), "band": "".join(bands)}

    lanes = []
    for name in names:
        levels, sd, unsure = take.measures(shown := _curves_of(take, name), rows)
        curves = list(map(curve, shown, levels.T, sd.T))
        lanes.append({"name": name, "curves": curves, "unsure": stretches(unsure.max(axis=1))})
    marked = {status: stretches(take.status[rows] == status) for status in ("partial", "lost")}
    return {"start": start, "end": end, "lanes": lanes, **marked}


def _runs(marked: np.ndarray) -> np.ndarray:
    """The start and the stop of each run of true values, (run, 2)."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)


def _points(x: np.ndarray, levels: np.ndarray) -> str:
    return " ".join(
        map(str, np.column_stack([x, _HEIGHT * (1 - levels.clip(0, 1))]).round().astype(int).ravel().tolist())
    )

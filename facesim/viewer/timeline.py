"""The activation curves under the face, with the playhead on them."""

import numpy as np

from facesim import facs
from facesim.rendering.bars import SIDE_COLOURS
from facesim.viewer.canvas import ACCENT, ALERT, DIM, FAINT, LINE, PANEL, RAISED, TEXT, Box, Canvas
from facesim.viewer.controls import GROUPS, Controls, sides_of, title_of
from facesim.viewer.player import Player
from facesim.viewer.takes import Take
from facesim.viewer.widgets import Region, Widgets

HEIGHT = 226
_BAR, _AXIS, _LANES, _NAMES = 48, 24, 5, 190
_TICKS = (0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800)  # [s]
_MOST_RANKED_ROWS = 2000


def clock(seconds: float, decimals: int = 2) -> str:
    minutes, seconds = divmod(round(max(seconds, 0), decimals), 60)
    return f"{minutes:.0f}:{seconds:0{2 + decimals + bool(decimals)}.{decimals}f}"


class Timeline:
    def __init__(self, player: Player, controls: Controls) -> None:
        self._player, self._controls = player, controls
        self._magnified, self._start = 1.0, 0.0
        self._plot: tuple[tuple[object, ...], Canvas | None] = ((), None)
        self._ranked: tuple[tuple[object, ...], list[str]] = ((), [])

    def draw(self, ui: Widgets, box: Box, pointed_at: str | None) -> None:
        """The lanes show what moves most, and the slider or muscle that is pointed at."""
        ui.cover("timeline", box)
        self._draw_bar(ui, Box(box.x + 16, box.y, box.width - 32, _BAR))
        if not (take := self._player.take):
            return
        names = self._liveliest(take)
        extra = next((n for n in facs.RECIPES if pointed_at in (n, *sides_of(n))), None)
        if extra and extra not in names:
            names = [*names[:-1], extra]
        plot = Box(box.x + _NAMES, box.y + _BAR, box.width - _NAMES - 16, box.height - _BAR)
        start, end = self._window(take)
        key = take, names, start, end, plot, ui.canvas.scale
        if self._plot[0] != key or self._plot[1] is None:
            self._plot = key, _plotted(take, names, start, end, Canvas(ui.canvas.pixels(plot)[2:], ui.canvas.scale))
        assert self._plot[1]
        ui.canvas.picture(plot, self._plot[1].image)
        for lane, name in zip(_lanes(plot), names, strict=True):
            words = f"{name}  {title_of(name)}" if name in facs.ACTION_UNITS else title_of(name)
            words = ui.canvas.shortened(words, _NAMES - 24, 12)
            ui.canvas.text(box.x + 16, lane.centre[1], words, ACCENT if name == extra else DIM, 12)
        x = plot.x + (self._player.time - start) / (end - start) * (plot.width - 2)
        ui.canvas.fill(Box(x, plot.y - 2, 2, plot.height - _AXIS + 2), TEXT)
        ui.canvas.disc(x + 1, plot.y - 3, 5, TEXT)
        ui.regions["curves"] = Region(
            plot.inset(-8, -6),
            drag=lambda point: self._player.seek(start + plot.share(point)[0] * (end - start)),
            wheel=self._magnify,
        )

    def _draw_bar(self, ui: Widgets, box: Box) -> None:
        player, y = self._player, box.centre[1]
        ui.button("play", Box(box.x, y - 15, 44, 30), player.toggle, True, "Play or pause (space)", label="")
        if player.playing:
            for across in (16, 24):
                ui.canvas.fill(Box(box.x + across, y - 6, 4, 12), PANEL, 1)
        else:
            ui.canvas.lines([np.array([(17, -7), (29, 0), (17, 7)]) + (box.x, y)], PANEL, filled=True)
        if player.source.live:
            ui.canvas.disc(box.x + 64, y, 4, ALERT if player.playing and player.source.working else FAINT)
            words = "Paused" if not player.playing else "Live" if player.source.working else "The camera has stopped"
            ui.canvas.text(box.x + 74, y, words)
        elif player.take:
            ui.canvas.text(box.x + 58, y, clock(player.time))
            total, done = player.take.span[1], player.take.time[-1]
            busy = f"     fitting, {done / total:.0%}" if player.source.working and total > done else ""
            ui.canvas.text(
                box.x + 62 + ui.canvas.width_of(clock(total).translate(_WIDEST)), y, f"/ {clock(total)}{busy}", FAINT
            )
        else:
            ui.canvas.text(box.x + 58, y, "Looking for a face ...", DIM)
        ui.switch(
            "Head motion", box.right - 112, y, self._controls.head_motion, self._turn, "Turn the head as the track does"
        )
        x = box.right - 132
        for side in facs.SIDES if box.width > 620 else ():
            x -= ui.canvas.text(x, y, f"Subject's {side}", DIM, 12, align=1) + 18
            ui.canvas.fill(Box(x, y - 1, 13, 3), SIDE_COLOURS[side], 1)
            x -= 14

    def _turn(self) -> None:
        self._controls.head_motion = not self._controls.head_motion

    def _magnify(self, notches: float) -> None:
        assert (take := self._player.take)
        before = self._magnified
        self._magnified = float(np.clip(before * 1.3**notches, 1, max(take.span[1] - take.span[0], 1)))
        self._start = self._player.time - (self._player.time - self._start) * before / self._magnified

    def _window(self, take: Take) -> tuple[float, float]:
        """The times in view. It turns a page when the playhead leaves it."""
        first, last = take.span
        length = max((last - first) / self._magnified, 0.01)
        if not self._start <= self._player.time <= self._start + length:
            self._start = self._player.time
        self._start = max(min(self._start, last - length), first)
        return self._start, self._start + length

    def _liveliest(self, take: Take) -> list[str]:
        """A camera's lanes are chosen afresh only every two seconds, so that they can be read."""
        key = take.time[-1] // 2 if self._player.source.live else take, self._controls.listing
        if self._ranked[0] != key:
            names = [name for group in GROUPS[self._controls.listing].values() for name in group]
            sample = np.nan_to_num(take.activations[:: len(take.time) // _MOST_RANKED_ROWS + 1])
            levels = {name: np.array([facs.unit_level(one, sample) for one in sides_of(name)]) for name in names}
            score = {name: (level.std(axis=1) + 0.3 * level.mean(axis=1)).max() for name, level in levels.items()}
            self._ranked = key, sorted(sorted(names, key=lambda name: -score[name])[:_LANES], key=names.index)
        return self._ranked[1]


_WIDEST = str.maketrans("123456789", "0" * 9)


def _lanes(plot: Box) -> list[Box]:
    height = (plot.height - _AXIS) / _LANES
    return [Box(plot.x, plot.y + k * height, plot.width, height - 3) for k in range(_LANES)]


def _plotted(take: Take, names: list[str], start: float, end: float, canvas: Canvas) -> Canvas:
    """Each lane runs from 0 to 1. Where rows share a column of pixels, the highest is drawn, so that blinks survive."""
    rows = slice(take.row_at(start), take.row_at(end) + 2)
    x = (take.time[rows] - start) / (end - start) * canvas.box.width
    firsts = np.flatnonzero(np.diff(np.floor(x * canvas.scale), prepend=-np.inf))
    x, activations = x[firsts], take.activations[rows]
    seen = np.logical_or.reduceat(np.isfinite(activations).all(axis=1), firsts)
    runs = np.split(np.arange(len(x)), np.flatnonzero(np.diff(seen)) + 1)
    for lane, name in zip(_lanes(canvas.box), names, strict=True):
        canvas.fill(lane, (31, 34, 41), 3)
        sides = sides_of(name)
        for one, colour in zip(
            sides, [SIDE_COLOURS[s] for s in facs.SIDES[::-1]] if sides[1:] else [ACCENT], strict=True
        ):
            level = np.fmax.reduceat(facs.unit_level(one, activations), firsts)
            curves = [
                np.column_stack([x, lane.bottom - 1 - level * (lane.height - 2)])[run] for run in runs if seen[run[0]]
            ]
            areas = [np.vstack([(c[0, 0], lane.bottom - 1), c, (c[-1, 0], lane.bottom - 1)]) for c in curves]
            canvas.lines(areas, colour, 0.16, filled=True)
            canvas.lines(curves, colour)
    for run in (run for run in runs if not seen[run[0]]):
        left, right = np.clip(x[[run[0], min(run[-1] + 1, len(x) - 1)]], 0, canvas.box.width)
        canvas.fill(gap := Box(left, 0, right - left, canvas.box.height - _AXIS - 3), RAISED)
        if gap.width > 60:
            canvas.text(*gap.centre, "no face", FAINT, 12, align=0.5)
    _draw_axis(canvas, start, end)
    return canvas


def _draw_axis(canvas: Canvas, start: float, end: float) -> None:
    least = (end - start) * 70 / canvas.box.width
    step = next((tick for tick in _TICKS if tick >= least), 3600 * np.ceil(least / 3600))
    for time in step * np.arange(np.ceil(max(start, 0) / step), end / step):
        x = (time - start) / (end - start) * canvas.box.width
        canvas.fill(Box(x, canvas.box.height - _AXIS, 1, 14), LINE)
        if x < canvas.box.width - 46:
            canvas.text(x + 4, canvas.box.height - _AXIS + 9, clock(time, int(step < 1) + int(step < 0.1)), FAINT, 11)

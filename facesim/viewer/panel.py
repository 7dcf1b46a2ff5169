"""The panel that poses the face: presets, sliders, jaw and gaze."""

from collections.abc import Callable
from functools import partial

import numpy as np

from facesim import facs
from facesim.rendering.bars import SIDE_COLOURS
from facesim.viewer.canvas import ACCENT, DIM, FAINT, HOVERED, LINE, TEXT, Box
from facesim.viewer.controls import GAZE_RANGE, GROUPS, PRESETS, Controls, Listing, sides_of, title_of
from facesim.viewer.widgets import Region, Widgets

WIDTH = 344
_MARGIN, _ROW, _HEADING, _FOOT = 18, 34, 28, 118


class Panel:
    def __init__(self, controls: Controls, take_over: Callable[[], None]) -> None:
        """`take_over` is called before the pose is changed by hand."""
        self._controls, self._take_over, self._scroll = controls, take_over, 0.0

    def draw(self, ui: Widgets, box: Box) -> None:
        head = Box(box.x, box.y, box.width, 162 + 20 * (not self._controls.linked))
        foot = Box(box.x, box.bottom - _FOOT, box.width, _FOOT)
        self._draw_sliders(ui, Box(box.x, head.bottom, box.width, foot.y - head.bottom))
        self._draw_head(ui, head)
        self._draw_pads(ui, foot)

    def reveal(self, muscle: str) -> None:
        """Bring a muscle's slider into view."""
        self._controls.listing = Listing.MUSCLES
        self._scroll = next(top for name, top in self._rows()[0].items() if muscle in sides_of(name)) - 2 * _ROW

    def _rows(self) -> tuple[dict[str, float], float]:
        """The top of each heading and slider in the list, and the list's height."""
        tops, y = {}, 0.0
        for region, names in GROUPS[self._controls.listing].items():
            for name, height in ((region, _HEADING), *((name, _ROW) for name in names)):
                tops[name], y = y, y + height
        return tops, y + 8

    def _draw_head(self, ui: Widgets, box: Box) -> None:
        controls, inner = self._controls, box.inset(_MARGIN, 0)
        ui.cover("presets", box)
        ui.canvas.text(inner.x, box.y + 20, "EXPRESSION", FAINT, 11, bold=True)
        for k, (name, activations) in enumerate(PRESETS.items()):
            place = Box(inner.x - 2, box.y + 31 + 26 * (k // 3), inner.width + 4, 23).columns(3, 5)[k % 3]
            ui.button(
                title_of(name), place, partial(self._glide, activations), np.array_equal(controls.intended, activations)
            )
        y = box.y + 122
        ui.canvas.fill(Box(box.x, y - 11, box.width, 1), LINE)
        ui.choice(Box(inner.x - 2, y, 186, 30), Listing, controls.listing, self._list)
        ui.switch("Link sides", inner.right - 98, y + 15, controls.linked, self._link, "Off: a slider for each side")
        if not controls.linked:
            for half, side in zip(inner.columns(2, 16), facs.SIDES[::-1], strict=True):
                ui.canvas.text(half.centre[0], y + 47, f"Subject's {side}", SIDE_COLOURS[side], 12, align=0.5)

    def _draw_sliders(self, ui: Widgets, box: Box) -> None:
        tops, height = self._rows()
        self._scroll = float(np.clip(self._scroll, 0, max(height - box.height, 0)))
        ui.regions["list"] = Region(box, wheel=lambda notches: setattr(self, "_scroll", self._scroll - 60 * notches))
        for name, top in tops.items():
            row = Box(box.x + _MARGIN, box.y + top - self._scroll, box.width - 2 * _MARGIN, _ROW)
            if row.bottom < box.y or row.y > box.bottom:
                continue
            if name in facs.RECIPES:
                self._draw_slider(ui, name, row)
            else:
                width = ui.canvas.text(row.x, row.y + 15, name.upper(), FAINT, 11, bold=True)
                ui.canvas.fill(Box(row.x + width + 8, row.y + 15, row.width - width - 8, 1), LINE)
        if height > box.height:
            thumb = Box(box.right - 8, box.y + self._scroll / height * box.height, 4, box.height**2 / height)
            ui.canvas.fill(thumb, DIM if ui.lit == "scroll" else HOVERED, 2)
            ui.regions["scroll"] = Region(
                Box(box.right - 13, box.y, 13, box.height),
                drag=lambda point: setattr(self, "_scroll", box.share(point)[1] * height - box.height / 2),
            )

    def _draw_slider(self, ui: Widgets, name: str, row: Box) -> None:
        names = [name] if self._controls.linked else sides_of(name)
        levels = [self._controls.level(one) for one in names]
        colours = [SIDE_COLOURS[side] for side in facs.SIDES[::-1]] if len(names) == 2 else [ACCENT]
        x, y, right = row.x + 2, row.y + 10, row.right - 2
        for level, colour in zip(levels[::-1], colours[::-1], strict=True):
            ui.canvas.text(right, y, f"{level:.2f}", colour if level >= 0.005 else FAINT, 12, align=1)
            right -= 33
        if name in facs.ACTION_UNITS:
            ui.canvas.text(x, y, name, FAINT, 12)
            x += 40
        ui.canvas.text(x, y, title_of(name), TEXT if max(levels) >= 0.005 or ui.lit in names else DIM)
        for one, place, level, colour in zip(names, row.columns(len(names), 16), levels, colours, strict=True):
            ui.slider(one, place, level, colour, partial(self._set, one))

    def _draw_pads(self, ui: Widgets, box: Box) -> None:
        controls = self._controls
        ui.cover("pads", box)
        ui.canvas.fill(Box(box.x, box.y, box.width, 1), LINE)
        jaw, gaze = Box(box.x + _MARGIN - 2, box.y + 32, box.width - 2 * _MARGIN + 4, _FOOT - 46).columns(2, 12)
        sideways, opened = controls.level("jaw_left") - controls.level("jaw_right"), controls.level("jaw_open")
        for name, pad, reading in (
            ("JAW", jaw, f"open {opened:.2f}"),
            ("GAZE", gaze, "yaw {:.0f}, pitch {:.0f}".format(*controls.gaze.round() + 0)),
        ):
            ui.canvas.text(pad.x + 2, box.y + 18, name, FAINT, 11, bold=True)
            ui.canvas.text(pad.right - 2, box.y + 18, reading, FAINT, 12, align=1)
        ui.pad("jaw pad", jaw, np.array([0.5 + sideways / 2, opened]), 0, self._move_jaw)
        ui.pad("gaze pad", gaze, 0.5 + controls.gaze / GAZE_RANGE * [0.5, -0.5], 0.5, self._move_gaze)

    def _list(self, listing: Listing) -> None:
        self._controls.listing, self._scroll = listing, 0.0

    def _link(self) -> None:
        self._controls.linked = not self._controls.linked

    def _glide(self, activations: np.ndarray) -> None:
        self._take_over()
        self._controls.goal = activations

    def _set(self, name: str, level: float) -> None:
        self._take_over()
        self._controls.set(name, level)

    def _move_jaw(self, place: np.ndarray) -> None:
        for name, level in (("jaw_left", 2 * place[0] - 1), ("jaw_right", 1 - 2 * place[0]), ("jaw_open", place[1])):
            self._set(name, level)

    def _move_gaze(self, place: np.ndarray) -> None:
        self._take_over()
        self._controls.gaze = (place - 0.5) * [2, -2] * GAZE_RANGE

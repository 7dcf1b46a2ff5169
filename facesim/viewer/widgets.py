"""Buttons and sliders. Each is drawn afresh for every picture, and leaves a Region that takes the pointer's input."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from facesim.viewer.canvas import ACCENT, DIM, HOVERED, LINE, PANEL, RAISED, TEXT, Box, Canvas, Colour

_KNOB = 5


@dataclass(frozen=True)
class Region:
    box: Box
    drag: Callable[[np.ndarray], object] | None = None
    """Called with the pointer's position on pressing, and on each move until the release."""
    click: Callable[[], object] | None = None
    wheel: Callable[[float], object] | None = None
    about: str | None = None
    """The muscle or action unit that it stands for."""
    tip: str = ""


class Widgets:
    """A canvas and its regions, by name. Later regions lie over earlier ones."""

    def __init__(self, canvas: Canvas, lit: str | None = None) -> None:
        """`lit` names the region that the pointer is over or holds."""
        self.canvas, self.lit = canvas, lit
        self.regions: dict[str, Region] = {}

    def at(self, point: np.ndarray) -> list[str]:
        """The regions there, from the top."""
        return [name for name, region in reversed(self.regions.items()) if region.box.holds(point)]

    def cover(self, name: str, box: Box, colour: Colour = PANEL) -> None:
        """Paint over what is there, and keep the pointer from it."""
        self.canvas.fill(box, colour)
        self.regions[name] = Region(box)

    def button(
        self,
        name: str,
        box: Box,
        click: Callable[[], object],
        on: bool = False,
        tip: str = "",
        label: str | None = None,
    ) -> None:
        self.canvas.fill(box, ACCENT if on else HOVERED if self.lit == name else RAISED, 7)
        self.canvas.text(*box.centre, name if label is None else label, PANEL if on else TEXT, align=0.5, bold=on)
        self.regions[name] = Region(box, click=click, tip=tip)

    def choice(
        self, box: Box, options: Iterable[str], chosen: str, choose: Callable[[Any], object], tip: str = ""
    ) -> None:
        """One of several, side by side, each as wide as its words need."""
        self.canvas.fill(box, RAISED, 8)
        widths = {option: self.canvas.width_of(option) for option in options}
        x, spare = box.x + 2, (box.width - 4 - sum(widths.values())) / len(widths)
        for option, width in widths.items():
            part, on = Box(x, box.y + 2, width + spare, box.height - 4), option == chosen
            if on or self.lit == option:
                self.canvas.fill(part, (78, 85, 100) if on else HOVERED, 6)
            self.canvas.text(*part.centre, option, TEXT if on else DIM, align=0.5)
            self.regions[str(option)] = Region(part, click=partial(choose, option), tip=tip)
            x = part.right

    def switch(self, name: str, x: float, y: float, on: bool, click: Callable[[], object], tip: str = "") -> float:
        """A switch and its name, centred on the height `y`. Gives its right edge."""
        self.canvas.fill(Box(x, y - 8, 28, 16), ACCENT if on else HOVERED, 8)
        self.canvas.disc(x + (20 if on else 8), y, 6, PANEL if on else DIM)
        right = x + 35 + self.canvas.text(x + 35, y, name, TEXT if on or self.lit == name else DIM)
        self.regions[name] = Region(Box(x - 4, y - 14, right - x + 8, 28), click=click, tip=tip)
        return right

    def slider(self, name: str, box: Box, level: float, colour: Colour, change: Callable[[float], object]) -> None:
        """From 0 to 1, along the foot of a box that takes the pointer anywhere."""
        rail = Box(box.x + _KNOB, box.bottom - 11, box.width - 2 * _KNOB, 4)
        self.canvas.fill(rail.inset(-_KNOB / 2, 0), HOVERED if self.lit == name else LINE, 2)
        if level >= 0.005:
            self.canvas.fill(Box(rail.x - _KNOB / 2, rail.y, level * rail.width + _KNOB / 2, rail.height), colour, 2)
        knob = TEXT if level >= 0.005 or self.lit == name else (104, 111, 125)
        self.canvas.disc(rail.x + level * rail.width, rail.y + 2, _KNOB + (self.lit == name), knob)
        self.regions[name] = Region(box.inset(-4, 0), drag=lambda point: change(rail.share(point)[0]), about=name)

    def pad(self, name: str, box: Box, place: np.ndarray, home: float, change: Callable[[np.ndarray], object]) -> None:
        """A dot that moves across and down, each from 0 to 1. It rests in the middle, at the height `home`."""
        field = box.inset(11, 11)
        self.canvas.fill(box, HOVERED if self.lit == name else RAISED, 8)
        for line in (
            Box(box.centre[0], box.y + 6, 1, box.height - 12),
            Box(box.x + 6, field.y + home * field.height, box.width - 12, 1),
        ):
            self.canvas.fill(line, (68, 74, 87))
        x, y = field[:2] + place.clip(0, 1) * field[2:]
        self.canvas.disc(x, y, _KNOB + 2, ACCENT)

        def drag(point: np.ndarray) -> None:
            share, rest = field.share(point), np.array([0.5, home])
            change(np.where(np.abs(share - rest) * field[2:] < 3, rest, share))  # it catches on the lines

        self.regions[name] = Region(box, drag=drag)

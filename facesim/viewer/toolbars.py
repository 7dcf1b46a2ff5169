"""The two bars along the top: what to save, and what to look at."""

from collections.abc import Callable, Mapping
from functools import partial

from facesim.viewer.canvas import ACCENT, ALERT, DIM, LINE, Box
from facesim.viewer.controls import Colouring, Controls, Layer
from facesim.viewer.saving import Recording
from facesim.viewer.timeline import clock
from facesim.viewer.widgets import Widgets

HEIGHT = 52
COMMANDS = {
    "r": ("Reset", "Rest the face and the view"),
    "p": ("Save pose", "As a track of one row"),
    "s": ("Screenshot", "As a PNG"),
    "v": ("Record", "As an MP4"),
}
"""By key: the button, and what it does."""


def draw_commands(
    ui: Widgets, box: Box, title: str, commands: Mapping[str, Callable[[], object]], recording: Recording | None
) -> None:
    canvas, y = ui.canvas, box.centre[1]
    ui.cover("commands", box)
    canvas.fill(Box(0, box.bottom - 1, box.width, 1), LINE)
    x = 18 + canvas.text(18, y - 1, "face", size=20, bold=True) - 1
    x += canvas.text(x, y - 1, "sim", ACCENT, 20, bold=True) + 16
    canvas.text(x, y + 1, canvas.shortened(title, box.width - x - 450), DIM)
    recorder = "     " + (f"Stop {clock(int(recording.seconds), 0)}" if recording else "Record")
    places = Box(box.right - 424, y - 15, 410, 30).columns(len(COMMANDS), 6)
    for place, (key, (name, tip)) in zip(places, COMMANDS.items(), strict=True):
        ui.button(name, place, commands[key], tip=f"{tip} ({key.upper()})", label=recorder if key == "v" else None)
    light = Box(places[-1].centre[0] - canvas.width_of(recorder) / 2, y - 5, 10, 10)
    canvas.fill(light, ALERT, 2 if recording else 5)


def draw_looks(ui: Widgets, box: Box, controls: Controls) -> None:
    def switch(name: str, x: float, tip: str) -> float:
        on = getattr(controls, name.lower())
        return ui.switch(name, x + 14, y, on, partial(setattr, controls, name.lower(), not on), tip)

    y = box.centre[1]
    ui.cover("looks", box)
    layers, colours = Box(box.x + 14, y - 15, 216, 30), Box(box.right - 342, y - 15, 328, 30)
    ui.choice(layers, Layer, controls.layer, partial(setattr, controls, "layer"), "Peel down to this layer (1 to 4)")
    x = switch("Springs", layers.right, "Show this layer's lattice")
    if controls.layer is not Layer.SKIN:
        switch("Half", x, "Peel one side only")
    ui.choice(colours, Colouring, controls.colouring, partial(setattr, controls, "colouring"), "Colour by this (C)")

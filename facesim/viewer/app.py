"""The Viewer: input goes in, time goes on, and a picture comes out. It knows nothing of windows or browsers."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyvista as pv
from PIL import Image

from facesim import facs
from facesim.viewer import captions, panel, timeline, toolbars
from facesim.viewer.canvas import ACCENT, ALERT, DIM, LINE, Box, Canvas
from facesim.viewer.controls import PRESETS, Colouring, Controls, Layer
from facesim.viewer.hand import LEFT, Hand
from facesim.viewer.measures import ACTIVATION, SCALES
from facesim.viewer.player import Player
from facesim.viewer.saving import Saver
from facesim.viewer.stage import Stage
from facesim.viewer.takes import Source
from facesim.viewer.tissue import LiveTissue
from facesim.viewer.widgets import Region, Widgets

USUAL_SIZE = (1280, 800)
_LEAST_SIZE = (1120, 620)  # in a smaller window, everything is drawn smaller [pt]


class Viewer:
    """Positions are in pixels from the top left corner of the picture."""

    def __init__(
        self, tissue: LiveTissue, plotter: pv.Plotter, controls: Controls, source: Source | None, folder: Path
    ) -> None:
        self.tissue, self.controls, self.title = tissue, controls, source.name if source else ""
        self.stage = Stage(tissue, plotter, controls)
        self.player = Player(source, controls) if source else None
        self.saver = Saver(folder, self._bare_picture)
        self._panel = panel.Panel(controls, self._take_over)
        self._timeline = timeline.Timeline(self.player, controls) if self.player else None
        self.hand = Hand(self.stage, tissue, controls, self._panel.reveal)
        self._pointer = np.array([-1.0, -1.0])
        self._video: Box | None = None
        self._held: tuple[str, Region] | None = None
        self.pointed_at: str | None = None
        """The muscle or action unit under the pointer, on the face or in the panel."""
        self._keys = self._commands()
        self.resize(USUAL_SIZE)

    def _commands(self) -> dict[str, Callable[[], object]]:
        keys: dict[str, Callable[[], object]] = {"r": self._reset, "s": self._screenshot, "c": self._next_colouring}
        keys |= {"p": partial(self.saver.pose, self.controls), "v": self.saver.record}
        keys |= {str(number): partial(setattr, self.controls, "layer", layer) for number, layer in enumerate(Layer, 1)}
        if player := self.player:
            keys |= {"space": player.toggle, "left": partial(player.step, -1), "right": partial(player.step, 1)}
        return keys

    def _take_over(self) -> None:
        if self.player:
            self.player.pause()

    def _reset(self) -> None:
        self._take_over()
        self.controls.goal, self.controls.gaze, self.controls.angles = PRESETS["neutral"], np.zeros(2), np.zeros(3)
        self.stage.camera.reset()

    def _screenshot(self) -> None:
        self.stage.draw_finely()
        self.saver.screenshot()

    def _next_colouring(self) -> None:
        colourings = [*Colouring, Colouring.NATURAL]
        self.controls.colouring = colourings[colourings.index(self.controls.colouring) + 1]

    def resize(self, pixels: tuple[int, int], density: float = 1.0) -> None:
        """`density` is the screen's pixels to a point."""
        self.size, self._stale = pixels, True
        self._scale = float(min(density, *(np.floor(20 * np.divide(pixels, _LEAST_SIZE)).clip(2) / 20)))
        self.ui = Widgets(Canvas(pixels, self._scale))
        self._lay_out()
        self._paint()

    def move(self, x: float, y: float) -> None:
        self._pointer, self._stale = np.array([x, y]) / self._scale, True
        if self._held and self._held[1].drag:
            self._held[1].drag(self._pointer)

    def press(self, x: float, y: float, button: int = LEFT) -> None:
        self.move(x, y)
        if self._held is None and (name := self._lit) and (button == LEFT or name == "stage"):
            if name == "stage":
                self.hand.press(self._pointer, button)
            self._held = name, self.ui.regions[name]
            self.move(x, y)

    def release(self, x: float, y: float) -> None:
        self.move(x, y)
        if self._held:
            (name, region), self._held = self._held, None
            if name == "stage":
                self.hand.release()
            elif region.click and region.box.holds(self._pointer):
                region.click()

    def wheel(self, x: float, y: float, notches: float) -> None:
        """Upward is positive."""
        self.move(x, y)
        takers = (self.ui.regions[name].wheel for name in self.ui.at(self._pointer))
        if turn := next(filter(None, takers), None):
            turn(notches)

    def key(self, name: str) -> None:
        """A small letter, a digit, `space`, `left` or `right`."""
        if name in self._keys:
            self._keys[name]()
            self._stale = True

    def tick(self, dt: float) -> Image.Image | None:
        """Go on by `dt` seconds. Gives the whole picture, unless it is as it was."""
        self._stale |= bool(self.player and self.player.advance(dt)) or self.controls.goal is not None
        self.controls.glide(dt)
        self._stale |= self.stage.simulate(self.hand.grab, dt)
        self._lay_out()
        if self._stale:
            self.pointed_at = self._find_pointed_at()
        self._stale |= self.stage.update(self._highlighted, dt, draft=self.saver.recording is None)
        self._stale |= self.saver.advance(dt)
        if not self._stale:
            return None
        self._paint()
        self._stale = self._lit != self.ui.lit  # the list has scrolled under the pointer
        return self.ui.canvas.image

    def _lay_out(self) -> None:
        whole, take = self.ui.canvas.box, self.player and self.player.take
        top, below = 2 * toolbars.HEIGHT, timeline.HEIGHT if self.player else 0
        self._room = Box(panel.WIDTH, top, whole.width - panel.WIDTH, whole.height - top - below)
        self._video, stage = self._room.columns(2, 0) if take and take.picture else (None, self._room)
        self.hand.box, self.hand.scale = stage, self._scale
        self.stage.camera.size = self.ui.canvas.pixels(stage)[2:]

    @property
    def _lit(self) -> str | None:
        return self._held[0] if self._held else next(iter(self.ui.at(self._pointer)), None)

    def _find_pointed_at(self) -> str | None:
        if self._lit == "stage":
            return None if self._held else self.hand.muscle_at(self._pointer)
        return self.ui.regions[self._lit].about if self._lit in self.ui.regions else None

    @property
    def _highlighted(self) -> np.ndarray:
        """(actuator,). While a slider is dragged, the face is left clear."""
        if self.pointed_at is None or self._held:
            return np.zeros(len(facs.ACTUATORS))
        return (facs.RECIPES[self.pointed_at] > 0) * 1.0

    def _bare_picture(self) -> np.ndarray:
        """The video, the face and the legend, with no controls."""
        canvas = Canvas(self.size, self._scale)
        self._paint_room(canvas)
        left, top, width, height = canvas.pixels(self._room)
        return np.asarray(canvas.image.crop((left, top, left + width, top + height)))

    def _paint_room(self, canvas: Canvas) -> None:
        canvas.picture(self.hand.box, self.stage.picture)
        if self._video and self.player:
            captions.video(canvas, self._video, self.player.picture(canvas.pixels(self._video)[2:]))
        muscles = ACTIVATION if self.controls.layer is Layer.MUSCLE else None
        if scale := SCALES.get(self.controls.colouring, muscles):
            captions.legend(canvas, self._room, scale)

    def _paint(self) -> None:
        ui, room, hand, bar = (
            Widgets(Canvas(self.size, self._scale), self._lit),
            self._room,
            self.hand,
            toolbars.HEIGHT,
        )
        whole = ui.canvas.box
        self._paint_room(ui.canvas)
        ui.regions["stage"] = Region(hand.box, drag=hand.drag, wheel=lambda notches: hand.wheel(self._pointer, notches))
        self._panel.draw(ui, Box(0, bar, panel.WIDTH, whole.height - bar))
        if self._timeline:
            self._timeline.draw(ui, Box(room.x, room.bottom, room.width, timeline.HEIGHT), self.pointed_at)
        toolbars.draw_looks(ui, Box(room.x, bar, room.width, bar), self.controls)
        toolbars.draw_commands(ui, Box(0, 0, whole.width, bar), self.title, self._keys, self.saver.recording)
        ui.canvas.fill(Box(panel.WIDTH - 1, bar, 1, whole.height), LINE)
        self.ui = ui
        self._paint_notices(ui.canvas, hand.box)
        self._paint_pointing(ui.canvas)

    def _paint_notices(self, canvas: Canvas, stage: Box) -> None:
        plain = self.controls.layer is Layer.SKIN and self.controls.colouring is Colouring.NATURAL
        if not self._video:
            captions.hints(canvas, stage)
        if self.saver.notice:
            captions.notice(canvas, self._room, self.saver.notice, ALERT if self.saver.failed else ACCENT)
        elif (self.hand.grab and not self.tissue.steps) or not (plain or self.stage.layers):
            captions.notice(canvas, stage, "The tissue solver is starting ...")
        elif self.player and self.player.lost:
            captions.notice(canvas, stage, "No face in view", DIM)

    def _paint_pointing(self, canvas: Canvas) -> None:
        if self._highlighted.any() and self.controls.layer is not Layer.MUSCLE:
            captions.fibre_lines(canvas, self.hand.fibre_lines(self._highlighted))
        if (ends := self.hand.tether) is not None:
            captions.tether(canvas, ends)
        if self._lit == "stage" and self.pointed_at:
            captions.muscle_label(canvas, self._pointer, self.pointed_at, self.controls.level(self.pointed_at))
        elif not self._held and self._lit in self.ui.regions and (tip := self.ui.regions[self._lit].tip):
            captions.label(canvas, self._pointer, tip)

"""The picture of the head: a quick one while anything moves, and a smooth one as soon as all is still."""

import time

import cv2
import numpy as np
import pyvista as pv
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkUnsignedCharArray

from facesim.rendering.scene import Scene
from facesim.viewer.camera import Camera
from facesim.viewer.controls import Controls, Layer
from facesim.viewer.layers import Layers
from facesim.viewer.tissue import Grab, LiveTissue

_BACKGROUND = (39, 43, 51)
_DRAFT_SECONDS = (0.014, 0.019)  # a moving picture is drawn finer if it takes less, and coarser if it takes more
_FEWEST_ROWS = 380  # of a draft
_PAUSE = 0.1  # how long all must be still before the picture is refined [s]
# Where within a pixel each pass of a still picture looks: the usual pattern of eight samples.
_SAMPLES = np.array([(1, -3), (-1, 3), (5, 1), (-3, -5), (-5, 5), (-7, -1), (3, 7), (7, -7)]) / 16


class Stage:
    """The one head that every page looks at."""

    def __init__(self, tissue: LiveTissue, controls: Controls) -> None:
        self.tissue, self.controls = tissue, controls
        plotter = pv.Plotter(off_screen=True, notebook=False, lighting="none", window_size=[64, 64])
        assert plotter.render_window is not None
        self._window = plotter.render_window
        self._window.SetMultiSamples(0)
        self._window.SwapBuffersOff()  # the head is drawn in a corner of the window's hidden buffer, and read back
        self.scene = Scene(tissue.face.head, plotter=plotter)
        plotter.set_background(_BACKGROUND)
        self.layers: Layers | None = None
        """There once the solver's process has laid out the anatomy."""
        self._pixels, self._moves = vtkUnsignedCharArray(), 0
        self._posed: tuple[object, ...] = ()

    def close(self) -> None:
        self.scene.close()
        self.tissue.close()

    def simulate(self, grab: Grab | None, dt: float) -> None:
        controls, tissue = self.controls, self.tissue
        moved = tissue.advance(controls.levels, controls.strengths, controls.gaze, grab, dt)
        if self.layers is None and tissue.anatomy_ready:
            self.layers, moved = Layers(self.scene, tissue.face, controls), True
        self._moves += moved
        if moved and self.layers:
            self.layers.follow(tissue.nodes, dt)

    def looks(self, highlighted: np.ndarray) -> tuple[object, ...]:
        """All but the camera that the picture depends on. `highlighted` (actuator,) are the muscles to light up."""
        controls = self.controls
        lit = (highlighted * (controls.layer is Layer.MUSCLE)).tobytes()
        options = controls.layer, controls.colouring, controls.half, controls.springs, controls.unsure
        return self._moves, *options, *controls.angles, lit

    def render(self, camera: Camera, highlighted: np.ndarray, fineness: float, jitter: np.ndarray) -> np.ndarray:
        """RGB (row, column, 3)."""
        if self._posed != (looks := self.looks(highlighted)):
            self._posed = looks
            self.scene.show(self.tissue.vertices, self.controls.angles)
            if self.layers:
                self.layers.show(highlighted)
        room = np.maximum(self._window.GetSize(), camera.size)
        self._window.SetSize(*room.tolist())
        width, height = np.maximum(np.round(fineness * np.array(camera.size)), 1).astype(int)
        self.scene.plotter.renderer.SetViewport(0, 0, width / room[0], height / room[1])
        camera.aim(jitter)
        self._window.Render()
        self._window.GetPixelData(0, 0, width - 1, height - 1, 0, self._pixels, 0)
        return cv2.flip(vtk_to_numpy(self._pixels).reshape(height, width, 3), 0)


class Viewport:
    """One page's picture of the stage, from its own camera."""

    def __init__(self, stage: Stage) -> None:
        self.stage, self.camera = stage, Camera(stage.scene)
        self.picture: np.ndarray = np.zeros((1, 1, 3), np.uint8)
        """RGB. Where drawing is slow, a draft is smaller than the camera's size."""
        self._fineness, self._drawn_at = 1.0, 0.0
        self._drawn: tuple[object, ...] = ()
        self._passes, self._total = 0, np.zeros(0, np.uint16)

    @property
    def refined(self) -> bool:
        return self._passes == len(_SAMPLES)

    def update(self, highlighted: np.ndarray, draft: bool) -> bool:
        """Draw what has changed, or else refine. Says whether there is a new `picture`."""
        start = time.perf_counter()
        if self._drawn != (wanted := (*self.stage.looks(highlighted), *self.camera.state)):
            self.picture = self.stage.render(self.camera, highlighted, self._fineness if draft else 1.0, np.zeros(2))
            self._drawn, self._passes, self._drawn_at = wanted, 0, time.perf_counter()
            seconds = self._drawn_at - start
            change = draft * ((seconds < _DRAFT_SECONDS[0]) - 2 * (seconds > _DRAFT_SECONDS[1]))
            self._fineness = min(max(self._fineness + 0.03 * change, _FEWEST_ROWS / self.camera.size[1]), 1)
            return True
        if self.refined or start < self._drawn_at + _PAUSE:
            return False
        self._refine(highlighted)
        return self.refined

    def draw_finely(self, highlighted: np.ndarray) -> None:
        self._drawn, self._passes = (), 0
        while not self.refined:
            self._refine(highlighted)

    def _refine(self, highlighted: np.ndarray) -> None:
        image = self.stage.render(self.camera, highlighted, 1.0, _SAMPLES[self._passes])
        self._total = self._total + image if self._passes else image.astype(np.uint16)
        self._passes += 1
        if self.refined:
            self.picture = cv2.convertScaleAbs(self._total, alpha=1 / len(_SAMPLES))

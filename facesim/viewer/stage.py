"""The picture of the head: a quick one while anything moves, and a smooth one as soon as all is still."""

import time

import cv2
import numpy as np
import pyvista as pv
from PIL import Image
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkUnsignedCharArray

from facesim import facs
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
    def __init__(self, tissue: LiveTissue, plotter: pv.Plotter, controls: Controls) -> None:
        assert plotter.render_window is not None
        self._tissue, self._controls, self._window = tissue, controls, plotter.render_window
        self._window.SetMultiSamples(0)
        self._window.SwapBuffersOff()  # the head is drawn in a corner of the window's hidden buffer, and read back
        self.scene = Scene(tissue.face.head, plotter=plotter)
        plotter.set_background(_BACKGROUND)
        self.camera = Camera(self.scene)
        self.layers: Layers | None = None
        """There once the solver's process has laid out the anatomy."""
        self.picture = Image.new("RGB", self.camera.size, _BACKGROUND)
        self._pixels, self._fineness, self._still_for = vtkUnsignedCharArray(), 1.0, 0.0
        self._drawn: tuple[object, ...] = ()
        self._passes, self._total = 0, np.zeros(0, np.uint16)

    def simulate(self, grab: Grab | None, dt: float) -> bool:
        """Says whether the face has moved."""
        moved = self._tissue.advance(self._controls.activations, self._controls.gaze, grab, dt)
        if self.layers is None and self._tissue.anatomy_ready:
            self.layers, moved = Layers(self.scene, self._tissue.face, self._controls), True
        if moved:
            self._drawn = ()
            if self.layers:
                self.layers.follow(self._tissue.nodes, dt)
        return moved

    def update(self, highlighted: np.ndarray, dt: float, draft: bool) -> bool:
        """Draw what has changed, or else refine. `highlighted` (actuator,). Says whether there is a new `picture`."""
        controls = self._controls
        highlighted = highlighted * (controls.layer is Layer.MUSCLE)
        looks = controls.layer, controls.colouring, controls.half, controls.springs
        wanted = *looks, *controls.angles, *self.camera.state, highlighted.tobytes()
        if wanted != self._drawn:
            self._drawn, self._still_for = wanted, 0.0
            self._draw(highlighted, draft)
            return True
        self._still_for += dt
        if not self.refining:
            return False
        self._refine()
        return self.refined

    @property
    def refining(self) -> bool:
        return self._still_for > _PAUSE and not self.refined

    @property
    def refined(self) -> bool:
        return self._passes == len(_SAMPLES)

    def draw_finely(self) -> None:
        """The smooth picture at once, with no muscle lit up."""
        self._pose(np.zeros(len(facs.ACTUATORS)))
        while not self.refined:
            self._refine()
        self._drawn = ()

    def _pose(self, highlighted: np.ndarray) -> None:
        self._passes = 0
        self.scene.show(self._tissue.vertices, self._controls.angles)
        if self.layers:
            self.layers.show(highlighted)

    def _draw(self, highlighted: np.ndarray, draft: bool) -> None:
        """Where drawing is slow, a draft is made smaller and stretched."""
        start, size = time.perf_counter(), self.camera.size
        self._pose(highlighted)
        self.picture = Image.fromarray(cv2.resize(self._render(self._fineness if draft else 1.0), size))
        if draft:
            seconds = time.perf_counter() - start
            change = (seconds < _DRAFT_SECONDS[0]) - 2 * (seconds > _DRAFT_SECONDS[1])
            self._fineness = min(max(self._fineness + 0.03 * change, _FEWEST_ROWS / size[1]), 1)

    def _refine(self) -> None:
        image = self._render(1.0, _SAMPLES[self._passes])
        self._total = self._total + image if self._passes else image.astype(np.uint16)
        self._passes += 1
        if self.refined:
            self.picture = Image.fromarray(cv2.convertScaleAbs(self._total, alpha=1 / len(_SAMPLES)))

    def _render(self, fineness: float, jitter: np.ndarray | float = 0.0) -> np.ndarray:
        """RGB (row, column, 3)."""
        room = np.array(self._window.GetSize())
        width, height = np.clip(np.round(fineness * np.array(self.camera.size)), 1, room).astype(int)
        self.scene.plotter.renderer.SetViewport(0, 0, width / room[0], height / room[1])
        self.camera.aim(jitter)
        self._window.Render()
        self._window.GetPixelData(0, 0, width - 1, height - 1, 0, self._pixels, 0)
        return cv2.flip(vtk_to_numpy(self._pixels).reshape(height, width, 3), 0)

"""The viewer in a window on this machine's screen."""

import ctypes
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from facesim.errors import FacesimError

if TYPE_CHECKING:
    import pyvista as pv
    from PIL import Image

    from facesim.viewer.app import Viewer

_SHORTEST_FRAME = 1 / 60  # [s]
_KIND_OF_WINDOW = "VTK_DEFAULT_OPENGL_WINDOW"
_INSTEAD = "add --web to use a browser instead, or write a picture with `facesim render`"


def require_display() -> None:
    """Raise an error that says what to do where no window can open. VTK would abort, or draw where no one sees."""
    if sys.platform != "linux":
        return
    if not (name := os.environ.get("DISPLAY")):
        raise FacesimError(f"there is no display to open a window on; {_INSTEAD}")
    try:
        x11, gl = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libGL.so.1")
    except OSError as error:
        raise FacesimError(f"a window needs OpenGL: `sudo apt install libgl1 libglx-mesa0`; or {_INSTEAD}") from error
    x11.XOpenDisplay.restype = gl.glXChooseFBConfig.restype = ctypes.c_void_p
    if not (display := ctypes.c_void_p(x11.XOpenDisplay(None))):
        raise FacesimError(f"the display {name} does not answer; {_INSTEAD}")
    # The connection is left open: a server that loses its last client starts afresh, and would refuse the window.
    if not gl.glXQueryExtension(display, None, None):
        raise FacesimError(f"the display {name} has no OpenGL; {_INSTEAD}")


def window_plotter() -> "pv.Plotter":
    import pyvista as pv

    offscreen = os.environ.pop(_KIND_OF_WINDOW, None)  # an earlier render may have chosen it for this process
    try:
        return pv.Plotter(off_screen=False, notebook=False, lighting="none")
    finally:
        os.environ.update({_KIND_OF_WINDOW: offscreen} if offscreen else {})


class Window:
    def __init__(self, viewer: "Viewer") -> None:
        plotter = viewer.stage.scene.plotter
        assert plotter.render_window is not None and plotter.iren is not None
        self.viewer, self._window, self._input = viewer, plotter.render_window, plotter.iren.interactor
        self._open, self._exposed, self._last = True, False, time.perf_counter()
        self._queue: list[Callable[[], object]] = []
        screen = np.array(self._window.GetScreenSize())
        self._density = max(round(2 * screen[1] / 1080) / 2, 1)
        size = np.minimum(self._density * np.array(viewer.size), screen - [0, 60 * self._density]).astype(int)
        self._window.SetSize(*size.tolist())
        self._window.SetWindowName(f"facesim: {viewer.title}" if viewer.title else "facesim")
        plotter.iren.clear_key_event_callbacks()
        self._input.SetInteractorStyle(None)
        self._input.EnableRenderOff()
        self._input.Initialize()
        viewer.resize(self._window.GetSize(), self._density)
        self._listen()

    def _listen(self) -> None:
        """Input is only noted here, since VTK would swallow an error that is raised in its callback."""
        viewer = self.viewer
        pointing: dict[str, Any] = {"MouseMove": viewer.move, "Leave": viewer.move}
        pointing |= {"MouseWheelForward": partial(viewer.wheel, notches=1)}
        pointing |= {"MouseWheelBackward": partial(viewer.wheel, notches=-1)}
        for button, name in enumerate(("Left", "Middle", "Right")):
            pointing[f"{name}ButtonPress"] = pointing[f"{name}ButtonDoubleClick"] = partial(viewer.press, button=button)
            pointing[f"{name}ButtonRelease"] = viewer.release
        observers: dict[str, Any] = {name: partial(self._note_pointer, action) for name, action in pointing.items()}
        observers |= {"KeyPress": self._note_key, "Exit": self.close, "Render": self._note_exposure}
        for name, observer in observers.items():
            self._input.AddObserver(f"{name}Event", observer)

    def close(self, *_: object) -> None:
        self._open = False

    def _note_exposure(self, *_: object) -> None:
        self._exposed = True

    def _note_pointer(self, action: Any, *_: object) -> None:
        x, y = self._input.GetEventPosition()
        self._queue.append(partial(action, x, self._window.GetSize()[1] - 1 - y))

    def _note_key(self, *_: object) -> None:
        key = (self._input.GetKeySym() or "").lower()
        self._open &= key != "q"
        if not (self._input.GetControlKey() or self._input.GetAltKey()):
            self._queue.append(partial(self.viewer.key, key))

    def run(self) -> None:
        """Until the window is closed."""
        while self._open and not self._input.GetDone():
            self.step()

    def step(self) -> None:
        """Show one frame, and take the input that came meanwhile."""
        viewer, before, self._last = self.viewer, self._last, time.perf_counter()
        if self._window.GetSize() != viewer.size:
            viewer.resize(self._window.GetSize(), self._density)
        if viewer.tick(self._last - before) or self._exposed:
            self._present(viewer.ui.canvas.image)
        if not viewer.stage.refining:
            time.sleep(max(self._last + _SHORTEST_FRAME - time.perf_counter(), 0))
        self._input.ProcessEvents()
        while self._queue:
            self._queue.pop(0)()

    def _present(self, picture: "Image.Image") -> None:
        from vtkmodules.util.numpy_support import numpy_to_vtk

        pixels = np.frombuffer(picture.tobytes("raw", "RGBX", 0, -1), np.uint8).reshape(-1, 4)
        self._window.SetRGBACharPixelData(0, 0, picture.width - 1, picture.height - 1, numpy_to_vtk(pixels), 0, 0, 0)
        self._window.SwapBuffersOn()
        self._window.Frame()
        self._window.SwapBuffersOff()
        self._exposed = False

"""The viewer in a browser. The page sends its input over trame's socket, and is sent pictures in return."""

import asyncio
import io
import logging
import secrets
import socket
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from facesim.errors import FacesimError
from facesim.rendering.gl import require_gl

if TYPE_CHECKING:
    import pyvista as pv

    from facesim.viewer.app import Viewer

LOOPBACK = "127.0.0.1"
_MOST_PIXELS = 2880 * 1800
_SHORTEST_FRAME, _LONGEST_FRAME = 1 / 60, 0.5  # [s]; time stands still while no page is open
_PAGE = {
    "serve": {"viewer": str(Path(__file__).with_name("page"))},
    "scripts": ["viewer/viewer.js"],
    "styles": ["viewer/viewer.css"],
}
# The browser is told to load nothing from any other host. Vue compiles its templates with `eval`.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"


def require_server(port: int) -> None:
    if not find_spec("trame"):
        raise FacesimError("--web needs trame; install facesim with its `web` extra, as `pip install '.[web]'`")
    require_gl()
    try:
        socket.create_server((LOOPBACK, port)).close()
    except (OSError, OverflowError) as error:
        raise FacesimError(f"port {port} is taken or not allowed; choose another, or leave the choice out") from error


def hidden_plotter() -> "pv.Plotter":
    import pyvista as pv

    return pv.Plotter(off_screen=True, notebook=False, lighting="none")


def _is_news(record: logging.LogRecord) -> bool:
    """A page that closes while its picture is on the way is no fault, though the server logs it as one."""
    text = f"{record.getMessage()} {record.exc_info}"
    return "ConnectionResetError" not in text and record.getMessage() != "Exception raised"


class Site:
    """Only a page that was opened with the secret in the address can connect: others on the machine see nothing."""

    def __init__(self, viewer: "Viewer") -> None:
        from trame.app import get_server
        from trame.ui.html import DivLayout
        from trame.widgets.html import Canvas

        for name in ("wslink.protocol", "aiohttp.server", "asyncio"):
            logging.getLogger(name).addFilter(_is_news)
        self._viewer, self._plotter, self._secret = viewer, viewer.stage.scene.plotter, secrets.token_hex(16)
        self._number, self._jpeg, self._last = 0, b"", time.perf_counter()
        self._error: Exception | None = None
        self._resize(*viewer.size, 1)
        self._server = server = get_server(f"facesim-{secrets.token_hex(4)}", client_type="vue3")
        # trame would read the process's own arguments and TRAME_ARGS, where a --host could open it to the network.
        arguments = ["--host", LOOPBACK, "--authKey", self._secret, "--timeout", "0", "--server"]
        server.cli.parse_known_args = partial(server.cli.parse_known_args, arguments)
        server.http_headers.set_header("Content-Security-Policy", _POLICY)
        server.enable_module(_PAGE)
        server.trigger("exchange")(self._exchange)
        server.state.trame__title = f"facesim: {viewer.title}" if viewer.title else "facesim"
        with DivLayout(server):
            Canvas(id="viewer", role="application", aria_label="The facesim viewer")

    async def serve(self, port: int, announce: Callable[[str], object]) -> None:
        """Until it is cancelled. `announce` is given the address once it answers."""
        server = self._server
        server.controller.on_server_ready.add(
            lambda **_: announce(f"http://{LOOPBACK}:{server.port}/?secret={self._secret}")
        )
        serving = server.start(port, thread=True, host=LOOPBACK, backend="aiohttp", exec_mode="task")
        try:
            await asyncio.shield(serving)
        finally:
            if not serving.done():
                await server.stop()
        if self._error:
            raise self._error

    def _resize(self, width: float, height: float, density: float) -> None:
        """The page's size in points, and its pixels to a point."""
        points = np.clip([width, height], 64, 8192)
        density = min(float(np.clip(density, 0.5, 2)), np.sqrt(_MOST_PIXELS / points.prod()))
        size = round(density * points[0]), round(density * points[1])
        self._plotter.window_size = list(size)
        self._viewer.resize(size, density)

    async def _exchange(self, events: list[list[Any]], received: int) -> tuple[int, bytes | None, bool]:
        """Take a page's input. Give the latest picture's number, the picture if it is new, and whether more follow."""
        viewer = self._viewer
        actions = {name: getattr(viewer, name) for name in ("move", "press", "release", "wheel", "key")}
        await asyncio.sleep(max(self._last + _SHORTEST_FRAME - time.perf_counter(), 0))
        try:
            for name, *values in events:
                (self._resize if name == "resize" else actions[name])(*values)
            changed = self._tick()
        except FacesimError as error:
            self._error, changed = error, False
            self._stopping = asyncio.create_task(self._server.stop())
        return self._number, self._jpeg if received != self._number else None, changed or viewer.stage.refining

    def _tick(self) -> bool:
        before, self._last = self._last, time.perf_counter()
        if picture := self._viewer.tick(min(self._last - before, _LONGEST_FRAME)):
            file = io.BytesIO()
            picture.save(file, "JPEG", quality=95 if self._viewer.stage.refined else 80, subsampling=0)
            self._number, self._jpeg = self._number + 1, file.getvalue()
        return picture is not None


def announce_in_terminal(address: str) -> None:
    port = address.split(":")[2].split("/")[0]
    print(address, flush=True)
    print("Open this address in a browser; Ctrl-C here ends the viewer.", file=sys.stderr)
    print(
        f"From another machine, first run there: ssh -L {port}:{LOOPBACK}:{port} {socket.gethostname()}",
        file=sys.stderr,
    )


def announce_in_notebook(address: str) -> None:
    print(address, flush=True)
    if "IPython" in sys.modules:
        from IPython.display import IFrame, display

        display(IFrame(address, "100%", 720))

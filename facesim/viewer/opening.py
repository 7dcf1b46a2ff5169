"""`facesim.view`: open the viewer on a face, and on whatever it is to perform."""

import asyncio
import os
import secrets
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from facesim.anatomy.face import Face, load_face
from facesim.errors import FacesimError
from facesim.files import PathLike, check_output
from facesim.rendering.gl import require_gl
from facesim.track import Track
from facesim.viewer.inputs import prepare
from facesim.viewer.sources import Source
from facesim.viewer.tissue import LiveTissue

if TYPE_CHECKING:
    from facesim.physics.motion import Motion
    from facesim.tracking.neutral import Neutral
    from facesim.vision.footage import Footage

LOOPBACK = "127.0.0.1"
_in_notebook: set[asyncio.Task] = set()  # the loop itself keeps no hold on its tasks


def view(
    what: "PathLike | int | Mapping[str, float] | Track | Motion | Footage | None" = None,
    face: Face | None = None,
    web: bool = False,
    port: int = 0,
    output: PathLike = ".",
    video: PathLike | None = None,
    neutral: "Neutral | None" = None,
    mirrored: bool = False,
    face_id: int | None = None,
) -> asyncio.Task | None:
    """Pose a face by hand, or watch it play a track, a motion, a clip or a camera; an expression is its first pose.

    It serves a page on this machine's `port` (by default, a free one), opens that in a browser, and returns when the
    page is closed. With `web`, it only prints the address, and runs until Ctrl-C. In a notebook it shows the page and
    returns at once, with a task whose `cancel()` ends it.
    What is saved goes to the folder `output`. `video` is shown beside a track.
    `neutral`, `mirrored` and `face_id` are as for `fit`.
    """
    if isinstance(track := getattr(what, "track", None), Track):  # a Motion, whose class would load Taichi
        what, face = track, face or getattr(what, "face", None)
    opened = prepare(what, video, neutral, mirrored, face_id)
    if Path(output) != Path():
        check_output(Path(output, "pose.csv"))
    require_gl()
    notebook, secret = _loop_is_running(), secrets.token_hex(16)
    ticket = None if web or notebook or not _has_screen() else secrets.token_hex(16)
    with ExitStack() as stack:
        listener = stack.enter_context(_listening(port))
        # The solver and the browser start first, so that they get on while VTK is loaded.
        stack.callback((tissue := LiveTissue(face or load_face())).close)
        tissue.load_model()
        _announce(listener.getsockname()[1], secret, ticket, notebook)

        from facesim.viewer.app import Viewer
        from facesim.viewer.web import Site

        unused = {} if isinstance(opened, Source) else {"neutral": neutral, "mirrored": mirrored}
        stack.callback((viewer := Viewer(tissue, Path(output), **unused)).close)
        viewer.show(opened)
        serving = Site(viewer, secret, ticket).serve(listener, until_left=bool(ticket))
        if notebook:
            return _serve_in_notebook(serving, stack.pop_all())
        with threadpool_limits(1, "blas"):  # more threads would fight the drawing
            asyncio.run(_until_interrupted(serving))
        if viewer.player and viewer.player.source is opened and (error := viewer.player.source.error):
            raise error
    return None


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise FacesimError(f"port {port} is taken or not allowed; choose another, or leave the choice out") from error


def _has_screen() -> bool:
    """With none, `webbrowser` would start a text browser."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


def _announce(port: int, secret: str, ticket: str | None, notebook: bool) -> None:
    site = f"http://{LOOPBACK}:{port}/"
    print(address := f"{site}?secret={secret}", flush=True)
    if notebook:
        if "IPython" in sys.modules:
            from IPython.display import IFrame, display

            display(IFrame(address, "100%", 720, extras=['allow="camera"', 'title="The facesim viewer"']))
    elif ticket:
        print("Opening this address in a browser; closing the page or Ctrl-C ends the viewer.", file=sys.stderr)
        threading.Thread(target=webbrowser.open, args=(f"{site}?ticket={ticket}",), daemon=True).start()
    else:
        tunnel = f"ssh -L {port}:{LOOPBACK}:{port} {socket.gethostname()}"
        print("Open this address in a browser; Ctrl-C here ends the viewer.", file=sys.stderr)
        print(f"From another machine, first run there: {tunnel}", file=sys.stderr)


def _loop_is_running() -> bool:
    with suppress(RuntimeError):
        return bool(asyncio.get_running_loop())
    return False


async def _until_interrupted(serving: Coroutine[None, None, None]) -> None:
    task = asyncio.create_task(serving)
    with _on_interrupt(partial(task.get_loop().call_soon_threadsafe, task.cancel)), suppress(asyncio.CancelledError):
        await task


def _serve_in_notebook(serving: Coroutine[None, None, None], resources: ExitStack) -> asyncio.Task:
    task = asyncio.create_task(serving)
    _in_notebook.add(task)
    task.add_done_callback(_in_notebook.discard)
    task.add_done_callback(lambda _: resources.close())
    return task


@contextmanager
def _on_interrupt(stop: Callable[[], object]) -> Iterator[None]:
    """Ctrl-C, `kill` and a lost terminal end the viewer between two frames, so that a recording is kept."""
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    with ExitStack() as stack:
        for number in numbers if threading.current_thread() is threading.main_thread() else ():
            if (before := signal.getsignal(number)) not in (signal.SIG_IGN, None):
                signal.signal(number, lambda *_: stop())
                stack.callback(signal.signal, number, before)
        yield

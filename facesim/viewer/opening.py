"""`facesim.view`: open the viewer on a face, and on whatever it is to perform."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from facesim import facs
from facesim.anatomy.face import Face, load_face
from facesim.errors import FacesimError
from facesim.expressions import levels_of
from facesim.files import PathLike, check_output
from facesim.formats.tracks import is_track, read_track, track_if_dataframe
from facesim.track import Track
from facesim.viewer import takes
from facesim.viewer.controls import Controls
from facesim.viewer.tissue import LiveTissue
from facesim.viewer.web import Site, announce_in_notebook, announce_in_terminal, hidden_plotter, require_server
from facesim.viewer.window import Window, require_display, window_plotter
from facesim.vision.footage import VIDEO_SUFFIXES, Footage, open_footage

if TYPE_CHECKING:
    from facesim.physics.motion import Motion
    from facesim.tracking.neutral import Neutral
    from facesim.viewer.app import Viewer

_FIRST_FIT = 1.0  # how long the opening waits for a clip or a camera to give a face, or to fail [s]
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

    It returns when the window is closed. With `web`, it serves a page on this machine's `port` (by default, a free one)
    until Ctrl-C; in a notebook it shows that page and returns at once, with a task whose `cancel()` ends it.
    Poses, screenshots and recordings go to the folder `output`. `video` is shown beside a track.
    `neutral`, `mirrored` and `face_id` are as for `fit`.
    """
    if isinstance(track := getattr(what, "track", None), Track):  # a Motion, whose class would load Taichi
        what, face = track, face or getattr(what, "face", None)
    controls, start_source = prepare(what, video, neutral, mirrored, face_id)
    if Path(output) != Path():
        check_output(Path(output, "pose.csv"))
    if web:
        require_server(port)
    else:
        require_display()
    with ExitStack() as stack:
        viewer = stack.enter_context(opened(face or load_face(), controls, start_source(), web, Path(output)))
        if web and _loop_is_running():
            return _serve_in_notebook(Site(viewer), port, stack.pop_all())
        with threadpool_limits(1, "blas"):  # more threads would fight the drawing
            if web:
                asyncio.run(_serve(viewer, port))
            else:
                window = Window(viewer)
                with _on_interrupt(window.close):
                    window.run()
    return None


def prepare(
    what: Any,
    video: PathLike | None = None,
    neutral: "Neutral | None" = None,
    mirrored: bool = False,
    face_id: int | None = None,
) -> tuple[Controls, Callable[[], takes.Source | None]]:
    """Read the input: the first pose, and the means to start what plays. Nothing slow is done yet."""
    name, beside = "", None if video is None else open_footage(Path(video), mirrored)
    if isinstance(what, str | os.PathLike) and is_track(what):
        name, what, beside = str(what), read_track(what), beside or _clip_beside(Path(what), mirrored)
    if isinstance(what := track_if_dataframe(what), Track):
        take = takes.of_track(name or "the track", what, face_id)
        if len(take.time) == 1 and not beside:  # a saved pose
            return Controls(goal=take.activations[0], angles=take.angles[0, :3], gaze=take.angles[0, 3:]), lambda: None
        return Controls(), partial(takes.playing, name, take, beside)
    if beside:
        raise FacesimError(f"{video}: a video goes beside a track; name the track too, or view the video by itself")
    if isinstance(what, str) and not _names_footage(what):
        return Controls(goal=levels_of(what)), lambda: None
    if what is None or isinstance(what, Mapping):
        return Controls(goal=facs.activations_of(what or {})), lambda: None
    return Controls(), partial(takes.fitting, open_footage(what), neutral=neutral, mirrored=mirrored, face_id=face_id)


def _names_footage(text: str) -> bool:
    """Or else an expression, whose numbers may look like an ending: `jaw_open=0.4`."""
    if "=" in text:
        return os.path.exists(text)  # noqa: PTH110  (Path.exists raises for a long name)
    return text.isdecimal() or "." in text or "/" in text or Path(text).is_dir()


def _clip_beside(track: Path, mirrored: bool) -> Footage | None:
    """The video that a track was named after, if it is there and can be read."""
    with suppress(FacesimError, OSError):
        for path in sorted(track.parent.iterdir()):
            if path.stem == track.stem and path.suffix.lower() in VIDEO_SUFFIXES:
                return open_footage(path, mirrored)
    return None


@contextmanager
def opened(
    face: Face, controls: Controls, source: takes.Source | None = None, web: bool = False, folder: Path = Path()
) -> Iterator["Viewer"]:
    """The solver starts first, so that it gets on while VTK is loaded."""
    with ExitStack() as stack:
        if source:
            stack.callback(source.close)
        tissue = LiveTissue(face)
        stack.callback(tissue.close)
        tissue.load_model()

        from facesim.viewer.app import Viewer

        plotter = hidden_plotter() if web else window_plotter()
        stack.callback(plotter.close)
        viewer = Viewer(tissue, plotter, controls, source, folder)
        stack.callback(viewer.saver.finish)
        if source:
            source.wait(_FIRST_FIT)
        yield viewer


def _loop_is_running() -> bool:
    with suppress(RuntimeError):
        return bool(asyncio.get_running_loop())
    return False


async def _serve(viewer: "Viewer", port: int) -> None:
    serving = asyncio.create_task(Site(viewer).serve(port, announce_in_terminal))
    stop = partial(serving.get_loop().call_soon_threadsafe, serving.cancel)
    with _on_interrupt(stop), suppress(asyncio.CancelledError):
        await serving


def _serve_in_notebook(site: Site, port: int, resources: ExitStack) -> asyncio.Task:
    task = asyncio.create_task(site.serve(port, announce_in_notebook))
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

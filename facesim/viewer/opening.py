"""`facesim.view`: open the viewer on a face, and on whatever it is to perform."""

import asyncio
import os
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from facesim import facs
from facesim.anatomy.face import Face, load_face
from facesim.errors import FacesimError
from facesim.expressions import levels_of
from facesim.files import PathLike, check_output
from facesim.formats.tracks import read_track
from facesim.track import Track
from facesim.viewer import takes
from facesim.viewer.controls import Controls
from facesim.viewer.tissue import LiveTissue
from facesim.viewer.web import Site, announce_in_notebook, announce_in_terminal, hidden_plotter, require_server
from facesim.viewer.window import Window, require_display, window_plotter
from facesim.vision.footage import VIDEO_SUFFIXES, Footage, open_footage

if TYPE_CHECKING:
    import pyvista as pv

    from facesim.physics.motion import Motion
    from facesim.viewer.app import Viewer

_TRACK_SUFFIXES = (".csv", ".tsv", ".txt")
_FIRST_FIT = 1.0  # how long the opening waits for a clip or a camera to give a face, or to fail [s]
_in_notebook: set[asyncio.Task] = set()  # the loop itself keeps no hold on its tasks


def view(
    what: "PathLike | int | Mapping[str, float] | Track | Motion | Footage | None" = None,
    face: Face | None = None,
    web: bool = False,
    port: int = 0,
    video: PathLike | None = None,
    output: PathLike = ".",
    **fit_options: Any,
) -> asyncio.Task | None:
    """Pose a face by hand, or watch it play a track, a motion, a clip or a camera; an expression is its first pose.

    It returns when the window is closed. With `web`, it serves a page on this machine's `port` (by default, a free one)
    until Ctrl-C; in a notebook it shows that page and returns at once, with a task whose `cancel()` ends it.
    `video` is shown beside a track. Poses, screenshots and recordings go to the folder `output`.
    The other options are those of `fit`: `neutral`, `mirrored`, `face_id` and so on.
    """
    if hasattr(what, "track") and hasattr(what, "face"):
        what, face = what.track, face or what.face  # type: ignore[union-attr]
    with ExitStack() as stack:
        viewer, plotter = stack.enter_context(opened(what, face, web, port, video, Path(output), **fit_options))
        if web and _loop_is_running():
            return _serve_in_notebook(Site(viewer, plotter), port, stack.pop_all())
        with _until_interrupted(), threadpool_limits(1, "blas"):  # more threads would fight the drawing
            if web:
                asyncio.run(_serve(viewer, plotter, port))
            else:
                Window(viewer, plotter).run()
    return None


@contextmanager
def opened(
    what: Any, face: Face | None, web: bool, port: int, video: PathLike | None, folder: Path, **fit_options: Any
) -> Iterator[tuple["Viewer", "pv.Plotter"]]:
    """The solver and the fit start first, so that they get on while VTK is loaded."""
    controls = Controls()
    if isinstance(what, Mapping) or (isinstance(what, str) and not _names_footage_or_track(what)):
        controls.goal, what = levels_of(what) if isinstance(what, str) else facs.activations_of(what), None
    if folder != Path():
        check_output(folder / "pose.csv")
    require_server(port) if web else require_display()
    with ExitStack() as stack:
        if source := _source(what, video, **fit_options):
            stack.callback(source.close)
        tissue = LiveTissue(face or load_face())
        stack.callback(tissue.close)
        tissue.load_model()

        from facesim.viewer.app import Viewer

        plotter = hidden_plotter() if web else window_plotter()
        stack.callback(plotter.close)
        viewer = Viewer(tissue, plotter, controls, source, folder)
        stack.callback(viewer.saver.finish)
        if source:
            source.wait(_FIRST_FIT)
        yield viewer, plotter


def _names_footage_or_track(text: str) -> bool:
    return text.isdecimal() or Path(text).suffix[1:2].isalpha() or "/" in text or os.path.exists(text)  # noqa: PTH110


def _source(
    what: Any, video: PathLike | None, face_id: int | None = None, mirrored: bool = False, **options: Any
) -> takes.Source | None:
    name = ""
    if isinstance(what, str | os.PathLike) and Path(what).suffix.lower() in _TRACK_SUFFIXES:
        name, what, video = str(what), read_track(what), video or _clip_beside(Path(what))
    if isinstance(what, Track):
        return takes.of_track(name, what, face_id, None if video is None else open_footage(Path(video), mirrored))
    if video is not None:
        raise FacesimError(f"{video}: a video goes beside a track; name the track too, or view the video by itself")
    return None if what is None else takes.of_footage(open_footage(what), face_id, mirrored=mirrored, **options)


def _clip_beside(track: Path) -> Path | None:
    """The video that a track was named after."""
    clips = (path for path in sorted(track.parent.iterdir()) if path.stem == track.stem)
    return next((path for path in clips if path.suffix.lower() in VIDEO_SUFFIXES), None)


def _loop_is_running() -> bool:
    with suppress(RuntimeError):
        return bool(asyncio.get_running_loop())
    return False


async def _serve(viewer: "Viewer", plotter: "pv.Plotter", port: int) -> None:
    await Site(viewer, plotter).serve(port, announce_in_terminal)


def _serve_in_notebook(site: Site, port: int, resources: ExitStack) -> asyncio.Task:
    task = asyncio.create_task(site.serve(port, announce_in_notebook))
    _in_notebook.add(task)
    task.add_done_callback(_in_notebook.discard)
    task.add_done_callback(lambda _: resources.close())
    return task


@contextmanager
def _until_interrupted() -> Iterator[None]:
    """Ctrl-C and `kill` end the viewer as closing its window does, so that a recording is kept."""
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
            stack.callback(signal.signal, signal.SIGTERM, before)
        yield

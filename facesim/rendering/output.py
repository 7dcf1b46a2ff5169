"""`facesim.render`: a Motion as a picture, a video or a mesh file."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from facesim.errors import FacesimError
from facesim.export.meshes import MESH_SUFFIXES, write_mesh
from facesim.export.truth import open_truth, truth_paths
from facesim.files import PathLike, check_output, checked_suffix
from facesim.progress import progress
from facesim.rendering.gl import require_gl
from facesim.rendering.video import VIDEO_SUFFIXES, open_video, write_png
from facesim.track import Track

if TYPE_CHECKING:
    from facesim.physics.motion import Motion

PICTURE_SUFFIXES = (".png", *VIDEO_SUFFIXES)
SIDES = (16, 4096)
"""The least and the most pixels along a picture's side."""
MAX_RESAMPLED_FRAMES = 500_000
USUAL_FPS = 30.0
_TISSUE_MEMORY = 1.0  # [s]


def render(
    motion: "Motion",
    path: PathLike,
    size: tuple[int, int] = (640, 480),
    yaw: float = 0.0,
    truth: bool = False,
    fps: float | None = None,
) -> None:
    """Write a motion in the format that the path's ending names: .png, .gif, .mp4, .obj, .npz or .glb.

    A .png or .obj holds the apex. `yaw` [degrees] turns the bust towards the subject's left in pictures, and `truth`
    writes the true activations and optical flow beside them. Each row of the track is a frame, unless `fps` is given.
    """
    check_render(path, size, yaw, truth)
    motion = motion if fps is None else _resampled(motion, fps)
    suffix = Path(path).suffix.lower()
    if suffix in MESH_SUFFIXES:
        write_mesh(motion, path)
        return
    chosen = [motion.apex] if suffix == ".png" else None
    recording: AbstractContextManager = open_truth(path, motion, size, frames=chosen) if truth else nullcontext()
    with recording as record:
        if suffix == ".png":
            lead_up = _lead_up_to_apex(motion)
            (image,) = frames(lead_up, size, yaw, len(lead_up) - 1, record)
            write_png(path, image)
        else:
            _write_video(path, frames(motion, size, yaw, record=record), motion.time - motion.time[0])


def check_render(
    path: PathLike, size: tuple[int, int], yaw: float, truth: bool, inputs: tuple[PathLike | None, ...] = ()
) -> None:
    """Refuse what `render` could not do, before anything is simulated."""
    check_options(path, size, yaw, truth)
    for output in (path, *(truth_paths(path) if truth else ())):
        check_output(output, inputs)
    if Path(path).suffix.lower() in PICTURE_SUFFIXES:
        require_gl()


def check_options(path: PathLike, size: tuple[int, int], yaw: float, truth: bool) -> None:
    """Refuse what would be wrong on any machine."""
    suffix = checked_suffix(path, (*PICTURE_SUFFIXES, *MESH_SUFFIXES))
    if not all(SIDES[0] <= side <= SIDES[1] for side in size):
        raise FacesimError(
            f"size {size[0]}x{size[1]} is out of range: each side must be {SIDES[0]} to {SIDES[1]} pixels"
        )
    if not np.isfinite(yaw):
        raise FacesimError(f"yaw {yaw} is not a finite number; give degrees")
    if truth and suffix in MESH_SUFFIXES:
        raise FacesimError(f"{path}: the truth goes beside a picture; write .png, .gif or .mp4")


def frames(
    motion: "Motion",
    size: tuple[int, int] = (640, 480),
    yaw: float = 0.0,
    first: int = 0,
    record: Callable[..., None] | None = None,
) -> Iterator[np.ndarray]:
    """The frames from `first` on, as RGB (row, column, 3), uint8. `record` gets each pose and its pixels."""
    from facesim.rendering.scene import Scene

    shown = islice(zip(motion.poses(), motion.track.head_angles, strict=True), first, None)
    oversampling = 2 if first == len(motion) - 1 else 1.5
    # BLAS's idle threads spin, on the cores that draw.
    with (
        threadpool_limits(1, "blas"),
        Scene(motion.face.head, size, yaw, oversampling=oversampling) as scene,
        ThreadPoolExecutor(1) as solving,
    ):
        following = next(shown, None)  # Taichi starts and compiles in this thread
        while following is not None:
            (pose, angles), coming = following, solving.submit(next, shown, None)
            scene.show(pose.vertices, angles)
            if record:
                record(pose, np.column_stack([scene.project(scene.vertices), scene.vertices[:, 2]]))
            yield scene.image()
            following = coming.result()


def rate_for_key_frames(motion: "Motion", path: PathLike) -> float | None:
    """The usual frame rate, if a video is wanted of a track whose rows are too far apart to be its frames."""
    sparse = len(motion) > 1 and np.median(np.diff(motion.time)) > 0.22
    return USUAL_FPS if sparse and not motion.static and Path(path).suffix.lower() in VIDEO_SUFFIXES else None


def _resampled(motion: "Motion", fps: float) -> "Motion":
    """With its levels and angles changing evenly between the track's rows."""
    count = np.ptp(motion.time) * fps + 1.001
    if not (fps > 0 and count <= MAX_RESAMPLED_FRAMES):
        raise FacesimError(
            f"{np.ptp(motion.time):g} s at {fps:g} frames a second cannot be rendered: the rate must be positive, "
            f"and give at most {MAX_RESAMPLED_FRAMES:,} frames; check that the track's time is in seconds"
        )
    time = motion.time[0] + np.arange(int(count)) / fps
    smooth = {name: values for name, values in motion.track.columns.items() if values.dtype.kind == "f"}
    columns = {name: np.interp(time, motion.time, values) for name, values in smooth.items()}
    return replace(motion, track=Track(columns | {"time": time}))


def _lead_up_to_apex(motion: "Motion") -> "Motion":
    """Only what the apex depends on, so that a still of a long track is quick."""
    memory = 0 if motion.static else _TISSUE_MEMORY
    first = min(int(np.searchsorted(motion.time, motion.time[motion.apex] - memory)), motion.apex)
    return replace(motion, track=motion.track.rows(slice(first, motion.apex + 1)))


def _write_video(path: PathLike, images: Iterator[np.ndarray], times: np.ndarray) -> None:
    intervals = np.diff(np.unique(times))
    with open_video(path, 1 / np.median(intervals) if len(intervals) else USUAL_FPS) as write:
        for image, time in zip(progress(images, "Rendering", len(times)), times, strict=True):
            write(image, time)

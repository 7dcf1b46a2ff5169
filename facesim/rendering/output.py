"""`facesim.render`: a Motion as a picture, a video or a mesh file."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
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
from facesim.rendering.light import Light
from facesim.rendering.timing import USUAL_FPS, resampled, with_in_betweens
from facesim.rendering.video import VIDEO_SUFFIXES, open_video, write_png

if TYPE_CHECKING:
    from facesim.physics.motion import Motion

PICTURE_SUFFIXES = (".png", *VIDEO_SUFFIXES)
SIDES = (16, 4096)
"""The least and the most pixels along a picture's side."""


def render(
    motion: "Motion",
    path: PathLike,
    size: tuple[int, int] = (640, 480),
    yaw: float = 0.0,
    truth: bool = False,
    fps: float | None = None,
    light: Light | None = None,
) -> None:
    """Write a motion in the format that the path's ending names: .png, .gif, .mp4, .obj, .npz or .glb.

    A .png or .obj holds the apex. `yaw` [degrees] turns the bust towards the subject's left in pictures, and `truth`
    writes the true activations and optical flow beside them. Each row of the track is a frame, unless `fps` is given;
    a video fills in between key frames. `light` replaces the studio's.
    """
    check_render(path, size, yaw, truth)
    suffix = Path(path).suffix.lower()
    if fps is not None:
        motion = resampled(motion, fps)
    elif suffix in VIDEO_SUFFIXES:
        motion = with_in_betweens(motion)
    if suffix in MESH_SUFFIXES:
        write_mesh(motion, path)
        return
    chosen = [motion.apex] if suffix == ".png" else None
    recording: AbstractContextManager = open_truth(path, motion, size, frames=chosen) if truth else nullcontext()
    with recording as record:
        if suffix == ".png":
            lead_up = motion.lead_up_to_apex()
            (image,) = frames(lead_up, size, yaw, len(lead_up) - 1, record, light)
            write_png(path, image)
        else:
            _write_video(path, frames(motion, size, yaw, record=record, light=light), motion.time - motion.time[0])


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
    light: Light | None = None,
) -> Iterator[np.ndarray]:
    """The frames from `first` on, as RGB (row, column, 3), uint8. `record` gets each pose and its pixels."""
    from facesim.rendering.scene import Scene

    shown = islice(zip(motion.poses(), motion.track.head_angles, strict=True), first, None)
    oversampling = 2 if first == len(motion) - 1 else 1.5
    # BLAS's idle threads spin, on the cores that draw.
    with (
        threadpool_limits(1, "blas"),
        Scene(motion.face.head, size, yaw, oversampling=oversampling, light=light) as scene,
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


def _write_video(path: PathLike, images: Iterator[np.ndarray], times: np.ndarray) -> None:
    intervals = np.diff(np.unique(times))
    with open_video(path, 1 / np.median(intervals) if len(intervals) else USUAL_FPS) as write:
        for image, time in zip(progress(images, "Rendering", len(times)), times, strict=True):
            write(image, time)

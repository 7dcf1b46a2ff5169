"""`facesim.render`: a Motion as a picture, a video or a mesh file."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from facesim.errors import FacesimError
from facesim.export.meshes import MESH_SUFFIXES, write_mesh
from facesim.export.truth import open_truth, truth_paths
from facesim.files import PathLike, check_output, checked_suffix
from facesim.physics.performance import USUAL_FPS
from facesim.progress import progress
from facesim.rendering.gl import require_gl
from facesim.rendering.hair import without_hair
from facesim.rendering.light import Light
from facesim.rendering.look import TRANSPARENT, Finish, Look
from facesim.rendering.numbered import is_numbered, named_once, write_frames
from facesim.rendering.portrait.stored import colour_profile, opacity
from facesim.rendering.posture import Posture
from facesim.rendering.sound import check_sound
from facesim.rendering.studio import Bust, Studio
from facesim.rendering.timing import resampled, with_in_betweens
from facesim.rendering.video import STILL_SUFFIXES, SYNTHETIC, VIDEO_SUFFIXES, open_video, write_picture
from facesim.track import POSE_COLUMNS

if TYPE_CHECKING:
    from facesim.anatomy.head import Head
    from facesim.physics.motion import Motion

PICTURE_SUFFIXES = (*STILL_SUFFIXES, *VIDEO_SUFFIXES)


def render(
    motion: "Motion",
    path: PathLike,
    size: tuple[int, int] | None = None,
    yaw: float = 0.0,
    truth: bool = False,
    fps: float | None = None,
    light: Light | None = None,
    *,
    photo: PathLike | None = None,
    audio: PathLike | None = None,
    pitch: float = 0.0,
    roll: float = 0.0,
    gaze: tuple[float, float] | str | None = None,
    framing: str | float = "head",
    hair: bool = True,
    background: str | tuple[int, int, int] | None = None,
    grey: bool = False,
    oval: bool = False,
    luminance: float | Sequence[float] | None = None,
    arkit: bool = False,
    replace_shapes: bool = False,
) -> None:
    """Write a motion in the format that the path's ending names: .png, .jpg, .gif, .mp4, .obj, .npz or .glb.

    A picture or an .obj holds the apex, and a name such as `f%03d.png` gets every frame. Each row of the track is a
    frame, unless `fps` is given; a video fills in between key frames. `truth` writes the true activations and optical
    flow beside pictures, and an .mp4 takes the sound of `audio`. A `photo` is moved itself, in place of the
    motion's head. Pictures are 640x480, or the photo's own size. For the other options, see `Posture` and `Look`.
    With `arkit`, a .glb holds the shapes of `blendshapes`, and their curves.
    """
    levels = None if luminance is None else tuple(np.atleast_1d(luminance).tolist())
    look = Look(size, yaw, light, framing, hair, background, grey, oval, levels, photo)
    Output(path, look, Posture(pitch, roll, gaze), fps, truth, audio, arkit, replace_shapes).write(motion)


@dataclass(frozen=True)
class Output:
    """A file to render. Making one refuses what would be wrong on any machine."""

    path: PathLike
    look: Look = Look()
    posture: Posture = Posture()
    fps: float | None = None
    truth: bool = False
    audio: PathLike | None = None
    arkit: bool = False
    replace_shapes: bool = False

    def __post_init__(self) -> None:
        suffix, numbered = checked_suffix(self.path, (*PICTURE_SUFFIXES, *MESH_SUFFIXES)), is_numbered(self.path)
        faults = {
            "the truth goes beside a picture; write .png, .gif or .mp4": self.truth and suffix in MESH_SUFFIXES,
            "only pictures are numbered; write .png or .jpg": numbered and suffix not in STILL_SUFFIXES,
            "a photo moves only in pictures; for a mesh, rig it": self.look.photo and suffix in MESH_SUFFIXES,
            "there is no truth for a photo, which is only warped; rig it": self.look.photo and self.truth,
            "a photo's head cannot turn; rig it": self.look.photo and (self.posture.pitch or self.posture.roll),
            "this kind of file holds no ARKit shapes; write .glb": self.arkit and suffix != ".glb",
            "only ARKit's shapes are replaced; ask for those too": self.replace_shapes and not self.arkit,
            "this kind of file holds no sound; write .mp4": self.audio and suffix != ".mp4",
            "this kind of file is not transparent; write .png, or frames such as f%03d.png": (
                self.look.backdrop is None and suffix != ".png"
            ),
        }
        for cause in filter(faults.__getitem__, faults):
            raise FacesimError(f"{self.path}: {cause}")

    @property
    def suffix(self) -> str:
        return Path(self.path).suffix.lower()

    @property
    def is_still(self) -> bool:
        return self.suffix in STILL_SUFFIXES and not is_numbered(self.path)

    def check(self, *inputs: PathLike | None) -> None:
        """Refuse what could not be written here, before anything is simulated."""
        for output in (self.path, *(truth_paths(named_once(self.path)) if self.truth else ())):
            check_output(output, (*inputs, self.audio, self.look.photo))
        if self.audio:
            check_sound(self.audio)
        if self.suffix in PICTURE_SUFFIXES:
            require_gl()

    def write(self, motion: "Motion", studio: Studio | None = None) -> None:
        """A `studio` that is kept open makes the next picture of the same face quicker."""
        self.check()
        motion = self.played(motion)
        if self.suffix in MESH_SUFFIXES:
            write_mesh(motion, self.path, self.arkit, self.replace_shapes)
            return
        with ExitStack() as stack:
            record, studio = None, studio or stack.enter_context(Studio())
            motion = replace(motion, face=studio.cast(motion.face, self.look))
            look = self._with_cut_out()
            if self.truth:
                seen = motion if self.look.hair else _with_head(motion, without_hair(motion.face.head))
                chosen = [motion.apex] if self.is_still else None
                record = stack.enter_context(open_truth(named_once(self.path), seen, self.look.pixels, frames=chosen))
            if self.is_still:
                lead_up = motion.lead_up_to_apex()
                (image,) = frames(lead_up, look, len(lead_up) - 1, record, studio)
                write_picture(self.path, image, *self._marks)
            else:
                self._write_clip(frames(motion, look, record=record, studio=studio), motion.time)

    def played(self, motion: "Motion") -> "Motion":
        """With a row for each frame, and in its posture."""
        if self.fps is not None:
            motion = resampled(motion, self.fps)
        elif self.suffix in PICTURE_SUFFIXES and not self.is_still:
            motion = with_in_betweens(motion)
        track = motion.track
        if self.look.photo:
            track = replace(track, columns={k: v for k, v in track.columns.items() if k not in POSE_COLUMNS[:3]})
        return replace(motion, track=self.posture.applied_to(track, self.look.yaw))

    def _with_cut_out(self) -> Look:
        """The look, in which a photo with no background stays so where the file allows that."""
        look = self.look
        if look.photo and opacity(look.photo) is not None:
            return replace(look, background=look.background or (TRANSPARENT if self.suffix == ".png" else None))
        if look.photo and look.background and not look.oval:
            raise FacesimError(f"{look.photo}: keeps its own background; cut it out first, or show only an oval")
        return look

    @property
    def _marks(self) -> tuple[str, bytes | None]:
        """The note in a moved photo's metadata, and its colour profile."""
        return (SYNTHETIC, colour_profile(self.look.photo)) if self.look.photo else ("", None)

    def _write_clip(self, images: Iterator[np.ndarray], times: np.ndarray) -> None:
        images, intervals = progress(images, "Rendering", len(times)), np.diff(np.unique(times))
        if is_numbered(self.path):
            write_frames(self.path, images, len(times), *self._marks)
            return
        fps = 1 / np.median(intervals) if len(intervals) else USUAL_FPS
        with open_video(self.path, fps, self.audio, float(times[0]), self._marks[0]) as write:
            for image, time in zip(images, times - times[0], strict=True):
                write(image, time)


def _with_head(motion: "Motion", head: "Head") -> "Motion":
    return replace(motion, face=replace(motion.face, head=head))


def frames(
    motion: "Motion",
    look: Look | None = None,
    first: int = 0,
    record: Callable[..., None] | None = None,
    studio: Studio | None = None,
) -> Iterator[np.ndarray]:
    """The frames from `first` on, (row, column, RGB or RGBA), uint8. `record` gets each pose and its pixels."""
    look = look or Look()
    finish = Finish(look)
    # BLAS's idle threads spin, on the cores that draw.
    with threadpool_limits(1, "blas"), Studio() as own, ThreadPoolExecutor(1) as solving:
        studio = studio or own
        stage = studio.stage(motion.face, look, still=first == len(motion) - 1)
        in_batches = motion.static and len(motion) > 1
        poses = motion.poses(None if in_batches else studio.simulator(motion.face, motion.device))
        shown = islice(zip(poses, motion.track.head_angles, strict=True), first, None)
        following = next(shown, None)  # Taichi starts and compiles in this thread
        while following is not None:
            (pose, angles), coming = following, solving.submit(next, shown, None)
            image = stage.draw(pose.vertices, angles, alpha=not look.is_plain)
            if record and isinstance(stage, Bust):
                record(pose, stage.drawn_vertices())
            yield image if look.is_plain else finish(image, stage.outline(angles))
            following = coming.result()

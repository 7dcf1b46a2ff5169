"""Frames from a video, a photo, a folder of frames, arrays, a camera, a pipe or a stream."""

import math
import os
import re
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np

from facesim.errors import FacesimError, FacesimWarning
from facesim.files import TRACK_SUFFIXES, PathLike, existing_file
from facesim.vision.arrays import as_rgb, is_picture
from facesim.vision.continuity import are_continuous
from facesim.vision.frame import Frame
from facesim.vision.limits import MAX_PIXELS, check_length, check_size

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".ppm", ".pgm"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".flv", ".wmv", ".mts", ".m2ts", ".ts", ".3gp"}
    | {".ogv", ".mxf", ".gif", ".h264", ".264", ".h265", ".265", ".hevc"}
)
FOLDER_FPS = 30.0
_AHEAD_BYTES = 300_000_000  # of an iterator's pictures, among which the resting face is sought
_ARRAYS = "the images"

Item = TypeVar("Item")


class Entry(NamedTuple):
    """A frame from which some footage can be read, by any process, without those before it."""

    number: int
    left: int
    """About how many frames there are from here on."""
    read: Callable[[], Iterator[Frame]]


@dataclass(frozen=True)
class Footage:
    """Iterate over it for its frames; each pass reads the source afresh."""

    name: str
    """For messages."""
    read: Callable[[], Iterator[Frame]]
    count: int | None = None
    """About how many frames there are. Headers miscount, so this is for progress bars only."""
    fps: float = FOLDER_FPS
    """The nominal rate. Each frame has its own true time."""
    live: bool = False
    """A camera, a pipe or a stream: its frames come at their own pace, and its end is not known."""
    leap: Callable[[int], Iterator[Frame]] | None = None
    """Skims without reading every frame, where the source allows that."""
    once: bool = False
    """It cannot be read twice, and neither can any that is `live`."""
    entries: Callable[[], list[Entry]] = list
    """In order from the first frame, if there are any."""

    def __iter__(self) -> Iterator[Frame]:
        return self.read()

    def skim(self, wanted: int) -> Iterator[Frame]:
        """Up to about `wanted` frames from all through the footage. Their indices may be wrong."""
        if self.leap:
            return self.leap(wanted)
        return spread(islice(self, 3 * wanted) if self.live else self, wanted, self.count)


def spread(items: Iterable[Item], wanted: int, total: int | None, least_stride: int = 1) -> Iterator[Item]:
    """About `wanted` of about `total` items, evenly spaced. Past that total, or without one, they thin out."""
    stride, due = max(-(-(total or 0) // wanted), least_stride), 0
    for position, item in enumerate(items):
        if position >= due:
            yield item
            due = position + max(stride, 0 if position < (total or 0) else position // max(wanted // 6, 1))


Source = PathLike | int | Footage | np.ndarray | Iterable[np.ndarray]


def open_footage(source: Source, mirrored: bool = False, fps: float | None = None) -> Footage:
    """Any source of frames. `mirrored` undoes a mirror image. `fps` is the rate of arrays, or of a folder's frames."""
    if fps is not None and not (math.isfinite(fps) and fps > 0):
        raise FacesimError(f"fps {fps:g} is out of range: give the frames in a second, above 0")
    if not isinstance(source, str | os.PathLike | int | Footage):
        footage = footage_of(source, fps or FOLDER_FPS)
    elif fps and (isinstance(source, Footage) or is_live(source) or Path(str(source)).is_file()):
        raise FacesimError("fps is for arrays and folders of frames; this source has times of its own")
    elif isinstance(source, Footage):
        footage = source
    elif isinstance(source, int) or _is_camera(source):
        footage = _open_camera(int(str(source)))
    else:
        footage = _open_feed(source) if is_live(source) else _open(Path(source), fps or FOLDER_FPS)
    if not mirrored:
        return footage
    return replace(
        footage,
        read=partial(_mirrored, footage.read),
        leap=lambda wanted: map(Frame.mirrored, footage.skim(wanted)),
        entries=lambda: [entry._replace(read=partial(_mirrored, entry.read)) for entry in footage.entries()],
    )


def _mirrored(read: Callable[[], Iterator[Frame]]) -> Iterator[Frame]:
    return map(Frame.mirrored, read())


def is_live(source: PathLike | int) -> bool:
    """Whether it names a camera, a pipe or a stream. Nothing is opened."""
    return (
        isinstance(source, int) or source == "-" or _is_address(source) or _is_camera(source) or Path(source).is_fifo()
    )


def _is_address(source: PathLike) -> bool:
    return isinstance(source, str) and bool(re.match(r"[A-Za-z][\w+.-]+://", source))


def _is_camera(source: PathLike) -> bool:
    return str(source).isdecimal() and not Path(source).exists()


def footage_of(images: Any, fps: float = FOLDER_FPS, name: str = _ARRAYS) -> Footage:
    """Footage of one picture (row, column, 3), uint8, of an array of them, or of any iterable of them.

    Only the start of a long iterator is held in memory, and only that can be skimmed.
    """

    def frame(index: int, image: Any) -> Frame:
        check_length(name, index, 0)
        return Frame.from_rgb(as_rgb(image, name), index, index / fps)

    if is_picture(images):
        images = [images]
    elif not isinstance(images, Iterable) or getattr(images, "ndim", 1) == 0:
        raise FacesimError(
            f"a {type(images).__name__} is not footage; give a file's name, a camera's number or pictures"
        )
    rest = None
    if not isinstance(images, Sequence | np.ndarray):
        images, rest = _start_of(iter(images), name)
    if not len(images):
        raise FacesimError(f"{name}: there are none; give at least one picture")

    def read() -> Iterator[Frame]:
        source = images if rest is None else chain((images.popleft() for _ in range(len(images))), rest)
        return map(frame, count(), source)

    def leap(wanted: int) -> Iterator[Frame]:
        return (frame(k, images[k]) for k in spread(range(len(images)), wanted, len(images)))

    return Footage(name, read, len(images) if rest is None else None, fps, leap=leap, once=rest is not None)


def _start_of(images: Iterator[Any], name: str) -> tuple[deque[np.ndarray], Iterator[Any] | None]:
    """The first pictures, and the iterator if it may have more."""
    start: deque[np.ndarray] = deque()
    room = _AHEAD_BYTES
    for image in images:
        start.append(as_rgb(image, name))
        if (room := room - max(start[-1].nbytes, 10_000)) <= 0:
            return start, images
    return start, None


def files_in(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    """A folder's visible files of some kinds, in the order that people count: frame10 after frame9."""

    def counted(path: Path) -> list[str | int]:
        return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", path.name.lower()))]

    found = (path for path in folder.iterdir() if path.suffix.lower() in suffixes and not path.name.startswith("."))
    return sorted(sorted(found), key=counted)


def read_photo(path: PathLike) -> np.ndarray:
    """A photo the right way up, as RGB (row, column, 3), uint8."""
    from PIL import Image, ImageOps

    path = existing_file(path)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as stored:
            check_size(str(path), *stored.size)
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith("I"):  # Pillow would clip 16 bits to 8 instead of scaling them
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            return np.array(image.convert("RGB"))
    except FacesimError:
        raise
    except Image.DecompressionBombError as error:
        raise FacesimError(f"{path}: over the limit of {MAX_PIXELS // 10**6} megapixels; scale it down") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise FacesimError(f"{path}: cannot be read as a photo; save it again as JPEG or PNG") from error


def _open(path: Path, fps: float) -> Footage:
    if path.is_dir():
        photos = files_in(path, PHOTO_SUFFIXES)
        if not photos:
            raise FacesimError(f"{path}: the folder holds no frames; name a video, a photo or a folder of images")
        check_length(str(path), len(photos), 0)
        numbered = list(enumerate(photos))
        return Footage(
            str(path),
            lambda: _folder_frames(enumerate(_as_one_clip(path, photos)), fps),
            len(photos),
            fps,
            leap=lambda wanted: _folder_frames(spread(numbered, wanted, len(photos)), fps, quiet=True),
        )
    suffix = existing_file(path).suffix.lower()
    if suffix in PHOTO_SUFFIXES:
        return footage_of([read_photo(path)], name=str(path))
    if suffix in (".heic", ".heif"):  # FFmpeg would give one tile of it
        raise FacesimError(f"{path}: HEIC photos cannot be read; export it as JPEG")
    if suffix in TRACK_SUFFIXES:
        raise FacesimError(f"{path}: this is a table, not footage; name a video, a photo or a folder of images")
    return _open_video(path)


def _open_video(path: Path) -> Footage:
    from facesim.vision.video import key_frames, skim_video, video_frames, video_length

    length = video_length(path)
    frames, fps = length.frames, length.fps

    def leap(wanted: int) -> Iterator[Frame]:
        if length.indexed and frames and frames > 15 * wanted:
            return skim_video(path, wanted, frames / fps)
        return spread(video_frames(path, fps, quiet=True), wanted, frames, least_stride=round(fps / 8))

    def entries() -> list[Entry]:
        keys = key_frames(path) if length.indexed else []
        return [Entry(key.number, key.left, partial(read, start=key) if key.number else read) for key in keys]

    read = partial(video_frames, path, fps)
    return Footage(str(path), read, frames, fps, leap=leap, entries=entries)


def _as_one_clip(folder: Path, photos: list[Path]) -> list[Path]:
    """Separate photos may be skimmed for a resting face, but not followed from one to the next."""
    if len(photos) > 1 and not are_continuous(photos, read_photo):
        raise FacesimError(
            f"{folder}: holds separate photos, not the frames of one clip; "
            "name one of them, or fit them all into a folder with -o FOLDER/"
        )
    return photos


def _folder_frames(photos: Iterable[tuple[int, Path]], fps: float, quiet: bool = False) -> Iterator[Frame]:
    for index, path in photos:
        try:
            yield Frame.from_rgb(read_photo(path), index, index / fps)
        except FacesimError as error:
            if index == 0:
                raise
            if not quiet:
                warnings.warn(f"{error} (frame skipped)", FacesimWarning, stacklevel=2)


def _open_feed(source: PathLike) -> Footage:
    from facesim.vision import feeds
    from facesim.vision.video import feed_frames

    if _is_address(source):
        name, container = feeds.address_name(str(source)), feeds.open_address(str(source))
    else:
        pipe = feeds.Pipe(source)
        name, container = pipe.label, pipe.open()
    frames, fps = feed_frames(container, name)
    return Footage(name, lambda: frames, fps=fps, live=True)


def _open_camera(number: int) -> Footage:
    """It is opened at once, since macOS asks for permission only on the main thread, and another may do the reading."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    unread = [cv2.VideoCapture(number)]
    name = f"camera {number}"
    return Footage(name, lambda: _camera_frames(unread.pop() if unread else cv2.VideoCapture(number), name), live=True)


def _camera_frames(camera: cv2.VideoCapture, name: str) -> Iterator[Frame]:
    try:
        start = 0.0
        for index in count():
            delivered, bgr = camera.read()
            if not delivered:
                break
            start = start or time.monotonic()
            yield Frame.from_rgb(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), index, time.monotonic() - start)
        if not start:
            raise FacesimError(
                f"{name}: gives no picture; check the number, that nothing else uses it, "
                "and that this program has permission to use the camera"
            )
    finally:
        camera.release()

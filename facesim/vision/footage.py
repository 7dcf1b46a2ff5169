"""Frames from a video, a photo, a folder of frames or a camera."""

import re
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from facesim.errors import FacesimError, FacesimWarning
from facesim.files import TRACK_SUFFIXES, PathLike, existing_file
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

Item = TypeVar("Item")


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
    """A camera: it has no end, and cannot be read twice."""

    leap: Callable[[int], Iterator[Frame]] | None = None
    """Skims without reading every frame, where the source allows that."""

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


Source = PathLike | int | Footage


def open_footage(source: Source, mirrored: bool = False) -> Footage:
    """A video, a photo, a folder of frames or a camera number. `mirrored` undoes a mirror image."""
    footage = source if isinstance(source, Footage) else _open(source)
    if not mirrored:
        return footage
    return replace(
        footage,
        read=lambda: map(Frame.mirrored, footage),
        leap=lambda wanted: map(Frame.mirrored, footage.skim(wanted)),
    )


def footage_of(images: Iterable[np.ndarray], fps: float = FOLDER_FPS, name: str = "the images") -> Footage:
    """Footage of RGB images (row, column, 3), uint8, that are already in memory."""
    kept = list(images)
    return Footage(name, lambda: (Frame.from_rgb(rgb, k, k / fps) for k, rgb in enumerate(kept)), len(kept), fps)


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


def _open(source: PathLike | int) -> Footage:
    if isinstance(source, int) or (str(source).isdecimal() and not Path(source).exists()):
        return _open_camera(int(str(source)))
    path = Path(source)
    if path.is_dir():
        photos = files_in(path, PHOTO_SUFFIXES)
        if not photos:
            raise FacesimError(f"{path}: the folder holds no frames; name a video, a photo or a folder of images")
        check_length(str(path), len(photos), 0)
        numbered = list(enumerate(photos))
        return Footage(
            str(path),
            lambda: _folder_frames(enumerate(_as_one_clip(path, photos))),
            len(photos),
            leap=lambda wanted: _folder_frames(spread(numbered, wanted, len(photos)), quiet=True),
        )
    suffix = existing_file(path).suffix.lower()
    if suffix in PHOTO_SUFFIXES:
        return footage_of([read_photo(path)], name=str(path))
    if suffix in (".heic", ".heif"):  # FFmpeg would give one tile of it
        raise FacesimError(f"{path}: HEIC photos cannot be read; export it as JPEG")
    if suffix in TRACK_SUFFIXES:
        raise FacesimError(f"{path}: this is a table, not footage; name a video, a photo or a folder of images")
    from facesim.vision.video import skim_video, video_frames, video_length

    length = video_length(path)
    frames, fps = length.frames, length.fps

    def leap(wanted: int) -> Iterator[Frame]:
        if length.indexed and frames and frames > 15 * wanted:
            return skim_video(path, wanted, frames / fps)
        return spread(video_frames(path, fps, quiet=True), wanted, frames, least_stride=round(fps / 8))

    return Footage(str(path), lambda: video_frames(path, fps), frames, fps, leap=leap)


def _as_one_clip(folder: Path, photos: list[Path]) -> list[Path]:
    """Separate photos may be skimmed for a resting face, but not followed from one to the next."""
    if len(photos) > 1 and not are_continuous(photos, read_photo):
        raise FacesimError(
            f"{folder}: holds separate photos, not the frames of one clip; "
            "name one of them, or fit them all into a folder with -o FOLDER/"
        )
    return photos


def _folder_frames(photos: Iterable[tuple[int, Path]], quiet: bool = False) -> Iterator[Frame]:
    for index, path in photos:
        try:
            yield Frame.from_rgb(read_photo(path), index, index / FOLDER_FPS)
        except FacesimError as error:
            if index == 0:
                raise
            if not quiet:
                warnings.warn(f"{error} (frame skipped)", FacesimWarning, stacklevel=2)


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

"""Which clips a list of files and folders holds."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from facesim.errors import FacesimError
from facesim.files import PathLike, true_path
from facesim.vision.continuity import are_continuous
from facesim.vision.footage import PHOTO_SUFFIXES, VIDEO_SUFFIXES, files_in, read_photo

OVERLAY_ENDING = ".overlay.mp4"


def find_clips(sources: Iterable[PathLike]) -> list[Path]:
    """The files named, and the videos, photos and folders of frames at any depth in the folders named; each once."""
    found: dict[Path, Path] = {}
    for source in map(Path, sources):
        clips = list(_clips_in(source, set())) if source.is_dir() else [source]
        if not clips:
            raise FacesimError(f"{source}: the folder holds no videos or photos; check its name")
        for clip in clips:
            found.setdefault(true_path(clip), clip)
    return list(found.values())


def _clips_in(folder: Path, visited: set[Path]) -> Iterator[Path]:
    visited.add(folder.resolve())
    yield from (path for path in files_in(folder, VIDEO_SUFFIXES) if not path.name.endswith(OVERLAY_ENDING))
    photos = files_in(folder, PHOTO_SUFFIXES)
    yield from [folder] if _are_frames(photos) else photos
    for inner in sorted(folder.iterdir()):
        if inner.is_dir() and not inner.name.startswith(".") and inner.resolve() not in visited:
            yield from _clips_in(inner, visited)


def _are_frames(photos: list[Path]) -> bool:
    """A camera numbers its photos as a video's frames are numbered, so the pictures must bear the names out."""
    return _are_numbered(photos) and not _taken_singly(photos[0]) and are_continuous(photos, read_photo)


def _taken_singly(photo: Path) -> bool:
    """A still camera records its exposure, and a program that saves frames has none to record."""
    from PIL import ExifTags, Image

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(photo) as image:
            return ExifTags.Base.ExposureTime in image.getexif().get_ifd(ExifTags.IFD.Exif)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return False


def _are_numbered(photos: list[Path]) -> bool:
    """They share a name, and nearly all are numbered in even steps."""
    matches = [re.fullmatch(r"(.*?)(\d+)(\D*)", photo.name) for photo in photos]
    if len(photos) < 3 or not all(matches) or len({(match[1], match[3]) for match in matches if match}) > 1:
        return False
    steps = Counter(later - earlier for earlier, later in pairwise(int(match[2]) for match in matches if match))
    return max(steps.values()) >= 0.9 * steps.total()

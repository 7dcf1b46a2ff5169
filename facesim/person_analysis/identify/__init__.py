"""Who is in a photo, whatever their expression. Nothing is stored. This is not for access control."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facesim.errors import FacesimError
from facesim.evidence import UNKNOWN
from facesim.files import PathLike
from facesim.person_analysis.gallery import read_gallery
from facesim.person_analysis.identify.likeness import Likeness, likeness_of, similarities
from facesim.person_analysis.learnt import learnt
from facesim.vision.detection import find_faces
from facesim.vision.footage import PHOTO_SUFFIXES, files_in, read_photo
from facesim.vision.frame import Frame
from facesim.vision.landmarks import LEFT_PUPIL, RIGHT_PUPIL

LEAST_PUPILS = 24  # px apart; smaller faces all look alike
MAX_PHOTOS = 5_000

People = list[tuple[str, Likeness]]


@dataclass(frozen=True)
class Identity:
    label: str
    """A name from the gallery, or `unknown`."""
    similarity: float
    """To the likest photo in the gallery."""


def identify(photo: PathLike | np.ndarray, gallery: PathLike | People) -> Identity:
    """Match the largest face in a photo or RGB image against a folder of named photos, or `read_people`'s result."""
    probe = read_likeness(photo)
    names, known = zip(*(gallery if isinstance(gallery, list) else read_people(gallery)), strict=True)
    scores = similarities(probe, known)
    best = int(scores.argmax())
    return Identity(names[best] if scores[best] >= learnt("identity")["least"] else UNKNOWN, float(scores[best]))


def read_people(folder: PathLike) -> People:
    """A photo's stem is the person's name."""
    folder = Path(folder)
    if not folder.is_dir():
        raise FacesimError(f"{folder}: no such folder; a gallery is a folder of photos, each named after its person")
    photos = files_in(folder, PHOTO_SUFFIXES | {".heic", ".heif"})
    if len(photos) > MAX_PHOTOS:
        raise FacesimError(f"{folder}: over the limit of {MAX_PHOTOS:,} photos; use a smaller gallery")
    return read_gallery(folder, "photo", photos, lambda photo: (photo.stem, read_likeness(photo)))


def read_likeness(photo: PathLike | np.ndarray) -> Likeness:
    name, rgb = ("the image", photo) if isinstance(photo, np.ndarray) else (photo, read_photo(photo))
    frame = Frame.from_rgb(rgb)
    if not (faces := find_faces(frame)):
        raise FacesimError(f"{name}: no face is found; use a photo that shows one")
    if np.linalg.norm(faces[0][LEFT_PUPIL] - faces[0][RIGHT_PUPIL]) < LEAST_PUPILS:
        raise FacesimError(f"{name}: the face is too small; the pupils must be {LEAST_PUPILS} pixels apart or more")
    return likeness_of(frame, faces[0])

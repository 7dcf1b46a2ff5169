"""The resting face that the user names: a photo, clips, arrays, a time range or a saved face."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from facesim.errors import FacesimError, FacesimWarning
from facesim.track import STAYING
from facesim.tracking.alignment import align
from facesim.tracking.calibration import calibrate
from facesim.tracking.detection import Detection
from facesim.tracking.identities import MOST_SAMPLES, Identities
from facesim.tracking.person import Person
from facesim.vision.arrays import is_picture
from facesim.vision.footage import VIDEO_SUFFIXES, Footage, Source, files_in, footage_of, open_footage, spread
from facesim.vision.frame import Frame
from facesim.vision.limits import MIN_FACE_WIDTH

Neutral = Source | Iterable[Source] | Person | Mapping[Any, "Neutral"]
"""A mapping holds one for each of several people."""

_MOST_CLIPS = 24
_TIME_RANGE = re.compile(r"\s*(\d*[.,]?\d*)\s*:\s*(\d*[.,]?\d*)\s*")


def no_face(name: str, face_id: int | None = None, too_small: bool = False) -> FacesimError:
    if face_id:
        return FacesimError(f"{name}: there is no face {face_id}; faces count from 0")
    if too_small:
        return FacesimError(
            f"{name}: no face is large enough to measure; it must be {MIN_FACE_WIDTH} pixels wide or more"
        )
    return FacesimError(f"{name}: no face was found; it must be at least 48 pixels wide and turned towards the camera")


def time_range(neutral: object) -> tuple[float, float] | None:
    """The start and end [s] of text such as `0:1.5`, or None for anything else."""
    if not isinstance(neutral, str | Path) or not (match := _TIME_RANGE.fullmatch(str(neutral))):
        return None
    start, end = ("0" + part.replace(",", ".") if part else None for part in match.groups())
    first, last = float(start or 0), float(end or "inf")
    if last < first:
        raise FacesimError(f"the neutral range {neutral} ends before it starts; give seconds, such as 0:1.5")
    return first, last


def learn_people(neutral: Neutral, mirrored: bool = False, fov: float | None = None) -> dict[int, Person]:
    """One person for each entry of a mapping, everyone who stays in one photo or clip, or else the one person."""
    if isinstance(neutral, Mapping):
        if any(map(time_range, neutral.values())):
            raise FacesimError("a neutral range holds for everyone in the clip, so give it by itself")
        return dict(enumerate(learn_person(one, mirrored, fov) for one in neutral.values()))
    if not isinstance(neutral, str | os.PathLike) or os.path.isdir(neutral) or _is_face(neutral):  # noqa: PTH112
        return {0: learn_person(neutral, mirrored, fov)}
    footage = open_footage(neutral, mirrored)
    faces = sorted(_faces_that_stay(footage.skim(MOST_SAMPLES), footage.name), key=len, reverse=True)
    return dict(enumerate(calibrate(samples, fov, at_rest=True) for samples in faces))


def learn_person(
    neutral: Neutral, mirrored: bool = False, fov: float | None = None, positions: Mapping[Any, int] | None = None
) -> Person:
    """The person in a photo, a clip, several clips, a folder of them, arrays or a `.face`, for use as `neutral`.

    Their most restful moments are taken to be at rest. A clip among several that cannot be used is skipped.
    They are the face seen most, but in the clips that have `positions`: 0 is the picture's leftmost, -1 its rightmost.
    """
    if isinstance(neutral, Person):
        return neutral
    if isinstance(neutral, str | os.PathLike) and _is_face(neutral):
        from facesim.anatomy.face import load_face

        return Person.with_landmarks(_at_usual_size(load_face(neutral).head.landmarks))
    sources = _clips_of(neutral)
    chosen = list(spread(sources, _MOST_CLIPS, len(sources)))
    samples: list[Detection] = []
    for source in chosen:
        try:
            footage = open_footage(source, mirrored)
            wanted = max(2 * MOST_SAMPLES // max(len(chosen), 2), 4)
            faces = _faces_that_stay(footage.skim(wanted), footage.name)
            position = positions.get(source) if positions else None
            if position is not None and len(faces) <= max(position, -1 - position, 1):
                raise FacesimError(f"{footage.name}: too few faces are seen to tell who is where")
            samples += faces[int(np.argmax([*map(len, faces)])) if position is None else position]
        except FacesimError as error:
            if source is chosen[-1] and not samples:
                raise
            warnings.warn(f"{error} (left out of the neutral face)", FacesimWarning, stacklevel=2)
    return calibrate(samples, fov, at_rest=True)


def frames_between(footage: Footage, start: float, end: float) -> Iterable[Frame]:
    """Some frames spread through a range of times [s]."""
    within = (
        frame for frame in takewhile(lambda frame: frame.time <= end + 1e-6, footage) if frame.time >= start - 1e-6
    )
    return spread(within, MOST_SAMPLES // 2, int(min(end - start, 1e9) * footage.fps) if np.isfinite(end) else None)


def _clips_of(neutral: Source | Iterable[Source]) -> list[Source]:
    if isinstance(neutral, str | os.PathLike) and os.path.isdir(neutral):  # noqa: PTH112  (an address may be too long)
        clips = [path for path in files_in(Path(neutral), VIDEO_SUFFIXES) if not path.stem.endswith(".overlay")]
        return [*clips] or [neutral]
    if isinstance(neutral, str | Footage | np.ndarray) or not isinstance(neutral, Iterable):
        return [neutral]
    items: Iterator[Any] = iter(neutral)
    if (first := next(items, None)) is None:
        raise FacesimError("the neutral face names no clip; give at least one")
    if is_picture(first):
        return [
            footage_of(neutral if isinstance(neutral, Sequence) else chain([first], items), name="the neutral images")
        ]
    return [first, *items]


def _is_face(path: str | os.PathLike) -> bool:
    return Path(path).suffix.lower() == ".face"


def _faces_that_stay(frames: Iterable[Frame], name: str) -> list[list[Detection]]:
    """The samples of each, from the picture's left to its right."""
    identities = Identities()
    identities.survey(frames)
    if not identities.known:
        raise no_face(name, too_small=identities.search.left_out)
    most = max(len(identity.samples) for identity in identities.known)
    faces = [identity.samples for identity in identities.known if len(identity.samples) >= STAYING * most]
    return sorted(faces, key=lambda samples: np.median([sample.box.centre[0] for sample in samples]))


def _at_usual_size(landmarks: np.ndarray) -> np.ndarray:
    return align(landmarks * [1, -1, -1]).shape

"""The resting face that the user names: a photo, clips, a time range or a saved face."""

import re
import warnings
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np

from facesim.errors import FacesimError, FacesimWarning
from facesim.tracking.learning import learn
from facesim.tracking.person import Person
from facesim.tracking.population import face_on
from facesim.tracking.roster import MOST_SIGHTINGS, Roster
from facesim.tracking.sighting import Sighting
from facesim.vision.footage import VIDEO_SUFFIXES, Footage, Source, files_in, open_footage, spread
from facesim.vision.frame import Frame

Neutral = Source | Sequence[Source] | Person

_MOST_CLIPS = 24
_TIME_RANGE = re.compile(r"\s*(\d*[.,]?\d*)\s*:\s*(\d*[.,]?\d*)\s*")


def no_face(name: str, face_id: int | None = None) -> FacesimError:
    if face_id:
        return FacesimError(f"{name}: there is no face {face_id}; faces count from 0")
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


def learn_person(neutral: Neutral, mirrored: bool = False, fov: float | None = None) -> Person:
    """The person in a photo, a clip, several clips, a folder of them or a `.face`, for use as `neutral` in any fit.

    Their most restful moments are taken to be at rest. A clip among several that cannot be used is skipped.
    """
    if isinstance(neutral, Person):
        return neutral
    if isinstance(neutral, str | Path) and Path(neutral).suffix.lower() == ".face":
        from facesim.anatomy.face import load_face

        return Person.with_landmarks(_at_usual_size(load_face(neutral).head.landmarks))
    sources = _clips_of(neutral)
    chosen = list(spread(sources, _MOST_CLIPS, len(sources)))
    sightings: list[Sighting] = []
    for source in chosen:
        try:
            footage = open_footage(source, mirrored)
            wanted = max(2 * MOST_SIGHTINGS // max(len(chosen), 2), 4)
            sightings += _main_face(footage.skim(wanted), footage.name)
        except FacesimError as error:
            if source is chosen[-1] and not sightings:
                raise
            warnings.warn(f"{error} (left out of the neutral face)", FacesimWarning, stacklevel=2)
    return learn(sightings, fov, at_rest=True)


def frames_between(footage: Footage, start: float, end: float) -> Iterable[Frame]:
    """Some frames spread through a range of times [s]."""
    within = (
        frame for frame in takewhile(lambda frame: frame.time <= end + 1e-6, footage) if frame.time >= start - 1e-6
    )
    return spread(within, MOST_SIGHTINGS // 2, int(min(end - start, 1e9) * footage.fps) if np.isfinite(end) else None)


def _clips_of(neutral: Source | Sequence[Source]) -> list[Source]:
    if isinstance(neutral, Sequence) and not isinstance(neutral, str):
        if not neutral:
            raise FacesimError("the neutral face names no clip; give at least one")
        return list(neutral)
    if isinstance(neutral, int | Footage) or not Path(neutral).is_dir():
        return [neutral]
    return [*files_in(Path(neutral), VIDEO_SUFFIXES)] or [neutral]


def _main_face(frames: Iterable[Frame], name: str) -> list[Sighting]:
    roster = Roster()
    roster.survey(frames)
    if not roster.known:
        raise no_face(name)
    return max(roster.known, key=lambda someone: len(someone.sightings)).sightings


def _at_usual_size(landmarks: np.ndarray) -> np.ndarray:
    return face_on(landmarks * [1, -1, -1])[0]

"""Who is who: faces are found, numbered, and known again when they return."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from facesim.tracking.descriptor import descriptor_of, resemblance
from facesim.tracking.detection import Detection, detect
from facesim.tracking.person import Person
from facesim.vision.ahead import helper
from facesim.vision.detection import SURE, faces_in, search_views
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box

MOST_SAMPLES = 36
_SAME = 0.72  # the least resemblance between two detections of one person
_ALIKE = 0.7  # the same, where one is a resting face from other footage
_SCOUTING_PAUSE = 0.75  # [s], while nobody is missing
_SCOUT_FRAMES = 12  # that a scout may take, while nobody is missing; waiting for it sooner stalls the fit
_REMEMBERED = 64  # people; the one who has been away longest is forgotten


@dataclass(eq=False)
class Identity:
    samples: list[Detection]
    """Spread through the footage, to calibrate them by."""
    box: Box
    """Where they were last seen."""
    time: float
    """And when [s]."""
    person: Person | None = None
    calibrated: bool = False
    """Whether there is no more to learn about them."""
    number: int | None = None
    recent: deque[np.ndarray] = field(default_factory=lambda: deque(maxlen=8))
    """Descriptors from later on, since light and pose change."""

    @property
    def descriptors(self) -> list[np.ndarray]:
        return [*(detection.descriptor for detection in self.samples), *self.recent]

    def similarity(self, detection: Detection) -> float:
        """Their resemblance to a detection, with a little added for being where it is, and for having been followed.

        A blurred face resembles nobody, so it is taken for whoever was there a moment ago.
        """
        there = self.box.overlaps(detection.box)
        bonus = 0.04 * there + 0.03 * (self.number is not None)
        if there and abs(detection.frame.time - self.time) < 0.5:
            usual = float(np.median([known.sharpness for known in self.samples[-8:]]))
            bonus += min(max(0.9 - detection.sharpness / (usual + 1e-6), 0) * 1.5, 0.25)
        return resemblance(self.descriptors, [detection.descriptor]) + bonus


class Identities:
    def __init__(self) -> None:
        self.known: list[Identity] = []
        self._searches = count()
        self._scouted_at = 0.0
        self._scouting: tuple[int, list[Box], Future[list[np.ndarray]]] | None = None

    def recognise(self, detections: list[Detection], present: Iterable[Identity] = ()) -> list[Identity]:
        """Who each detection from one frame is, given who else is in it. A stranger becomes known."""
        absent = [identity for identity in self.known if identity not in list(present)]
        scores = np.array([[identity.similarity(detection) for identity in absent] for detection in detections])
        matches: dict[int, Identity] = {}
        while scores.size and scores.max() > _SAME:
            row, column = divmod(int(scores.argmax()), len(absent))
            matches[row] = absent[column]
            scores[row], scores[:, column] = -1, -1
        for row, detection in enumerate(detections):
            if row not in matches:
                matches[row] = Identity([detection.cropped()], detection.box, detection.frame.time)
                self.known.append(matches[row])
            matches[row].box, matches[row].time = detection.box, detection.frame.time
        if len(self.known) > _REMEMBERED:
            self.known = sorted(self.known, key=lambda identity: identity.time)[-_REMEMBERED:]
        return [matches[row] for row in range(len(detections))]

    def survey(self, frames: Iterable[Frame]) -> None:
        """Collect detections of everyone in frames that are spread through the footage."""
        boxes: list[Box] = []
        for turn, frame in enumerate(frames):
            faces = _faces_near(frame, boxes)
            if len(faces) < max(len(boxes), 1) or turn % 6 == 0:
                views = search_views(frame.size)
                taken = [face.box for face in faces]
                faces += _new_faces(frame, views[:1] + views[4:] * (turn % 18 == 0), taken)
                faces = faces or _new_faces(frame, views[1:])
            for face, identity in zip(faces, self.recognise(faces), strict=True):
                if identity.samples[-1].reading is not face.reading:
                    identity.samples.append(face.cropped())
            boxes = [face.box for face in faces]
        self._merge_doubles()
        for identity in self.known:
            identity.box, identity.time = identity.samples[0].box, identity.samples[0].frame.time

    def _merge_doubles(self) -> None:
        """Someone who was first taken for a stranger, and never seen beside their double, is that double.

        One who was only ever seen in part is forgotten.
        """
        kept: list[Identity] = []
        for identity in sorted(self.known, key=lambda one: (one.person is None, -len(one.samples))):
            times = {detection.frame.time for detection in identity.samples}
            for other in kept:
                apart = times.isdisjoint(detection.frame.time for detection in other.samples)
                if apart and not any(detection.whole for detection in identity.samples):
                    break
                fleeting = len(times) <= max(1, len(other.samples) // 10)
                if apart and resemblance(other.descriptors, identity.descriptors) > _SAME - 0.14 * fleeting:
                    other.samples = sorted(other.samples + identity.samples, key=lambda seen: seen.frame.time)
                    break
            else:
                kept.append(identity)
        self.known = kept

    def search(self, frame: Frame, present: list[Identity], urgent: bool) -> list[Detection]:
        """Faces in the frame besides those of the people present. Most frames are not searched at all."""
        missing = sorted((one for one in self.known if one not in present), key=lambda one: abs(one.time - frame.time))
        boxes = [identity.box for identity in present]
        # The landmark model holds on to a half-covered or blurred face that the detector would pass over.
        just_lost = [
            identity.box for identity in missing if identity.number is not None and frame.time - identity.time < 0.3
        ]
        faces = _faces_near(frame, just_lost, boxes)
        boxes += [face.box for face in faces]
        if urgent or not present:
            views = list(self._views(frame, missing, 16 if urgent else 2))
        else:
            views = self._scout(frame, missing, boxes)
        return [face for face in faces + _new_faces(frame, views, boxes) if _can_be_told(face, missing)]

    def _scout(self, frame: Frame, missing: list[Identity], boxes: list[Box]) -> list[Box]:
        """Views that showed someone else a few frames ago. They were looked at meanwhile, in another thread."""
        if self._scouting:
            index, views, faces = self._scouting
            if frame.index < index + (2 if missing else _SCOUT_FRAMES):
                return []
            self._scouting = None
            if faces.result():
                return views
        if missing or frame.time - self._scouted_at > _SCOUTING_PAUSE:
            views, self._scouted_at = list(self._views(frame, missing, 1)), frame.time
            self._scouting = frame.index, views, helper("scout", urgent=False).submit(faces_in, frame, views, boxes)
        return []

    def _views(self, frame: Frame, missing: list[Identity], effort: int) -> Iterator[Box]:
        """The whole picture, the places where the missing were seen, and one of the other views in turn."""
        whole, *others = search_views(frame.size)
        turn = next(self._searches)
        yield whole
        for identity in missing[:effort]:
            if (
                identity.box.side < 0.2 * whole.side or np.cos(identity.box.angle) < 0.8
            ):  # the whole would not show them
                yield Box(identity.box.centre, min(4 * identity.box.side, whole.side), identity.box.angle)
        if effort > 1 or turn % 3 == 0:
            yield others[(turn if effort > 1 else turn // 3) % len(others)]


def matched(people: Sequence[Person], identities: Sequence[Identity]) -> dict[Identity, Person]:
    """Who each of some people, who were learnt elsewhere, is: by their looks, and among equals the one seen most.

    The best match always holds. Any other must be a fair likeness, since that person may be absent.
    """
    likeness = np.array([[_likeness(person, identity) for identity in identities] for person in people])
    scores = likeness + 0.05 * np.log([len(identity.samples) for identity in identities])
    matches: dict[Identity, Person] = {}
    while scores.size and np.isfinite(scores.max()):
        row, column = divmod(int(scores.argmax()), len(identities))
        if not matches or likeness[row, column] > _ALIKE:
            matches[identities[column]] = people[row]
        scores[row], scores[:, column] = -np.inf, -np.inf
    return matches


def _likeness(person: Person, identity: Identity) -> float:
    return 0 if person.image is None else resemblance(identity.descriptors, [descriptor_of(person.image)])


def _can_be_told(detection: Detection, missing: list[Identity]) -> bool:
    """Half a face at the picture's edge may be a stranger's or a missing person's, so more of it is waited for."""
    return detection.whole or not missing or any(identity.similarity(detection) > _SAME for identity in missing)


def _faces_near(frame: Frame, boxes: list[Box], known: Iterable[Box] = ()) -> list[Detection]:
    faces, taken = [], list(known)
    for box in boxes:
        face = detect(frame, box, SURE)
        if face and np.hypot(*(face.box.centre - box.centre)) > 0.03 * box.side:
            face = detect(frame, face.box, SURE)
        if face and not any(face.box.overlaps(other) for other in taken):
            taken.append(face.box)
            faces.append(face)
    return faces


def _new_faces(frame: Frame, views: Iterable[Box], known: Iterable[Box] = ()) -> list[Detection]:
    found = (detect(frame, Box.around(landmarks), 0) for landmarks in faces_in(frame, views, known))
    return [face for face in found if face]

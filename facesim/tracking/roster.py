"""Who is who: faces are found, numbered, and known again when they return."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from facesim.tracking.even_landmarks import even_landmarks
from facesim.tracking.person import Person
from facesim.tracking.sighting import Sighting, likeness_of, resemblance
from facesim.vision.ahead import helper
from facesim.vision.detection import SURE, faces_in, search_views
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box

MOST_SIGHTINGS = 36
_SAME = 0.72  # the least resemblance between two sightings of one person
_SCOUTING_PAUSE = 0.75  # [s], while nobody is missing
_SCOUT_FRAMES = 12  # that a scout may take, while nobody is missing; waiting for it sooner stalls the fit
_REMEMBERED = 64  # people; the one who has been away longest is forgotten


@dataclass(eq=False)
class Acquaintance:
    sightings: list[Sighting]
    box: Box
    """Where they were last seen."""
    time: float
    """And when [s]."""
    person: Person | None = None
    settled: bool = False
    """Whether there is no more to learn about them."""
    number: int | None = None
    glimpses: deque[np.ndarray] = field(default_factory=lambda: deque(maxlen=8))
    """Likenesses from later on, since light and pose change."""

    @property
    def likenesses(self) -> list[np.ndarray]:
        return [*(sighting.likeness for sighting in self.sightings), *self.glimpses]

    def claim_to(self, sighting: Sighting) -> float:
        """Their resemblance to a sighting, with a little added for being where it is, and for having been followed.

        A blurred face resembles nobody, so it is taken for whoever was there a moment ago.
        """
        there = self.box.overlaps(sighting.box)
        bonus = 0.04 * there + 0.03 * (self.number is not None)
        if there and abs(sighting.frame.time - self.time) < 0.5:
            usual = float(np.median([known.sharpness for known in self.sightings[-8:]]))
            bonus += min(max(0.9 - sighting.sharpness / (usual + 1e-6), 0) * 1.5, 0.25)
        return resemblance(self.likenesses, [sighting.likeness]) + bonus


class Roster:
    def __init__(self) -> None:
        self.known: list[Acquaintance] = []
        self._searches = count()
        self._scouted_at = 0.0
        self._scouting: tuple[int, list[Box], Future[list[np.ndarray]]] | None = None

    def recognise(self, sightings: list[Sighting], present: Iterable[Acquaintance] = ()) -> list[Acquaintance]:
        """Who each sighting from one frame is, given who else is in it. A stranger becomes known."""
        absent = [someone for someone in self.known if someone not in list(present)]
        scores = np.array([[someone.claim_to(sighting) for someone in absent] for sighting in sightings])
        matches: dict[int, Acquaintance] = {}
        while scores.size and scores.max() > _SAME:
            row, column = divmod(int(scores.argmax()), len(absent))
            matches[row] = absent[column]
            scores[row], scores[:, column] = -1, -1
        for row, sighting in enumerate(sightings):
            if row not in matches:
                matches[row] = Acquaintance([sighting], sighting.box, sighting.frame.time)
                self.known.append(matches[row])
            matches[row].box, matches[row].time = sighting.box, sighting.frame.time
        if len(self.known) > _REMEMBERED:
            self.known = sorted(self.known, key=lambda someone: someone.time)[-_REMEMBERED:]
        return [matches[row] for row in range(len(sightings))]

    def likeliest(self, person: Person) -> Acquaintance:
        """Who looks most like a person who was learnt elsewhere; among equals, the one seen most."""
        looks = None if person.image is None else likeness_of(person.image)

        def claim(someone: Acquaintance) -> float:
            return (0 if looks is None else resemblance(someone.likenesses, [looks])) + 0.05 * np.log(
                len(someone.sightings)
            )

        return max(self.known, key=claim)

    def survey(self, frames: Iterable[Frame]) -> None:
        """Collect sightings of everyone in frames that are spread through the footage."""
        boxes: list[Box] = []
        for turn, frame in enumerate(frames):
            faces = _faces_near(frame, boxes)
            if len(faces) < max(len(boxes), 1) or turn % 6 == 0:
                views = search_views(frame.size)
                taken = [Box.around(landmarks) for landmarks in faces]
                faces += _new_faces(frame, views[:1] + views[4:] * (turn % 18 == 0), taken)
                faces = faces or _new_faces(frame, views[1:])
            sightings = [Sighting.of(frame, landmarks) for landmarks in faces]
            for sighting, someone in zip(sightings, self.recognise(sightings), strict=True):
                if someone.sightings[-1] is not sighting:
                    someone.sightings.append(sighting)
            boxes = [sighting.box for sighting in sightings]
        self._merge_doubles()
        for someone in self.known:
            someone.box, someone.time = someone.sightings[0].box, someone.sightings[0].frame.time

    def _merge_doubles(self) -> None:
        """Someone who was first taken for a stranger, and never seen beside their double, is that double.

        One who was only ever seen in part is forgotten.
        """
        kept: list[Acquaintance] = []
        for someone in sorted(self.known, key=lambda one: (one.person is None, -len(one.sightings))):
            times = {sighting.frame.time for sighting in someone.sightings}
            for other in kept:
                apart = times.isdisjoint(sighting.frame.time for sighting in other.sightings)
                if apart and not any(sighting.whole for sighting in someone.sightings):
                    break
                fleeting = len(times) <= max(1, len(other.sightings) // 10)
                if apart and resemblance(other.likenesses, someone.likenesses) > _SAME - 0.14 * fleeting:
                    other.sightings = sorted(other.sightings + someone.sightings, key=lambda seen: seen.frame.time)
                    break
            else:
                kept.append(someone)
        self.known = kept

    def search(self, frame: Frame, present: list[Acquaintance], urgent: bool) -> list[Sighting]:
        """Faces in the frame besides those of the people present. Most frames are not searched at all."""
        missing = sorted((one for one in self.known if one not in present), key=lambda one: abs(one.time - frame.time))
        boxes = [someone.box for someone in present]
        # The landmark model holds on to a half-covered or blurred face that the detector would pass over.
        just_lost = [
            someone.box for someone in missing if someone.number is not None and frame.time - someone.time < 0.3
        ]
        faces = _faces_near(frame, just_lost, boxes)
        boxes += [Box.around(landmarks) for landmarks in faces]
        if urgent or not present:
            views = list(self._views(frame, missing, 16 if urgent else 2))
        else:
            views = self._scout(frame, missing, boxes)
        sightings = [Sighting.of(frame, found) for found in faces + _new_faces(frame, views, boxes)]
        return [sighting for sighting in sightings if _can_be_told(sighting, missing)]

    def _scout(self, frame: Frame, missing: list[Acquaintance], boxes: list[Box]) -> list[Box]:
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

    def _views(self, frame: Frame, missing: list[Acquaintance], effort: int) -> Iterator[Box]:
        """The whole picture, the places where the missing were seen, and one of the other views in turn."""
        whole, *others = search_views(frame.size)
        turn = next(self._searches)
        yield whole
        for someone in missing[:effort]:
            if someone.box.side < 0.2 * whole.side or np.cos(someone.box.angle) < 0.8:  # the whole would not show them
                yield Box(someone.box.centre, min(4 * someone.box.side, whole.side), someone.box.angle)
        if effort > 1 or turn % 3 == 0:
            yield others[(turn if effort > 1 else turn // 3) % len(others)]


def _can_be_told(sighting: Sighting, missing: list[Acquaintance]) -> bool:
    """Half a face at the picture's edge may be a stranger's or a missing person's, so more of it is waited for."""
    return sighting.whole or not missing or any(someone.claim_to(sighting) > _SAME for someone in missing)


def _faces_near(frame: Frame, boxes: list[Box], known: Iterable[Box] = ()) -> list[np.ndarray]:
    faces, taken = [], list(known)
    for box in boxes:
        landmarks = even_landmarks(frame, box, SURE)
        if landmarks is not None and np.hypot(*(Box.around(landmarks).centre - box.centre)) > 0.03 * box.side:
            landmarks = even_landmarks(frame, Box.around(landmarks), SURE)
        if landmarks is not None and not any(Box.around(landmarks).overlaps(other) for other in taken):
            taken.append(Box.around(landmarks))
            faces.append(landmarks)
    return faces


def _new_faces(frame: Frame, views: Iterable[Box], known: Iterable[Box] = ()) -> list[np.ndarray]:
    found = (even_landmarks(frame, Box.around(landmarks), 0) for landmarks in faces_in(frame, views, known))
    return [landmarks for landmarks in found if landmarks is not None]

"""Who is who. A face is taken for whoever was just there, and failing that, for whoever it looks like."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from facesim.tracking.descriptor import Looks, colour_distance, descriptor_of, likeness, resemblance
from facesim.tracking.detection import Detection
from facesim.tracking.person import Person
from facesim.tracking.search import Missing, Search
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box
from facesim.vision.tiles import Tile, tile_around

MOST_SAMPLES = 36
_SAME = 0.72  # the least likeness between two sights of one person
_ALIKE = 0.7  # the least resemblance, where one is a resting face from other footage
_REMEMBERED = 64  # people; the one who has been away longest is forgotten
_JUST_NOW = 0.6  # [s]
# Distances between colours [levels]: what a moment, a turn of the head and a mask can do to one person's.
_LITTLE, _SOME, _MUCH = 14, 28, 40
_UNSEEN, _ALLOWED_IN_TIME = (0, 0.1, 0.3, 2, 3, 6), (_LITTLE, _SOME, 200, 200, _MUCH, _LITTLE + 3)
"""By the time [s] for which someone is unseen. A change from one frame to the next is a cut. Nobody else takes their
place within a second or two, whatever covers it, but in the end someone may."""
_TURN = 12, 30  # [degrees]
_PACE = 2.5  # [boxes/s], a walk


@dataclass(eq=False)
class Trail:
    """The last sight of someone who has vanished."""

    looks: Looks
    facing: np.ndarray
    """Where their nose pointed, (3,)."""
    whole: bool
    """False if they were leaving the picture, where others may enter it."""
    covered: bool
    since: float
    """The first frame without them [s]."""
    cut: bool = False
    """Whether the scene has changed since."""


@dataclass(eq=False)
class Identity:
    box: Box
    """Where they were last seen."""
    time: float
    """And when [s]."""
    samples: list[Detection] = field(default_factory=list)
    """Spread through the footage, to calibrate them by."""
    recent: deque[Looks] = field(default_factory=lambda: deque(maxlen=8))
    """From later on, since light and pose change."""
    beside: set["Identity"] = field(default_factory=set)
    """Those whom they were seen with, and so are not."""
    trail: Trail | None = None
    tile: Tile | None = None
    """Of a call, that holds them."""
    tiled_at: Box | None = None
    """Where they were when that was looked for."""
    person: Person | None = None
    calibrated: bool = False
    """Whether there is no more to learn about them."""
    named: bool = False
    """Whether their person is the neutral face that the user gave."""
    followed: bool = False
    """Whether they have ever been. Others are known from the survey alone."""
    number: int | None = None
    same_as: "Identity | None" = None
    """Whom they turned out to be."""

    @property
    def looks(self) -> list[Looks]:
        return [*(detection.looks for detection in self.samples), *self.recent]

    @property
    def final(self) -> "Identity":
        return self.same_as.final if self.same_as else self

    def similarity(self, detection: Detection) -> float:
        """Their likeness to a detection, with a little added for having been followed and for being where it is.

        A covered face is like nobody, so more is added if they were there a moment ago.
        """
        bonus = 0.03 * self.followed
        if self.box.overlaps(detection.box) and self._colour_distance(detection) < _MUCH:
            bonus += 0.04
            covered = detection.reading.hidden.any() or self.samples[-1].reading.hidden.any()
            bonus += 0.2 * (covered and abs(detection.frame.time - self.time) < _JUST_NOW)
        return likeness(self.looks, [detection.looks]) + bonus

    def continuity(self, detection: Detection) -> float:
        """0 unless a detection carries on from where they vanished, in place, size and colours; then up to 1."""
        trail, box = self.trail, detection.box
        if not trail or not 1 / 1.6 < box.side / self.box.side < 1.6:
            return 0
        unseen = 0 if trail.cut else detection.frame.time - trail.since
        apart = float(np.hypot(*(box.centre - self.box.centre))) / max(box.side, self.box.side)
        if apart > 0.5 + _PACE * min(unseen, _JUST_NOW):
            return 0
        turn = np.degrees(np.arccos(min(trail.facing @ detection.alignment.rotation[:, 2], 1)))
        allowed = float(max(np.interp(unseen, _UNSEEN, _ALLOWED_IN_TIME), np.interp(turn, _TURN, (_LITTLE, _SOME))))
        if not trail.cut and (trail.covered or detection.reading.hidden.any()):
            allowed = max(allowed, _MUCH)
        allowed = min(allowed, _SOME if apart > 0.6 else np.inf if trail.whole else _MUCH)
        return 1 / (1 + apart) if self._colour_distance(detection) < allowed else 0

    def arrive(self, detection: Detection) -> None:
        """They have been found. If they are somewhere new, a call's tiles may have been laid out anew."""
        box, before = detection.box, self.tiled_at
        self.box, self.time, self.trail = box, detection.frame.time, None
        moved = np.hypot(*(box.centre - before.centre)) + 2 * abs(box.side - before.side) if before else np.inf
        if moved > 0.6 * box.side or (self.tile and not self.tile.holds(box.centre)):
            self.tile, self.tiled_at = tile_around(detection.frame, box), box

    def vanish(self, last: Detection, time: float) -> None:
        self.trail = Trail(last.looks, last.alignment.rotation[:, 2], last.whole, bool(last.reading.hidden.any()), time)

    def _colour_distance(self, detection: Detection) -> float:
        looks = [*self.looks, self.trail.looks] if self.trail else self.looks
        return float(colour_distance(looks, [detection.looks]).min())


class Identities:
    def __init__(self) -> None:
        self.known: list[Identity] = []
        self.search = Search()

    def survey(self, frames: Iterable[Frame]) -> None:
        """Collect detections of everyone in frames that are spread through the footage."""
        for faces in self.search.skimmed(frames):
            for face, identity in zip(faces, self.recognise(faces), strict=True):
                if identity.samples[-1].reading is not face.reading:
                    identity.samples.append(face.cropped(identity.tile))
        self._merge_doubles()
        for identity in self.known:
            identity.box, identity.time = identity.samples[0].box, identity.samples[0].frame.time

    def find(self, frame: Frame, present: list[Identity], urgent: bool) -> list[tuple[Identity, Detection]]:
        """Whoever is in the frame besides the people present."""
        absent = [one for one in self.known if one not in present]
        missing = [Missing(one.box, one.time, one.followed) for one in absent]
        faces = self.search.others(frame, [one.box for one in present], missing, urgent)
        faces = [face for face in faces if _can_be_told(face, absent)]
        return list(zip(self.recognise(faces, present), faces, strict=True)) if faces else []

    def recognise(self, detections: list[Detection], present: Iterable[Identity] = ()) -> list[Identity]:
        """Who each detection from one frame is, given who else is in it. A stranger becomes known."""
        present = list(present)
        absent = [identity for identity in self.known if identity not in present]
        scores = np.array([_scores(detection, absent) for detection in detections])
        matches: dict[int, Identity] = {}
        while scores.size and scores.max() > _SAME:
            row, column = divmod(int(scores.argmax()), len(absent))
            matches[row] = absent[column]
            scores[row], scores[:, column] = -1, -1
        for row, detection in enumerate(detections):
            if row not in matches:
                matches[row] = Identity(detection.box, detection.frame.time)
                self.known.append(matches[row])
            (identity := matches[row]).arrive(detection)
            identity.samples = identity.samples or [detection.cropped(identity.tile)]
        for one, other in permutations([*present, *matches.values()], 2):
            one.beside.add(other)
        while len(self.known) > _REMEMBERED:
            self._forget(min(self.known, key=lambda identity: identity.time))
        return [matches[row] for row in range(len(detections))]

    def watch_scene(self, frame: Frame, earlier: Frame) -> None:
        """Note a cut, or a fade to nothing, while someone is unseen."""
        trails = [identity.trail for identity in self.known if identity.trail and not identity.trail.cut]
        if trails and (frame.is_cut_from(earlier) or frame.is_blank):
            for trail in trails:
                trail.cut = True

    def double_of(self, identity: Identity, looks: Looks) -> Identity | None:
        """Someone who was taken for another person, but was never seen beside this one and has their present looks.

        Two who both have a number already are left as they are.
        """
        others = [
            other
            for other in self.known
            if other is not identity and other not in identity.beside and None in (other.number, identity.number)
        ]
        scores = [likeness(other.looks, [looks]) for other in others]
        return others[int(np.argmax(scores))] if others and max(scores) > _SAME + 0.06 else None

    def merge(self, kept: Identity, double: Identity) -> None:
        """Make two one, who is calibrated as the better known of them was."""
        best = max(kept, double, key=lambda one: (one.named, len(one.samples)))
        kept.person, kept.calibrated, kept.named = best.person, best.calibrated, best.named
        kept.samples = sorted(kept.samples + double.samples, key=lambda seen: seen.frame.time)[: 2 * MOST_SAMPLES]
        kept.recent.extend(double.recent)
        kept.number = double.number if kept.number is None else kept.number
        kept.beside |= double.beside
        for other in double.beside:
            other.beside.add(kept)
        double.same_as = kept
        self._forget(double)

    def _merge_doubles(self) -> None:
        """Someone who was first taken for a stranger, and never seen beside their double, is that double.

        One who was only ever seen in part is forgotten.
        """
        kept: list[Identity] = []
        for identity in sorted(self.known, key=lambda one: (not one.named, -len(one.samples))):
            for other in (other for other in kept if other not in identity.beside):
                if not any(detection.whole for detection in identity.samples):
                    self._forget(identity)
                    break
                fleeting = len(identity.samples) <= max(1, len(other.samples) // 10)
                fleeting &= bool(colour_distance(other.looks, identity.looks).min() < _MUCH)
                if likeness(other.looks, identity.looks) > _SAME - 0.14 * fleeting:
                    self.merge(other, identity)
                    break
            else:
                kept.append(identity)
        self.known = kept

    def _forget(self, identity: Identity) -> None:
        self.known.remove(identity)
        for other in identity.beside:
            other.beside.discard(identity)


def matched(people: Sequence[Person], identities: Sequence[Identity]) -> dict[Identity, Person]:
    """Who each of some people, who were learnt elsewhere, is: by their looks, and among equals the one seen most.

    The best match always holds. Any other must be a fair likeness, since that person may be absent.
    """
    alike = np.array([[_likeness(person, identity) for identity in identities] for person in people])
    scores = alike + 0.05 * np.log([len(identity.samples) for identity in identities])
    matches: dict[Identity, Person] = {}
    while scores.size and np.isfinite(scores.max()):
        row, column = divmod(int(scores.argmax()), len(identities))
        if not matches or alike[row, column] > _ALIKE:
            matches[identities[column]] = people[row]
        scores[row], scores[:, column] = -np.inf, -np.inf
    return matches


def _likeness(person: Person, identity: Identity) -> float:
    if person.image is None:
        return 0
    return float(resemblance([one.descriptor for one in identity.looks], [descriptor_of(person.image)]).max())


def _scores(detection: Detection, candidates: list[Identity]) -> list[float]:
    """Place outweighs looks, unless those are of someone who is known to be another person."""
    alike = {one: one.similarity(detection) for one in candidates}

    def placed(one: Identity) -> float:
        rivalled = any(alike.get(other, 0) > max(_SAME, alike[one]) for other in one.beside)
        return 0 if rivalled else one.continuity(detection)

    return [alike[one] + 3 * placed(one) for one in candidates]


def _can_be_told(detection: Detection, missing: list[Identity]) -> bool:
    """Half a face at the picture's edge may be a stranger's or a missing person's, so more of it is waited for."""
    return detection.whole or not missing or max(_scores(detection, missing)) > _SAME

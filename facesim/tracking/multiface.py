"""Every face in some footage: finding, following and smoothing them, and giving out each frame once it is final."""

import math
import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count, pairwise

from facesim.errors import FacesimWarning
from facesim.tracking import tracker
from facesim.tracking.calibration import calibrate
from facesim.tracking.camera import Camera
from facesim.tracking.detection import Detection
from facesim.tracking.estimation.kalman import Gaussian, Smoother
from facesim.tracking.identities import Identities, Identity, matched
from facesim.tracking.keyframes import EVERY_FRAME, Policy
from facesim.tracking.measurements.protocol import Measurement
from facesim.tracking.person import Person
from facesim.tracking.results import FaceFit, FrameFit, Provenance, face_fit
from facesim.tracking.tracker import FaceState, Unmeasured
from facesim.vision.frame import Frame
from facesim.vision.limits import MIN_FACE_WIDTH

_LAG, _BLOCK = 8, 24  # frames
_WAITING_PIXELS = 150_000_000  # in the frames that wait for the smoother
_LONGEST_BRIDGE = 0.26  # [s] between the frames on either side of a cover
_RECALIBRATE_AT = (4, 12, 36)  # samples
_SAMPLE_PAUSE = 0.4  # [s]
_REST_SAMPLES = 18
_PROBATION = 6.0  # [s] for which a new face may go without a number
_KEPT_DOWN_TO = 0.85 * MIN_FACE_WIDTH  # lest a face of that width come and go


@dataclass(frozen=True)
class Settings:
    measurements: Sequence[Measurement]
    fov: float | None
    millimetres: float
    causal: bool
    policy: Policy
    keep_pictures: bool
    resting: tuple[float, float] | None = None
    """The start and end [s] of a time at rest that is still to come."""


@dataclass(eq=False)
class _Pending:
    """A frame whose faces are not all final yet."""

    fit: FrameFit
    expected: list[Identity] = field(default_factory=list)
    """In the order in which they were found."""
    faces: dict[Identity, FaceFit] = field(default_factory=dict)
    """They have no numbers yet."""


@dataclass(eq=False)
class _Followed:
    state: FaceState
    smoother: Smoother[tuple[_Pending, Provenance]]
    sampled_at: float
    provenance: Provenance
    """Of the last keyframe."""
    frames: deque[_Pending] = field(default_factory=deque)
    """Those that have no estimate yet."""

    @property
    def covered(self) -> bool:
        return any(frame.covered for frame in self.state.waiting)


class MultiFaceTracker:
    """`known` are the people to take the first strangers for, where footage could not be surveyed beforehand."""

    def __init__(self, identities: Identities, settings: Settings, known: Sequence[Person] = ()) -> None:
        self.identities, self._settings, self._known = identities, settings, list(known)
        self._followed: dict[Identity, _Followed] = {}
        self._pending: deque[_Pending] = deque()
        self._numbers = count()
        self._last: Frame | None = None
        self._resting = settings.resting
        self._at_rest: dict[Identity, list[Detection]] = {}

    @property
    def knows_everyone(self) -> bool:
        """Whether all that it knows of people is in its `identities`."""
        return not self._known

    def follow(self, frames: Iterable[Frame]) -> Iterator[FrameFit]:
        """The fit of each frame, in order."""
        if self._settings.causal:
            for frame in frames:
                yield from self.step(frame)
        else:
            for this, following in pairwise(chain(frames, [None])):
                assert this
                yield from self.step(this, last=following is None)
        for identity in list(self._followed):
            self._drop(identity)
        yield from self._final(None)

    def step(self, frame: Frame, last: bool = False) -> Iterator[FrameFit]:
        """Take in a frame, and give the frames that are now final. The `last` is never skipped."""
        kept = frame if self._settings.keep_pictures else frame.without_picture()
        self._pending.append(pending := _Pending(FrameFit(frame.index, frame.time, kept)))
        if self._resting and frame.time > self._resting[1]:
            self._adopt_rest(*self._resting)
        before = self._in_view()
        present: list[Identity] = []
        for identity in before:
            earlier = self._followed[identity].state
            state = tracker.step(earlier, frame, EVERY_FRAME if last else self._settings.policy)
            if state and self._stands(identity, state.detection, present):
                present.append(identity)
                self._record(identity, state, pending)
            else:
                identity.vanish(earlier.detection, frame.time)
        self.identities.watch_scene(frame, self._last or frame)
        urgent, self._last = not self._last or len(present) < len(before), frame
        for identity, detection in self.identities.find(frame, present, urgent):
            present.append(identity)
            self._record(identity, self._found(identity, detection), pending)
        for identity in [one for one in self._followed if one not in present]:
            self._missed(identity, frame, pending, present)
        for identity in present:
            self._study(identity)
        pending.fit.left_out = self.identities.search.left_out
        return self._final(frame.size)

    def _stands(self, identity: Identity, detection: Detection, others: list[Identity]) -> bool:
        """Whether a face that was followed has not slid onto another, left its tile or dwindled."""
        if any(detection.box.overlaps(other.box) for other in others):
            return False
        in_tile = identity.tile is None or identity.tile.holds(detection.box.centre)
        return in_tile and self.identities.search.keeps(detection, _KEPT_DOWN_TO)

    def _in_view(self) -> list[Identity]:
        return [one for one, face in self._followed.items() if not face.covered]

    def _found(self, identity: Identity, detection: Detection) -> FaceState:
        """The state of someone who was not in view."""
        followed = self._followed.get(identity)
        if followed and _films(followed.state.keyframe.view.camera, identity, detection):
            return tracker.resume(followed.state, detection)
        return self._start(identity, detection)

    def _start(self, identity: Identity, detection: Detection) -> FaceState:
        if identity in self._followed:
            self._drop(identity)
        fov, size = self._settings.fov, detection.frame.size
        if identity.person is None:
            known = matched(self._known, [identity]).get(identity)
            identity.person = calibrate(identity.samples, fov, known=known)
            if known:
                identity.calibrated = identity.named = True
                self._known.remove(known)
        identity.followed = True
        camera = identity.person.camera
        if fov or camera is None or not _films(camera, identity, detection):
            camera = Camera.of(size, fov, detection.alignment.scale, identity.tile)
        state = tracker.start(identity.person, camera, self._settings.measurements, detection)
        self._followed[identity] = _Followed(
            state, self._smoother(size), detection.frame.time, Provenance.of(state.keyframe)
        )
        return state

    def _smoother(self, size: tuple[int, int]) -> Smoother[tuple[_Pending, Provenance]]:
        if self._settings.causal:
            return Smoother(0, 1)
        room = min(_WAITING_PIXELS / (size[0] * size[1] * (_LAG + _BLOCK)), 1)
        return Smoother(math.ceil(_LAG * room**0.5), math.ceil(_BLOCK * room))

    def _record(self, identity: Identity, state: FaceState, pending: _Pending) -> None:
        identity.box, identity.time = state.detection.box, pending.fit.time
        self._advance(identity, state, pending)

    def _study(self, identity: Identity) -> None:
        """Now and then, learn from a face that has just been measured."""
        followed = self._followed[identity]
        detection = followed.state.detection
        if followed.state.waiting:
            return
        if self._resting and identity.time >= self._resting[0]:
            samples, (start, end) = self._at_rest.setdefault(identity, []), self._resting
            if not samples or identity.time - samples[-1].frame.time > (end - start) / _REST_SAMPLES:
                samples.append(detection.cropped(identity.tile))
        settled = identity.calibrated and identity.number is not None
        due = identity.time - followed.sampled_at > _SAMPLE_PAUSE * (5 if settled else 1)
        if due and not followed.state.keyframe.view.hidden.any():
            followed.sampled_at = identity.time
            self._join(identity, detection)
            self._sample(identity, detection)

    def _join(self, identity: Identity, detection: Detection) -> None:
        """Someone who came back turned or covered, and was taken for a stranger, may show now who they are."""
        double = self.identities.double_of(identity, detection.looks)
        if double and double not in self._followed:
            self.identities.merge(identity, double)
            if identity.person is not self._followed[identity].provenance.person:
                self._start(identity, detection)

    def _adopt_rest(self, start: float, end: float) -> None:
        """The time at rest is over, and everyone who was seen in it is learnt from it."""
        if not self._at_rest:
            message = f"no face was seen from {start:g} to {end:g} s, so the neutral face is estimated instead"
            warnings.warn(message, FacesimWarning, stacklevel=2)
        for identity, samples in self._at_rest.items():
            identity = identity.final
            identity.person = calibrate(samples, self._settings.fov, at_rest=True)
            identity.calibrated = identity.named = True
            if identity in self._followed:
                self._start(identity, self._followed[identity].state.detection)
        self._resting, self._at_rest = None, {}

    def _advance(self, identity: Identity, state: FaceState, pending: _Pending | None) -> None:
        """Take on a face's next state, and pass its new estimates to the smoother."""
        followed = self._followed[identity]
        followed.state = state
        if pending:
            pending.expected.append(identity)
            followed.frames.append(pending)
        earlier = followed.provenance
        latest = followed.provenance = Provenance.of(state.keyframe) if state.estimates else earlier
        for estimate in state.estimates:
            item = (
                followed.frames.popleft(),
                earlier.before(latest, estimate.unmeasured) if estimate.unmeasured else latest,
            )
            self._deliver(identity, followed.smoother.push(item, estimate.belief, estimate.dynamics))

    def _sample(self, identity: Identity, detection: Detection) -> None:
        """Remember how someone looks now. One who was not surveyed is calibrated anew as samples gather."""
        if identity.calibrated:
            identity.recent.append(detection.looks)
            return
        identity.samples.append(detection.cropped(identity.tile))
        identity.calibrated = len(identity.samples) >= _RECALIBRATE_AT[-1]
        if len(identity.samples) in _RECALIBRATE_AT:
            identity.person = None
            self._start(identity, detection)

    def _missed(self, identity: Identity, frame: Frame, pending: _Pending, present: list[Identity]) -> None:
        """A face that vanishes from a scene that stays, and leaves no other in its place, is covered for now.

        A camera cannot wait to see.
        """
        state = self._followed[identity].state
        if (
            self._settings.causal
            or frame.time - identity.time >= _LONGEST_BRIDGE
            or frame.is_cut_from(state.detection.frame)
            or any(identity.box.overlaps(other.box) for other in present)
        ):
            self._drop(identity)
        else:
            self._advance(identity, tracker.wait(state, Unmeasured(frame.time)), pending)

    def _drop(self, identity: Identity) -> None:
        self._advance(identity, tracker.finish(self._followed[identity].state), None)
        followed = self._followed.pop(identity)
        self._deliver(identity, followed.smoother.flush())
        while followed.frames:
            followed.frames.popleft().expected.remove(identity)

    def _deliver(self, identity: Identity, final: list[tuple[tuple[_Pending, Provenance], Gaussian]]) -> None:
        for (pending, provenance), belief in final:
            pending.faces[identity] = face_fit(-1, belief, provenance, self._settings.millimetres)

    def _final(self, size: tuple[int, int] | None) -> Iterator[FrameFit]:
        """The frames that are complete, of a `size` unless the footage has ended. Faces get their numbers here."""
        while self._pending and len((first := self._pending[0]).faces) == len(first.expected):
            if size and self._awaits_stranger(first, size):
                return
            self._pending.popleft()
            faces: dict[int, FaceFit] = {}
            for identity in first.expected:
                if (person := identity.final).number is None:
                    person.number = next(self._numbers)
                faces.setdefault(person.number, replace(first.faces[identity], number=person.number))
            first.fit.faces = [faces[number] for number in sorted(faces)]
            yield first.fit

    def _awaits_stranger(self, pending: _Pending, size: tuple[int, int]) -> bool:
        """A file's frames wait a while with a new face that may yet turn out to be someone who has a number."""
        strangers = [identity.final for identity in pending.expected if identity.final.number is None]
        if self._settings.causal or not strangers or len(self._pending) * size[0] * size[1] > 2 * _WAITING_PIXELS:
            return False
        return self._pending[-1].fit.time - pending.fit.time < _PROBATION and any(
            other.number is not None and other not in one.beside for one in strangers for other in self.identities.known
        )


def _films(camera: Camera, identity: Identity, detection: Detection) -> bool:
    return (camera.size, camera.tile) == (detection.frame.size, identity.tile)

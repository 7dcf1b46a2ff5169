"""Every face in some footage: finding, following and smoothing them, and giving out each frame once it is final."""

import math
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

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
from facesim.tracking.results import FrameFit, Provenance, face_fit
from facesim.tracking.tracker import FaceState, Unmeasured
from facesim.vision.ahead import helper
from facesim.vision.frame import Frame

_LAG, _BLOCK = 12, 30  # frames
_WAITING_PIXELS = 150_000_000  # in the frames that wait for the smoother
_LONGEST_BRIDGE = 0.26  # [s] between the frames on either side of a cover
_RECALIBRATE_AT = (4, 12, 36)  # samples
_SAMPLE_PAUSE = 0.4  # [s]
_REST_SAMPLES = 18


@dataclass(frozen=True)
class Settings:
    measurements: Sequence[Measurement]
    fov: float | None
    millimetres: float
    causal: bool
    policy: Policy
    face_id: int | None
    keep_pictures: bool
    resting: tuple[float, float] | None = None
    """The start and end [s] of a time at rest that is still to come."""


@dataclass(eq=False)
class _Pending:
    """A frame whose faces are not all final yet."""

    fit: FrameFit
    faces: int = 0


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
        self._identities, self._settings, self._known = identities, settings, list(known)
        self._followed: dict[Identity, _Followed] = {}
        self._pending: deque[_Pending] = deque()
        self._numbers = count()
        self._started = False
        self._resting = settings.resting
        self._at_rest: dict[Identity, list[Detection]] = {}

    def step(self, frame: Frame, last: bool = False) -> Iterator[FrameFit]:
        """Take in a frame, and give the frames that are now final. The `last` is never skipped."""
        kept = frame if self._settings.keep_pictures else frame.without_picture()
        self._pending.append(pending := _Pending(FrameFit(frame.index, frame.time, kept)))
        if self._resting and frame.time > self._resting[1]:
            self._adopt_rest(*self._resting)
        before = self._in_view()
        present: list[Identity] = []
        for identity in before:
            state = tracker.step(self._followed[identity].state, frame, EVERY_FRAME if last else self._settings.policy)
            if state and not any(state.detection.box.overlaps(other.box) for other in present):
                present.append(identity)
                self._record(identity, state, pending)
        urgent, self._started = not self._started or len(present) < len(before), True
        if found := self._identities.search(frame, present, urgent):
            for detection, identity in zip(found, self._identities.recognise(found, present), strict=True):
                present.append(identity)
                self._record(identity, self._found(identity, detection), pending)
        for identity in [one for one in self._followed if one not in present]:
            self._missed(identity, frame, pending)
        return self._final()

    def finish(self) -> Iterator[FrameFit]:
        for identity in list(self._followed):
            self._drop(identity)
        return self._final()

    def _in_view(self) -> list[Identity]:
        return sorted(
            (one for one, face in self._followed.items() if not face.covered), key=lambda one: one.number or 0
        )

    def _found(self, identity: Identity, detection: Detection) -> FaceState:
        """The state of someone who was not in view."""
        followed = self._followed.get(identity)
        if followed and followed.state.detection.frame.size == detection.frame.size:
            return tracker.resume(followed.state, detection)
        return self._start(identity, detection)

    def _start(self, identity: Identity, detection: Detection) -> FaceState:
        if identity in self._followed:
            self._drop(identity)
        fov, size = self._settings.fov, detection.frame.size
        if identity.person is None:
            known = matched(self._known, [identity]).get(identity)
            identity.person = calibrate(identity.samples, fov, known=known)
            identity.calibrated |= known is not None
            self._known = [person for person in self._known if person is not known]
        if identity.number is None:
            identity.number = next(self._numbers)
        camera = identity.person.camera
        if fov or camera is None or camera.size != size:
            camera = Camera.of(size, fov, detection.alignment.scale)
        state = tracker.start(identity.person, camera, self._settings.measurements, detection)
        self._followed[identity] = _Followed(
            state, self._smoother(size), detection.frame.time, Provenance.of(state.keyframe)
        )
        return state

    def _smoother(self, size: tuple[int, int]) -> Smoother[tuple[_Pending, Provenance]]:
        if self._settings.causal:
            return Smoother(0, 1)
        room = min(_WAITING_PIXELS / (size[0] * size[1] * (_LAG + 2 * _BLOCK)), 1)
        return Smoother(math.ceil(_LAG * room**0.5), math.ceil(_BLOCK * room), helper("smoother", urgent=False))

    def _record(self, identity: Identity, state: FaceState, pending: _Pending) -> None:
        identity.box, identity.time = state.detection.box, pending.fit.time
        self._advance(identity, state, pending)
        due = identity.time - self._followed[identity].sampled_at > _SAMPLE_PAUSE * (5 if identity.calibrated else 1)
        if due and not state.waiting and not state.keyframe.view.hidden.any():
            self._sample(identity, state.detection)
        if self._resting and identity.time >= self._resting[0]:
            samples, (start, end) = self._at_rest.setdefault(identity, []), self._resting
            if not samples or state.detection.frame.time - samples[-1].frame.time > (end - start) / _REST_SAMPLES:
                samples.append(state.detection.cropped())

    def _adopt_rest(self, start: float, end: float) -> None:
        """The time at rest is over, and everyone who was seen in it is learnt from it."""
        if not self._at_rest:
            message = f"no face was seen from {start:g} to {end:g} s, so the neutral face is estimated instead"
            warnings.warn(message, FacesimWarning, stacklevel=2)
        for identity, samples in self._at_rest.items():
            identity.person, identity.calibrated = calibrate(samples, self._settings.fov, at_rest=True), True
            if identity in self._followed:
                self._start(identity, self._followed[identity].state.detection)
        self._resting, self._at_rest = None, {}

    def _advance(self, identity: Identity, state: FaceState, pending: _Pending | None) -> None:
        """Take on a face's next state, and pass its new estimates to the smoother."""
        followed = self._followed[identity]
        followed.state = state
        if self._settings.face_id not in (None, identity.number):
            return
        if pending:
            pending.faces += 1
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
        self._followed[identity].sampled_at = detection.frame.time
        if identity.calibrated:
            identity.recent.append(detection.descriptor)
            return
        identity.samples.append(detection.cropped())
        identity.calibrated = len(identity.samples) >= _RECALIBRATE_AT[-1]
        if len(identity.samples) in _RECALIBRATE_AT:
            identity.person = None
            self._start(identity, detection)

    def _missed(self, identity: Identity, frame: Frame, pending: _Pending) -> None:
        """A face that vanishes while the scene stays is covered for now. A camera cannot wait to see."""
        state = self._followed[identity].state
        if (
            self._settings.causal
            or frame.time - identity.time >= _LONGEST_BRIDGE
            or frame.is_cut_from(state.detection.frame)
        ):
            self._drop(identity)
        else:
            self._advance(identity, tracker.wait(state, Unmeasured(frame.time)), pending)

    def _drop(self, identity: Identity) -> None:
        self._advance(identity, tracker.finish(self._followed[identity].state), None)
        followed = self._followed.pop(identity)
        self._deliver(identity, followed.smoother.flush())
        for pending in followed.frames:
            pending.faces -= 1

    def _deliver(self, identity: Identity, final: list[tuple[tuple[_Pending, Provenance], Gaussian]]) -> None:
        assert identity.number is not None
        for (pending, provenance), belief in final:
            pending.fit.faces.append(face_fit(identity.number, belief, provenance, self._settings.millimetres))

    def _final(self) -> Iterator[FrameFit]:
        while self._pending and len(self._pending[0].fit.faces) == self._pending[0].faces:
            fit = self._pending.popleft().fit
            fit.faces.sort(key=lambda face: face.number)
            yield fit

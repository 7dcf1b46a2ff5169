"""Every face in some footage, followed through it frame by frame."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from facesim.tracking.camera import Camera
from facesim.tracking.estimator import MUSCLES
from facesim.tracking.follower import Follower, Step
from facesim.tracking.kalman import Gaussian, Smoother
from facesim.tracking.learning import learn
from facesim.tracking.measurement import Measurement
from facesim.tracking.person import Person
from facesim.tracking.results import FaceFit, FrameFit
from facesim.tracking.roster import Acquaintance, Roster
from facesim.tracking.sighting import Sighting
from facesim.tracking.uncertainty import standard_deviations
from facesim.vision.frame import Frame

_LAG, _BLOCK = 5, 20  # measured frames
_WAITING_PIXELS = 120_000_000  # in the frames that wait for the smoother
_PLAIN_CHANGE = 0.25  # of an activation; a glance would notice it
_RELEARN_AT = (4, 12, 36)  # sightings
_SIGHTING_PAUSE = 0.4  # [s]


@dataclass(frozen=True)
class Patience:
    """Frames are interpolated instead of measured, until this much time [s] has passed or one is this surprising."""

    pause: float
    surprise: float


@dataclass(frozen=True)
class Settings:
    measure: type[Measurement]
    fov: float | None
    millimetres: float
    causal: bool
    fps: float
    patience: Patience
    face_id: int | None
    keep_pictures: bool


@dataclass(eq=False)
class _Waiting:
    """A frame whose faces are not all smoothed yet."""

    fit: FrameFit
    faces: int = 0
    surprises: dict[Acquaintance, float] = field(default_factory=dict)


@dataclass(eq=False)
class _Pursuit:
    follower: Follower
    smoother: Smoother[tuple[_Waiting, Step]]
    glimpsed_at: float
    skipped: deque[_Waiting] = field(default_factory=deque)
    last: tuple[float, FaceFit] | None = None
    """The latest final fit, and its time [s]."""


class Session:
    """`known` is the person to take the first stranger for, where footage could not be surveyed beforehand."""

    def __init__(self, roster: Roster, settings: Settings, known: Person | None = None) -> None:
        self._roster, self._settings, self._known = roster, settings, known
        self._pursuits: dict[Acquaintance, _Pursuit] = {}
        self._waiting: deque[_Waiting] = deque()
        self._numbers = count()
        self._started = False

    def step(self, frame: Frame, last: bool = False) -> Iterator[FrameFit]:
        """Take in a frame, and give the frames that are now final. The `last` is measured fully."""
        kept = frame if self._settings.keep_pictures else replace(frame, planes=(), stored_rgb=lambda: np.empty(0))
        waiting = _Waiting(FrameFit(frame.index, frame.time, kept))
        self._waiting.append(waiting)
        before = len(self._pursuits)
        for someone in list(self._pursuits):
            self._follow(someone, frame, waiting, last)
        urgent, self._started = not self._started or len(self._pursuits) < before, True
        if sightings := self._roster.search(frame, list(self._pursuits), urgent):
            for sighting, someone in zip(sightings, self._roster.recognise(sightings, self._pursuits), strict=True):
                self._pursue(someone, sighting)
                self._follow(someone, frame, waiting)
        return self._final()

    def finish(self) -> Iterator[FrameFit]:
        for someone in list(self._pursuits):
            self._drop(someone)
        return self._final()

    def _pursue(self, someone: Acquaintance, sighting: Sighting) -> None:
        fov = self._settings.fov
        if someone.person is None:
            someone.person = learn(someone.sightings, fov, known=self._known)
            someone.settled, self._known = someone.settled or self._known is not None, None
        if someone.number is None:
            someone.number = next(self._numbers)
        camera, size = someone.person.camera, sighting.frame.size
        if fov or camera is None or camera.size != size:
            camera = Camera.of(size, fov, sighting.turned[2])
        follower = Follower(someone.person, self._settings.measure, camera, sighting.landmarks)
        self._pursuits[someone] = _Pursuit(follower, self._smoother(size), sighting.frame.time)

    def _smoother(self, size: tuple[int, int]) -> Smoother[tuple[_Waiting, Step]]:
        if self._settings.causal:
            return Smoother(0, 1)
        affordable = _WAITING_PIXELS / (
            size[0] * size[1] * (1 + int(self._settings.patience.pause * self._settings.fps))
        )
        return Smoother(_LAG, min(max(int(affordable) - _LAG, 2), _BLOCK))

    def _follow(self, someone: Acquaintance, frame: Frame, waiting: _Waiting, fully: bool = False) -> None:
        pursuit = self._pursuits[someone]
        wanted = self._settings.face_id in (None, someone.number)
        waiting.surprises[someone] = pursuit.follower.surprise(frame, self._settings.patience.pause)
        if not fully and waiting.surprises[someone] < self._settings.patience.surprise:
            waiting.faces += wanted
            pursuit.skipped += [waiting] * wanted
            return
        step = pursuit.follower.step(frame, fully)
        others = (other for other in self._pursuits if (other.number or 0) < (someone.number or 0))
        if step is None or any(pursuit.follower.box.overlaps(other.box) for other in others):
            self._drop(someone)
            return
        someone.box, someone.time = pursuit.follower.box, frame.time
        if wanted:
            waiting.faces += 1
            self._deliver(someone, pursuit.smoother.push((waiting, step), step.belief, step.dynamics))
        pause = _SIGHTING_PAUSE * (5 if someone.settled else 1)
        if pursuit.follower.landmarks is not None and not step.partial and frame.time - pursuit.glimpsed_at > pause:
            pursuit.glimpsed_at = frame.time
            self._note(someone, frame, Sighting.of(frame, pursuit.follower.landmarks))

    def _note(self, someone: Acquaintance, frame: Frame, sighting: Sighting) -> None:
        """Remember how someone looks now. One who was not surveyed is learnt anew as sightings gather."""
        if someone.settled:
            someone.glimpses.append(sighting.likeness)
            return
        someone.sightings.append(sighting)
        someone.settled = len(someone.sightings) >= _RELEARN_AT[-1]
        if len(someone.sightings) in _RELEARN_AT:
            self._drop(someone)
            someone.person = None
            self._pursue(someone, sighting)
            if self._pursuits[someone].follower.step(frame) is None:
                self._drop(someone)

    def _drop(self, someone: Acquaintance) -> None:
        pursuit = self._pursuits[someone]
        self._deliver(someone, pursuit.smoother.flush())
        for waiting in pursuit.skipped:
            assert pursuit.last
            waiting.fit.faces.append(pursuit.last[1])
        del self._pursuits[someone]

    def _deliver(self, someone: Acquaintance, final: list[tuple[tuple[_Waiting, Step], Gaussian]]) -> None:
        pursuit, millimetres = self._pursuits[someone], self._settings.millimetres
        person, camera = pursuit.follower.person, pursuit.follower.camera
        assert someone.number is not None
        for (waiting, step), belief in final:
            state = belief.mean.copy()
            state[MUSCLES] = state[MUSCLES].clip(0, 1)
            status, sd = "partial" if step.partial else "tracked", standard_deviations(belief, step)
            residual = step.residual * millimetres
            face = FaceFit(someone.number, status, state, sd, residual, person, camera, millimetres)
            waiting.fit.faces.append(face)
            while pursuit.last and pursuit.skipped and pursuit.skipped[0].fit.index < waiting.fit.index:
                (then, before), between = pursuit.last, pursuit.skipped.popleft()
                elapsed = (between.fit.time - then) / (waiting.fit.time - then)
                # A sudden movement must not be spread back over frames that were seen not to show it.
                surprise = waiting.surprises[someone]
                if abs(face.activations - before.activations).max() > _PLAIN_CHANGE:
                    surprise = np.fmax(surprise, 1)  # a frame that was due anyway has no surprise of its own
                changed = np.fmin(elapsed, between.surprises[someone] / (surprise + 1e-6))
                between.fit.faces.append(before.towards(face, elapsed, changed))
            pursuit.last = waiting.fit.time, face

    def _final(self) -> Iterator[FrameFit]:
        while self._waiting and len(self._waiting[0].fit.faces) == self._waiting[0].faces:
            fit = self._waiting.popleft().fit
            fit.faces.sort(key=lambda face: face.number)
            yield fit

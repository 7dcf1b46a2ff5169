"""One face from frame to frame: `step(state, frame)` gives the next state, for files, cameras and arrays alike."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from facesim.rotations import head_angles
from facesim.tracking.camera import Camera
from facesim.tracking.detection import Detection, detect
from facesim.tracking.estimation import kalman, process
from facesim.tracking.estimation.geometry import Skin
from facesim.tracking.estimation.kalman import Dynamics, Gaussian
from facesim.tracking.estimation.observation import Fusion, fuse
from facesim.tracking.estimation.state import POSE, SIZE
from facesim.tracking.keyframes import Policy, Thumbnail
from facesim.tracking.measurements.landmarks import landmarks
from facesim.tracking.measurements.protocol import Measurement, Observation, View
from facesim.tracking.person import Person
from facesim.tracking.template import EYE_CORNERS, LANDMARKS, NODES, template
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box

_STILL_PRESENT = 7.0  # the landmark network's presence under which a face is lost
_NO_CUT = 0.7  # a thumbnail changes by more than this at a cut to someone else


@dataclass(frozen=True, eq=False)
class Keyframe:
    """The last frame that was measured."""

    view: View
    observations: list[Observation]
    fusion: Fusion
    points: np.ndarray
    """The template's, as fitted [px], (2, point)."""

    @cached_property
    def thumbnail(self) -> Thumbnail:
        return Thumbnail(self.view.detection.frame, self.view.detection.box, self.points[:, NODES])


@dataclass(frozen=True)
class Unmeasured:
    """A frame since the last keyframe."""

    time: float
    change: float = math.inf
    """Of its thumbnail. There is none if the face was covered."""

    @property
    def covered(self) -> bool:
        return self.change == math.inf


@dataclass(frozen=True, eq=False)
class Estimate:
    """One step of the filter."""

    belief: Gaussian
    """Over the values and their rates. The resting face, which is constant, is the person's."""
    dynamics: Dynamics
    """Those that led here."""
    unmeasured: Unmeasured | None = None
    """The frame, if this is only a prediction."""


@dataclass(frozen=True, eq=False)
class FaceState:
    measurements: Sequence[Measurement]
    keyframe: Keyframe
    belief: Gaussian
    """At the keyframe."""
    waiting: tuple[Unmeasured, ...] = ()
    """They are predicted once the next keyframe shows whether anything jumped."""
    estimates: tuple[Estimate, ...] = ()
    """Those that the latest frame completed, in order."""

    @property
    def detection(self) -> Detection:
        return self.keyframe.view.detection


def start(person: Person, camera: Camera, measurements: Sequence[Measurement], detection: Detection) -> FaceState:
    """The state of a face that has just been found."""
    keyframe = first_keyframe(person, camera, measurements, detection)
    vague = process.first_belief(keyframe.fusion.estimate.mean * (np.arange(SIZE) < POSE.stop))
    return _filtered(FaceState(measurements, keyframe, vague), keyframe)


def step(state: FaceState, frame: Frame, policy: Policy) -> FaceState | None:
    """Measure the frame and update the filter, unless it shows only what is expected. None if the face has gone."""
    last, elapsed = state.keyframe, frame.time - state.detection.frame.time
    if frame.size != last.view.camera.size:
        return None
    camera, pose = last.view.camera, process.expected(state.belief, elapsed)[POSE]
    skin = Skin(np.concatenate([pose, last.fusion.skin.values[POSE.stop :]]), last.fusion.skin.shape)
    points, change = camera.project(skin.values, skin.shape), math.inf
    if state.waiting or elapsed < policy.pause:
        change = last.thumbnail.change(frame, points[:, NODES])
        if elapsed < policy.pause and change < policy.change:
            return wait(state, Unmeasured(frame.time, change))
    detection = detect(frame, Box.around(points[:, LANDMARKS].T), _STILL_PRESENT)
    if detection is None or (change > _NO_CUT and detection.is_cut_from(state.detection)):
        return None
    view = replace(last.view, detection=detection, skin=skin, motion=points - last.points)
    return _filtered(state, _measured(view, state.measurements, last, followed=True), change)


def wait(state: FaceState, frame: Unmeasured) -> FaceState:
    return replace(state, waiting=(*state.waiting, frame), estimates=())


def resume(state: FaceState, detection: Detection) -> FaceState:
    """The state of a face that is found again, a moment after it was covered."""
    view = state.keyframe.view
    return _filtered(state, first_keyframe(view.person, view.camera, state.measurements, detection))


def finish(state: FaceState) -> FaceState:
    """With predictions for the last frames that showed a face which has now gone."""
    seen = [frame for frame in state.waiting if not frame.covered]
    times = [state.detection.frame.time, *(frame.time for frame in seen)]
    estimates = _predictions(state.belief, seen, map(process.dynamics, np.diff(times)))
    return replace(state, waiting=(), estimates=estimates)


def _filtered(state: FaceState, keyframe: Keyframe, change: float = 1.0) -> FaceState:
    """Predict each waiting frame and then the keyframe, whose thumbnail showed `change`, and update by that."""
    times = np.array(
        [state.detection.frame.time, *(one.time for one in state.waiting), keyframe.view.detection.frame.time]
    )
    measurement = keyframe.fusion.measurement
    jumps = process.jumps(state.belief, times[-1] - times[0], measurement)
    # A jump is spread evenly, but not back over frames that were seen not to show it.
    shown = np.array([one.change for one in state.waiting]) / (change + 1e-6)
    reached = np.maximum.accumulate(np.minimum((times[1:-1] - times[0]) / (times[-1] - times[0] + 1e-9), shown))
    shares = np.diff([0, *reached, 1])
    dynamics = (process.dynamics(elapsed, share * jumps) for elapsed, share in zip(np.diff(times), shares, strict=True))
    *between, predicted = _predictions(state.belief, [*state.waiting, None], dynamics)
    belief = kalman.update(predicted.belief, process.observer(), measurement)
    return FaceState(state.measurements, keyframe, belief, (), (*between, replace(predicted, belief=belief)))


def _predictions(
    belief: Gaussian, frames: Sequence[Unmeasured | None], dynamics: Iterable[Dynamics]
) -> tuple[Estimate, ...]:
    return tuple(
        Estimate(belief := kalman.predict(belief, one), one, frame) for frame, one in zip(frames, dynamics, strict=True)
    )


def first_view(person: Person, camera: Camera, detection: Detection) -> View:
    """With the model fitted to the landmarks alone."""
    rotation, ray = detection.alignment.rotation, camera.ray(detection.landmarks[EYE_CORNERS, :2].mean(axis=0))
    values = np.zeros(SIZE)
    values[:3] = np.radians(head_angles(rotation)) + [-math.atan(ray[0]), -math.atan(ray[1]), 0]
    values[3:6] = ray * camera.focal / detection.alignment.scale - rotation @ template().points[EYE_CORNERS].mean(
        axis=0
    )
    view = View(person, camera, detection, Skin.of(person, values))
    return replace(view, skin=fuse(view, [landmarks(view)], None).skin)


def first_keyframe(person: Person, camera: Camera, measurements: Sequence[Measurement], found: Detection) -> Keyframe:
    """It is measured twice, so that little is left of where the search began."""
    rough = _measured(first_view(person, camera, found), measurements, None)
    return _measured(replace(rough.view, skin=rough.fusion.skin, motion=0 * rough.points), measurements, rough)


def _measured(
    view: View, measurements: Sequence[Measurement], last: Keyframe | None, followed: bool = False
) -> Keyframe:
    earlier = last.observations if last else [None] * len(measurements)
    observations = [measure(view, before) for measure, before in zip(measurements, earlier, strict=True)]
    fusion = fuse(view, observations, last.fusion if last else None, followed)
    return Keyframe(view, observations, fusion, view.camera.project(fusion.skin.values, fusion.skin.shape))

"""One face from frame to frame: `step(state, frame)` gives the next state, for files, cameras and arrays alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from facesim.rotations import head_angles
from facesim.tracking.camera import Camera
from facesim.tracking.detection import Detection, detect
from facesim.tracking.estimation import kalman, process
from facesim.tracking.estimation.geometry import Skin
from facesim.tracking.estimation.kalman import Dynamics, Gaussian
from facesim.tracking.estimation.observation import Fusion, fuse
from facesim.tracking.estimation.state import POSE, SIZE
from facesim.tracking.excerpt import Excerpt
from facesim.tracking.keyframes import Policy, Thumbnail
from facesim.tracking.measurements.landmarks import landmarks
from facesim.tracking.measurements.protocol import Measurement, Observation, View
from facesim.tracking.person import Person
from facesim.tracking.template import EYE_CORNERS, LANDMARKS, NODES, template
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box

_STILL_PRESENT = 7.0  # the landmark network's presence under which a face is lost


@dataclass(frozen=True, eq=False)
class Keyframe:
    """The last frame that was measured."""

    view: View
    observations: list[Observation]
    fusion: Fusion
    points: np.ndarray
    """The template's, as fitted [px], (2, point)."""
    thumbnail: Thumbnail


@dataclass(frozen=True, eq=False)
class FaceState:
    time: float
    """[s]."""
    belief: Gaussian
    """Over the values and their rates. The resting face, which is constant, is the person's."""
    dynamics: Dynamics
    """Those that led here."""
    measurements: Sequence[Measurement]
    keyframe: Keyframe
    lasting_error: np.ndarray | float = 0.0
    """The covariance of the model's error in the activations. Change cannot reveal it, so it is carried along."""

    @property
    def measured(self) -> bool:
        return self.keyframe.view.detection.frame.time == self.time


def start(person: Person, camera: Camera, measurements: Sequence[Measurement], detection: Detection) -> FaceState:
    """The state of a face that has just been found."""
    keyframe = first_keyframe(person, camera, measurements, detection)
    vague = process.first_belief(keyframe.fusion.estimate.mean * (np.arange(SIZE) < POSE.stop))
    return _updated(FaceState(detection.frame.time, vague, process.dynamics(0), measurements, keyframe), keyframe)


def step(state: FaceState, frame: Frame, policy: Policy) -> FaceState | None:
    """Predict; and unless the frame shows just that, measure and update. None if the face has gone."""
    last, state = state.keyframe, predicted(state, frame.time)
    if frame.size != last.view.camera.size:
        return None
    values = np.concatenate([state.belief.mean[POSE], last.fusion.skin.values[POSE.stop :]])
    points = last.view.camera.project(values, last.fusion.skin.shape)
    box = Box.around(points[:, LANDMARKS].T)
    if frame.time - last.view.detection.frame.time < policy.pause:
        thumbnail = Thumbnail(Excerpt(frame, box).through(points[:, NODES]))
        if last.thumbnail.change(thumbnail) < policy.change:
            return state
    detection = detect(frame, box, _STILL_PRESENT)
    if detection is None or detection.is_cut_from(last.view.detection):
        return None
    view = replace(
        last.view, detection=detection, skin=Skin(values, last.fusion.skin.shape), motion=points - last.points
    )
    return _updated(state, _measured(view, state.measurements, last))


def resume(state: FaceState, detection: Detection) -> FaceState:
    """The state of a face that is found again, a moment after it was lost."""
    view = state.keyframe.view
    keyframe = first_keyframe(view.person, view.camera, state.measurements, detection)
    return _updated(predicted(state, detection.frame.time), keyframe)


def predicted(state: FaceState, time: float) -> FaceState:
    dynamics = process.dynamics(time - state.time)
    return replace(state, time=time, belief=kalman.predict(state.belief, dynamics), dynamics=dynamics)


def _updated(state: FaceState, keyframe: Keyframe) -> FaceState:
    measurement, lasting_error = keyframe.fusion.split()
    dynamics, prior = process.allowing_jumps(state.dynamics, state.belief, measurement)
    belief = kalman.update(prior, process.observer(), measurement)
    return replace(state, belief=belief, dynamics=dynamics, keyframe=keyframe, lasting_error=lasting_error)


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


def _measured(view: View, measurements: Sequence[Measurement], last: Keyframe | None) -> Keyframe:
    earlier = last.observations if last else [None] * len(measurements)
    observations = [measure(view, before) for measure, before in zip(measurements, earlier, strict=True)]
    fusion = fuse(view, observations, last.fusion if last else None)
    points = view.camera.project(fusion.skin.values, fusion.skin.shape)
    return Keyframe(view, observations, fusion, points, Thumbnail(view.detection.excerpt.through(points[:, NODES])))

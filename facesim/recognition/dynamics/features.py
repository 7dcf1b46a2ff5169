"""A clip's feature vector: the mean, spread and speed of measures of the face's shape, and of head pose and gaze.

The muscles are read through the model, as the millimetres by which they move the features. So muscles that act
alike count alike, and those that oppose each other share one signed measure. Saved models depend on this order.
"""

from functools import cache

import numpy as np

from facesim.recognition.clip import Clip
from facesim.recognition.episodes import expressed
from facesim.recognition.landmarks import COUNT, landmark_model, through_model
from facesim.recognition.signals import smoothed

_X, _Y = 0, 1
# Along an axis, the mean of some landmarks less that of others.
SHAPE = {
    "inner brows": (_Y, (107, 336), ()),
    "outer brows": (_Y, (63, 293, 105, 334), ()),
    "between brows": (_X, (336,), (107,)),
    "upper lids": (_Y, (160, 158, 385, 387), ()),
    "lower lids": (_Y, (153, 144, 373, 380), ()),
    "nose width": (_X, (327,), (98,)),
    "nose wings": (_Y, (98, 327), ()),
    "mouth width": (_X, (291,), (61,)),
    "corners": (_Y, (61, 291), ()),
    "mouth curve": (_Y, (61, 291), (13, 14)),
    "upper lip": (_Y, (13, 82, 312), ()),
    "between lips": (_Y, (13,), (14,)),
    "lip thickness": (_Y, (0, 14), (13, 17)),
    "chin": (_Y, (152,), ()),
}
ASYMMETRY = {
    "brows": (_Y, (334,), (105,)),
    "lids": (_Y, (385, 387), (160, 158)),
    "corners": (_Y, (291,), (61,)),
    "mouth": (_X, (61, 291), ()),
    "chin": (_X, (152,), ()),
}
_POSE = ("head_pitch", "gaze_pitch", "head_z", "head_yaw", "head_roll", "gaze_yaw", "head_x", "head_y")
_UPRIGHT, _SIDEWAYS = slice(0, 3), slice(3, 6)

# The least spread of each feature that a model may count on, in the order of `clip_features`.
FLOORS = np.repeat([0.2, 0.15, 2.0, 0.15, 0.3, 2.0], [len(SHAPE), 2 * len(SHAPE), 3, 3 * len(_POSE), len(ASYMMETRY), 3])
SIDED = np.arange(len(FLOORS)) >= len(FLOORS) - len(ASYMMETRY) - 3
"""The features that a mirror would reverse."""

POSE = np.repeat([False, True, False, True], [3 * len(SHAPE), 3 + 3 * len(_POSE), len(ASYMMETRY), 3])
"""The features of head pose and gaze."""

_EMPHASIS = 1.0  # a frame counts twice as much at this strength


@cache
def _projections() -> np.ndarray:
    """What each term of the model adds to each measure [mm], (term, measure)."""
    projections = np.zeros((COUNT, 3, len(SHAPE) + len(ASYMMETRY)))
    for column, (axis, more, less) in enumerate([*SHAPE.values(), *ASYMMETRY.values()]):
        projections[list(more), axis, column] = 1000 / len(more)
        projections[list(less), axis, column] = -1000 / max(len(less), 1)
    return np.tensordot(landmark_model().basis, projections, 2)


def clip_features(clip: Clip, activations: np.ndarray | None = None) -> np.ndarray:
    """(feature,), with the clip's own activations or with others (frame, actuator). Frames count by their precision."""
    measures = through_model(clip.activations if activations is None else activations, _projections())
    shape, asymmetry = np.split(measures, [len(SHAPE)], axis=1)
    pose = np.stack([clip.column(name) for name in _POSE], axis=1)
    precision = 1 / (clip.sd.mean(axis=1) + 0.01) ** 2
    emphasis = precision * (1 + (np.linalg.norm(expressed(clip), axis=1) / _EMPHASIS) ** 2)
    return np.concatenate(
        [
            np.average(shape, 0, emphasis),
            *_motion_statistics(clip, shape, precision, 0.1, 0.5)[
                :2
            ],  # the mouth's quickest movement is always a syllable
            np.average(pose[:, _UPRIGHT], 0, precision),
            *_motion_statistics(clip, pose, precision, 0.3, 1.0),
            np.average(asymmetry, 0, emphasis),
            np.average(pose[:, _SIDEWAYS], 0, precision),
        ]
    )


def _motion_statistics(
    clip: Clip, values: np.ndarray, precision: np.ndarray, near: float, slow: float
) -> list[np.ndarray]:
    """Logarithms for values (frame, k): of their spread, their mean speed, and their top speed over that.

    The last is high for a start, and low for swaying. They level off below a spread of `near` and a speed of `slow`.
    """
    spread = np.sqrt(np.average((values - np.average(values, 0, precision)) ** 2, 0, precision))
    steps = np.abs(np.diff(smoothed(values, clip.frames_in(0.11)), axis=0, prepend=values[:1]))
    mean, top = (np.log(step / clip.interval + slow) for step in (np.average(steps, 0, precision), steps.max(axis=0)))
    return [np.log(spread + near), mean, top - mean]

"""Jeni, Takacs and Lorincz: pose-free landmarks, less the neutral or the personal mean shape, into linear SVMs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Self

import numpy as np

from facesim.evidence import UNKNOWN
from facesim.recognition.baselines.templates import prototypes
from facesim.recognition.clip import Clip
from facesim.recognition.episodes import Span
from facesim.recognition.landmarks import model_motion
from facesim.recognition.method import NEUTRAL, Example, Method, Verdict

if TYPE_CHECKING:
    from facesim.tracking.results import FaceFit
    from facesim.vision.frame import Frame

OUTLINE = [
    *(127, 234, 93, 132, 58, 136, 150, 176, 152, 400, 379, 365, 288, 361, 323, 454, 356),  # jaw
    *(70, 63, 105, 66, 107, 336, 296, 334, 293, 300),  # brows
    *(168, 197, 5, 4, 98, 97, 2, 326, 327),  # nose
    *(33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380),  # eyes
    *(61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 82, 13, 312, 317, 14, 87),  # lips
]
"""The 66 points of a constrained local model."""

_LEAST_OTHER_CLIPS = 5  # the mean of fewer clips would hold too much of each one's expression
_INTENSITIES = (0.2, 0.35, 0.6, 1.0)
_SVM_C = 10.0
_SENTENCE = 3.0  # [s]


class LandmarkWatcher:
    """The landmark network's own view of the face, with the pose and the resting shape taken out."""

    def see(self, frame: "Frame", face: "FaceFit") -> np.ndarray:
        """[mm], (OUTLINE, 2)."""
        from facesim.tracking.alignment import align
        from facesim.vision.landmarks import Box, landmarks_in

        seen = landmarks_in(frame, Box.around(face.landmarks()), least_presence=-np.inf)
        assert seen is not None
        return 1000 * (align(seen).shape - face.person.rest_landmarks)[OUTLINE, :2]


def _shapes(clip: Clip, rows: np.ndarray | slice) -> np.ndarray:
    """The mean frontal shape over some rows, less the neutral one [mm], (point * 2,). A track gives the model's."""
    watched = clip.watched.get(LandmarkWatcher.__name__)
    shapes = model_motion(clip.activations[rows], OUTLINE)[..., :2] if watched is None else watched[rows]
    return shapes.mean(axis=0).ravel()


def _episode_shape(clip: Clip, span: Span) -> np.ndarray:
    """In speech the mean is taken over some seconds, so that the syllables cancel."""
    if clip.talking[span.apex] < 0.5:
        return _shapes(clip, span.samples(clip))
    reach = clip.frames_in(_SENTENCE)
    return _shapes(clip, slice(max(span.apex - reach, 0), span.apex + reach))


def _personal_mean(clip: Clip) -> np.ndarray:
    return np.mean([_shapes(one, slice(None, None, len(one) // 50 + 1)) for one in (clip, *clip.other_clips)], axis=0)


def _pairwise_svms(shapes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """One linear SVM for each pair of labels, positive for the first: weights and then a bias, (pair, feature + 1)."""
    from sklearn.svm import SVC

    fitted = SVC(kernel="linear", C=_SVM_C / max(shapes.var(axis=0).sum(), 1e-6)).fit(shapes, labels)
    svms = np.column_stack([fitted.coef_, fitted.intercept_])
    return -svms if len(svms) == 1 else svms  # scikit-learn turns the sign for two classes


def _votes(svms: np.ndarray, shape: np.ndarray, labels: int) -> np.ndarray:
    """The share of its one-against-one votes that each label wins, (label,)."""
    margins = svms @ np.append(shape, np.ones(1))
    wins = 0.99 * (margins > 0) + 0.005 * (1 + np.tanh(margins))  # the margins only break ties
    first, second = np.array(list(combinations(range(labels), 2))).T
    return np.bincount(np.append(first, second), np.append(wins, 1 - wins)) / (labels - 1)


@dataclass(frozen=True, eq=False)
class Shape(Method):
    labels: np.ndarray
    """Sorted, (label,)."""
    from_neutral: np.ndarray
    """The SVMs for shapes less the neutral one."""
    from_mean: np.ndarray
    """Those for shapes less the personal mean; none unless every subject had several clips."""

    watcher = LandmarkWatcher

    @property
    def uses_other_clips(self) -> bool:
        return bool(len(self.from_mean))

    @classmethod
    def built_in(cls) -> Self:
        labels, activations = prototypes()
        apexes = np.concatenate([intensity * activations for intensity in (0, *_INTENSITIES)])
        labels = np.concatenate([[NEUTRAL] * len(labels), np.tile(labels, len(_INTENSITIES))])
        svms = _pairwise_svms(model_motion(apexes, OUTLINE)[..., :2].reshape(len(apexes), -1), labels)
        return cls(np.unique(labels), svms, svms[:0])

    @classmethod
    def train(cls, examples: Sequence[Example]) -> Self:
        labels = np.array([example.label for example in examples])
        shapes = np.array([_episode_shape(e.clip, e.span) for e in examples])
        svms = _pairwise_svms(shapes, labels)
        if min(len(example.clip.other_clips) for example in examples) < _LEAST_OTHER_CLIPS:
            return cls(np.unique(labels), svms, svms[:0])
        means = {subject: _personal_mean(clip) for subject, clip in {e.subject: e.clip for e in examples}.items()}
        return cls(np.unique(labels), svms, _pairwise_svms(shapes - [means[e.subject] for e in examples], labels))

    def judge(self, clip: Clip, span: Span) -> Verdict:
        shape, svms = _episode_shape(clip, span), self.from_neutral
        if self.uses_other_clips and len(clip.other_clips) >= _LEAST_OTHER_CLIPS:
            shape, svms = shape - _personal_mean(clip), self.from_mean
        votes = _votes(svms, shape, len(self.labels))
        return Verdict(dict(zip(self.labels.tolist(), votes.tolist(), strict=True)) | {UNKNOWN: 0.0})

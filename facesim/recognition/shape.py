"""Jeni, Takacs and Lorincz: pose-free landmarks, less the neutral or the personal mean shape, into linear SVMs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from facesim.evidence import UNKNOWN
from facesim.recognition.clip import Clip
from facesim.recognition.episodes import Span
from facesim.recognition.landmarks import OUTLINE, LandmarkWatcher, model_motion
from facesim.recognition.method import NEUTRAL, Example, Method, Verdict, prototypes

_LEAST_COMPANY = 5  # the mean of fewer clips would hold too much of each one's expression
_INTENSITIES = (0.2, 0.35, 0.6, 1.0)
_SOFTNESS = 10.0
_SENTENCE = 3.0  # [s]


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
    return np.mean([_shapes(one, slice(None, None, len(one) // 50 + 1)) for one in (clip, *clip.company)], axis=0)


def _machines(shapes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """One linear SVM for each pair of labels, positive for the first: weights and then a bias, (pair, feature + 1)."""
    from sklearn.svm import SVC

    fitted = SVC(kernel="linear", C=_SOFTNESS / max(shapes.var(axis=0).sum(), 1e-6)).fit(shapes, labels)
    machines = np.column_stack([fitted.coef_, fitted.intercept_])
    return -machines if len(machines) == 1 else machines  # scikit-learn turns the sign for two classes


def _votes(machines: np.ndarray, shape: np.ndarray, labels: int) -> np.ndarray:
    """The share of its duels that each label wins, (label,)."""
    margins = machines @ np.append(shape, np.ones(1))
    wins = 0.99 * (margins > 0) + 0.005 * (1 + np.tanh(margins))  # the margins only break ties
    first, second = np.array(list(combinations(range(labels), 2))).T
    return np.bincount(np.append(first, second), np.append(wins, 1 - wins)) / (labels - 1)


@dataclass(frozen=True, eq=False)
class Shape(Method):
    labels: np.ndarray
    """Sorted, (label,)."""
    from_neutral: np.ndarray
    """The machines for shapes less the neutral one."""
    from_mean: np.ndarray
    """Those for shapes less the personal mean; none unless every subject had several clips."""

    watcher = LandmarkWatcher

    @property
    def keeps_company(self) -> bool:
        return bool(len(self.from_mean))

    @classmethod
    def built_in(cls) -> Self:
        labels, activations = prototypes()
        apexes = np.concatenate([intensity * activations for intensity in (0, *_INTENSITIES)])
        labels = np.concatenate([[NEUTRAL] * len(labels), np.tile(labels, len(_INTENSITIES))])
        machines = _machines(model_motion(apexes, OUTLINE)[..., :2].reshape(len(apexes), -1), labels)
        return cls(np.unique(labels), machines, machines[:0])

    @classmethod
    def train(cls, examples: Sequence[Example]) -> Self:
        labels = np.array([example.label for example in examples])
        shapes = np.array([_episode_shape(e.clip, e.span) for e in examples])
        machines = _machines(shapes, labels)
        if min(len(example.clip.company) for example in examples) < _LEAST_COMPANY:
            return cls(np.unique(labels), machines, machines[:0])
        means = {subject: _personal_mean(clip) for subject, clip in {e.subject: e.clip for e in examples}.items()}
        return cls(np.unique(labels), machines, _machines(shapes - [means[e.subject] for e in examples], labels))

    def judge(self, clip: Clip, span: Span) -> Verdict:
        shape, machines = _episode_shape(clip, span), self.from_neutral
        if self.keeps_company and len(clip.company) >= _LEAST_COMPANY:
            shape, machines = shape - _personal_mean(clip), self.from_mean
        votes = _votes(machines, shape, len(self.labels))
        return Verdict(dict(zip(self.labels.tolist(), votes.tolist(), strict=True)) | {UNKNOWN: 0.0})

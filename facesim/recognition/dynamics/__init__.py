"""Our method. It reads each muscle's course in time and its uncertainty, and says which muscles decided.

Untrained, it matches what is held against templates of actions. Trained, it learns how each label's clips move.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from facesim import facs
from facesim.evidence import UNKNOWN
from facesim.recognition.clip import Clip
from facesim.recognition.dynamics import learning, templates
from facesim.recognition.dynamics.features import FLOORS, POSE, SHAPE, clip_features
from facesim.recognition.episodes import Span
from facesim.recognition.method import NEUTRAL, Example, Method, Verdict

_PARTS = facs.MUSCLE_PAIRS + facs.JAW
_MEMBERS = np.array([facs.RECIPES[name] > 0 for name in _PARTS])
_LEAST_SHARE, _MOST_NAMED = 0.08, 5

_LEAST_CLIPS = 6
_UNEVEN = 0.25  # the share of a subject's clips whose labels may differ from the mean frequencies
_LOGIT_SD_RANGE = (0.45, 0.7)  # relative to the training subjects': the range over which adaptation is phased in
_NOVELTY_DISTANCE = 4.0  # standard deviations from the nearest label's shape, at which `unknown` is as likely as not

_cache: WeakKeyDictionary[object, np.ndarray] = WeakKeyDictionary()  # by track, shared by all folds


def _features(clip: Clip, pose: bool) -> np.ndarray:
    """Without `pose` its features are zero: a constant gets no weight, and adds nothing to a similarity."""
    if clip.track not in _cache:
        _cache[clip.track] = clip_features(clip)
    return _cache[clip.track] * (pose | ~POSE)


@dataclass(frozen=True, eq=False)
class Dynamics(Method):
    labels: np.ndarray
    """(label,). Untrained, this and all the others are empty."""
    shapes: np.ndarray
    """Each label's mean shape and its spread [mm], (2, label, shape)."""
    weights: np.ndarray
    """The linear discriminants for a clip by itself, (label, feature + 1)."""
    adapted_weights: np.ndarray
    """Those for features adapted to the subject. Empty unless the subjects had much the same label frequencies."""
    subject_sd: np.ndarray
    """The pooled within-subject standard deviation, (feature,)."""
    whiten: np.ndarray
    """The within-class whitening in which a subject's clips are compared, (feature, axis)."""
    label_counts: np.ndarray
    """A subject's number of clips of each label, (label,)."""
    logit_sd: np.ndarray
    """The median over subjects of `learning.logit_sd`, ()."""
    pose: np.ndarray
    """Whether head pose and gaze are read besides the muscles, () bool."""

    @property
    def uses_other_clips(self) -> bool:
        return bool(len(self.adapted_weights))

    @property
    def uses_pose(self) -> bool:
        return bool(self.pose)

    @classmethod
    def built_in(cls) -> Self:
        return cls(*[np.zeros(0)] * 8 + [np.array(False)])

    @classmethod
    def train(cls, examples: Sequence[Example], pose: bool = False) -> Self:
        names, labels = np.unique([example.label for example in examples], return_inverse=True)
        subjects = np.unique([example.subject for example in examples], return_inverse=True)[1]
        features = np.array([_features(example.clip, pose) for example in examples])
        weights, shapes = learning.discriminants(features, labels, FLOORS), _shapes(features[:, : len(SHAPE)], labels)

        by_subject = [features[subjects == subject] for subject in range(subjects.max() + 1)]
        frequencies = learning.group_means(np.eye(len(names))[labels], subjects)
        uneven = np.abs(frequencies - frequencies.mean(axis=0)).sum(axis=1).mean() / 2
        if len(by_subject) < 2 or min(map(len, by_subject)) < _LEAST_CLIPS or uneven > _UNEVEN:
            return cls(names, shapes, weights, *[np.zeros(0)] * 5 + [np.array(pose)])
        subject_sd = np.maximum(np.sqrt(np.mean([clips.var(axis=0) for clips in by_subject], axis=0)), FLOORS)
        for subject, clips in enumerate(by_subject):
            features[subjects == subject] = learning.standardised(clips, subject_sd)
        whiten = learning.whitening(features, np.unique(subjects * len(names) + labels, return_inverse=True)[1])
        for subject in range(len(by_subject)):
            features[subjects == subject] = learning.graph_smoothed(features[subjects == subject], whiten, len(names))
        adapted_weights = learning.discriminants(features, labels, FLOORS / subject_sd)
        logit_sd = np.median([learning.logit_sd(clips, weights) for clips in by_subject])
        counts = np.bincount(labels) / len(by_subject)
        adaptation = adapted_weights, subject_sd, whiten, counts, np.array(logit_sd)
        return cls(names, shapes, weights, *adaptation, np.array(pose))

    def judge(self, clip: Clip, span: Span) -> Verdict:
        if not len(self.labels):
            scores, evidence = templates.match(clip, span)
            return Verdict(scores, _leading(_MEMBERS @ evidence))
        clips = np.array([_features(one, self.uses_pose) for one in (clip, *clip.other_clips)])
        own = clips[0]
        logits, gradients = learning.logits(self.weights, own), self.weights[:, :-1]
        if share := self._adaptation_weight(clips):
            features = learning.standardised(clips, self.subject_sd)
            features = learning.graph_smoothed(features, self.whiten, len(self.labels))
            joint = learning.prior_corrected(learning.logits(self.adapted_weights, features), self.label_counts)[0]
            logits = share * joint + (1 - share) * logits
            adapted = self.adapted_weights[:, :-1] / learning.shrunk_sd(clips, self.subject_sd)
            gradients = share * adapted + (1 - share) * gradients
        means, spreads = self.shapes
        distance = np.sqrt((((own[: len(SHAPE)] - means) / spreads) ** 2).mean(axis=1).min())
        novelty = float(1 - 1 / (1 + (distance / _NOVELTY_DISTANCE) ** 8))
        probabilities = (1 - novelty) * learning.softmax(logits)
        scores = dict(zip(self.labels.tolist(), probabilities.tolist(), strict=True))
        scores[UNKNOWN] = scores.get(UNKNOWN, 0) + novelty
        best = int(logits.argmax())
        return Verdict(scores, {} if self.labels[best] == NEUTRAL else _deciding(clip, gradients[best]))

    def _adaptation_weight(self, clips: np.ndarray) -> float:
        """From 0 to 1: adaptation needs clips that are as many and as varied as a training subject's."""
        if not self.uses_other_clips or len(clips) < _LEAST_CLIPS:
            return 0.0
        varied = np.interp(learning.logit_sd(clips, self.weights) / (self.logit_sd + 1e-9), _LOGIT_SD_RANGE, [0, 1])
        return float(varied * min(len(clips) / self.label_counts.sum(), 1))


def _shapes(shapes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The spread allows for another intensity and another person, however alike the examples were."""
    means = learning.group_means(shapes, labels)
    return np.array([means, np.sqrt((shapes - means[labels]).var(axis=0) + (0.3 * means) ** 2 + 0.2**2)])


def _deciding(clip: Clip, gradients: np.ndarray) -> dict[str, float]:
    """Each muscle's share in a label's evidence: what is lost when that muscle is left at rest."""
    working = (clip.activations.max(axis=0) * _MEMBERS).max(axis=1) > 0.1
    losses = [
        gradients @ (_features(clip, pose=True) - clip_features(clip, clip.activations * ~members)) if works else 0.0
        for members, works in zip(_MEMBERS, working, strict=True)
    ]
    return _leading(np.maximum(losses, 0))


def _leading(evidence: np.ndarray) -> dict[str, float]:
    shares = evidence / max(evidence.sum(), 1e-9)
    order = np.argsort(-shares)[:_MOST_NAMED]
    return {_PARTS[k]: round(float(shares[k]), 2) for k in order if shares[k] >= _LEAST_SHARE}

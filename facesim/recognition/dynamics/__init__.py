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
from facesim.recognition.dynamics.course import FLOORS, SHAPE, course_of
from facesim.recognition.episodes import Span
from facesim.recognition.method import NEUTRAL, Example, Method, Verdict

_PARTS = facs.MUSCLE_PAIRS + facs.JAW
_MEMBERS = np.array([facs.RECIPES[name] > 0 for name in _PARTS])
_LEAST_SHARE, _MOST_NAMED = 0.08, 5

_LEAST_CROWD = 6
_UNEVEN = 0.25  # the share of a subject's clips whose labels may differ from the usual mix
_VARIETY = (0.45, 0.7)  # of the subjects': below it a person's clips are too alike to be used, and above they fully are
_STRANGE = 4.0  # spreads from the nearest label's shape

_courses: WeakKeyDictionary[object, np.ndarray] = WeakKeyDictionary()  # each track's, for every fold and companion


def _course(clip: Clip) -> np.ndarray:
    if clip.track not in _courses:
        _courses[clip.track] = course_of(clip)
    return _courses[clip.track]


@dataclass(frozen=True, eq=False)
class Dynamics(Method):
    labels: np.ndarray
    """(label,). Untrained, this and all the others are empty."""
    shapes: np.ndarray
    """Each label's mean shape and its spread [mm], (2, label, shape)."""
    alone: np.ndarray
    """The discriminants for a clip by itself, (label, feature + 1)."""
    together: np.ndarray
    """Those for a clip among the person's others. Empty unless the subjects had much the same mix of labels."""
    habit: np.ndarray
    """The spread of each feature among a subject's clips, (feature,)."""
    whiten: np.ndarray
    """Into the space in which a person's clips are compared, (feature, axis)."""
    mix: np.ndarray
    """A subject's number of clips of each label, (label,)."""
    variety: np.ndarray
    """How much a subject's clips differed, ()."""

    @property
    def keeps_company(self) -> bool:
        return bool(len(self.together))

    @classmethod
    def built_in(cls) -> Self:
        return cls(*[np.zeros(0)] * 8)

    @classmethod
    def train(cls, examples: Sequence[Example]) -> Self:
        names, labels = np.unique([example.label for example in examples], return_inverse=True)
        subjects = np.unique([example.subject for example in examples], return_inverse=True)[1]
        features = np.array([_course(example.clip) for example in examples])
        alone, shapes = learning.discriminants(features, labels, FLOORS), _shapes(features[:, : len(SHAPE)], labels)

        crowds = [features[subjects == subject] for subject in range(subjects.max() + 1)]
        mixes = learning.group_means(np.eye(len(names))[labels], subjects)
        uneven = np.abs(mixes - mixes.mean(axis=0)).sum(axis=1).mean() / 2
        if len(crowds) < 2 or min(map(len, crowds)) < _LEAST_CROWD or uneven > _UNEVEN:
            return cls(names, shapes, alone, *[np.zeros(0)] * 5)
        habit = np.maximum(np.sqrt(np.mean([crowd.var(axis=0) for crowd in crowds], axis=0)), FLOORS)
        for subject, crowd in enumerate(crowds):
            features[subjects == subject] = learning.personal(crowd, habit)
        whiten = learning.whitening(features, np.unique(subjects * len(names) + labels, return_inverse=True)[1])
        for subject in range(len(crowds)):
            features[subjects == subject] = learning.pooled(features[subjects == subject], whiten, len(names))
        together = learning.discriminants(features, labels, FLOORS / habit)
        variety = np.median([learning.variety_of(crowd, alone) for crowd in crowds])
        return cls(names, shapes, alone, together, habit, whiten, np.bincount(labels) / len(crowds), np.array(variety))

    def judge(self, clip: Clip, span: Span) -> Verdict:
        if not len(self.labels):
            scores, evidence = templates.match(clip, span)
            return Verdict(scores, _leading(_MEMBERS @ evidence))
        own, crowd = _course(clip), np.array([_course(one) for one in (clip, *clip.company)])
        logits, slopes = learning.logits(self.alone, own), self.alone[:, :-1]
        if share := self._reliance_on(crowd):
            features = learning.pooled(learning.personal(crowd, self.habit), self.whiten, len(self.labels))
            joint = learning.evened(learning.logits(self.together, features), self.mix)[0]
            logits = share * joint + (1 - share) * logits
            slopes = share * self.together[:, :-1] / learning.personal_scales(crowd, self.habit) + (1 - share) * slopes
        means, spreads = self.shapes
        distance = np.sqrt((((own[: len(SHAPE)] - means) / spreads) ** 2).mean(axis=1).min())
        strange = float(1 - 1 / (1 + (distance / _STRANGE) ** 8))
        chances = (1 - strange) * learning.softmax(logits)
        scores = dict(zip(self.labels.tolist(), chances.tolist(), strict=True))
        scores[UNKNOWN] = scores.get(UNKNOWN, 0) + strange
        best = int(logits.argmax())
        return Verdict(scores, {} if self.labels[best] == NEUTRAL else _deciding(clip, slopes[best]))

    def _reliance_on(self, crowd: np.ndarray) -> float:
        """From 0 to 1: a person's clips tell of their manner only if they are as many and as varied as a subject's."""
        if not self.keeps_company or len(crowd) < _LEAST_CROWD:
            return 0.0
        varied = np.interp(learning.variety_of(crowd, self.alone) / (self.variety + 1e-9), _VARIETY, [0, 1])
        return float(varied * min(len(crowd) / self.mix.sum(), 1))


def _shapes(shapes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The spread allows for another intensity and another person, however alike the examples were."""
    means = learning.group_means(shapes, labels)
    return np.array([means, np.sqrt((shapes - means[labels]).var(axis=0) + (0.3 * means) ** 2 + 0.2**2)])


def _deciding(clip: Clip, slopes: np.ndarray) -> dict[str, float]:
    """Each muscle's share in a label's evidence: what is lost when that muscle is left at rest."""
    working = (clip.activations.max(axis=0) * _MEMBERS).max(axis=1) > 0.1
    losses = [
        slopes @ (_course(clip) - course_of(clip, clip.activations * ~members)) if works else 0.0
        for members, works in zip(_MEMBERS, working, strict=True)
    ]
    return _leading(np.maximum(losses, 0))


def _leading(evidence: np.ndarray) -> dict[str, float]:
    shares = evidence / max(evidence.sum(), 1e-9)
    order = np.argsort(-shares)[:_MOST_NAMED]
    return {_PARTS[k]: round(float(shares[k]), 2) for k in order if shares[k] >= _LEAST_SHARE}

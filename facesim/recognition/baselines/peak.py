"""Essa and Pentland's peak-actuation templates, matched by the normalised dot product."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim import facs
from facesim.evidence import UNKNOWN
from facesim.recognition.baselines.templates import best_of_each, class_means, prototypes
from facesim.recognition.clip import Clip
from facesim.recognition.episodes import Span
from facesim.recognition.method import Example, Method, Verdict

_LEAST_SIMILARITY = 0.45
_WEIGHTS = np.where(np.isin(facs.ACTUATORS, facs.JAW), 2, 1)  # a jaw's actuator stands for muscles on both sides


def peak_actuation(clip: Clip, span: Span) -> np.ndarray:
    """Each actuator's peak over application and release, (actuator,)."""
    return clip.activations[span.samples(clip)].max(axis=0)


@dataclass(frozen=True, eq=False)
class Peak(Method):
    labels: np.ndarray
    """(template,)."""
    templates: np.ndarray
    """(template, actuator)."""

    @classmethod
    def built_in(cls) -> Self:
        return cls(*prototypes())

    @classmethod
    def train(cls, examples: Sequence[Example]) -> Self:
        return cls(*class_means(examples, np.array([peak_actuation(e.clip, e.span) for e in examples])))

    def judge(self, clip: Clip, span: Span) -> Verdict:
        peaks, templates = _WEIGHTS * peak_actuation(clip, span), _WEIGHTS * self.templates
        lengths = np.linalg.norm(templates, axis=1) * np.linalg.norm(peaks)
        similarity = templates @ peaks / np.maximum(lengths, 1e-9)
        return Verdict(best_of_each(self.labels, similarity) | {UNKNOWN: _LEAST_SIMILARITY})

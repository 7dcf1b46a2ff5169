"""Essa and Pentland's motion-energy templates on the model's own motion field, matched by Euclidean distance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim.evidence import UNKNOWN
from facesim.recognition.baselines.templates import best_of_each, class_means, prototypes
from facesim.recognition.clip import Clip
from facesim.recognition.episodes import Span
from facesim.recognition.landmarks import model_motion
from facesim.recognition.method import Example, Method, Verdict

_INTENSITIES = (0.25, 0.35, 0.5, 0.7, 1.0)  # a distance is thrown by intensity, so the built-in templates come in sizes
_FARTHEST = 0.6  # as a share of the motion itself


def energy_map(activations: np.ndarray) -> np.ndarray:
    """The root of each landmark's path [mm], (..., 468): from rest by activations (..., sample, actuator) and back.

    Closing the path makes a clip that ends at the apex, or a photo, comparable with a whole episode. The root keeps
    the jaw's long way from outweighing all the rest of the face.
    """
    steps = np.diff(model_motion(activations), axis=-3, prepend=0, append=0)
    return np.sqrt(np.linalg.norm(steps, axis=-1).sum(axis=-2))


def _episode_energy(clip: Clip, span: Span) -> np.ndarray:
    return energy_map(clip.activations[span.samples(clip)])


@dataclass(frozen=True, eq=False)
class Energy(Method):
    labels: np.ndarray
    """(template,)."""
    templates: np.ndarray
    """(template, 468)."""

    @classmethod
    def built_in(cls) -> Self:
        labels, activations = prototypes()
        apexes = np.concatenate([intensity * activations for intensity in _INTENSITIES])
        return cls(np.tile(labels, len(_INTENSITIES)), energy_map(apexes[:, None]))

    @classmethod
    def train(cls, examples: Sequence[Example]) -> Self:
        return cls(*class_means(examples, np.array([_episode_energy(e.clip, e.span) for e in examples])))

    def judge(self, clip: Clip, span: Span) -> Verdict:
        energy = _episode_energy(clip, span)
        distance = np.linalg.norm(self.templates - energy, axis=1) / max(float(np.linalg.norm(energy)), 1e-6)
        return Verdict(best_of_each(self.labels, 1 / (1 + distance)) | {UNKNOWN: 1 / (1 + _FARTHEST)})

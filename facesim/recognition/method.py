"""The protocol that every method of recognition follows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar, Protocol, Self

import numpy as np

from facesim import facs
from facesim.errors import unknown_name
from facesim.expressions import EXPRESSIONS
from facesim.recognition.clip import Clip
from facesim.recognition.episodes import Span, find_spans, main_span

if TYPE_CHECKING:
    from facesim.tracking.results import FaceFit
    from facesim.vision.frame import Frame

METHODS = ("dynamics", "peak", "energy", "rules", "belief", "shape")
DEFAULT = "dynamics"
NEUTRAL = "neutral"

VARIANTS: dict[str, list[dict[str, float]]] = {
    "smile": [{"AU12": 1}, {"AU06": 0.5, "AU12": 1}],
    "surprise": [{"AU01": 1, "AU02": 1, "AU05": 0.4, "AU26": 0.7}],
    "anger": [{"AU04": 1, "AU05": 0.6, "AU07": 0.6, "AU23": 0.6}, {"AU04": 1, "AU07": 0.5, "AU17": 0.4, "AU24": 0.7}],
    "disgust": [{"AU09": 1, "AU15": 0.5, "AU16": 0.5}, {"AU09": 1, "AU15": 0.5, "AU17": 0.5}, {"AU09": 1, "AU10": 1}],
    "brow_raise": [{"AU01": 0.7, "AU02": 1, "AU05": 0.4}],
    "sadness": [{"AU01": 1, "AU04": 0.7, "AU15": 1}],
    "fear": [{"AU01": 1, "AU02": 0.7, "AU04": 0.7, "AU05": 0.8, "AU07": 0.3, "AU20": 0.8, "AU26": 0.3}],
}
"""Other ways to make the expressions, after the EMFACS prototypes. The intensities are ours."""


def prototypes() -> tuple[np.ndarray, np.ndarray]:
    """The labels (prototype,) and activations (prototype, actuator) that the built-in templates are made of."""
    ways = [(label, way) for label, usual in EXPRESSIONS.items() if usual for way in (usual, *VARIANTS.get(label, ()))]
    return np.array([label for label, _ in ways]), np.array([facs.activations_of(way) for _, way in ways])


@dataclass(frozen=True, eq=False)
class Example:
    clip: Clip
    label: str
    subject: str

    @cached_property
    def span(self) -> Span:
        return main_span(self.clip)


@dataclass(frozen=True)
class Verdict:
    scores: dict[str, float]
    """From 0 to 1 for each label and for `unknown`. The highest wins."""
    muscles: dict[str, float] = field(default_factory=dict)
    """Each muscle's share in the decision, from a method that can tell."""

    @property
    def label(self) -> str:
        return max(self.scores, key=self.scores.__getitem__)


class Watcher(Protocol):
    """Measures one face in the pictures, frame after frame, for a method that needs more than the track."""

    def see(self, frame: "Frame", face: "FaceFit") -> np.ndarray: ...


class Method(Protocol):
    """A frozen dataclass whose fields are all arrays, which are what a `.model` file holds."""

    watcher: ClassVar[type[Watcher] | None] = None

    @property
    def keeps_company(self) -> bool:
        """Whether it draws on a person's other clips."""
        return False

    @classmethod
    def built_in(cls) -> Self: ...

    @classmethod
    def train(cls, examples: Sequence[Example]) -> Self: ...

    def judge(self, clip: Clip, span: Span) -> Verdict: ...

    def spans(self, clip: Clip, least: float) -> list[Span]:
        """The parts of the clip that are worth judging."""
        return find_spans(clip, least)


def method_named(name: str) -> type[Method]:
    if name not in METHODS:
        raise unknown_name("method", name, METHODS)
    return getattr(import_module(f"facesim.recognition.{name}"), name.title())


def class_means(examples: Sequence[Example], values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The labels (label,), and for each the mean of its examples' values (example, ...)."""
    labels, position = np.unique([example.label for example in examples], return_inverse=True)
    return labels, np.array([values[position == k].mean(axis=0) for k in range(len(labels))])


def best_of_each(labels: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    """Each label's highest score, where several templates (template,) share a label."""
    return {label: float(scores[labels == label].max()) for label in dict.fromkeys(labels.tolist())}

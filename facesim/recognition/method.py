"""The protocol that every method of recognition follows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar, Protocol, Self

import numpy as np

from facesim.errors import unknown_name
from facesim.recognition.clip import Clip
from facesim.recognition.episodes import Span, find_spans, main_span

if TYPE_CHECKING:
    from facesim.tracking.results import FaceFit
    from facesim.vision.frame import Frame

DEFAULT = "dynamics"
BASELINES = ("peak", "energy", "rules", "belief", "shape")
METHODS = (DEFAULT, *BASELINES)
NEUTRAL = "neutral"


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
    def uses_other_clips(self) -> bool:
        """Whether it draws on a person's other clips."""
        return False

    @property
    def uses_pose(self) -> bool:
        """Whether it reads head pose and gaze."""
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
    package = "facesim.recognition.baselines" if name in BASELINES else "facesim.recognition"
    return getattr(import_module(f"{package}.{name}"), name.title())

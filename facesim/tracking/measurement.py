"""What the filter asks of a way of measuring, and the simplest one: landmarks on every frame."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from facesim.tracking.chart import AREAS, BROWS, EYE_CORNERS, GUIDES, INNER_LIPS, LIDS, OUTER_LIPS
from facesim.tracking.person import Person
from facesim.vision.frame import Frame
from facesim.vision.landmarks import Box


@dataclass(eq=False)
class Sight:
    """One face in one frame, with where the filter expects each of the chart's points."""

    frame: Frame
    box: Box
    scale: float
    """[px/m] at the head."""
    predicted: np.ndarray
    """[px], (2, point), float32."""
    find_landmarks: Callable[[], np.ndarray | None]
    previous: np.ndarray | None = None
    """Where the last frame's fit left the points [px], (2, point). None if the face has just been found."""
    looked: bool = False
    """Whether the landmarks were asked for."""

    @cached_property
    def landmarks(self) -> np.ndarray | None:
        """[px], (478, 3), or None if the face has gone. They take longer than all the rest of a frame's work."""
        self.looked = True
        return self.find_landmarks()


@dataclass(frozen=True)
class Observation:
    positions: np.ndarray
    """Where a measurement's points were seen [px], (2, point)."""
    precision: np.ndarray
    """The xx, xy and yy entries of each one's inverse covariance [1/px²], (3, point). It may be singular."""
    hidden: np.ndarray = field(default_factory=lambda: np.zeros(len(AREAS), bool))
    """Which of the chart's AREAS are covered, (area,)."""
    blur: float = 1.0
    """How many times wider the picture's edges are than a sharp one's."""
    changed: bool = False
    """The picture no longer resembles the last one, as after a cut: it may show someone else."""


class Measurement(Protocol):
    """Made anew whenever a face is found, and then shown each of its frames in turn."""

    points: np.ndarray
    """Indices of the chart's points that it observes. The first 478 of those are the landmarks."""

    def __init__(self, person: Person) -> None: ...

    def observe(self, sight: Sight) -> Observation | None:
        """None if the face has gone."""


def _guide_errors() -> np.ndarray:
    """The error [m] of each guide, as if neighbours' errors were independent. They are not, so these are large."""
    errors = np.full(478, 0.004, np.float32)
    errors[BROWS], errors[EYE_CORNERS], errors[OUTER_LIPS] = 0.003, 0.002, 0.0025
    errors[INNER_LIPS], errors[LIDS] = 0.002, 0.001
    return errors[GUIDES]


_GUIDE_PRECISION = np.outer([1, 0, 1], _guide_errors() ** -2).astype(np.float32)


def guide_precision(scale: float) -> np.ndarray:
    """[1/px²], (3, guide), for a face seen at `scale` [px/m]."""
    return _GUIDE_PRECISION / scale**2


def guides_of(landmarks: np.ndarray) -> np.ndarray:
    """[px], (2, guide)."""
    return landmarks[GUIDES, :2].T.astype(np.float32)


class Landmarks:
    """The landmark model alone, frame by frame, as other trackers use it."""

    points = GUIDES

    def __init__(self, person: Person) -> None:
        pass

    def observe(self, sight: Sight) -> Observation | None:
        if sight.landmarks is None:
            return None
        return Observation(guides_of(sight.landmarks), 4 * guide_precision(sight.scale))

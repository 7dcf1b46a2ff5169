"""What the filter asks of a way of measuring."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from facesim.tracking.camera import Camera
from facesim.tracking.detection import Detection
from facesim.tracking.person import Person

if TYPE_CHECKING:
    from facesim.tracking.estimation.geometry import Skin


@dataclass(frozen=True, eq=False)
class View:
    """One face in one frame, with where the filter expects it."""

    person: Person
    camera: Camera
    detection: Detection
    skin: "Skin"
    """As predicted."""
    motion: np.ndarray | None = None
    """How far each of the template's points is predicted to have moved since the last keyframe [px], (2, point)."""

    @cached_property
    def predicted(self) -> np.ndarray:
        """The template's points [px], (2, point), float32."""
        return self.camera.project(self.skin.values, self.skin.shape)

    @property
    def scale(self) -> float:
        """[px/m] at the head."""
        return self.camera.scale(self.skin.values)

    @property
    def hidden(self) -> np.ndarray:
        """Which of the template's AREAS are covered, (side, area)."""
        return self.detection.reading.hidden


@dataclass(frozen=True, eq=False)
class Points:
    """Where some of the template's points were seen."""

    indices: np.ndarray
    """(point,). The first 478 of the template's are the landmarks."""
    positions: np.ndarray
    """[px], (2, point)."""
    precision: np.ndarray
    """The xx, xy and yy entries of each one's inverse covariance [1/px²], (3, point). It may be singular."""

    @staticmethod
    def joined(parts: Sequence["Points"]) -> "Points":
        fields = ((part.indices, part.positions, part.precision) for part in parts)
        return Points(*(np.concatenate(field, axis=-1) for field in zip(*fields, strict=True)))


@dataclass(frozen=True, eq=False)
class Gaze:
    angles: np.ndarray
    """Yaw and pitch, relative to the head [rad]."""
    sd: float


@dataclass(frozen=True, eq=False)
class Units:
    """Action units as they look. Their error is small at rest and grows with their level."""

    weights: Callable[[np.ndarray | None], np.ndarray]
    """What each actuator adds to each (unit, actuator), near some activations (actuator,) or at rest."""
    muscles: np.ndarray
    """Which actuators each stands for, (unit, actuator)."""
    levels: np.ndarray
    """(unit,)."""
    noise: np.ndarray
    """The standard deviation at rest, (unit,)."""
    relative_error: np.ndarray
    """(unit,)."""


Observation = Points | Units | Gaze
Measurement = Callable[[View, Any], Observation]
"""Given a view, and what it returned at the last keyframe of that face (None at the first). It keeps no other state."""

"""What the user has set."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from facesim import facs
from facesim.expressions import LABELLED

GAZE_RANGE = np.array([35.0, 25.0])
"""Yaw and pitch [degrees]."""
PRESETS = {name: facs.activations_of(units) for name, units in LABELLED.items()}

_GLIDE = 0.07  # time constant by which the face goes over to a preset [s]
_REPEATS = ("AU27", "AU43", "AU46")  # they would move with other sliders


class Layer(StrEnum):
    SKIN = "Skin"
    FAT = "Fat"
    MUSCLE = "Muscle"
    BONE = "Bone"


class Colouring(StrEnum):
    NATURAL = "Natural"
    STRAIN = "Strain"
    DISPLACEMENT = "Displacement"
    ENERGY = "Motion energy"


class Listing(StrEnum):
    UNITS = "Action units"
    MUSCLES = "Muscles"


def _units_by_region() -> dict[str, tuple[str, ...]]:
    """A unit belongs where its first muscle lies."""
    first = {unit: next(iter(muscles)) for unit, (_, muscles) in facs.ACTION_UNITS.items() if unit not in _REPEATS}
    return {region: tuple(u for u in first if first[u] in muscles) for region, muscles in _MUSCLES.items()}


_MUSCLES = {**facs.REGIONS, "jaw": facs.JAW}
GROUPS = {Listing.UNITS: _units_by_region(), Listing.MUSCLES: _MUSCLES}
"""The names of the sliders, by region."""


def sides_of(name: str) -> list[str]:
    """The name on each side, the subject's right first as in a picture of them. The jaw has no sides."""
    return [f"{name}_{side}" for side in facs.SIDES[::-1]] if f"{name}_left" in facs.RECIPES else [name]


def title_of(name: str) -> str:
    """A muscle, a unit or a preset in words."""
    return (facs.ACTION_UNITS[name][0] if name in facs.ACTION_UNITS else name.replace("_", " ")).capitalize()


@dataclass(eq=False)
class Controls:
    activations: np.ndarray = field(default_factory=lambda: np.zeros(len(facs.ACTUATORS)))
    gaze: np.ndarray = field(default_factory=lambda: np.zeros(2))
    """Yaw and pitch [degrees]."""
    angles: np.ndarray = field(default_factory=lambda: np.zeros(3))
    """The head's yaw, pitch and roll [degrees]."""
    goal: np.ndarray | None = None
    """Activations that are being glided to."""
    listing: Listing = Listing.UNITS
    linked: bool = True
    layer: Layer = Layer.SKIN
    half: bool = True
    """The skin stays on the subject's right."""
    springs: bool = False
    colouring: Colouring = Colouring.NATURAL
    head_motion: bool = True
    """A track turns the head."""

    def level(self, name: str) -> float:
        return float(facs.unit_level(name, self.activations))

    def set(self, name: str, level: float) -> None:
        """Set a muscle or an action unit, on one side or both, and leave the other muscles as they are."""
        recipe = facs.RECIPES[name]
        self.activations = np.where(recipe > 0, recipe * np.clip(level, 0, 1), self.activations)
        if self.goal is not None:
            self.goal = np.where(recipe > 0, self.activations, self.goal)

    def glide(self, dt: float) -> None:
        if self.goal is None:
            return
        left = (self.activations - self.goal) * np.exp(-dt / _GLIDE)
        arrived = np.abs(left).max() < 0.004
        self.activations, self.goal = (self.goal, None) if arrived else (self.goal + left, self.goal)

    @property
    def intended(self) -> np.ndarray:
        """The activations, once any glide is over."""
        return self.activations if self.goal is None else self.goal

"""What the user has set: the pose, its history, and how the face is shown."""

from bisect import bisect_left
from collections import deque
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache

import numpy as np

from facesim import facs
from facesim.expressions import LABELLED

ANGLES = {"head_yaw": 90, "head_pitch": 60, "head_roll": 60, "gaze_yaw": 35, "gaze_pitch": 25}
"""How far each can be set, either way [degrees]."""
_NERVES = ("whole_side", *facs.NERVE_BRANCHES)
WEAKNESSES = tuple(f"{name}_{side}" for name in _NERVES for side in facs.SIDES)
SUPPLIES = np.array([facs.supplied_by(name.removeprefix("whole_side_")) for name in WEAKNESSES])
"""(weakness, actuator)."""
POSE = (*facs.CONTROLS, *ANGLES, *WEAKNESSES)
"""The order of a pose's values. A weakness is the share of its strength that a nerve has lost."""
ACTUATORS, HEAD = slice(len(facs.ACTUATORS)), slice(len(facs.CONTROLS), len(facs.CONTROLS) + 3)
PLAYED = slice(len(facs.CONTROLS) + len(ANGLES))
"""The part of a pose that a track holds."""
PRESETS = {name: facs.controls_of(units) for name, units in LABELLED.items()}
SHOWS = 0.005
"""The least difference in level that two decimals show."""

_GLIDE = 0.07  # time constant by which the face goes over to a preset [s]
_REPEATS = ("AU27", "AU43", "AU46")  # they would move with other sliders
_STEPS = 2**20  # of the search for a level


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
    HEAD = "Head"
    WEAKNESS = "Weakness"


_MUSCLES = {**facs.REGIONS, "jaw": facs.JAW}
_CHIEFS = {unit: next(iter(muscles)) for unit, (_, muscles) in facs.ACTION_UNITS.items() if unit not in _REPEATS}
_UNITS = {region: tuple(u for u in _CHIEFS if _CHIEFS[u] in muscles) for region, muscles in _MUSCLES.items()}
_ORAL = {"air and tongue": tuple(facs.ORAL)}
GROUPS = {
    Listing.UNITS: _UNITS | _ORAL,
    Listing.MUSCLES: _MUSCLES | _ORAL,
    Listing.HEAD: {"head, in degrees": tuple(ANGLES)[:3], "eyes, in degrees": tuple(ANGLES)[3:]},
    Listing.WEAKNESS: {"facial nerve": _NERVES[:1], "its branches": _NERVES[1:]},
}
"""The names of the sliders, by region."""


@cache
def sides_of(name: str) -> tuple[str, ...]:
    """The name on each side, the subject's right first as in a picture of them. The jaw and the lips' gap have none."""
    sided = name != "AU25" and f"{name}_left" in (*facs.RECIPES, *WEAKNESSES)
    return tuple(f"{name}_{side}" for side in facs.SIDES[::-1]) if sided else ()


def without_side(name: str) -> str:
    stem = name.rpartition("_")[0]
    return stem if name in sides_of(stem) else name


def title_of(name: str) -> str:
    """A muscle, a unit or a preset in words."""
    return (facs.ACTION_UNITS[name][0] if name in facs.ACTION_UNITS else name.replace("_", " ")).capitalize()


@cache
def weights_of(names: tuple[str, ...]) -> np.ndarray:
    """What each of a pose's values adds to the level of each slider, (value, name)."""
    weights = np.zeros((len(POSE), len(names)))
    for column, name in enumerate(names):
        if name in POSE:
            weights[POSE.index(name), column] = 1
        elif name in facs.RECIPES:
            weights[ACTUATORS, column] = facs.unit_weights(name)
    return weights


def levels_in(poses: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    """The sliders' levels (..., name) in poses (..., value), or in their played part."""
    levels = poses @ weights_of(names)[: poses.shape[-1]]
    if "AU25" in names:
        levels[..., names.index("AU25")] = facs.unit_level("AU25", poses[..., ACTUATORS])
    return np.where([name in ANGLES for name in names], levels, levels.clip(0, 1))


def with_level(pose: np.ndarray, name: str, level: float) -> np.ndarray:
    """A unit's muscles go toward rest or toward its full strength, so that the stronger side stays the stronger."""
    pose = pose.copy()
    if name in POSE:
        pose[POSE.index(name)] = np.clip(level, -ANGLES.get(name, 0), ANGLES.get(name, 1))
        return pose
    start, weights = pose[ACTUATORS], facs.unit_weights(name)
    if rising := level > facs.unit_level(name, start):
        change = np.where(weights < 0, 0, np.maximum(start, facs.RECIPES[name])) - start
    else:
        change = -start * (weights > 0)

    def reached(step: int) -> bool:
        now = facs.unit_level(name, start + change * step / _STEPS)
        return bool(now >= level if rising else now <= level)

    pose[ACTUATORS] += change * bisect_left(range(_STEPS), True, key=reached) / _STEPS
    return pose


@dataclass(eq=False)
class Controls:
    pose: np.ndarray = field(default_factory=lambda: np.zeros(len(POSE)))
    """What was asked for. It is replaced, never changed in place."""
    shown: np.ndarray = field(default_factory=lambda: np.zeros(len(POSE)))
    """It glides after the `pose`."""
    past: deque[np.ndarray] = field(default_factory=lambda: deque(maxlen=200))
    future: list[np.ndarray] = field(default_factory=list)
    listing: Listing = Listing.UNITS
    linked: bool = True
    pinned: tuple[str, ...] = ()
    """Curves that stay in view."""
    unsure: tuple[int, ...] = ()
    """The actuators that are guessed in this frame, over which the skin is veiled."""
    layer: Layer = Layer.SKIN
    half: bool = True
    """The skin stays on the subject's right."""
    springs: bool = False
    colouring: Colouring = Colouring.NATURAL
    head_motion: bool = True
    """The pose turns the head."""

    @property
    def levels(self) -> np.ndarray:
        """(control,)."""
        return self.shown[: len(facs.CONTROLS)]

    @property
    def activations(self) -> np.ndarray:
        """As far as the nerves pass them on, (actuator,)."""
        return self.shown[ACTUATORS] * (1 - self.shown[PLAYED.stop :, None] * SUPPLIES).prod(axis=0)

    @property
    def angles(self) -> np.ndarray:
        """The head's yaw, pitch and roll [degrees]."""
        return self.shown[HEAD] * self.head_motion

    @property
    def gaze(self) -> np.ndarray:
        """Yaw and pitch [degrees]."""
        return self.shown[HEAD.stop : PLAYED.stop]

    @property
    def strengths(self) -> dict[str, float]:
        """As `Face.weakened` takes them."""
        lost = zip(WEAKNESSES, self.shown[PLAYED.stop :].tolist(), strict=True)
        return {name.removeprefix("whole_side_"): 1 - share for name, share in lost if share}

    def set(self, levels: dict[str, float], continued: bool = False) -> None:
        """Move some sliders. A drag that is `continued` is one step to undo, and is always reckoned from its start."""
        if not (continued and self.past):
            self._remember()
        self.pose = self.past[-1]
        for name, level in levels.items():
            self.pose = with_level(self.pose, name, level)
            self.head_motion |= name in POSE[HEAD]
        self.shown = self.pose

    def take(self, values: np.ndarray) -> None:
        """Glide to the first values of a pose. If its sides differ, they get a slider each."""
        if not np.array_equal(values, self.pose[: len(values)]):
            self._remember()
            self.pose = np.concatenate([values, self.pose[len(values) :]])
        self.linked &= bool(np.abs(values[ACTUATORS] - values[facs.MIRRORED])[: len(facs.MUSCLES)].max() < SHOWS)

    def follow(self, played: np.ndarray) -> None:
        """A track poses the face, which ends the history."""
        self.pose = self.shown = np.concatenate([played, self.pose[PLAYED.stop :]])
        self.past.clear()
        self.future.clear()

    def undo(self) -> None:
        if self.past:
            self.future.append(self.pose)
            self.pose = self.past.pop()

    def redo(self) -> None:
        if self.future:
            self.past.append(self.pose)
            self.pose = self.future.pop()

    def _remember(self) -> None:
        self.past.append(self.pose)
        self.future.clear()

    def glide(self, dt: float) -> None:
        left = (self.shown - self.pose) * np.exp(-dt / _GLIDE)
        self.shown = self.pose if np.abs(left).max() < SHOWS else self.pose + left

"""The signals of a track that tables sum up: muscles, action units and pose, or any columns that are named."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from facesim import facs
from facesim.errors import unknown_name
from facesim.study.speech import speaking
from facesim.track import DISTANCE_COLUMNS, POSE_COLUMNS, Track

ANGLES = POSE_COLUMNS[:5]
MUSCLES = (*(name + side for name in facs.MUSCLE_PAIRS for side in ("", "_left", "_right")), *facs.JAW)
USUAL = (*facs.UNIT_COLUMNS, *MUSCLES, *ANGLES)
DRAWN = ("zygomaticus_major", "corrugator", "orbicularis_oculi_orbital", "frontalis_medial")
"""Where facial EMG puts its electrodes."""
_OTHERS = (*POSE_COLUMNS, *DISTANCE_COLUMNS, "residual", "speaking")


def signal_names(names: str | Iterable[str] | None) -> tuple[str, ...]:
    """As we spell them. One text may hold several, between commas."""
    given = [part.strip() for text in ([names] if isinstance(names, str) else names or ()) for part in text.split(",")]
    return tuple(dict.fromkeys(facs.canonical_name(name) or name.lower() for name in given if name))


def check_signals(names: Sequence[str], found: Iterable[str]) -> None:
    """Refuse a name that is none of ours, and was not `found` in any track."""
    known = {*facs.RECIPES, *_OTHERS, *found}
    for name in (name for name in names if name not in known):
        raise unknown_name("signal", name, sorted(known), "name a muscle, an action unit or a column of the tracks")


def signals_of(track: Track, names: tuple[str, ...]) -> np.ndarray:
    """Of one face, (row, signal). NaN where the track does not show one, or that part of the face is hidden."""
    positions, weights, chief = _levels(names)
    values = np.full((len(track), len(names)), np.nan, np.float32)
    levels = (track.activations.astype(np.float32) @ weights).clip(0, 1)
    if "AU25" in names:  # the lips' gap is no plain sum
        levels[:, positions.index(names.index("AU25"))] = track["AU25"]
    if "status" in track and (partial := track["status"] == "partial").any():
        hidden = ~track.rows(partial).in_view(facs.ACTUATORS) @ chief
        levels[partial] = np.where(hidden, np.nan, levels[partial])
    values[:, positions] = levels
    for position, name in enumerate(names):
        if name in track.unknown or name in facs.RECIPES and _rests_on_unknown(name, track.unknown):
            values[:, position] = np.nan
        elif name == "speaking":
            values[:, position] = speaking(track)
        elif name not in facs.RECIPES and name in track.columns and track[name].dtype.kind in "fiub":
            values[:, position] = track[name]
    return values


@lru_cache(maxsize=1024)
def _rests_on_unknown(name: str, unknown: frozenset[str]) -> bool:
    """For the units that a track does not list as unknown, since it has no column for them."""
    if name in facs.UNIT_COLUMNS or name in MUSCLES:
        return False
    muscles = [facs.ACTUATORS[index] for index in np.flatnonzero(facs.RECIPES[name] == facs.RECIPES[name].max())]
    return any((muscle if name.endswith(facs.SIDES) else _pair_of(muscle)) in unknown for muscle in muscles)


def _pair_of(muscle: str) -> str:
    return muscle if muscle in facs.JAW else muscle.rpartition("_")[0]


@lru_cache(maxsize=8)
def _levels(names: tuple[str, ...]) -> tuple[list[int], np.ndarray, np.ndarray]:
    """Which of the names are levels; and for those, each actuator's weight and the chief ones, (actuator, level)."""
    positions = [position for position, name in enumerate(names) if name in facs.RECIPES]
    weights, recipes = (
        np.reshape([of(names[position]) for position in positions], (-1, len(facs.ACTUATORS))).T
        for of in (facs.unit_weights, facs.RECIPES.__getitem__)
    )
    return positions, weights.astype(np.float32), recipes == recipes.max(axis=0)


def mean_of(values: np.ndarray) -> np.ndarray:
    """Over the rows of (row, ...) that have a value. NaN if none has."""
    if len(values) and not np.isnan(total := values.sum(axis=0)).any():
        return total / len(values)
    known = values == values
    count = known.sum(axis=0)
    return values.sum(axis=0, where=known) / np.where(count, count, np.nan)


def peak_of(values: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    """Of (row, signal): a level's highest value, and any other signal's furthest from zero."""
    highest, lowest = (extreme.reduce(values, axis=0, initial=np.nan) for extreme in (np.fmax, np.fmin))
    return np.where(are_levels(names) | (highest >= -lowest), highest, lowest)


@lru_cache(maxsize=8)
def are_levels(names: tuple[str, ...]) -> np.ndarray:
    return np.array([name in facs.RECIPES for name in names])

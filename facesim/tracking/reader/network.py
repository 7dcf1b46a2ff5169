"""The reader's weights, which `python -m teaching` learns, and how they are run."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from facesim import facs
from facesim.archive import Arrays, load_arrays
from facesim.tracking.estimation import tuning

WEIGHTS = Path(__file__).with_name("weights.npz")
UNITS = (*facs.SIDED_UNITS, *facs.UNSIDED_UNITS)
"""The network's outputs for each side."""
CHANNELS = (*(f"{unit}_{side}" for side in facs.SIDES for unit in facs.SIDED_UNITS), *facs.UNSIDED_UNITS)
MUSCLES_OF_CHANNELS = np.array([(facs.RECIPES[name] > 0) * (name != "AU25") for name in CHANNELS])
"""(channel, actuator). Parted lips have no muscles of their own."""
_WEIGHTS = np.array([facs.unit_weights(name) for name in CHANNELS])
GAP, _APART = CHANNELS.index("AU25"), 5  # the lips are surely apart at a fifth of its full strength
_ADDING, _TAKING = np.maximum(_WEIGHTS, 0), np.maximum(-_WEIGHTS, 0)
_GAP_WEIGHTS = np.stack([_ADDING[GAP], _TAKING[GAP]])
_CHEEK, _BLINK = UNITS.index("AU06"), UNITS.index("AU45")
PARTS = ("upper", "lower", "hidden")
"""Three networks: for the units of the upper face, for those of the lower, and for what is hidden."""


@dataclass(frozen=True, eq=False)
class Reading:
    levels: np.ndarray
    """The expected level of each of the CHANNELS, for a person of whom nothing else is known, (channel,)."""
    hidden: np.ndarray
    """Which of the template's AREAS are covered, (side, area) bool."""


@cache
def weights() -> Arrays:
    return in_float32(load_arrays(WEIGHTS, "reader", 1)[1])


def in_float32(arrays: Arrays) -> Arrays:
    """Weights are stored in half precision, and run in single."""
    return {name: array.astype(np.float32) if array.dtype == np.float16 else array for name, array in arrays.items()}


def read(features: np.ndarray) -> Reading:
    """Of one face's features (side, feature)."""
    arrays = weights()
    scaled = (features - arrays["mean"]) / arrays["spread"]
    hidden = _run(arrays, "hidden", scaled) > tuning.SURELY_HIDDEN
    return Reading(sides_apart(levels_of(arrays, scaled), arrays["side_gain"]), hidden)


def channel_weights(levels: np.ndarray, activations: np.ndarray | None = None) -> np.ndarray:
    """What each actuator adds to each channel (channel, actuator), near some levels (channel,) and activations.

    The muscles that close the lips take from AU25 only until the lips touch.
    """
    apart = _APART * levels[GAP]
    if activations is not None:
        parting, closing = _GAP_WEIGHTS @ np.maximum(activations, 0)
        apart = max(apart, parting / (closing + 1 / _APART))
    return _ADDING - _TAKING * min(max(apart, 0), 1)


def levels_of(arrays: Arrays, features: np.ndarray) -> np.ndarray:
    """(..., channel), for features (..., side, feature) less their `mean`, over their `spread`."""
    upper, lower = np.zeros((2, *features.shape[:-1], len(UNITS)))
    for part, units in zip(PARTS, (upper, lower), strict=False):
        units[..., arrays[f"{part}.outputs"]] = _run(arrays, part, features)
    # Both read the cheek raiser. Shut lids and their lashes hide what the upper one goes by.
    shut = np.interp(upper[..., _BLINK], tuning.SHUT_READING, [0, 1])
    upper[..., _CHEEK] *= 1 - shut
    lower[..., _CHEEK] *= shut
    return as_channels(upper + lower)


def sides_apart(levels: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Levels (..., channel) with the difference between each unit's sides multiplied by its gain (sided unit,)."""
    left, right, unsided = (
        levels[..., : len(gains)],
        levels[..., len(gains) : 2 * len(gains)],
        levels[..., 2 * len(gains) :],
    )
    extra = (gains - 1) * (left - right) / 2
    return np.concatenate([left + extra, right - extra, unsided], axis=-1)


def as_channels(units: np.ndarray) -> np.ndarray:
    """From (..., side, unit) to (..., channel)."""
    sided = len(facs.SIDED_UNITS)
    return np.concatenate([units[..., 0, :sided], units[..., 1, :sided], units[..., sided:].mean(axis=-2)], axis=-1)


def _run(arrays: Arrays, part: str, features: np.ndarray) -> np.ndarray:
    """Each half is encoded by itself; its outputs then draw on both codes, through one hidden layer and directly."""

    def layer(name: str, inputs: np.ndarray) -> np.ndarray:
        return np.matvec(arrays[f"{part}.{name}.weight"], inputs) + arrays[f"{part}.{name}.bias"]

    code = layer("encoder", features.take(arrays[f"{part}.inputs"], axis=-1))
    both = np.concatenate([code, code[..., ::-1, :]], axis=-1)
    return layer("output", np.maximum(layer("hidden", both), 0)) + layer("direct", both)

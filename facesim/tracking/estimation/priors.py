"""What is known before a frame is seen: how people tend to use their muscles, and how the reader errs."""

from functools import cache

import numpy as np

from facesim import facs
from facesim.tracking.estimation import tuning
from facesim.tracking.reader.network import CHANNELS, weights

_EVERYDAY = ("AU01", "AU02", "AU04", "AU05", "AU06", "AU12", "AU15", "AU17", "AU18", "AU26", "AU45")
_COMMON = ("AU07", "AU09", "AU10", "AU11", "AU14", "AU16", "AU20", "AU22", "AU23", "AU24")
_TEAMS = ("AU04", "AU20", "AU22", "AU28")
"""Action units whose muscles seldom act alone."""
_MIDLINE = ("procerus", "mentalis", "incisivus_labii", "orbicularis_oris", "depressor_labii", "zygomaticus_minor")
"""Muscles that act on the middle of the face, and seldom from one side."""


@cache
def active_odds() -> np.ndarray:
    """That each actuator is at work, (actuator,)."""
    used = [sum(facs.RECIPES[unit] for unit in units) > 0 for units in (_EVERYDAY, _COMMON)]
    return np.select(used, [tuning.ACTIVE_ODDS["everyday"], tuning.ACTIVE_ODDS["common"]], tuning.ACTIVE_ODDS["rare"])


@cache
def synergies() -> tuple[np.ndarray, np.ndarray]:
    """Combinations of activations that are usually near 0 (combination, actuator), and the precision of each."""
    rows, errors = [], []
    for pair in facs.MUSCLE_PAIRS:
        rows.append(facs.RECIPES[f"{pair}_left"] - facs.RECIPES[f"{pair}_right"])
        errors.append(tuning.MIDLINE_SD if pair.startswith(_MIDLINE) else tuning.SIDES_SD)
    for recipe in (facs.RECIPES[f"{unit}_{side}"] for unit in _TEAMS for side in facs.SIDES):
        departures = (np.diag(recipe > 0) - np.outer(recipe, recipe) / (recipe @ recipe))[recipe > 0]
        rows += list(departures)
        errors += [tuning.TEAM_SD] * len(departures)
    return np.array(rows), np.array(errors) ** -2.0


@cache
def motion_gains() -> np.ndarray:
    """How far each actuator is seen to move other faces, beside the bundled head, (actuator,)."""
    used = [facs.RECIPES[unit] > 0 for unit in tuning.MOTION_GAINS]
    return np.select(used, list(tuning.MOTION_GAINS.values()), tuning.MOTION_GAIN)


@cache
def reading_gains() -> np.ndarray:
    """What the reader makes of each unit at full strength, (channel,)."""
    usual = weights()["gain"] ** tuning.GAIN_POWER
    return np.array([tuning.READING_GAINS.get(name[:4], gain) for name, gain in zip(CHANNELS, usual, strict=True)])


@cache
def reading_errors() -> tuple[np.ndarray, np.ndarray]:
    """Its standard deviation at rest, and its error as a share of the level, each (channel,)."""
    floor, slope = weights()["error_variance"].clip(0.001)
    at_rest = np.sqrt(floor + weights()["resting_covariance"].diagonal()) / reading_gains()
    return tuning.READING_NOISE * at_rest, tuning.READING_ERROR * np.sqrt(slope)

"""The resting face: the constant part of the state.

A reading is the person's actions plus an offset that is due to their build. Offsets have a population prior and
actions a sparse one, so the reading of a person's most restful moment is shared out between the two. Later frames show
only change from that moment, which says nothing more of either; so this part is estimated from samples of the footage,
and its covariance is carried beside the filter's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from facesim import facs
from facesim.tracking.estimation import priors, tuning
from facesim.tracking.estimation.kalman import Gaussian
from facesim.tracking.estimation.sparsity import Information, Sites, refined
from facesim.tracking.estimation.state import ACTUATORS
from facesim.tracking.model import template_model
from facesim.tracking.reader.network import CHANNELS, MUSCLES_OF_CHANNELS, Reading, channel_weights, weights
from facesim.tracking.template import AREAS, NODES, template

ZONES = {"brows": ("AU01", "AU02", "AU04"), "lids": ("AU05", "AU06", "AU07", "AU45"), "mouth": ()}
"""The parts of a face that come to rest independently, and their units. The mouth has all the others."""


def _zones_of(names: Sequence[str]) -> np.ndarray:
    return np.array([next((k for k, units in enumerate(ZONES.values()) if name[:4] in units), 2) for name in names])


_ZONE_OF = _zones_of(CHANNELS)
_IN_ZONE = np.arange(len(ZONES))[:, None] == _ZONE_OF
_COVERING = np.array([[(area == "eye") != (zone == "mouth") for area in AREAS] for zone in ZONES])
_SIDE_SHARE = np.array([0.5 if "_" in name else 1 for name in CHANNELS])
_ACTIONS = [name for name in facs.UNIT_COLUMNS if name != "AU25"]
"""What may be held: a unit on both sides, and more of it on either."""
_RECIPES, _ONE_SIDED = np.array([facs.RECIPES[name] for name in _ACTIONS]), ["_" in name for name in _ACTIONS]
_USUAL = ("AU01", "AU02", "AU04", "AU09", "AU12", "AU15", "AU20", "AU26")
_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class Rest:
    offset: np.ndarray
    """What the reader makes of this person's resting face, (channel,)."""
    held: np.ndarray
    """The activations that their most restful moment clearly holds, (actuator,). The filter measures from there."""
    doubt: Gaussian
    """What it may hold besides. That is then in every other moment too."""


def _efforts(readings: list[Reading]) -> np.ndarray:
    """The size of each zone's readings beyond the person's low ones and the population's, (zone, moment)."""
    levels = np.array([reading.levels for reading in readings])
    low = np.maximum(np.percentile(levels, 25, axis=0), weights()["resting_mean"])
    return np.sqrt(_IN_ZONE @ ((levels - low).clip(0) ** 2 * _SIDE_SHARE).T)


def motion_efforts(shapes: np.ndarray) -> np.ndarray:
    """Likewise, by how far shapes [m] (moment, point, 3) lie along the usual movements. It sees slighter ones."""
    nodes = NODES.start + np.flatnonzero(template().usable)
    recipes = np.array([facs.RECIPES[unit] for unit in _USUAL])
    motions = np.tensordot(recipes, template_model().basis[:ACTUATORS, nodes, :2], 1).reshape(len(_USUAL), -1)
    levels = np.linalg.lstsq(motions.T, shapes[:, nodes, :2].reshape(len(shapes), -1).T)[0]
    beyond = (levels - np.percentile(levels, 25, axis=1, keepdims=True)).clip(0)
    return np.sqrt((np.arange(len(ZONES))[:, None] == _zones_of(_USUAL)) @ beyond**2)


def restfulness(readings: list[Reading], turns: np.ndarray, moved: np.ndarray | float = 0) -> np.ndarray:
    """Weights (zone, moment) that pick out the most restful of one person's moments.

    `turns` are 1 - cosine, and `moved` is what `motion_efforts` gives.
    """
    hidden = np.array([reading.hidden.any(axis=0) for reading in readings])
    cost = (
        np.hypot(_efforts(readings), moved) + tuning.TURNED_COST * turns + tuning.HIDDEN_COST * (_COVERING @ hidden.T)
    )
    cost += tuning.OTHER_ZONES * (cost.sum(axis=0) - cost)  # one zone at work makes it likelier that another is
    shares = np.exp((cost.min(axis=1, keepdims=True) - cost) / tuning.RESTFUL_SPREAD)
    return shares / shares.sum(axis=1, keepdims=True)


def restlessness(distances: np.ndarray) -> np.ndarray:
    """(zone,): well under 1 if many moments are alike, and over 1 if none is.

    `distances` [m] (zone, moment, moment) are between the moments' shapes.
    """
    return (np.percentile(distances, 15, axis=(1, 2)) / tuning.ALIKE) ** 4


def at_mode(shares: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Those weights, moved to moments that are alike, as rest is and the way into an action is not."""
    near = (np.percentile(distances, 25, axis=(1, 2)) * (1 + restlessness(distances)))[:, None, None] + 1e-6
    support = np.einsum("zmn,zn->zm", np.exp(-0.5 * (distances / near) ** 2), shares)
    moved = shares * support**tuning.MODE_POWER
    return moved / moved.sum(axis=1, keepdims=True)


def estimate_rest(
    readings: list[Reading], shares: np.ndarray, duration: float, promised: bool, restless: np.ndarray | float = 0
) -> Rest:
    """From moments spread over `duration` [s], with their `restfulness`. If `promised`, nothing is held."""
    levels = np.einsum("cm,mc->c", shares[_ZONE_OF], [reading.levels for reading in readings])
    if promised:
        return Rest(levels, np.zeros(ACTUATORS), Gaussian(np.zeros(ACTUATORS), np.zeros((ACTUATORS, ACTUATORS))))
    hidden = np.einsum("zm,msa,za->zsa", shares, [reading.hidden for reading in readings], _COVERING).max(axis=(1, 2))
    levels = np.where(hidden[_ZONE_OF] > 0.5, weights()["resting_mean"], levels)
    observer = priors.reading_gains()[:, None] * channel_weights(levels) @ _RECIPES.T
    weighted = observer.T @ _population_precision()
    likelihood = Information(weighted @ observer, weighted @ (levels - weights()["resting_mean"]))

    odds = np.where(_ONE_SIDED, tuning.HELD_ON_ONE_SIDE, 1) * tuning.HELD_ODDS / (1 + duration / tuning.HELD_TIME)
    slopes = weights()["gain"] @ MUSCLES_OF_CHANNELS @ _RECIPES.T / _RECIPES.sum(axis=1)
    never_still = np.broadcast_to(restless, len(ZONES))[_zones_of(_ACTIONS)].clip(0, 1)
    odds *= np.minimum(slopes / tuning.WELL_READ, 1) * (1 + tuning.HELD_IF_RESTLESS * never_still * slopes)
    sites = refined(Sites.of_prior(odds, tuning.HELD_LEVEL), likelihood, slice(None), odds, tuning.HELD_LEVEL, _ROUNDS)
    held = (likelihood + sites.information(slice(None), len(odds))).gaussian()
    clear = held.mean * (held.mean**2 / (held.mean**2 + held.covariance.diagonal())) ** 2
    doubt = Gaussian((held.mean - clear) @ _RECIPES, _RECIPES.T @ held.covariance @ _RECIPES)
    return Rest(levels - observer @ clear, clear @ _RECIPES, doubt)


def held_in(reading: Reading) -> np.ndarray:
    """The activations (actuator,) that are clear in one picture of a stranger."""
    return estimate_rest([reading], np.ones((len(ZONES), 1)), 0, promised=False).held


@cache
def _population_precision() -> np.ndarray:
    """The two sides of a unit vary together. Too few people were measured to tell how different units do."""
    same_unit = np.equal.outer(*[[name[:4] for name in CHANNELS]] * 2)
    covariance = tuning.POPULATION_SPREAD**2 * weights()["resting_covariance"] + tuning.POPULATION_FLOOR**2
    return np.linalg.inv(covariance * same_unit)

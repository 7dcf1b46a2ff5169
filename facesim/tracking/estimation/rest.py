"""The resting face: the constant part of the state.

A reading is the person's actions plus an offset that is due to their build. Offsets have a population prior and
actions a sparse one, so the reading of a person's most restful moment is shared out between the two. Later frames show
only change from that moment, which says nothing more of either; so this part is estimated from samples of the footage,
and its covariance is carried beside the filter's.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from facesim import facs
from facesim.tracking.estimation import priors, tuning
from facesim.tracking.estimation.kalman import Gaussian
from facesim.tracking.estimation.moments import COVERING, ZONE_OF, ZONES, zones_of
from facesim.tracking.estimation.sparsity import CAREFUL, Information, Sites, refined
from facesim.tracking.estimation.state import ACTUATORS
from facesim.tracking.reader.network import CHANNELS, MUSCLES_OF_CHANNELS, Reading, channel_weights, weights

_OPEN_SMILE = {"AU12": 0.7, "AU11": 0.7, "AU16": 0.5}  # in the proportions of photographed ones
_ACTIONS = {name: facs.RECIPES[name] for name in facs.UNIT_COLUMNS if name != "AU25"}
_ACTIONS |= {
    f"smile{side}": facs.activations_of({unit + side: level for unit, level in _OPEN_SMILE.items()})
    for side in ("", "_left", "_right")
}
_ACTIONS["pout"] = facs.activations_of({"AU17": 1, "AU24": 1})
"""What may be held: a unit or an open smile, with more of it on either side; and lips pressed by a raised chin."""
_RECIPES, _ONE_SIDED = np.array([*_ACTIONS.values()]), ["_" in name for name in _ACTIONS]
_ROUNDS = 40


@dataclass(frozen=True, eq=False)
class Rest:
    offset: np.ndarray
    """What the reader makes of this person's resting face, (channel,)."""
    held: np.ndarray
    """The activations that their most restful moment clearly holds, (actuator,). The filter measures from there."""
    doubt: Gaussian
    """What it may hold besides. That is then in every other moment too."""


def estimate_rest(
    readings: list[Reading], shares: np.ndarray, duration: float, promised: bool, restless: np.ndarray | float = 0
) -> Rest:
    """From moments spread over `duration` [s], with their `restfulness`. If `promised`, nothing is held.

    `restless` (zone,) is their `restlessness`.
    """
    levels = np.einsum("cm,mc->c", shares[ZONE_OF], [reading.levels for reading in readings])
    if promised:
        return Rest(levels, np.zeros(ACTUATORS), Gaussian(np.zeros(ACTUATORS), np.zeros((ACTUATORS, ACTUATORS))))
    hidden = np.einsum("zm,msa,za->zsa", shares, [reading.hidden for reading in readings], COVERING).max(axis=(1, 2))
    levels = np.where(hidden[ZONE_OF] > 0.5, weights()["resting_mean"], levels)
    observer = priors.reading_gains()[:, None] * channel_weights(levels) @ _RECIPES.T
    weighted = observer.T @ _population_precision()
    likelihood = Information(weighted @ observer, weighted @ (levels - weights()["resting_mean"]))

    odds = np.where(_ONE_SIDED, tuning.HELD_ON_ONE_SIDE, 1) * tuning.HELD_ODDS / (1 + duration / tuning.HELD_TIME)
    slopes = weights()["gain"] @ MUSCLES_OF_CHANNELS @ _RECIPES.T / _RECIPES.sum(axis=1)
    never_still = np.broadcast_to(restless, len(ZONES))[zones_of([*_ACTIONS])].clip(0, 1)
    odds *= np.minimum(slopes / tuning.WELL_READ, 1) * (1 + tuning.HELD_IF_RESTLESS * never_still * slopes)
    sites = Sites.of_prior(odds, tuning.HELD_LEVEL)
    sites = refined(sites, likelihood, slice(None), odds, tuning.HELD_LEVEL, _ROUNDS, CAREFUL)
    held = sites.times(likelihood, slice(None)).gaussian()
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

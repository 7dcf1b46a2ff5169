"""Which of one person's sampled moments are the most restful, for each zone of the face."""

from collections.abc import Sequence

import numpy as np

from facesim import facs
from facesim.tracking.estimation import tuning
from facesim.tracking.estimation.state import ACTUATORS
from facesim.tracking.model import template_model
from facesim.tracking.reader.network import CHANNELS, Reading, weights
from facesim.tracking.template import AREAS, NODES, template

ZONES = {"brows": ("AU01", "AU02", "AU04"), "lids": ("AU05", "AU06", "AU07", "AU45"), "mouth": ()}
"""The parts of a face that come to rest independently, and their units. The mouth has all the others."""


def zones_of(names: Sequence[str]) -> np.ndarray:
    return np.array([next((k for k, units in enumerate(ZONES.values()) if name[:4] in units), 2) for name in names])


ZONE_OF = zones_of(CHANNELS)
_IN_ZONE = np.arange(len(ZONES))[:, None] == ZONE_OF
COVERING = np.array([[(area == "eye") != (zone == "mouth") for area in AREAS] for zone in ZONES])
"""The areas that hide each zone, (zone, area)."""
_SIDE_SHARE = np.array([0.5 if "_" in name else 1 for name in CHANNELS])
_USUAL = ("AU01", "AU02", "AU04", "AU09", "AU12", "AU15", "AU20", "AU26")


def _efforts(readings: list[Reading]) -> np.ndarray:
    """The size of each zone's readings beyond the person's low ones and the population's, (zone, moment)."""
    levels = np.array([reading.levels for reading in readings])
    low = np.maximum(np.percentile(levels, tuning.LOW_PERCENTILE, axis=0), weights()["resting_mean"])
    return np.sqrt(_IN_ZONE @ ((levels - low).clip(0) ** 2 * _SIDE_SHARE).T)


def motion_efforts(shapes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Likewise, by how far shapes [m] (moment, point, 3) lie along the usual movements. It sees slighter ones.

    Motion has no zero of its own, so that is taken among the moments that look restful, by `shares` (zone, moment).
    """
    nodes = NODES.start + np.flatnonzero(template().usable)
    recipes = np.array([facs.RECIPES[unit] for unit in _USUAL])
    motions = np.tensordot(recipes, template_model().basis[:ACTUATORS, nodes, :2], 1).reshape(len(_USUAL), -1)
    levels = np.linalg.lstsq(motions.T, shapes[:, nodes, :2].reshape(len(shapes), -1).T)[0]
    low = np.percentile(levels, 35, axis=1, keepdims=True, weights=shares[zones_of(_USUAL)], method="inverted_cdf")
    beyond = (levels - low).clip(0)
    return np.sqrt((np.arange(len(ZONES))[:, None] == zones_of(_USUAL)) @ beyond**2)


def restfulness(readings: list[Reading], turns: np.ndarray, moved: np.ndarray | float = 0) -> np.ndarray:
    """Weights (zone, moment) that pick out the most restful of one person's moments.

    `turns` are 1 - cosine, and `moved` is what `motion_efforts` gives.
    """
    hidden = np.array([reading.hidden.any(axis=0) for reading in readings])
    cost = np.hypot(_efforts(readings), moved) + tuning.TURNED_COST * turns + tuning.HIDDEN_COST * (COVERING @ hidden.T)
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

"""Belief theory (the transferable belief model): masses with doubt, their orthogonal sum, and an unknown class.

A mass on a set of labels says "one of these, and I cannot tell which". Mass on the empty set is conflict between
measures: what was seen fits no label. Every mass may be an array, so that all the frames of a clip go at once.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

Masses = dict[frozenset[str], np.ndarray]

UNKNOWN = "unknown"


def graded(measure: ArrayLike, knots: Sequence[tuple[float, Iterable[str]]]) -> Masses:
    """Masses that cross-fade as a measure grows.

    At each knot, in rising order, all the mass is on that knot's labels; beyond the ends it stays there.
    A measure that is NaN says nothing: its mass goes to all the labels named.
    """
    measure = np.asarray(measure, float)
    positions = [position for position, _ in knots]
    sets = [frozenset(labels) for _, labels in knots]
    masses = {
        labels: np.nan_to_num(np.interp(measure, positions, [labels == other for other in sets]))
        for labels in dict.fromkeys(sets)
    }
    return discounted(masses, ~np.isnan(measure), frozenset().union(*sets))


def discounted(masses: Masses, reliability: ArrayLike, labels: Iterable[str]) -> Masses:
    """The masses of a source trusted only in part (0 to 1): the rest goes to doubt between all `labels`."""
    reliability, everything = np.asarray(reliability, float), frozenset(labels)
    kept = {subset: mass * reliability for subset, mass in masses.items()}
    return kept | {everything: kept.get(everything, 0.0) + 1 - reliability}


def combined(sources: Iterable[Masses]) -> Masses:
    """The orthogonal sum of independent sources. It is not normalised, so that conflict stays visible."""

    def orthogonal_sum(first: Masses, second: Masses) -> Masses:
        total: Masses = defaultdict(lambda: np.zeros(()))
        for one, one_mass in first.items():
            for other, other_mass in second.items():
                total[one & other] = total[one & other] + one_mass * other_mass
        return dict(total)

    return reduce(orthogonal_sum, sources)


def shares(masses: Masses, labels: Iterable[str]) -> dict[str, np.ndarray]:
    """Each label's share, with doubt split evenly (the pignistic transform) and conflict under UNKNOWN. Sums to 1."""
    nothing = np.zeros(np.broadcast_shapes(*(np.shape(mass) for mass in masses.values())))
    result = dict.fromkeys([*labels, UNKNOWN], nothing + 0)
    for subset, mass in masses.items():
        for label in subset or [UNKNOWN]:
            result[label] = result[label] + mass / max(len(subset), 1)
    return result

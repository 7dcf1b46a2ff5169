"""The reduced model: settled positions as a polynomial in the activations, derived from the tissue solver.

It needs NumPy only, so that fitting a clip never starts Taichi.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from facesim.facs import ACTUATORS

NO_FACTOR = len(ACTUATORS)


@dataclass(frozen=True, eq=False)
class ReducedModel:
    """`positions = rest + sum(term(activations) * basis)`, in the head frame."""

    rest: np.ndarray
    """[m], (point, 3), float32."""
    basis: np.ndarray
    """[m], (term, point, 3), float32. The first terms are the actuators themselves, in order."""
    factors: np.ndarray
    """The actuators whose product each term is, padded with NO_FACTOR, (term, 3)."""
    lag: float
    """Time constant by which the tissue trails the activations [s]."""

    def _factor_values(self, activations: np.ndarray) -> np.ndarray:
        one = np.ones((*activations.shape[:-1], 1))
        return np.concatenate([activations, one], axis=-1, dtype=np.float32)[..., self.factors]

    def terms(self, activations: np.ndarray) -> np.ndarray:
        """(..., term) for activations (..., actuator)."""
        return self._factor_values(activations).prod(axis=-1)

    def term_slopes(self, activations: np.ndarray) -> np.ndarray:
        """The derivative of the terms (actuator, term) at activations (actuator,)."""
        values = self._factor_values(activations)
        slopes = np.zeros((NO_FACTOR + 1, len(values)), np.float32)
        for k in range(3):
            slopes[self.factors[:, k], np.arange(len(values))] += values[:, k - 1] * values[:, k - 2]
        return slopes[:-1]

    def positions(self, activations: np.ndarray) -> np.ndarray:
        """[m], (..., point, 3), for activations (..., actuator)."""
        sources, basis = self._moving
        return self.rest + (self.terms(activations) @ basis).reshape(*activations.shape[:-1], -1, 3).take(sources, -2)

    @cached_property
    def _moving(self) -> tuple[np.ndarray, np.ndarray]:
        """Each point's place in a basis (term, 3 * place) where all that never move, as half a head's do, share one."""
        moves = np.count_nonzero(self.basis.any(axis=0), axis=1) > 0
        places = np.where(moves, np.arange(len(moves)), moves.argmin())
        kept, sources = np.unique(places, return_inverse=True)
        return sources, self.basis.take(kept, axis=1).reshape(len(self.basis), -1)

    def jacobian(self, activations: np.ndarray) -> np.ndarray:
        """The derivative of the positions [m], (actuator, point, 3), at activations (actuator,)."""
        return np.tensordot(self.term_slopes(activations), self.basis, 1)

    def only(self, points: np.ndarray | slice) -> Self:
        """The model of some of the points."""
        return replace(self, rest=self.rest[points], basis=np.ascontiguousarray(self.basis[:, points]))

    def at(self, corners: np.ndarray, weights: np.ndarray) -> Self:
        """The model of new points, each a weighted sum of old ones: indices and weights (point, k)."""
        weights = weights.astype(np.float32)[..., None]
        basis = sum(self.basis[:, corners[:, k]] * weights[:, k] for k in range(corners.shape[1]))
        return replace(self, rest=(self.rest[corners] * weights).sum(axis=1), basis=np.ascontiguousarray(basis))

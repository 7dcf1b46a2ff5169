"""A spike-and-slab prior, by expectation propagation (Minka 2001). It knows nothing of faces.

Each of some variables is exactly 0 or, at given odds, positive and exponentially distributed. A Gaussian site stands in
for each one's prior, and is refined until the posterior's marginal has the moments that the true prior would give it.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import erfcx

from facesim.tracking.estimation.kalman import Gaussian

QUICK, CAREFUL = (0.7, 1.0), (0.35, 0.35)
"""The share of its step that a site takes as it tightens, and as it loosens. Quick ones can swing for ever."""
_LOOSEST, _TIGHTEST = 1.0, 1e5  # a site's precision: it stays a proper Gaussian, and the system stays well conditioned


@dataclass(frozen=True)
class Information:
    """A Gaussian factor `exp(vector·x - x·matrix·x / 2)`. Independent ones add, and the matrix may be singular."""

    matrix: np.ndarray
    vector: np.ndarray

    @classmethod
    def of(cls, observer: np.ndarray, measured: np.ndarray, precision: np.ndarray) -> Self:
        """Of independent measurements (row,) of `observer` (row, variable) times the variables."""
        weighted = observer.T * precision
        return cls(weighted @ observer, weighted @ measured)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.matrix + other.matrix, self.vector + other.vector)

    def gaussian(self) -> Gaussian:
        root = covariance_root(self.matrix)
        covariance = root.T @ root
        return Gaussian(covariance @ self.vector, covariance)


@dataclass(frozen=True)
class Sites:
    precision: np.ndarray
    """(sparse variable,)."""
    vector: np.ndarray

    @classmethod
    def of_prior(cls, odds: np.ndarray, level: float) -> Self:
        """With the prior's own moments."""
        chance = odds / (1 + odds)
        precision = 1 / (chance * (2 - chance) * level**2)
        return cls(precision, precision * chance * level)

    def times(self, likelihood: Information, sparse: slice) -> Information:
        """The posterior, where these stand for the prior of the `sparse` variables."""
        matrix, vector = likelihood.matrix.copy(), likelihood.vector.copy()
        matrix.ravel()[:: len(vector) + 1][sparse] += self.precision
        vector[sparse] += self.vector
        return Information(matrix, vector)


def refined(
    sites: Sites,
    likelihood: Information,
    sparse: slice,
    odds: np.ndarray,
    level: float,
    rounds: int,
    steps: tuple[float, float] = QUICK,
) -> Sites:
    """`odds` (sparse variable,) are those of not being 0, and `level` is the mean then."""
    for _ in range(rounds):
        joint = sites.times(likelihood, sparse)
        root = covariance_root(joint.matrix)
        mean, precision = (root.T @ (root @ joint.vector))[sparse], 1 / np.einsum("ij,ij->j", root, root)[sparse]
        cavity = np.maximum(precision - sites.precision, 0.01)
        cavity_vector = mean * precision - sites.vector
        mean, variance = _tilted_moments(cavity_vector / cavity, cavity**-0.5, odds, level)
        matched = np.minimum(np.maximum(1 / variance - cavity, _LOOSEST), _TIGHTEST)
        step = np.where(matched < sites.precision, steps[1], steps[0])
        sites = Sites(
            sites.precision + step * (matched - sites.precision),
            sites.vector + step * (mean * (matched + cavity) - cavity_vector - sites.vector),
        )
    return sites


def covariance_root(precision: np.ndarray) -> np.ndarray:
    """The triangular R for which the covariance is RᵀR."""
    return dtrtri(dpotrf(precision.T, lower=True)[0], lower=True, overwrite_c=True)[0]


def _tilted_moments(mean: np.ndarray, sd: np.ndarray, odds: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of a Gaussian times the prior. The slab's part is a truncated Gaussian."""
    z = np.maximum(mean / sd - sd / level, -100)
    hazard = math.sqrt(2 / math.pi) / erfcx(np.minimum(z, 20) * -math.sqrt(0.5))
    active = 1 / (1 + hazard * level / (odds * sd))
    slab_mean = sd * (z + hazard)
    slab_variance = sd * (sd - hazard * slab_mean)
    return active * slab_mean, active * (slab_variance + (1 - active) * slab_mean**2) + 1e-12

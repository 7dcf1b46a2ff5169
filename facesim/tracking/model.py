"""The bundled head's reduced model at the template's points."""

from functools import cache

import numpy as np
from scipy.sparse import csr_array

from facesim.archive import Arrays, cached
from facesim.physics.reduced import ReducedModel
from facesim.physics.reduction import bundled_model
from facesim.tracking.template import template


@cache
def template_model() -> ReducedModel:
    def build() -> Arrays:
        model = bundled_model().at(template().corners, template().weights)
        return {"basis": model.basis, "factors": model.factors, "lag": np.array(model.lag)}

    arrays = cached("template-model", build)
    return ReducedModel(template().points, arrays["basis"], arrays["factors"], float(arrays["lag"]))


@cache
def basis_by_axis(points: tuple[int, ...] | None = None) -> np.ndarray:
    """That model's basis at some points or all, laid out for speed: (term, 3 * point), all x first."""
    basis = template_model().basis if points is None else template_model().basis[:, points]
    return basis.transpose(0, 2, 1).reshape(len(basis), -1)


def sparse_rows(weights: np.ndarray) -> csr_array:
    """Weights (row, term), mostly 0. A product with them reads only those parts of a basis that count."""
    used = np.flatnonzero(weights != 0)
    starts = np.searchsorted(used, np.arange(0, weights.size + 1, weights.shape[1]))
    return csr_array((weights.take(used), used % weights.shape[1], starts), weights.shape)

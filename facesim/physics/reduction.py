"""Derive a face's reduced model from the full solver, once, and keep it in the cache."""

from dataclasses import fields
from functools import cache

import numpy as np

from facesim.anatomy.face import Face, load_face
from facesim.archive import Arrays, cache_key, cached
from facesim.physics.reduced import ReducedModel

MOST_VERTICES = 80_000


def model_key(face: Face) -> str:
    """Changes whenever the face's reduced model would."""
    head = (getattr(face.head, item.name) for item in fields(face.head) if item.name != "appearance")
    return cache_key(
        __name__, *head, np.array([face.spacing, face.stiffness, face.age, face.identity, *face.strength], float)
    )


def modelled_vertices(face: Face) -> np.ndarray:
    """The vertices that the reduced model moves: all, or an even share of a mesh of over MOST_VERTICES."""
    count = len(face.head.vertices)
    if count <= MOST_VERTICES:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, MOST_VERTICES // 2, replace=False))


def reduced_model(face: Face, device: str = "cpu") -> ReducedModel:
    """The reduced model of the face's `modelled_vertices`. Once it is cached, neither Taichi nor SciPy is loaded."""
    chosen = modelled_vertices(face)

    def build() -> Arrays:
        from facesim.physics.sampling import sample_terms

        return sample_terms(face, chosen, device)

    arrays = cached("reduced", build, model_key(face))
    basis = np.zeros((len(arrays["factors"]), len(chosen), 3), np.float32)
    basis[:, arrays["moving"]] = arrays["basis"]
    rest = face.head.vertices[chosen].astype(np.float32)
    rest[arrays["moving"]] += arrays["droop"]
    return ReducedModel(rest, basis, arrays["factors"], float(arrays["lag"]))


@cache
def bundled_model() -> ReducedModel:
    return reduced_model(load_face())

"""Derive a face's reduced model from the full solver, once, and keep it in the cache."""

from functools import cache

import numpy as np

from facesim import facs
from facesim.anatomy.face import Face, load_face
from facesim.archive import Arrays, cached, fingerprint
from facesim.expressions import EXPRESSIONS, MOVEMENTS
from facesim.files import MESHES, PACKAGE
from facesim.physics.reduced import ReducedModel

MOST_VERTICES = 80_000

# The data and the code that the model is made by.
_SOURCES = {
    MESHES: "muscles.toml tissue.toml",
    PACKAGE / "anatomy": "binding.py chart.py columns.py contours.py geometry.py lattice.py muscles.py obstacles.py"
    " raster.py skeleton.py surfaces.py tissue.py",
    PACKAGE / "physics": "kernels.py sampling.py solver.py stiffness.py",
}


def model_key(face: Face) -> str:
    """Changes whenever the face's reduced model would."""
    head, files = face.head, (folder / name for folder, names in _SOURCES.items() for name in names.split())
    shape = head.vertices, head.triangles, head.parts, head.landmarks, head.eye_centres, head.eye_radii
    habits = facs.ACTION_UNITS, EXPRESSIONS, MOVEMENTS  # they choose the pairs of muscles that get a term
    settings = np.array([face.spacing, face.stiffness, *face.strength], float)
    return fingerprint(*files, *shape, settings, facs.ACTUATORS, habits)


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

    arrays = cached(f"reduced-{model_key(face)}", build)
    basis = np.zeros((len(arrays["factors"]), len(chosen), 3), np.float32)
    basis[:, arrays["moving"]] = arrays["basis"]
    return ReducedModel(face.head.vertices[chosen].astype(np.float32), basis, arrays["factors"], float(arrays["lag"]))


@cache
def bundled_model() -> ReducedModel:
    return reduced_model(load_face())

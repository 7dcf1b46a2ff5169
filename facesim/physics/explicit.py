"""The papers' explicit integrator, on the same forces. It is the reference that the implicit solver is held to."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

from facesim.anatomy.face import Face
from facesim.physics import kernels
from facesim.physics.solver import Loads, Solver
from facesim.physics.stiffness import stiffness_matrix


def stability_limit(face: Face) -> float:
    """The longest explicit step that is stable at rest [s]. Stretched tissue is stiffer, and needs shorter ones."""
    scale = sparse.diags_array(np.repeat(face.tissue.mass.ravel(), 3) ** -0.5)
    matrix = scale @ stiffness_matrix(face.lattice, face.tissue) @ scale
    highest = eigsh(matrix, 1, v0=np.cos(np.arange(matrix.shape[0])), tol=1e-3, return_eigenvectors=False)[0]
    return 2 / float(np.sqrt(highest))


def step_explicitly(
    solver: Solver, u: np.ndarray, velocity: np.ndarray, loads: Loads, dt: float, substeps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Like `Solver.step`, in `substeps` explicit steps."""
    tissue = solver.face.tissue
    speed, mass = solver.buffer(velocity, 1), solver.buffer(tissue.mass.ravel(), 0)
    solver.start_from(u, loads)
    for _ in range(substeps):
        solver.update_gradient()
        kernels.explicit_step(solver.u.data, speed.data, solver.gradient.data, mass.data, tissue.damping, dt / substeps)
    return solver.u.read(), speed.read()

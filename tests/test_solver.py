"""The solver against closed forms, finite differences and the papers' explicit integrator."""

from dataclasses import replace

import numpy as np
import pytest

from facesim.anatomy.face import Face
from facesim.expressions import levels_of
from facesim.physics.explicit import stability_limit, step_explicitly
from facesim.physics.solver import Solver
from facesim.physics.stiffness import stiffness_matrix

MM = 1e-3
REST = levels_of("neutral")[None]


@pytest.fixture(scope="module")
def coarse(face):
    return Face(face.head, spacing=6 * MM)


def made_of(face, **changes):
    """The same lattice in another material."""
    other = Face(face.head, face.spacing)
    other.__dict__.update(lattice=face.lattice, tissue=replace(face.tissue, **changes))
    return other


def afloat(face, tether=0.0, **changes):
    """Free of the bone and of the facing lip."""
    nothing = 0 * face.tissue.adhesion
    return made_of(face, tether=tether * face.tissue.mass, adhesion=nothing, contact=nothing, **changes)


def forces(solver, u):
    solver.start_from(u, solver.loads(REST))
    solver.update_gradient()
    return -solver.gradient.read()[0].astype(float)


def test_rest_is_an_equilibrium(coarse):
    solver = Solver(coarse)
    assert np.abs(solver.settle(solver.loads(REST))).max() < 1e-4 * MM


@pytest.mark.parametrize("strain", [-0.1, 0.1, 0.6])
def test_springs_are_biphasic(coarse, strain):
    """Under a uniform swelling every spring has the same strain, so the work of the forces is a plain sum."""
    tissue, nodes = coarse.tissue, coarse.lattice.flat_nodes
    found = forces(Solver(afloat(coarse, bulk=0 * tissue.bulk)), strain * nodes[None])
    squared_lengths = (np.diff(nodes[tissue.springs], axis=1) ** 2).sum(axis=(1, 2))
    stress = strain + (tissue.stiffening - 1) * np.maximum(strain - tissue.knee, 0)
    assert -(found * nodes).sum() == pytest.approx((tissue.stiffness * squared_lengths * stress).sum(), rel=1e-3)


def test_pressure_follows_the_bulk_modulus(coarse):
    tissue, nodes, scale = coarse.tissue, coarse.lattice.flat_nodes, 1.05
    found = forces(Solver(afloat(coarse, stiffness=0 * tissue.stiffness)), (scale - 1) * nodes[None])
    work = (tissue.bulk * coarse.lattice.volumes()).sum() * (scale**3 - 1) * 3 * scale**2
    assert -(found * nodes).sum() == pytest.approx(work, rel=1e-3)


def test_the_stiffness_matrix_is_the_derivative_of_the_forces(coarse):
    face = made_of(coarse, contact=0 * coarse.tissue.contact)
    solver = Solver(face)
    u = np.random.default_rng(0).normal(size=solver.at_rest().shape) * 0.002 * MM
    expected = stiffness_matrix(face.lattice, face.tissue) @ u.ravel()
    found = (forces(solver, -u) - forces(solver, u)).ravel() / 2
    assert np.linalg.norm(found - expected) < 0.01 * np.linalg.norm(expected)


def test_a_damped_oscillator(coarse):
    """With tethers in proportion to mass, moving all nodes alike is one mode with a known solution."""
    omega, damping, duration = 60.0, 30.0, 0.08
    face = afloat(coarse, tether=omega**2, damping=damping)
    solver = Solver(face)
    loads, start = solver.loads(REST), solver.at_rest() + np.float32(2 * MM)
    ringing = np.sqrt(omega**2 - damping**2 / 4) * duration
    exact = (
        2 * MM * np.exp(-damping * duration / 2) * (np.cos(ringing) + damping * duration / 2 * np.sinc(ringing / np.pi))
    )

    errors = []
    for steps in (40, 80, 160):
        u, velocity = start, solver.at_rest()
        for _ in range(steps):
            u, velocity = solver.step(u, velocity, loads, duration / steps, tolerance=1e-7)
        errors.append(abs(u.mean() - exact))
    assert np.log2(errors[0] / errors[2]) / 2 == pytest.approx(1, abs=0.25)  # backward Euler is of first order

    substeps = int(2 * duration / stability_limit(face))
    u, _ = step_explicitly(solver, start, solver.at_rest(), loads, duration, substeps)
    assert u.mean() == pytest.approx(exact, abs=0.01 * MM)


def test_implicit_steps_converge_to_the_explicit_reference(coarse):
    solver, duration = Solver(coarse), 0.02
    loads = solver.loads(0.6 * levels_of("smile")[None])
    substeps = int(4 * duration / stability_limit(coarse))
    reference, _ = step_explicitly(solver, solver.at_rest(), solver.at_rest(), loads, duration, substeps)
    errors = []
    for steps in (5, 20, 80):
        u, velocity = solver.at_rest(), solver.at_rest()
        for _ in range(steps):
            u, velocity = solver.step(u, velocity, loads, duration / steps, tolerance=0.005 * MM)
        errors.append(np.linalg.norm(u - reference) / np.linalg.norm(reference))
    assert errors[0] > 2.5 * errors[1] > 2.5**2 * errors[2]
    assert errors[2] < 0.02


@pytest.mark.parametrize("resident", [False, True], ids=["in NumPy's memory", "in device buffers, as on a GPU"])
def test_a_batch_gives_what_single_simulations_give(coarse, resident):
    rows = np.array([levels_of(name) for name in ("smile", "AU45_left", "fear", "AU26", "AU18")])
    alone = np.array([*Solver(coarse).settle_each(rows)])
    together = np.array([*Solver(coarse, batch=3, resident=resident).settle_each(rows)])
    assert np.abs(together - alone).max() < 0.1 * MM
    assert np.abs(alone).max(axis=(1, 2)).min() > 3 * MM

"""Run the full solver on each actuator alone and on the pairs that interact, and fit polynomial terms to that."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from facesim import facs
from facesim.anatomy.face import Face
from facesim.anatomy.tables import MM
from facesim.archive import Arrays
from facesim.expressions import EXPRESSIONS, MOVEMENTS
from facesim.physics.reduced import NO_FACTOR
from facesim.physics.solver import Solver, batch_solver
from facesim.progress import progress

_LEVELS = np.array([0.25, 0.6, 1.0])
_PAIR_LEVEL = 0.7
_PAIRS_TRIED, _PAIRS_KEPT = 330, 190
_CUBIC_GAIN = 0.12 * MM  # a cubic term is kept if it moves some vertex this far from the best parabola
_TOLERANCE = 0.02 * MM


def sample_terms(face: Face, chosen: np.ndarray, device: str) -> Arrays:
    """The terms' `factors`, their `basis` and the `droop` at the `moving` chosen vertices, and the `lag`."""
    solver, count = batch_solver(face, _PAIRS_TRIED, device), len(facs.ACTUATORS)
    moving = np.flatnonzero((face.binding.weights.sum(axis=1) + face.binding.jaw_share)[chosen])
    binding = face.binding.only(chosen[moving])

    [at_rest] = solver.settle_each(np.zeros((1, count)), tolerance=_TOLERANCE)
    resting = binding.vertices(at_rest, face.effort(np.zeros(count)), (0, 0))

    def surface(u: np.ndarray, activations: np.ndarray) -> np.ndarray:
        return binding.vertices(u, face.effort(activations), (0, 0)) - resting

    singles = (_LEVELS[:, None, None] * np.eye(count)).reshape(-1, count)
    nodes = _settle(solver, singles, None, "muscles")
    alone = np.array([surface(u, row) for u, row in zip(nodes, singles, strict=True)])
    factors, basis = _single_terms(alone.reshape(len(_LEVELS), count, -1, 3))

    def superposed(rows: np.ndarray) -> np.ndarray:
        shares = _powers(rows[..., None], 3) @ np.linalg.inv(_powers(_LEVELS[:, None], 3))
        return at_rest + np.tensordot(shares, by_actuator, 2)

    by_actuator = (nodes - at_rest).reshape(len(_LEVELS), count, -1, 3).swapaxes(0, 1).copy()
    seen = np.sqrt(face.face_region[chosen[moving]] + 0.01)
    sizes = np.linalg.norm(alone[-count:], axis=2) * seen
    pairs = _foremost(np.array(list(combinations(range(count), 2))), lambda p: (sizes @ sizes.T)[*p.T], _PAIRS_TRIED)
    rows = _PAIR_LEVEL * np.eye(count)[pairs].sum(axis=1)
    terms = np.pad(rows, ((0, 0), (0, 1)), constant_values=1)[:, factors].prod(axis=2).astype(np.float32)
    together = np.array(
        [surface(u, row) for u, row in zip(_settle(solver, rows, superposed, "pairs"), rows, strict=True)]
    )
    excess = (together - np.tensordot(terms, basis, 1)) / np.float32(_PAIR_LEVEL**2)
    energy = dict(zip(map(tuple, pairs), ((excess**2).sum(axis=2) * seen**2).sum(axis=1), strict=True))
    kept = _foremost(pairs, lambda p: np.sqrt([energy[tuple(pair)] for pair in p]), _PAIRS_KEPT)
    kept_rows = [list(energy).index(tuple(pair)) for pair in kept]

    # The share of a slow movement's work that damping takes gives the time by which the tissue trails it.
    u, loads = by_actuator[:, 0].astype(float), solver.muscle_forces[0, :count] * _LEVELS[0]
    pulling = np.abs(loads).sum(axis=(1, 2)) > 0
    lag = face.tissue.damping * ((u[pulling] ** 2).sum(axis=2) @ face.tissue.mass.ravel()).sum() / (u * loads).sum()
    return {
        "factors": np.vstack([factors, np.pad(kept, ((0, 0), (0, 1)), constant_values=NO_FACTOR)]),
        "basis": np.vstack([basis, excess[kept_rows]]),
        "droop": resting - binding.head.vertices.astype(np.float32),
        "moving": moving,
        "lag": np.asarray(lag),
    }


def _powers(levels: np.ndarray, degree: int) -> np.ndarray:
    return (levels ** np.arange(1, degree + 1)).astype(np.float32)


def _single_terms(alone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Factors and basis of each actuator's own powers, from its displacements (level, actuator, vertex, 3)."""
    square, cubic = (np.tensordot(np.linalg.pinv(_powers(_LEVELS[:, None], n)), alone, 1) for n in (2, 3))
    miss = np.abs(np.tensordot(_powers(_LEVELS[:, None], 2), square, 1) - alone).max(axis=(0, 2, 3))
    curved = np.maximum(miss, miss[facs.MIRRORED]) > _CUBIC_GAIN
    square[:, curved] = cubic[:2, curved]
    own = np.where(np.tri(3, dtype=bool)[:, None], np.arange(len(curved))[:, None], NO_FACTOR)
    return np.vstack([*own[:2], own[2, curved]]), np.vstack([*square, cubic[2, curved]])


def _foremost(pairs: np.ndarray, size_of: Callable[[np.ndarray], np.ndarray], count: int) -> np.ndarray:
    """About `count` of the pairs (pair, 2), by their size and how often they act together; mirror images alike."""
    usual = np.array(
        [facs.activations_of(levels) for levels in (EXPRESSIONS | MOVEMENTS).values()] + [*facs.RECIPES.values()]
    )
    usual[:, facs.INDEX["jaw_open"]] += 0.3  # people speak through every expression
    habit = 1 + 3 * np.sqrt(usual[:, pairs[:, 0]] * usual[:, pairs[:, 1]]).max(axis=0)
    scores = (size_of(pairs) + size_of(np.sort(facs.MIRRORED[pairs], axis=1))) * habit
    return pairs[scores >= np.sort(scores)[-count] * (1 - 1e-9)]


def _settle(
    solver: Solver, rows: np.ndarray, guess: Callable[[np.ndarray], np.ndarray] | None, what: str
) -> np.ndarray:
    """Displacements (row, node, 3). A symmetric face solves one row of each mirrored pair."""
    face, flip = solver.face, np.array([-1, 1, 1], np.float32)
    distance, twin_node = KDTree(face.lattice.flat_nodes).query(face.lattice.flat_nodes * flip)
    symmetric = distance.max() < 0.01 * MM and (face.strength == face.strength[facs.MIRRORED]).all()
    twin_row = KDTree(rows).query(rows[:, facs.MIRRORED])[1] if symmetric else np.arange(len(rows))
    solved = np.flatnonzero(twin_row >= np.arange(len(rows)))
    result = np.empty((len(rows), len(twin_node), 3), np.float32)
    settled = solver.settle_each(rows[solved], guess, _TOLERANCE)
    for row, u in zip(
        solved, progress(settled, f"Simulating this face's {what}, once only", len(solved), slow=True), strict=True
    ):
        result[twin_row[row]] = u[twin_node] * flip
        result[row] = u
    return result

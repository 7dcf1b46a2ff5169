"""Snakes (Kass, Witkin and Terzopoulos): elastic curves that slide down into the ravines of a potential."""

from functools import cache

import numpy as np


def settle(potential: np.ndarray, start: np.ndarray, tension: float, rigidity: float, steps: int = 20) -> np.ndarray:
    """Where open snakes come to rest [samples], (snake, node).

    Each node moves along one line, on which the potential has been sampled: (snake, node, sample), about 1 deep.
    Tension and rigidity resist a change from the starting shape. They are stepped implicitly, the pull explicitly.
    """
    pull = -np.gradient(potential, axis=-1)
    last = potential.shape[-1] - 1
    relax = _relaxation(start.shape[-1], tension, rigidity)
    lines = np.arange(start.size).reshape(start.shape) * (last + 1)
    moved = np.zeros(start.shape)
    for _ in range(steps):
        at = np.clip(start + moved, 0, last - 1e-6)
        before = at.astype(int)
        below, above = pull.take(lines + before), pull.take(lines + before + 1)
        moved = (moved + 2 * (below + (above - below) * (at - before))) @ relax
    return np.clip(start + moved, 0, last)


@cache
def _relaxation(nodes: int, tension: float, rigidity: float) -> np.ndarray:
    """The inverse of the pentadiagonal matrix of one step, (node, node)."""
    stretch, bend = (np.diff(np.eye(nodes), order, axis=0) for order in (1, 2))
    return np.linalg.inv(np.eye(nodes) + tension * stretch.T @ stretch + rigidity * bend.T @ bend)

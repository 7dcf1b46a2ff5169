"""A Kalman filter and a fixed-lag smoother on plain arrays, over FilterPy. They know nothing of faces."""

from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from filterpy import kalman

Item = TypeVar("Item")


@dataclass(frozen=True)
class Gaussian:
    mean: np.ndarray
    """(state,)."""
    covariance: np.ndarray
    """(state, state)."""


@dataclass(frozen=True)
class Dynamics:
    """From one step to the next, the state is multiplied by `transition` and gains `noise`; each (state, state)."""

    transition: np.ndarray
    noise: np.ndarray


def predict(belief: Gaussian, dynamics: Dynamics) -> Gaussian:
    return Gaussian(*kalman.predict(belief.mean, belief.covariance, dynamics.transition, dynamics.noise))


def update(belief: Gaussian, observer: np.ndarray, measured: Gaussian) -> Gaussian:
    """The belief after a measurement of `observer` (measured, state) times the state."""
    return Gaussian(*kalman.update(belief.mean, belief.covariance, measured.mean, measured.covariance, observer))


class Smoother(Generic[Item]):
    """Revises each filtered belief by at least `lag` later ones (Rauch, Tung and Striebel), a block at a time.

    Given an executor, it works on one block there while the next is being filtered.
    """

    def __init__(self, lag: int, block: int, executor: Executor | None = None) -> None:
        self._lag, self._block, self._executor = lag, block, executor
        self._steps: list[tuple[Item, Gaussian, Dynamics]] = []
        self._started: Future[list[tuple[Item, Gaussian]]] | None = None

    def push(self, item: Item, belief: Gaussian, dynamics: Dynamics) -> list[tuple[Item, Gaussian]]:
        """Add a step, with the dynamics that led to it. Returns earlier steps that are now final."""
        self._steps.append((item, belief, dynamics))
        if len(self._steps) < self._lag + self._block:
            return []
        steps, self._steps = self._steps, self._steps[self._block :]
        if not self._executor:
            return _smoothed(steps)[: self._block]
        final, self._started = self._collect(), self._executor.submit(_smoothed, steps)
        return final

    def flush(self) -> list[tuple[Item, Gaussian]]:
        steps, self._steps = self._steps, []
        last = _smoothed(steps) if steps else []
        return self._collect() + last

    def _collect(self) -> list[tuple[Item, Gaussian]]:
        started, self._started = self._started, None
        return started.result()[: self._block] if started else []


def _smoothed(steps: list[tuple[Item, Gaussian, Dynamics]]) -> list[tuple[Item, Gaussian]]:
    items, beliefs, dynamics = zip(*steps, strict=True)
    onward = dynamics[1:]  # FilterPy's function wants the dynamics that lead away from each step
    means, covariances, _, _ = kalman.rts_smoother(
        np.array([belief.mean for belief in beliefs]),
        np.array([belief.covariance for belief in beliefs]),
        [step.transition for step in onward],
        [step.noise for step in onward],
    )
    return list(zip(items, map(Gaussian, means, covariances), strict=True))

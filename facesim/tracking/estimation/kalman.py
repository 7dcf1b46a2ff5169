"""A bank of Kalman filters and their fixed-lag smoother on plain arrays, over FilterPy. They know nothing of faces.

Every array's first axis runs over the filters, which are independent. Several small ones cost far less than one large.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from filterpy import kalman

Item = TypeVar("Item")


@dataclass(frozen=True)
class Gaussian:
    mean: np.ndarray
    """(..., state)."""
    covariance: np.ndarray
    """(..., state, state)."""


@dataclass(frozen=True)
class Dynamics:
    """From one step to the next, the state is multiplied by `transition` and gains `noise`; (filter, state, state)."""

    transition: np.ndarray
    noise: np.ndarray


def predict(belief: Gaussian, dynamics: Dynamics) -> Gaussian:
    return _of_each(kalman.predict, belief.mean, belief.covariance, dynamics.transition, dynamics.noise)


def update(belief: Gaussian, observer: np.ndarray, measured: Gaussian) -> Gaussian:
    """The belief after a measurement of `observer` (filter, measured, state) times the state."""
    return _of_each(kalman.update, belief.mean, belief.covariance, measured.mean, measured.covariance, observer)


def _of_each(function: Callable[..., tuple[np.ndarray, ...]], *arguments: object) -> Gaussian:
    means, covariances, *_ = zip(*map(function, *arguments), strict=True)  # type: ignore[call-overload]
    return Gaussian(np.array(means), np.array(covariances))


class Smoother(Generic[Item]):
    """Revises each filtered belief by at least `lag` later ones (Rauch, Tung and Striebel), a block at a time."""

    def __init__(self, lag: int, block: int) -> None:
        self._lag, self._block = lag, block
        self._steps: list[tuple[Item, Gaussian, Dynamics]] = []

    def push(self, item: Item, belief: Gaussian, dynamics: Dynamics) -> list[tuple[Item, Gaussian]]:
        """Add a step, with the dynamics that led to it. Returns earlier steps that are now final."""
        self._steps.append((item, belief, dynamics))
        if len(self._steps) < self._lag + self._block:
            return []
        steps, self._steps = self._steps, self._steps[self._block :]
        return _smoothed(steps)[: self._block]

    def flush(self) -> list[tuple[Item, Gaussian]]:
        steps, self._steps = self._steps, []
        return _smoothed(steps)


def _smoothed(steps: list[tuple[Item, Gaussian, Dynamics]]) -> list[tuple[Item, Gaussian]]:
    if len(steps) < 2:
        return [(item, belief) for item, belief, _ in steps]
    items, beliefs, dynamics = zip(*steps, strict=True)
    onward = dynamics[1:]  # FilterPy's function wants the dynamics that lead away from each step
    smoothed = _of_each(
        kalman.rts_smoother,
        np.stack([belief.mean for belief in beliefs], axis=1),
        np.stack([belief.covariance for belief in beliefs], axis=1),
        zip(*(step.transition for step in onward), strict=True),
        zip(*(step.noise for step in onward), strict=True),
    )
    return [(item, Gaussian(smoothed.mean[:, k], smoothed.covariance[:, k])) for k, item in enumerate(items)]

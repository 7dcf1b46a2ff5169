"""A Kalman filter and a fixed-lag smoother on plain arrays, over FilterPy. They know nothing of faces."""

import builtins
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, Generic, TypeVar

import numpy as np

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


@cache
def _filterpy() -> Any:
    """FilterPy's `kalman_filter` module by itself.

    Importing the package loads scipy.stats, which takes longer than fitting a short clip does, for likelihoods
    that we never ask for.
    """
    package = find_spec("filterpy")
    assert package and package.origin

    def load(file: str, stand_ins: dict[str, object]) -> ModuleType:
        def importer(name: str, *arguments: Any) -> object:
            return stand_ins.get(name) or builtins.__import__(name, *arguments)

        spec = spec_from_file_location(Path(file).stem, Path(str(package.origin)).parent / file)
        assert spec and spec.loader
        module = module_from_spec(spec)
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": importer}
        spec.loader.exec_module(module)
        return module

    stand_ins = {"filterpy.common": load("common/helpers.py", {}), "filterpy.stats": SimpleNamespace(logpdf=None)}
    return load("kalman/kalman_filter.py", stand_ins)


def predict(belief: Gaussian, dynamics: Dynamics) -> Gaussian:
    return Gaussian(*_filterpy().predict(belief.mean, belief.covariance, dynamics.transition, dynamics.noise))


def update(belief: Gaussian, information: np.ndarray, evidence: np.ndarray) -> Gaussian:
    """The belief after measurements `z = H x + noise` of precision W, given as `HᵀWH` (positive definite) and `HᵀWz`.

    However many they were, they are collapsed into as many as the state has numbers, of unit variance.
    """
    size = len(evidence)
    bordered = np.empty((size + 1, size + 1))  # its factor's last row is the collapsed measurement
    bordered[:size, :size], bordered[size, :size], bordered[:size, size] = information, evidence, evidence
    bordered[size, size] = 1e30
    root = np.linalg.cholesky(bordered)
    collapsed, observer = root[size, :size], np.ascontiguousarray(root[:size, :size].T)
    return Gaussian(*_filterpy().update(belief.mean, belief.covariance, collapsed, np.eye(size), observer))


def likeliest_within(belief: Gaussian, low: np.ndarray, high: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """The likeliest state between bounds (state,), by block pivoting from the bounds that `guess` touches."""
    at_low, at_high = guess <= low, guess >= high
    fewest, patience = len(low) + 1, 3
    for _ in range(10 * len(low)):
        held = np.flatnonzero(at_low | at_high)
        columns = belief.covariance[held]
        bounds = np.where(at_low, low, high)[held]
        push = np.zeros(len(low))
        push[held] = np.linalg.solve(columns[:, held], bounds - belief.mean[held])
        state = belief.mean + push[held] @ columns
        state[held] = bounds
        to_low, to_high = (state < low) | (at_low & (push < 0)), (state > high) | (at_high & (push > 0))
        wrong = np.flatnonzero(to_low | to_high)
        if not len(wrong):
            break
        fewest, patience = (len(wrong), 3) if len(wrong) < fewest else (fewest, patience - 1)
        if patience < 0:  # changing all at once can cycle; changing only the last cannot
            to_low[: wrong[-1]] = to_high[: wrong[-1]] = False
        at_low, at_high = at_low ^ to_low, at_high ^ to_high
    return np.minimum(np.maximum(state, low), high)


class Smoother(Generic[Item]):
    """Revises each filtered belief by at least `lag` later ones. It works in blocks, so memory is bounded."""

    def __init__(self, lag: int, block: int) -> None:
        self._lag, self._block = lag, block
        self._steps: list[tuple[Item, Gaussian, Dynamics]] = []

    def push(self, item: Item, belief: Gaussian, dynamics: Dynamics) -> list[tuple[Item, Gaussian]]:
        """Add a step, with the dynamics that led to it. Returns the earlier steps that are now final."""
        self._steps.append((item, belief, dynamics))
        if len(self._steps) < self._lag + self._block:
            return []
        final = self._smoothed()[: self._block]
        del self._steps[: self._block]
        return final

    def flush(self) -> list[tuple[Item, Gaussian]]:
        final = self._smoothed() if self._steps else []
        self._steps.clear()
        return final

    def _smoothed(self) -> list[tuple[Item, Gaussian]]:
        items, beliefs, dynamics = zip(*self._steps, strict=True)
        onward = dynamics[1:]  # FilterPy's function wants the dynamics that lead away from each step
        means, covariances, _, _ = _filterpy().rts_smoother(
            np.array([belief.mean for belief in beliefs]),
            np.array([belief.covariance for belief in beliefs]),
            [step.transition for step in onward],
            [step.noise for step in onward],
        )
        return list(zip(items, map(Gaussian, means, covariances), strict=True))

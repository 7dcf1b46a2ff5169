"""The filter and the smoother, against the posterior of all the states and measurements taken as one Gaussian."""

import subprocess
import sys

import numpy as np
import pytest
from facesim.tracking.kalman import Dynamics, Gaussian, Smoother
from scipy.linalg import block_diag
from scipy.optimize import lsq_linear

from facesim.tracking import kalman

STATE, MEASURED, STEPS = 4, 9, 11


def covariance(random, size):
    root = random.normal(size=(size, size))
    return root @ root.T / size + 0.1 * np.eye(size)


@pytest.fixture
def system():
    """A first belief, and for each step its own dynamics, H, R and z."""
    random = np.random.default_rng(0)
    steps = [
        (
            Dynamics(random.normal(size=(STATE, STATE)) / 2, covariance(random, STATE)),
            random.normal(size=(MEASURED, STATE)),
            covariance(random, MEASURED),
            random.normal(size=MEASURED),
        )
        for _ in range(STEPS)
    ]
    return Gaussian(random.normal(size=STATE), covariance(random, STATE)), steps


def filtered(belief, steps):
    for dynamics, h, r, z in steps:
        belief = kalman.update(
            kalman.predict(belief, dynamics), h.T @ np.linalg.solve(r, h), h.T @ np.linalg.solve(r, z)
        )
        yield belief


def brute_force(first, steps, step):
    """Each state is a linear map of the first state and the noises, so all of them are jointly Gaussian."""
    causes = block_diag(first.covariance, *(dynamics.noise for dynamics, *_ in steps))
    maps = [np.eye(STATE, len(causes))]
    for k, (dynamics, *_) in enumerate(steps, 1):
        maps.append(dynamics.transition @ maps[-1] + np.eye(STATE, len(causes), k * STATE))
    _, hs, rs, zs = zip(*steps, strict=True)
    seen, wanted = block_diag(*hs) @ np.vstack(maps[1:]), maps[step + 1]
    gain = wanted @ causes @ seen.T @ np.linalg.inv(seen @ causes @ seen.T + block_diag(*rs))
    mean = wanted[:, :STATE] @ first.mean + gain @ (np.concatenate(zs) - seen[:, :STATE] @ first.mean)
    return Gaussian(mean, (wanted - gain @ seen) @ causes @ wanted.T)


def assert_same(found, expected):
    np.testing.assert_allclose(found.mean, expected.mean, atol=1e-8)
    np.testing.assert_allclose(found.covariance, expected.covariance, atol=1e-8)


def test_filter_is_the_posterior_of_the_past(system):
    first, steps = system
    for step, belief in enumerate(filtered(first, steps)):
        assert_same(belief, brute_force(first, steps[: step + 1], step))


@pytest.mark.parametrize(("lag", "block"), [(0, 1), (2, 3), (20, 20)])
def test_smoother_is_the_posterior_of_all_it_has_seen(system, lag, block):
    first, steps = system
    smoother, given = Smoother(lag, block), []
    for now, belief in enumerate(filtered(first, steps)):
        for step, smoothed in smoother.push(now, belief, steps[now][0]):
            assert lag <= now - step < lag + block
            assert_same(smoothed, brute_force(first, steps[: now + 1], step))
            given.append(step)
    for step, smoothed in smoother.flush():
        assert_same(smoothed, brute_force(first, steps, step))
        given.append(step)
    assert given == list(range(STEPS))


@pytest.mark.parametrize("seed", range(20))
def test_bounded_state_is_the_bounded_least_squares_one(seed):
    random = np.random.default_rng(seed)
    root = random.normal(size=(30, 30)) + 2 * random.normal(size=(30, 1))
    belief = Gaussian(random.normal(0.3, 1, 30), root @ root.T + 0.01 * np.eye(30))
    low, high = np.r_[-np.inf, np.zeros(29)], np.r_[np.inf, np.ones(29)]
    whitening = np.linalg.inv(np.linalg.cholesky(belief.covariance))
    expected = lsq_linear(whitening, whitening @ belief.mean, (low, high), method="bvls", tol=1e-14).x
    np.testing.assert_allclose(
        kalman.likeliest_within(belief, low, high, random.integers(0, 2, 30)), expected, atol=1e-7
    )


def test_filtering_loads_no_scipy():
    script = (
        "import sys, numpy as np; from facesim.tracking.kalman import *;"
        "update(Gaussian(np.zeros(2), np.eye(2)), np.eye(2), np.ones(2)); print('scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"

"""The filter, its process and its sparsity prior, against answers that are worked out in other ways."""

import numpy as np
import pytest
from scipy.linalg import block_diag

from facesim.expressions import FALL, RISE
from facesim.tracking.estimation import kalman, process, tuning
from facesim.tracking.estimation.kalman import Dynamics, Gaussian, Smoother
from facesim.tracking.estimation.sparsity import Information, Sites, refined
from facesim.tracking.estimation.state import FILTERS, MUSCLES, SHARE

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


def bank(one, sign=1):
    """That system, beside another whose means have the other sign."""
    return type(one)(*(np.stack([array, array if k else sign * array]) for k, array in enumerate(vars(one).values())))


def filtered(first, steps):
    belief = bank(first, -1)
    for dynamics, h, r, z in steps:
        belief = kalman.update(kalman.predict(belief, bank(dynamics)), np.stack([h, h]), bank(Gaussian(z, r), -1))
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
    np.testing.assert_allclose(found.mean, [expected.mean, -expected.mean], atol=1e-8)
    np.testing.assert_allclose(found.covariance, [expected.covariance] * 2, atol=1e-8)


def test_filter_is_the_posterior_of_the_past(system):
    first, steps = system
    for step, belief in enumerate(filtered(first, steps)):
        assert_same(belief, brute_force(first, steps[: step + 1], step))


@pytest.mark.parametrize(("lag", "block"), [(0, 1), (2, 3), (20, 20)])
def test_smoother_is_the_posterior_of_all_it_has_seen(system, lag, block):
    first, steps = system
    smoother, given = Smoother(lag, block), []
    for now, belief in enumerate(filtered(first, steps)):
        for step, smoothed in smoother.push(now, belief, bank(steps[now][0])):
            assert lag <= now - step < lag + block
            assert_same(smoothed, brute_force(first, steps[: now + 1], step))
            given.append(step)
    for step, smoothed in smoother.flush():
        assert_same(smoothed, brute_force(first, steps, step))
        given.append(step)
    assert given == list(range(STEPS))


def test_the_process_is_the_continuous_one_at_any_frame_rate():
    whole, half = process.dynamics(0.04), process.dynamics(0.02)
    np.testing.assert_allclose(whole.transition, half.transition @ half.transition, atol=1e-12)
    np.testing.assert_allclose(whole.noise, half.transition @ half.noise @ half.transition.mT + half.noise, atol=1e-10)


def test_a_muscle_coasts_for_its_own_lag_and_then_forgets():
    muscle, belief = MUSCLES.start, Gaussian(np.zeros((FILTERS, 2 * SHARE)), np.zeros((FILTERS, 2 * SHARE, 2 * SHARE)))
    assert process.dynamics(0.15).transition[0, muscle, SHARE + muscle] == pytest.approx((RISE + FALL) / 2, rel=0.05)
    for _ in range(60):
        belief = kalman.predict(belief, process.dynamics(0.5))
    assert belief.covariance[0, muscle, muscle] ** 0.5 == pytest.approx(tuning.EXCITATION_SD, rel=1e-3)


def spike_and_slab(likelihood, odds, level):
    """The posterior mean and standard deviation of two variables, by summing over a grid that holds the spike."""
    grid = np.append(0, np.arange(0.0025, 3, 0.005))
    prior = np.append(1, odds * 0.005 * np.exp(-grid[1:] / level) / level)
    points = np.stack(np.meshgrid(grid, grid, indexing="ij"), axis=-1)
    weights = np.outer(prior, prior) * np.exp(
        points @ likelihood.vector - ((points @ likelihood.matrix) * points).sum(-1) / 2
    )
    mean = np.tensordot(weights / weights.sum(), points, 2)
    return mean, np.sqrt(np.tensordot(weights / weights.sum(), (points - mean) ** 2, 2))


@pytest.mark.parametrize("seen", [(0, 0), (0.8, 0.05), (0.6, 0.7), (-0.3, 0.5), (0.15, 0)])
def test_expectation_propagation_against_a_grid(seen):
    observer, odds = np.array([[1, 0.3], [0.3, 1]]), np.full(2, 0.3)
    likelihood = Information.of(observer, observer @ seen, np.full(2, 100))
    sites = refined(Sites.of_prior(odds, 0.6), likelihood, slice(None), odds, 0.6, rounds=30)
    found = sites.times(likelihood, slice(None)).gaussian()
    mean, sd = spike_and_slab(likelihood, 0.3, 0.6)
    np.testing.assert_allclose(found.mean, mean, atol=0.005)
    np.testing.assert_allclose(found.covariance.diagonal() ** 0.5, sd, atol=0.02)

"""The E-step against the exponential of a block matrix, and against closed forms."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm

from bayesdial.chains.visits import Gaps, expectations, log_likelihoods


def one_group(sources, targets, lengths, weights=None, entered=None):
    count = len(sources)
    return Gaps(
        np.array([0, count]),
        np.array(sources),
        np.array(targets),
        np.array(lengths, float),
        np.ones(count) if weights is None else np.array(weights, float),
        np.zeros(count, bool) if entered is None else np.array(entered),
    )


def plain_expectations(gaps, rates):
    size = len(rates)
    generator = rates - np.diag(rates.sum(1))
    total, jumps, time = 0.0, np.zeros((size, size)), np.zeros(size)
    for source, target, length, weight, entered in zip(*gaps[1:], strict=True):
        end = rates[:, target] if entered else np.eye(size)[target]
        corner = np.outer(end, np.eye(size)[source])
        block = expm(np.block([[generator, corner], [np.zeros((size, size)), generator]]) * length)
        reached = block[source, :size]
        flow = weight * block[:size, size:].T / (reached @ end)
        total += weight * math.log(reached @ end)
        jumps += rates * flow
        time += flow.diagonal()
        if entered:
            jumps[:, target] += weight * reached * end / (reached @ end)
    return total, jumps, time


def random_case(seed, size, pace, count=6):
    """A chain whose last state is absorbing, and gaps of which some enter it at an exact time."""
    rng = np.random.default_rng(seed)
    rates = pace * rng.uniform(0.1, 1, (size, size)) * (1 - np.eye(size))
    rates[-1], rates[:, -1] = 0, rates[:, -1] / max(1, pace)
    targets = rng.integers(size, size=count)
    entered = (targets == size - 1) & (rng.random(count) < 0.7)
    lengths, weights = rng.uniform(0.01, 3, (2, count))
    return one_group(rng.integers(size - 1, size=count), targets, lengths, weights, entered), rates


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 6), st.sampled_from([0.01, 1, 30]))
def test_the_statistics_are_those_of_the_block_exponential(seed, size, pace):
    gaps, rates = random_case(seed, size, pace)
    total, jumps, time = plain_expectations(gaps, rates)
    found = expectations(gaps, rates[None])
    assert found.log_likelihood[0] == pytest.approx(total, rel=1e-9)
    assert log_likelihoods(gaps, rates[None]) @ gaps.weights == pytest.approx(total, rel=1e-9)
    np.testing.assert_allclose(found.jumps[0], jumps, rtol=1e-8, atol=1e-12)
    np.testing.assert_allclose(found.time[0], time, rtol=1e-8, atol=1e-12)


def test_the_statistics_add_up_over_gaps_and_groups():
    gaps, rates = random_case(1, 4, 2.0, count=20)
    whole = expectations(gaps, rates[None])
    halves = [one_group(*(column[part] for column in gaps[1:])) for part in (slice(7), slice(7, None))]
    added = expectations(halves[0], rates[None]) + expectations(halves[1], rates[None])
    grouped = expectations(gaps._replace(offsets=np.array([0, 7, 7, 20])), np.array([rates] * 3))
    for other in (added, grouped):
        np.testing.assert_allclose(other.jumps.sum(0), whole.jumps[0])
        np.testing.assert_allclose(other.time.sum(0), whole.time[0])
        assert other.log_likelihood.sum() == pytest.approx(whole.log_likelihood[0])


@pytest.mark.parametrize(("steps", "length"), [(1, 0.7), (3, 9.0), (28, 0.001), (0, 200.0)])
def test_equal_rates_along_a_one_way_chain_give_a_poisson_count(steps, length):
    rates = 2.0 * np.eye(30, k=1)
    found = expectations(one_group([0], [steps], [length]), rates[None])
    poisson = steps * math.log(2 * length) - 2 * length - math.lgamma(steps + 1)
    assert found.log_likelihood[0] == pytest.approx(poisson, rel=1e-10)
    np.testing.assert_allclose(found.jumps[0].diagonal(1), np.arange(29) < steps, atol=1e-9)
    np.testing.assert_allclose(found.time[0, : steps + 1], length / (steps + 1), rtol=1e-9)


def test_stiff_rates_keep_the_slow_jump_accurate():
    # Two states swap a billion times as fast as either is left for the third.
    rates = np.array([[0, 1e9, 1.0], [1e9, 0, 1.0], [0, 0, 0]])
    found = expectations(one_group([0], [1], [2.0]), rates[None])
    assert found.log_likelihood[0] == pytest.approx(math.log(0.5) - 2, rel=1e-6)
    np.testing.assert_allclose(found.time[0], [1, 1, 0], rtol=1e-6)


def test_a_gap_that_cannot_happen_has_a_finite_likelihood_and_no_statistics():
    found = expectations(one_group([1], [0], [1.0]), np.array([[[0, 1.0], [0, 0]]]))
    assert found.log_likelihood[0] == pytest.approx(math.log(1e-300))
    assert not found.jumps.any()
    assert not found.time.any()

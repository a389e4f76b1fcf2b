"""Fitted rates, effects and their covariance against closed forms and a general optimiser."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.optimize import minimize

from bayesdial.chains.information import UNSETTLED, RateCovariance
from bayesdial.chains.regression import Penalty, RateRegression, SeenAtVisits, SeenThroughout, maximise
from bayesdial.chains.visits import Gaps

ILLNESS = np.array([[0, 0.5, 0.1], [0.3, 0, 0.4], [0, 0, 0]])
# Two strata, each with and without a covariate that doubles the rates.
STRATA, DESIGN = np.array([0, 0, 1, 1]), np.array([[0.0], [1.0], [0.0], [1.0]])


def moved(rates, length=1.0):
    return expm((rates - np.diag(rates.sum(1))) * length)


def simulated(seed, count, rates=ILLNESS, unit=1.0):
    """Visits one unit of time apart, `count` in each group."""
    rng = np.random.default_rng(seed)
    sources = rng.integers(len(rates) - 1, size=(4, count))
    chances = [moved(rates * factor)[own] for factor, own in zip([1, 2, 0.5, 1], sources, strict=True)]
    targets = (np.vstack(chances).cumsum(1)[:, :-1] < rng.random((4 * count, 1))).sum(1)
    ones = np.ones(4 * count)
    gaps = Gaps(count * np.arange(5), sources.ravel(), targets, ones * unit, ones, ones < 0)
    return RateRegression(SeenAtVisits(gaps, len(rates)), STRATA, 2, DESIGN, rates > 0)


def plain_loss(problem):
    """Minus the log-likelihood, as a function of the log-rates and effects end to end."""
    gaps, table = problem.sightings.gaps, np.zeros((4, 3, 3))
    np.add.at(table, (problem.sightings.groups, gaps.sources, gaps.targets), 1)

    def loss(point):
        logs = point.reshape(3, -1)
        rates = problem.matrices(np.exp(logs[STRATA] + DESIGN * logs[2]))
        return -(table[:, :2] * np.log([moved(own)[:2] for own in rates])).sum()

    return loss


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6),
    st.integers(2, 40),
    st.sampled_from([Penalty(0.0, 0.0, 0.0), Penalty(0.5, 2.0, 1.0)]),
)
def test_em_never_lowers_the_likelihood(seed, count, penalty):
    problem, rng = simulated(seed, count).under(penalty), np.random.default_rng(seed)
    at = problem.start()._replace(rates=rng.lognormal(0, 2, (2, 4)), effects=rng.normal(size=(1, 4)))
    values = []
    for _ in range(15):
        values.append(problem.objective(at)[0])
        at, _ = problem.em_step(at)
    assert np.diff(values).min() > -1e-9
    assert values[-1] > values[0]


def test_the_maximum_and_its_covariance_are_those_of_the_plain_likelihood():
    problem = simulated(0, 2000)
    best, converged = maximise(problem)
    loss, point = plain_loss(problem), np.append(np.log(best.rates), best.effects)
    assert converged
    np.testing.assert_allclose(point, minimize(loss, np.zeros(12) - 1, method="BFGS").x, atol=1e-3)

    steps = 1e-3 * np.eye(12)
    curvature = [
        [loss(point + a + b) - loss(point + a - b) - loss(point - a + b) + loss(point - a - b) for a in steps]
        for b in steps
    ]
    expected = np.linalg.inv(np.array(curvature) / 4e-6)
    found, errors = RateCovariance.observed(problem, best), np.sqrt(expected.diagonal())
    np.testing.assert_allclose(found.rate_errors()[:, problem.allowed].ravel(), errors[:8], rtol=1e-3)
    np.testing.assert_allclose(found.effect_errors()[0, problem.allowed], errors[8:], rtol=1e-3)
    with_covariate = np.sqrt(expected[0, 0] + 2 * expected[0, 8] + expected[8, 8])
    assert found.rate_errors(np.ones(1))[0, 0, 1] == pytest.approx(with_covariate, rel=1e-3)

    at_zero, at_one = (found.draw(np.random.default_rng(0), 20_000, np.array([z])) for z in (0, 1))
    drawn = np.concatenate([at_zero, (at_one - at_zero)[:, :1]], axis=1)[..., problem.allowed]
    misfit = (np.cov(drawn.reshape(-1, 12).T) - expected) / np.outer(errors, errors)
    assert np.abs(misfit).max() < 0.04


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_unit_of_time_only_scales_the_rates(unit):
    usual, scaled = maximise(simulated(1, 300))[0], maximise(simulated(1, 300, unit=unit))[0]
    np.testing.assert_allclose(scaled.rates * unit, usual.rates, rtol=1e-3)
    np.testing.assert_allclose(scaled.effects, usual.effects, atol=1e-3)


def test_equal_rates_along_a_one_way_chain_are_found():
    best, converged = maximise(simulated(2, 3000, rates=np.eye(4, k=1)))
    assert converged
    np.testing.assert_allclose(best.rates, [[1] * 3, [0.5] * 3], rtol=0.08)


def test_exact_times_give_jumps_over_time_and_mark_a_ratio_that_runs_to_zero():
    # Without the covariate: 8 jumps 0 → 1 in a time of 16, and 4 back in 4. With it: 2 in 1, and none in 5.
    gaps = Gaps(
        np.array([0, 2, 4]),
        np.array([0, 1, 0, 1]),
        np.array([1, 0, 1, 1]),
        np.array([2, 1, 0.5, 5]),
        np.array([8.0, 4, 2, 1]),
        np.zeros(4, bool),
    )
    allowed = ~np.eye(2, dtype=bool)
    problem = RateRegression(
        SeenThroughout(gaps, 2), STRATA[:2], 1, DESIGN[:2], allowed, Penalty(0.0, 0.0, 1e-6)
    )
    best, _ = maximise(problem)
    np.testing.assert_allclose(best.rates, [[0.5, 1]], rtol=1e-4)
    np.testing.assert_allclose(np.exp(best.effects), [[4, 0]], atol=1e-3)
    errors = RateCovariance.observed(problem, best).effect_errors()[0]
    assert errors[0, 1] == pytest.approx(np.sqrt(1 / 8 + 1 / 2), rel=1e-4)
    assert errors[1, 0] > UNSETTLED

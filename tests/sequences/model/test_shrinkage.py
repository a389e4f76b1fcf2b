"""The shrinkage model against quadrature and against SciPy's distributions."""

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import betaln, gammaln

from bayesdial.sequences.counting.requests import FamilyStatistics
from bayesdial.sequences.model import shrinkage

OFF_DIAGONAL = ~np.eye(3, dtype=bool)


def parent_free(jumps, time):
    """The priors' means: exit rates [state], and the shares of the two targets [state, target]."""
    mean_stay = time.sum() / (jumps.sum() + 1)
    exit_rates = (jumps.sum((0, 2)) + 0.5) / (time.sum(0) + mean_stay / 2)
    to_others = jumps.sum(0)[OFF_DIAGONAL].reshape(3, 2) + 0.5
    return exit_rates, to_others / to_others.sum(1, keepdims=True)


@pytest.mark.parametrize("weight", [1.0, 0.5, 0.37])
@pytest.mark.parametrize("configurations", [3, 40])
def test_evidence_and_rates_by_quadrature(configurations, weight, monkeypatch):
    monkeypatch.setattr(shrinkage, "STRENGTHS", np.full(5, 4.0))
    rng = np.random.default_rng(0)
    jumps = weight * rng.poisson(4, (configurations, 3, 3)) * OFF_DIAGONAL
    time = rng.uniform(2, 6, (configurations, 3))
    exit_rates, shares = parent_free(jumps, time)
    evidence, rates, grid = 0.0, np.zeros(jumps.shape), np.linspace(0, 30, 6001)
    for u, x in np.ndindex(time.shape):
        counts, imagined = jumps[u, x, OFF_DIAGONAL[x]], 8 * shares[x]
        prior = stats.gamma.pdf(grid, 4, scale=exit_rates[x] / 4)
        density = prior * grid ** counts.sum() * np.exp(-grid * time[u, x])
        evidence += np.log(integrate.simpson(density, x=grid))
        evidence += betaln(*(imagined + counts)) - betaln(*imagined)
        mean_exit_rate = np.average(grid, weights=density)
        rates[u, x, OFF_DIAGONAL[x]] = mean_exit_rate * stats.dirichlet.mean(imagined + counts)
    assert shrinkage.log_evidence(FamilyStatistics(jumps, time)) == pytest.approx(evidence, abs=1e-4)
    np.testing.assert_allclose(shrinkage.shrunk_rates(FamilyStatistics(jumps, time)), rates, rtol=1e-5)


@pytest.mark.parametrize(("of_exits", "of_targets"), [(0.0, 0.0), (0.1, 2.0), (1.0, 0.2), (2.0, 0.0)])
def test_exits_and_targets_each_get_their_best_strength(of_exits, of_targets):
    """The parameters say how widely exit rates and targets vary with the parents."""
    rng = np.random.default_rng(0)
    exits = rng.poisson(100 * np.exp(rng.normal(0, of_exits, (50, 3))))
    to_first = rng.binomial(exits, 1 / (1 + np.exp(rng.normal(0, of_targets, (50, 3)))))
    jumps, time = np.zeros((50, 3, 3)), np.ones((50, 3))
    jumps[:, OFF_DIAGONAL] = np.stack([to_first, exits - to_first], axis=-1).reshape(50, 6)
    exit_rates, shares = parent_free(jumps, time)

    def exit_evidence(strength):
        """Exits are negative binomial. In unit time, a path's density is n! times that mass."""
        masses = stats.nbinom.logpmf(exits, strength, strength / (strength + exit_rates))
        return (masses + gammaln(exits + 1)).sum()

    def target_evidence(strength):
        """The targets are beta-binomial, and a path is one of their orderings."""
        orderings = gammaln(exits + 1) - gammaln(to_first + 1) - gammaln(exits - to_first + 1)
        return (stats.betabinom.logpmf(to_first, exits, *(2 * strength * shares.T)) - orderings).sum()

    strengths = [0.5, 1, 2, 4, 8, 16, 32, 64, 2**8, 2**10, 2**13, 2**22]
    best = max(map(exit_evidence, strengths)) + max(map(target_evidence, strengths))
    assert shrinkage.log_evidence(FamilyStatistics(jumps, time)) == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("counts", [[[30, 2], [4, 25]], [[10.5, 9.25], [11, 10.75]]])
def test_a_table_shrinks_with_its_best_strength(counts):
    counts = np.array(counts, float)
    shares = (counts.sum(0) + 0.5) / (counts.sum() + 1)
    priors = [2 * strength * shares for strength in shrinkage.STRENGTHS]
    evidence = [sum(betaln(*(prior + row)) - betaln(*prior) for row in counts) for prior in priors]
    means = [stats.dirichlet.mean(priors[np.argmax(evidence)] + row) for row in counts]
    assert shrinkage.table_evidence(counts) == pytest.approx(max(evidence))
    np.testing.assert_allclose(shrinkage.shrunk_table(counts), means)

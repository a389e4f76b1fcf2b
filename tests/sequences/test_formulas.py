"""Scores, tests and estimates against their formulas, written out with SciPy."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_sequences import coded_data, row_scan
from scipy import integrate, stats
from scipy.special import gammaln, xlogy

from bayesdial.sequences.counting.changes import change_lists
from bayesdial.sequences.counting.counters import count_blocks
from bayesdial.sequences.counting.requests import Statistics
from bayesdial.sequences.counting.source import StatisticsSource
from bayesdial.sequences.learning.independence import LabelTest, RateTest
from bayesdial.sequences.learning.scores import Score
from bayesdial.sequences.learning.task import Task
from bayesdial.sequences.model import shrinkage
from bayesdial.sequences.model.priors import Prior
from bayesdial.sequences.states.encoding import StateEncoding
from bayesdial.sequences.states.schema import Coded, Schema

ALPHA, TAU = 2.0, 0.01
CASES = coded_data().filter(lambda case: case[1][0] > 1 and len(case[1]) > 1 and len(case[0].times) > 20)


def task_of(data, sizes):
    variables = tuple(StateEncoding(str(node), tuple(range(size))) for node, size in enumerate(sizes))
    blocks = list(change_lists(data, sizes))
    counter = SimpleNamespace(in_rounds=False, count=lambda requests: count_blocks(blocks, requests))
    schema = Schema(variables[: len(data.columns)], variables[len(data.columns) :])
    return Task(
        schema, StatisticsSource(counter, sizes, 1), data.labels, None, None, Prior(ALPHA, TAU), True, 0
    )


def with_prior(data, sizes, parents):
    jumps, time = row_scan(data, sizes, 0, parents)
    return jumps + (1 - np.eye(sizes[0])) * ALPHA / jumps.size, time + TAU / time.size, time > 0


@given(CASES)
def test_feature_scores(case):
    data, sizes = case
    parents, k = frozenset(range(1, len(sizes))), sizes[0]
    jumps, time, _ = with_prior(data, sizes, parents)
    fit, free = xlogy(jumps, jumps / time[..., None]).sum() - jumps.sum(), time.size * (k - 1)
    a, b, left = ALPHA / jumps.size, TAU / time.size, jumps.sum(-1)
    ax = a * (k - 1)
    waits = gammaln(left + 1) + (ax + 1) * np.log(b) - gammaln(ax + 1) - (left + 1) * np.log(time)
    bde = (waits + gammaln(ax) - gammaln(left)).sum() + (
        gammaln(jumps[:, ~np.eye(k, dtype=bool)]) - gammaln(a)
    ).sum()
    expected = {"bic": fit - free * np.log(len(data.times) - len(data)) / 2, "aic": fit - free, "bde": bde}
    for criterion, value in expected.items():
        assert Score(task_of(data, sizes), criterion).local(0, [parents]) == pytest.approx([value], abs=1e-6)


@settings(max_examples=60)
@given(CASES, st.randoms())
def test_rate_test_rejects_exactly_below_its_smallest_p_value(case, rng):
    data, sizes = case
    wider, k = range(1, len(sizes)), sizes[0]
    other = rng.choice(wider)
    given_set = frozenset(wider) - {other}
    (m0, t0, _), (m1, t1, seen) = with_prior(data, sizes, given_set), with_prior(data, sizes, wider)
    narrow = [1 if v == other else sizes[v] for v in wider]
    m0, t0 = m0.reshape(*narrow, k, k), t0.reshape(*narrow, k)
    m1, t1, seen = m1.reshape(*sizes[1:], k, k), t1.reshape(*sizes[1:], k), seen.reshape(*sizes[1:], k)
    n0, n1 = m0.sum(-1), m1.sum(-1)
    ratio, scale = (n0 / t0) / (n1 / t1), np.sqrt(n0 / n1)[..., None]
    p = 2 * np.minimum(stats.f.cdf(ratio, n1, n0), stats.f.sf(ratio, n1, n0))
    if k > 2:
        p = np.minimum(
            p, stats.chi2.sf(((scale * m1 - m0 / scale) ** 2 / (m0 + m1 + np.eye(k))).sum(-1), k - 1)
        )
    smallest, task = p[seen].min(), task_of(data, sizes)
    assert not RateTest(task, max(smallest * 1.001, 1e-10)).independent(0, other, given_set)
    assert smallest < 1e-10 or RateTest(task, smallest * 0.999).independent(0, other, given_set)


@pytest.fixture
def label_task():
    labels = np.random.default_rng(1).integers(0, [3, 2, 2], (80, 3))
    return task_of(Coded({0: np.zeros(80, np.uint8)}, np.zeros(80), np.arange(81), labels), [1, 3, 2, 3])


def test_label_test_is_pearsons_over_the_strata_with_data(label_task):
    labels = label_task.labels
    tables = [stats.contingency.crosstab(*labels[labels[:, 2] == s, :2].T).count for s in (0, 1)]
    p = stats.chi2.sf(sum(stats.chi2_contingency(t, correction=False).statistic for t in tables), 2 * 2)
    assert LabelTest(label_task, p * 0.999).independent(1, 2, frozenset({3}))
    assert not LabelTest(label_task, p * 1.001).independent(1, 2, frozenset({3}))


def test_label_scores(label_task):
    counts = stats.contingency.crosstab(label_task.labels[:, 2], label_task.labels[:, 0]).count
    bic = xlogy(counts, counts / counts.sum(1, keepdims=True)).sum() - 3 * 2 * np.log(80) / 2
    orderings = gammaln(counts.sum(1) + 1).sum() - gammaln(counts + 1).sum()
    bdeu = sum(stats.dirichlet_multinomial.logpmf(row, [1 / 9] * 3, row.sum()) for row in counts) - orderings
    assert Score(label_task, "bic").local(1, [frozenset({3})]) == pytest.approx([bic])
    assert Score(label_task, "bde").local(1, [frozenset({3})]) == pytest.approx([bdeu])


@pytest.mark.parametrize("configurations", [3, 40])
def test_shrinkage_evidence_and_rates_by_quadrature(configurations, monkeypatch):
    monkeypatch.setattr(shrinkage, "STRENGTHS", np.full(5, 4.0))
    rng = np.random.default_rng(0)
    jumps = rng.poisson(4, (configurations, 3, 3)) * (1 - np.eye(3, dtype=int))
    time = rng.uniform(2, 6, (configurations, 3))
    mean_stay = time.sum() / (jumps.sum() + 1)
    exits = (jumps.sum((0, 2)) + 0.5) / (time.sum(0) + mean_stay / 2)
    evidence, rates, grid = 0.0, np.zeros(jumps.shape), np.linspace(0, 30, 6001)
    for u, x in np.ndindex(time.shape):
        targets = np.arange(3) != x
        counts, shares = jumps[u, x, targets], jumps.sum(0)[x, targets] + 0.5
        weights = 8 * shares / shares.sum()
        density = (
            stats.gamma.pdf(grid, 4, scale=exits[x] / 4) * grid ** counts.sum() * np.exp(-grid * time[u, x])
        )
        evidence += np.log(integrate.simpson(density, x=grid))
        evidence += stats.betabinom.logpmf(counts[0], counts.sum(), *weights)
        evidence -= gammaln(counts.sum() + 1) - gammaln(counts + 1).sum()
        rates[u, x, targets] = np.average(grid, weights=density) * stats.dirichlet.mean(weights + counts)
    assert shrinkage.log_evidence(Statistics(jumps, time)) == pytest.approx(evidence, abs=1e-4)
    np.testing.assert_allclose(shrinkage.shrunk_rates(Statistics(jumps, time)), rates, rtol=1e-5)


@pytest.mark.parametrize("spread", [0.0, 0.1, 1.0])
def test_shrinkage_finds_the_best_strength(spread, monkeypatch):
    rng = np.random.default_rng(0)
    jumps = np.zeros((50, 2, 2), int)
    jumps[:, [0, 1], [1, 0]] = rng.poisson(100 * np.exp(rng.normal(0, spread, (50, 2))))
    statistics = Statistics(jumps, np.ones((50, 2)))
    found, each = shrinkage.log_evidence(statistics), []
    for strength in shrinkage.STRENGTHS:
        monkeypatch.setattr(shrinkage, "STRENGTHS", np.full(5, strength))
        each.append(shrinkage.log_evidence(statistics))
    assert found == pytest.approx(max(each))

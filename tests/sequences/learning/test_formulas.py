"""Scores and independence tests against their formulas, written out with SciPy."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_sequences import coded_data, row_scan
from scipy import stats
from scipy.special import gammaln, xlogy

from bayesdial.sequences.counting.changes import change_lists
from bayesdial.sequences.counting.counters import count_blocks
from bayesdial.sequences.counting.source import StatisticsSource
from bayesdial.sequences.learning.independence import LabelTest, RateTest
from bayesdial.sequences.learning.problem import LearningProblem
from bayesdial.sequences.learning.scores import Score
from bayesdial.sequences.model.priors import Prior
from bayesdial.sequences.states.encoding import StateEncoding
from bayesdial.sequences.states.schema import EncodedSequences, Schema

ALPHA, TAU = 2.0, 0.01
CASES = coded_data().filter(lambda case: case[1][0] > 1 and len(case[1]) > 1 and len(case[0].times) > 20)


def task_of(data, sizes):
    variables = tuple(StateEncoding(str(node), tuple(range(size))) for node, size in enumerate(sizes))
    blocks = list(change_lists(data, sizes))
    counter = SimpleNamespace(in_rounds=False, count=lambda requests: count_blocks(blocks, requests))
    schema = Schema(variables[: len(data.columns)], variables[len(data.columns) :])
    source = StatisticsSource(counter, sizes, 1)
    return LearningProblem(schema, source, data.labels, None, None, Prior(ALPHA, TAU), True, 0, data.weights)


def with_prior(data, sizes, parents):
    """Feature 0's jumps and time with the prior added, and which cells had time of their own."""
    jumps, time = row_scan(data, sizes, 0, parents)
    return jumps + (1 - np.eye(sizes[0])) * ALPHA / jumps.size, time + TAU / time.size, time > 0


def with_fractional_weights(data):
    return replace(data, weights=np.random.default_rng(0).uniform(0.5, 2, len(data)))


@given(CASES, st.booleans())
def test_feature_scores(case, weighted):
    data, sizes = case
    data = with_fractional_weights(data) if weighted else data
    steps = data.weights_or_ones @ (np.diff(data.offsets) - 1)
    parents, k = frozenset(range(1, len(sizes))), sizes[0]
    jumps, time, _ = with_prior(data, sizes, parents)
    fit, free = xlogy(jumps, jumps / time[..., None]).sum() - jumps.sum(), time.size * (k - 1)
    a, b, left = ALPHA / jumps.size, TAU / time.size, jumps.sum(-1)
    ax = a * (k - 1)
    waits = gammaln(left + 1) + (ax + 1) * np.log(b) - gammaln(ax + 1) - (left + 1) * np.log(time)
    bde = (waits + gammaln(ax) - gammaln(left)).sum() + (
        gammaln(jumps[:, ~np.eye(k, dtype=bool)]) - gammaln(a)
    ).sum()
    expected = {"bic": fit - free * np.log(steps) / 2, "aic": fit - free, "bde": bde}
    for criterion, value in expected.items():
        assert Score(task_of(data, sizes), criterion).local(0, [parents]) == pytest.approx([value], abs=1e-6)


@settings(max_examples=60)
@given(CASES, st.randoms(), st.booleans())
def test_rate_test_rejects_exactly_below_its_smallest_p_value(case, rng, weighted):
    data, sizes = case
    data = with_fractional_weights(data) if weighted else data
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
    return task_of(
        EncodedSequences({0: np.zeros(80, np.uint8)}, np.zeros(80), np.arange(81), labels), [1, 3, 2, 3]
    )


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

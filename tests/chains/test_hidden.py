"""The hidden chain against a sum over every path."""

import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.special import logsumexp, softmax

from bayesdial.chains.hidden import HiddenChain, Timeline
from bayesdial.chains.visits import Gaps, expectations


def random_case(seed, size, n_rows, n_tracks=1):
    rng = np.random.default_rng(seed)
    rates = rng.exponential(10 ** rng.uniform(-2, 1), (size, size)) * (1 - np.eye(size))
    steps = rng.choice([0.01, 1, 1, rng.uniform(0, 3), 40], n_rows)
    timeline = Timeline(np.sort(rng.integers(n_tracks, size=n_rows)), np.cumsum(steps))
    return HiddenChain(rng.dirichlet(np.ones(size)), rates), timeline, rng.normal(-50, 3, (size, n_rows))


def moved(chain, time):
    return expm((chain.rates - np.diag(chain.rates.sum(axis=1))) * time)


def every_path(chain, timeline, densities):
    """All paths [path, row], and the log of each one's joint density with the rows."""
    size, n_rows = densities.shape
    paths = np.array(list(itertools.product(range(size), repeat=n_rows)))
    logs = densities[paths, np.arange(n_rows)].sum(axis=1)
    for row in range(n_rows):
        if row == 0 or timeline.tracks[row] != timeline.tracks[row - 1]:
            logs += np.log(chain.initial[paths[:, row]])
        else:
            step = timeline.times[row] - timeline.times[row - 1]
            logs += np.log(moved(chain, step)[paths[:, row - 1], paths[:, row]])
    return paths, logs


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(1, 6), st.integers(1, 3))
def test_the_passes_equal_brute_force(seed, size, n_rows, n_tracks):
    chain, timeline, densities = random_case(seed, size, n_rows, n_tracks)
    paths, logs = every_path(chain, timeline, densities)
    smoothed, counts = chain.smoothed(timeline, densities)
    marginals = np.array([softmax(logs) @ (paths == state) for state in range(size)])
    assert smoothed.probabilities == pytest.approx(marginals, abs=1e-9)
    assert counts.starts == pytest.approx(marginals[:, timeline.offsets[:-1]].sum(axis=1))
    assert chain.best_path(timeline, densities).tolist() == paths[logs.argmax()].tolist()
    filtered = chain.filtered(timeline, densities)
    for stop in range(1, n_rows + 1):
        paths, logs = every_path(chain, timeline, densities[:, :stop])
        assert filtered.log_likelihoods[:stop].sum() == pytest.approx(logsumexp(logs), abs=1e-8)
        assert filtered.probabilities[:, stop - 1] == pytest.approx(
            np.bincount(paths[:, -1], softmax(logs)), abs=1e-9
        )


@pytest.mark.parametrize("seed", range(6))
def test_the_counts_are_those_of_visits_weighted_by_the_pairs(seed):
    chain, timeline, densities = random_case(seed, 3, 6)
    paths, logs = every_path(chain, timeline, densities)
    rows, sources, targets = np.indices((5, 3, 3)).reshape(3, -1)
    is_pair = (paths[:, rows] == sources) & (paths[:, rows + 1] == targets)
    lengths, never = np.diff(timeline.times)[rows], np.zeros(len(rows), bool)
    gaps = Gaps(np.array([0, len(rows)]), sources, targets, lengths, softmax(logs) @ is_pair, never)
    expected, (_, counts) = expectations(gaps, chain.rates[None].copy()), chain.smoothed(timeline, densities)
    assert counts.jumps == pytest.approx(expected.jumps[0], rel=1e-7)
    assert counts.time == pytest.approx(expected.time[0], rel=1e-7)
    assert counts.time.sum() == pytest.approx(np.ptp(timeline.times))


def test_counts_add_up_over_tracks_whatever_the_threads():
    chain, timeline, densities = random_case(0, 3, 50_000, n_tracks=7)
    assert len(timeline.batches) > 2
    (posterior, whole), (threaded, same) = (chain.smoothed(timeline, densities, jobs) for jobs in (1, 3))
    assert (posterior.probabilities == threaded.probabilities).all() and (whole.jumps == same.jumps).all()
    odd = timeline.tracks % 2 == 1
    first, second = (chain.smoothed(timeline.of_rows(own), densities[:, own])[1] for own in (odd, ~odd))
    for name in ("starts", "jumps", "time"):
        assert getattr(first + second, name) == pytest.approx(getattr(whole, name))


def test_a_million_rows_neither_underflow_nor_need_more_than_linear_memory():
    n_rows, shares = 1_000_000, np.array([0.3, 0.7])
    densities = np.random.default_rng(0).normal(-800, 2, (2, n_rows))
    chain, timeline = HiddenChain.with_shares(shares, 1e-3), Timeline(np.zeros(n_rows), np.arange(n_rows))
    chain.best_path(*random_case(0, 2, 3)[1:]), chain.smoothed(*random_case(0, 2, 3)[1:])
    tracemalloc.start()
    posterior, _ = chain.smoothed(timeline, densities)
    path = chain.best_path(timeline, densities)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150 * n_rows
    # The chain forgets its state between rows, so each row stands alone.
    joint = densities + np.log(shares)[:, None]
    assert np.allclose(posterior.log_likelihoods, logsumexp(joint, axis=0), rtol=0, atol=1e-9)
    assert np.allclose(posterior.probabilities, softmax(joint, axis=0))
    assert (path == joint.argmax(axis=0)).all()


def test_rows_at_one_time_that_contradict_each_other_stay_finite():
    chain = HiddenChain.with_shares(np.array([0.5, 0.5]), 1.0)
    densities = np.array([[0, -1e9, 0, -1e9], [-1e9, 0, -1e9, 0]])
    posterior, counts = chain.smoothed(Timeline(np.zeros(4), np.array([0.0, 0, 0, 1])), densities)
    assert np.isfinite(posterior.log_likelihoods).all()
    assert posterior.probabilities.argmax(axis=0).tolist() == [0, 1, 0, 1]
    assert counts.time.sum() == pytest.approx(1)


def test_drawn_paths_move_as_the_rates_say():
    chain = HiddenChain(np.array([0.2, 0.8, 0]), np.array([[0, 1, 0.1], [0.3, 0, 0.5], [2, 0, 0]]))
    timeline = Timeline(np.repeat(np.arange(20_000), 2), np.tile([0, 0.7], 20_000))
    first, second = chain.sample(timeline, np.random.default_rng(0)).reshape(-1, 2).T
    shares = np.bincount(3 * first + second, minlength=9).reshape(3, 3) / 20_000
    assert shares == pytest.approx(chain.initial[:, None] * moved(chain, 0.7), abs=0.01)

"""The E-step against enumeration, and EM's promise never to lose."""

import itertools
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive_sequences import joint_log_likelihoods, row_scan
from scipy.special import logsumexp

import bayesdial as bd
from bayesdial.graphs.constraints import Constraints
from bayesdial.graphs.dag import Parents
from bayesdial.sequences.hidden.label_em import LabelEM
from bayesdial.sequences.hidden.objective import PooledPrior
from bayesdial.sequences.hidden.parts import HiddenPart
from bayesdial.sequences.model.network import Counts
from bayesdial.sequences.states.schema import UNKNOWN

GRAPH = {"X1": ["C1", "C2"], "X2": ["X1", "C2"], "X3": ["X2"], "C1": ["C2"], "C2": []}


def problem(seed, count=8, known_share=0.4):
    """A model, and another's sequences with their known labels and their weights."""
    model, source = (bd.random_model(3, 3, 2, structure=GRAPH, random_state=seed + n) for n in (0, 1))
    X, y = source.sample(count, 1.0, seed)
    rng = np.random.default_rng(seed)
    known = np.where(rng.random(y.shape) < known_share, y.to_numpy(), UNKNOWN)
    return model, X, known, rng.uniform(0.1, 3, count)


def em_of(model, X, known, weights, initial_state=True):
    schema = model.network_.schema
    part = HiddenPart(X, schema, known, weights)
    counts = part.beliefs(model.network_, True).counts([Parents()] * 5)
    prior = PooledPrior.of(Counts(counts.moves, counts.firsts[:3]), initial_state)
    return LabelEM(part, prior, Constraints.from_names(schema.names), 0.0, 10)


def test_the_expectation_is_that_of_enumeration():
    model, X, known, weights = problem(0)
    network, schema = model.network_, model.network_.schema
    combinations = np.array(list(itertools.product([0, 1], [0, 1])))
    rows = X.to_frame().partition_by("id")
    logs = np.array([list(joint_log_likelihoods(model, own).values()) for own in rows])
    agrees = ((known[:, None] == UNKNOWN) | (known[:, None] == combinations)).all(axis=2)
    totals = logsumexp(logs, b=agrees, axis=1)
    shares = agrees * np.exp(logs - totals[:, None]) * weights[:, None]
    # Each sequence once under each combination of the labels.
    copies = X[np.repeat(np.arange(len(X)), 4)]
    spelled_out = schema.encode(copies, np.tile(combinations, (len(X), 1)), weights=shares.ravel())

    part = HiddenPart(X, schema, known, weights)
    found = part.expect(network, True)
    assert found.log_likelihood == pytest.approx(weights @ totals)
    searched = Counts.of(part.beliefs(network, True).source(), schema, network.graph)
    for counts in (found.counts, searched):
        for node, moves in enumerate(counts.moves):
            jumps, time = row_scan(spelled_out, schema.sizes, node, network.graph[node])
            np.testing.assert_allclose(moves.jumps, jumps, atol=1e-9)
            np.testing.assert_allclose(moves.time, time, atol=1e-9)
        np.testing.assert_allclose(counts.firsts[3], shares.sum(axis=0).reshape(2, 2).T)
        first_states = np.eye(3)[[own["X1"][0] for own in rows]]
        np.testing.assert_allclose(counts.firsts[0], shares.T @ first_states)


def test_the_expectation_adds_up_over_parts():
    model, X, known, weights = problem(1)
    whole, first, rest = (
        HiddenPart(X[rows], model.network_.schema, known[rows], weights[rows]).expect(model.network_, True)
        for rows in (slice(None), slice(3), slice(3, None))
    )
    total = first + rest
    assert total.log_likelihood == pytest.approx(whole.log_likelihood)
    for name, arrays in whole.counts.to_dict().items():
        for own, summed in zip(arrays, total.counts.to_dict()[name], strict=True):
            np.testing.assert_allclose(summed, own, atol=1e-12)


@given(st.integers(0, 10**6), st.integers(1, 30), st.sampled_from([0.0, 0.3]), st.booleans())
def test_em_never_lowers_its_objective(seed, count, known_share, initial_state):
    model, *data = problem(seed, count, known_share)
    em = em_of(model, *data, initial_state)
    fits = [em.expect(model.network_)]
    for _ in range(5):
        fits.append(em.step(fits[-1]))
    gains = np.diff([fit.objective for fit in fits])
    assert gains[0] > 0 and (gains >= -1e-9).all()


def test_a_jump_that_goes_nowhere_is_a_step():
    model, *data = problem(2)
    em = em_of(model, *data)
    fit = em.step(em.expect(model.network_))
    assert em.step_from(em.vector(fit), fit).objective == pytest.approx(em.step(fit).objective)
    assert em.step_from(em.vector(fit) + 1e4, fit) is None


def test_bic_counts_a_types_own_jumps_for_its_rates_and_its_sequences_for_its_tables():
    model = bd.random_model(1, 2, 1, 3, structure={"X1": ["C1"], "C1": []}, random_state=0)
    X, y = model.sample(40, 3, 0)
    found = bd.CTBNMixture(1).fit(X)
    rows = X.to_frame()
    n_jumps = rows.select((pl.col("X1").diff().over("id").abs()).sum()).item()
    expected = 2 * np.log(n_jumps) + np.log(40) - 2 * found.score_samples(X).sum()
    assert found.bic_by_k_[1] == pytest.approx(expected, abs=0.01)

    part = HiddenPart(X, model.network_.schema, y.to_numpy().astype(np.intp), None)
    pooled = found.fitted_.counts
    prior = PooledPrior.of(replace(pooled, firsts=pooled.firsts[:1]), True)
    charge = prior.charge(
        model.network_.schema, model.network_.graph, part.expect(model.network_, True).counts
    )
    jumps = rows.group_by("id", maintain_order=True).agg(pl.col("X1").diff().abs().sum())["X1"]
    of_rates, of_firsts = (np.log(np.bincount(y["C1"], own)).clip(2).sum() for own in (jumps, None))
    assert charge == pytest.approx(2 * of_rates + of_firsts + 2 * np.log(40))

import numpy as np
import pytest
from mixture_models import WIDE, encode, plain_log_densities, random_network
from scipy import integrate, special

from bayesdial.directional.learning.source import RowsInMemory
from bayesdial.directional.model.posterior import independent_posterior


def arrays_of(sums):
    return [sums.moments, *sums.by_kind["projected-normal"]]


def test_the_fused_pass_matches_its_plain_twin():
    network = random_network(*WIDE, clusters=3)
    values = np.random.default_rng(0).normal(size=(700, 6))
    rows, densities = encode(network.layout, values), plain_log_densities(network, values)
    joint = densities + np.log(network.weights)[:, None]
    shares = special.softmax(joint, axis=0)
    found = RowsInMemory(rows, network.layout).expect(network)
    assert network.log_densities(rows) == pytest.approx(densities)
    assert found.log_likelihood == pytest.approx(special.logsumexp(joint, axis=0).sum())
    assert found.sums.moments == pytest.approx(np.einsum("ki,ia,ib->kab", shares, rows, rows), abs=1e-4)

    slots, design = network.layout.slots_of[2], network.layout.design([0, 1])
    terms = (rows[:, design, None] * rows[:, None, slots]).reshape(len(rows), -1)
    along = np.einsum("kca,ia,ic->ki", network.coefficients[:, slots], rows, rows[:, slots])
    radii = np.linspace(0, 16, 801)
    odds = radii * np.exp(-((radii - along[..., None]) ** 2) / 2)
    mean, square = (integrate.simpson(odds * radii**n) / integrate.simpson(odds) for n in (1, 2))
    pulls, found_curvatures = found.sums.by_kind["projected-normal"]
    assert pulls[:, 0] == pytest.approx((shares * mean) @ terms, abs=1e-3)
    curvatures = np.einsum("ki,ia,ib->kab", shares * (square - mean**2), terms, terms)
    assert found_curvatures[:, 0] == pytest.approx(curvatures, abs=1e-3)


def test_clusters_with_few_of_a_blocks_rows_are_summed_too():
    network = random_network("vggggg", WIDE[1], clusters=5)
    network = network.with_precisions(300 * network.precisions)
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=(1500, 6)), rng.uniform(0.2, 3, 1500)
    rows = encode(network.layout, values)
    shares = special.softmax(plain_log_densities(network, values) + np.log(network.weights)[:, None], axis=0)
    assert 0 < np.median((shares > 1e-9).mean(axis=1)) < 0.3
    found = RowsInMemory(rows, network.layout, weights).expect(network).sums.moments
    assert found == pytest.approx(np.einsum("ki,ia,ib->kab", shares * weights, rows, rows), abs=1e-5)


def test_statistics_of_blocks_add_up():
    network = random_network(*WIDE)
    values = np.random.default_rng(1).normal(size=(600, 6))
    values[::7, 3] = values[::11, 0] = np.nan
    rows = encode(network.layout, values)
    whole, first, second = (
        RowsInMemory(part, network.layout).expect(network) for part in (rows, rows[:77], rows[77:])
    )
    assert (first + second).log_likelihood == pytest.approx(whole.log_likelihood)
    for added, expected in zip(arrays_of((first + second).sums), arrays_of(whole.sums), strict=True):
        assert added == pytest.approx(expected)


def rows_with_gaps(network):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(200, 6))
    values[::7, 3] = values[::11, 0] = np.nan
    return encode(network.layout, values), rng.uniform(0.2, 3, 200)


def test_the_three_parts_make_up_the_e_step():
    network = random_network(*WIDE)
    rows, weights = rows_with_gaps(network)
    source = RowsInMemory(rows, network.layout, weights)
    log_likelihoods, memberships = independent_posterior(network.weights, source.log_densities(network))
    whole, sums = source.expect(network), source.weighted_sums(network, memberships)
    assert weights @ log_likelihoods == pytest.approx(whole.log_likelihood)
    for by_parts, fused in zip(arrays_of(sums), arrays_of(whole.sums), strict=True):
        assert by_parts == pytest.approx(fused)


def test_rows_keep_their_order_and_take_any_memberships():
    network = random_network("vggggg", WIDE[1])
    rows, weights = rows_with_gaps(network)
    source = RowsInMemory(rows, network.layout, weights)
    one_by_one = [RowsInMemory(row[None], network.layout).log_densities(network) for row in rows]
    assert source.log_densities(network) == pytest.approx(np.hstack(one_by_one))

    memberships = np.random.default_rng(0).dirichlet([1, 1], len(rows)).T
    never_missing = network.layout.first_slots[1]
    totals = source.weighted_sums(network, memberships).moments[:, 0, never_missing]
    assert totals == pytest.approx((memberships * weights) @ rows[:, never_missing])

"""The kernels against plain twins, and densities, samples and divergences against quadrature."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mixture_models import plain_log_densities, quadrature, random_network
from scipy import integrate, special

from bayesdial.directional.learning.source import RowsInMemory
from bayesdial.directional.model.kernels import radial_terms
from bayesdial.directional.model.sampling import draw_cluster
from bayesdial.directional.nodes import regression, von_mises
from bayesdial.directional.results import divergences

PAIRS = [("gg", [[], [0]]), ("vg", [[], []]), ("vg", [[], [0]]), ("gp", [[], [0]]), ("pp", [[], [0]])]
WIDE = ("vgpgpg", [[], [0], [0, 1], [0, 1, 2], [], [0, 1, 2, 3, 4]])
seeds = st.integers(0, 10_000)


def on_grid(network):
    grid, volume = quadrature(network, np.full(network.layout.n_nodes, np.nan))
    return grid, plain_log_densities(network, grid), volume


@given(st.sampled_from(PAIRS), seeds)
def test_densities_integrate_to_one(shape, seed):
    network = random_network(*shape, seed)
    grid, volume = quadrature(network, np.full(2, np.nan))
    assert np.exp(network.log_densities(network.layout.embed(grid))).sum(axis=1) * volume == pytest.approx(
        1, 1e-5
    )


@pytest.mark.parametrize("along", [-300, -10.01, -9.99, -4, 0, 3, 7.99, 8.01])
def test_radial_terms_match_quadrature(along):
    def moment(power):
        return integrate.quad(lambda r: r**power * np.exp(r * along - r * r / 2), 0, 40 / max(1, -along))[0]

    log_mass = np.log(moment(1)) - along**2 / 2 - np.log(2 * np.pi) / 2
    assert radial_terms(float(along)) == pytest.approx((log_mass, moment(2) / moment(1)), rel=1e-9)


@given(st.floats(-8, 6))
def test_concentration_inverts_the_bessel_ratio(power):
    kappa = 10**power
    assert von_mises.concentration(special.ive(1, kappa) / special.ive(0, kappa)) == pytest.approx(
        kappa, 1e-8
    )


def test_the_fused_pass_matches_its_plain_twin():
    network = random_network(*WIDE, clusters=3)
    values = np.random.default_rng(0).normal(size=(700, 6))
    rows, densities = network.layout.embed(values), plain_log_densities(network, values)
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
    assert found.sums.pulls[:, 0] == pytest.approx((shares * mean) @ terms, abs=1e-3)
    curvatures = np.einsum("ki,ia,ib->kab", shares * (square - mean**2), terms, terms)
    assert found.sums.curvatures[:, 0] == pytest.approx(curvatures, abs=1e-3)


def test_statistics_of_blocks_add_up():
    network = random_network(*WIDE)
    values = np.random.default_rng(1).normal(size=(600, 6))
    values[::7, 3] = values[::11, 0] = np.nan
    rows = network.layout.embed(values)
    whole, first, second = (
        RowsInMemory(part, network.layout).expect(network) for part in (rows, rows[:77], rows[77:])
    )
    assert (first + second).log_likelihood == pytest.approx(whole.log_likelihood)
    for added, expected in zip((first + second).sums, whole.sums, strict=True):
        assert added == pytest.approx(expected)


@given(seeds)
def test_regressions_match_least_squares(seed):
    rng = np.random.default_rng(seed)
    layout = random_network("gvgggg", [[]] * 6).layout
    rows = layout.embed(rng.normal(size=(40, 6)))
    sets = [np.flatnonzero(rng.random(4) < 0.6) for _ in range(8)]
    targets = rng.choice(layout.slots[4:], 8)
    coefficients, residuals = regression.regress((rows.T @ rows / 40)[None], targets, *layout.designs(sets))
    for fit, parents in enumerate(sets):
        design = layout.design(parents)
        expected, squares, *_ = np.linalg.lstsq(rows[:, design], rows[:, targets[fit]])
        assert coefficients[0, fit, design] == pytest.approx(expected, abs=1e-6)
        assert residuals[0, fit] == pytest.approx(squares[0] / 40)


@pytest.mark.parametrize("shape", PAIRS)
def test_samples_have_the_moments_of_the_density(shape):
    network = random_network(*shape, seed=3)
    grid, densities, volume = on_grid(network)
    points, drawn = network.layout.embed(grid), draw_cluster(network, 1, 40_000, np.random.default_rng(0))
    expected = (points.T * np.exp(densities[1]) * volume) @ points
    assert drawn.T @ drawn / len(drawn) == pytest.approx(expected, abs=0.03, rel=0.03)


@pytest.mark.parametrize(("shape", "exact"), list(zip(PAIRS, ["kb", "kb", "k", "", ""], strict=True)))
def test_divergences_match_quadrature(shape, exact):
    network, rng = random_network(*shape, seed=5, clusters=3), np.random.default_rng(0)
    _, logs, volume = on_grid(network)
    kl = (np.exp(logs)[:, None] * (logs[:, None] - logs)).sum(axis=2) * volume
    distance = -np.log(np.exp((logs[:, None] + logs) / 2).sum(axis=2) * volume)
    for letter, function, expected in (
        ("k", divergences.kullback_leibler, kl),
        ("b", divergences.bhattacharyya, distance),
    ):
        values, errors = function(network, 20_000, rng)
        assert errors.any() == (letter not in exact)
        assert (np.abs(values - expected) <= 4 * errors + 1e-6).all()
        assert (errors <= 0.03 * expected + 1e-6).all()

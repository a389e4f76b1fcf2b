"""The special functions and regressions of the nodes, against scipy and NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mixture_models import encode, random_network
from scipy import integrate, special, stats

from bayesdial.directional.nodes import regression, von_mises
from bayesdial.directional.nodes.kernels import exponential, radial_terms

seeds = st.integers(0, 10_000)


@pytest.mark.parametrize("along", [-300, -10.01, -9.97, -4, 0, 3, 8.03])
def test_radial_terms_match_quadrature(along):
    def moment(power):
        return integrate.quad(lambda r: r**power * np.exp(r * along - r * r / 2), 0, 40 / max(1, -along))[0]

    log_mass = np.log(moment(1)) - along**2 / 2 - np.log(2 * np.pi) / 2
    found = np.concatenate(radial_terms(np.array([along], float)))
    assert found == pytest.approx((log_mass, moment(2) / moment(1)), rel=1e-9)


def test_radial_terms_match_their_closed_form_between_the_knots_and_past_them():
    along = np.linspace(-5, 50, 20_001)
    masses = stats.norm.pdf(along) + along * stats.norm.cdf(along)
    log_masses, radii = radial_terms(along)
    np.testing.assert_allclose(log_masses, np.log(masses), rtol=1e-13, atol=1e-13)
    np.testing.assert_allclose(radii, along + stats.norm.cdf(along) / masses, rtol=1e-11)


@given(st.floats(-700, 700))
def test_the_exponential_is_right_to_the_round_off_of_its_argument(x):
    assert exponential(x) == pytest.approx(np.exp(x), rel=1e-15 * (1 + abs(x)), abs=0)


@pytest.mark.parametrize("x", [-701.0, -1e300, -np.inf])
def test_the_exponential_vanishes_far_below_zero(x):
    assert 0 <= exponential(x) < 1e-300


@given(st.floats(-8, 6))
def test_concentration_inverts_the_bessel_ratio(power):
    kappa = 10**power
    assert von_mises.concentration(special.ive(1, kappa) / special.ive(0, kappa)) == pytest.approx(
        kappa, 1e-8
    )


@given(seeds)
def test_regressions_match_least_squares(seed):
    rng = np.random.default_rng(seed)
    layout = random_network("gvgggg", [[]] * 6).layout
    rows = encode(layout, rng.normal(size=(40, 6)))
    sets = [np.flatnonzero(rng.random(4) < 0.6) for _ in range(8)]
    targets = rng.choice(layout.first_slots[4:], 8)
    coefficients, residuals = regression.regress((rows.T @ rows / 40)[None], targets, *layout.designs(sets))
    for fit, parents in enumerate(sets):
        design = layout.design(parents)
        expected, squares, *_ = np.linalg.lstsq(rows[:, design], rows[:, targets[fit]])
        assert coefficients[0, fit, design] == pytest.approx(expected, abs=1e-6)
        assert residuals[0, fit] == pytest.approx(squares[0] / 40)

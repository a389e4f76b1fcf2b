"""The special functions and regressions of the nodes, against scipy and NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mixture_models import encode, random_network
from scipy import integrate, special

from bayesdial.directional.nodes import regression, von_mises
from bayesdial.directional.nodes.kernels import radial_terms

seeds = st.integers(0, 10_000)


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

"""Densities and samples against quadrature."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mixture_models import PAIRS, encode, on_grid, quadrature, random_network

from bayesdial.directional.model.sampling import draw_cluster

seeds = st.integers(0, 10_000)


@given(st.sampled_from(PAIRS), seeds)
def test_densities_integrate_to_one(shape, seed):
    network = random_network(*shape, seed)
    grid, volume = quadrature(network, np.full(2, np.nan))
    assert np.exp(network.log_densities(encode(network.layout, grid))).sum(axis=1) * volume == pytest.approx(
        1, 1e-5
    )


@pytest.mark.parametrize("shape", PAIRS)
def test_samples_have_the_moments_of_the_density(shape):
    network = random_network(*shape, seed=3)
    grid, densities, volume = on_grid(network)
    points, drawn = encode(network.layout, grid), draw_cluster(network, 1, 40_000, np.random.default_rng(0))
    expected = (points.T * np.exp(densities[1]) * volume) @ points
    assert drawn.T @ drawn / len(drawn) == pytest.approx(expected, abs=0.03, rel=0.03)

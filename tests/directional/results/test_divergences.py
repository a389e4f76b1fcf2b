import numpy as np
import pytest
from mixture_models import PAIRS, on_grid, random_network

from bayesdial.directional.results import divergences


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

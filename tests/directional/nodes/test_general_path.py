"""The compiled kernels against the general path, which goes through the kinds' own methods."""

from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mixture_models import WIDE, encode, plain_log_densities, random_network

from bayesdial.directional.learning.source import RowsInMemory
from bayesdial.directional.model.missing import imputed, observed_log_densities
from bayesdial.directional.nodes.kernels import NOT_COMPILED
from bayesdial.directional.nodes.registry import KINDS


@contextmanager
def without_kernels():
    with pytest.MonkeyPatch.context() as patch:
        for kind in KINDS.values():
            patch.setattr(type(kind), "kernel_code", NOT_COMPILED)
            patch.setattr(type(kind), "jointly_gaussian", False)
        yield


@settings(max_examples=8)
@given(st.integers(0, 10_000))
def test_the_fused_kernel_agrees_with_the_general_path(seed):
    rng = np.random.default_rng(seed)
    values, weights = rng.normal(size=(600, 6)), rng.uniform(0.2, 3, 600)
    network = random_network(*WIDE, seed, clusters=3)
    rows = encode(network.layout, values)
    fused = RowsInMemory(rows, network.layout, weights).expect(network)
    with without_kernels():
        network = random_network(*WIDE, seed, clusters=3)
        assert not network.structure.compiled.any()
        general = RowsInMemory(rows, network.layout, weights).expect(network)
        assert network.log_densities(rows) == pytest.approx(plain_log_densities(network, values))
    assert fused.log_likelihood == pytest.approx(general.log_likelihood, rel=1e-12)
    assert fused.sums.moments == pytest.approx(general.sums.moments, abs=1e-9)
    # The kernel leaves out rows of negligible weight.
    pairs = zip(fused.sums.by_kind["projected-normal"], general.sums.by_kind["projected-normal"], strict=True)
    for compiled, plain in pairs:
        assert compiled == pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize("gaps", [[0], [1], [2], [3], [0, 3], [1, 2]], ids=str)
def test_every_kind_fills_its_gaps_as_the_kernel_does(gaps):
    shape, values = ("vgpg", [[], [], [0, 1], [1, 2]]), np.array([[0.3, -0.8, 1.1, 0.4]])
    values[0, gaps] = np.nan
    network = random_network(*shape, seed=2)
    rows = encode(network.layout, values)
    densities, filled = observed_log_densities(network, rows), imputed(network, rows)
    with without_kernels():
        network = random_network(*shape, seed=2)
        assert observed_log_densities(network, rows) == pytest.approx(densities, abs=0.03)
        assert imputed(network, rows) == pytest.approx(filled, abs=0.03)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesdial.sequences.states.quantiles import quantile_bins

NUMBERS = st.floats(-1e6, 1e6) | st.sampled_from([0.0, 1.0, np.nan, np.inf])


@pytest.mark.parametrize("count", [20, 101])
def test_cuts_are_the_usual_quantiles(count):
    numbers = np.random.default_rng(0).normal(size=count)
    np.testing.assert_allclose(quantile_bins(numbers, 4)[0], np.quantile(numbers, [0.25, 0.5, 0.75]), 1e-6)


@given(st.lists(st.tuples(NUMBERS, st.integers(1, 5)), min_size=1, max_size=40), st.integers(2, 9))
def test_a_whole_weight_gives_the_bins_of_that_many_copies(rows, bins):
    numbers, weights = map(np.array, zip(*rows, strict=True))
    assert quantile_bins(numbers, bins, weights) == quantile_bins(np.repeat(numbers, weights), bins)


@given(st.lists(NUMBERS, min_size=1), st.integers(2, 9), st.floats(1e-9, 1))
def test_equal_small_weights_change_nothing(numbers, bins, weight):
    numbers = np.array(numbers)
    cuts, medians = quantile_bins(numbers, bins, np.full(len(numbers), weight))
    assert (cuts, medians) == quantile_bins(numbers, bins)


@given(st.lists(st.tuples(NUMBERS, st.floats(1e-9, 1e9)), min_size=1), st.integers(2, 9))
def test_each_median_lies_in_its_bin_under_any_weights(rows, bins):
    numbers, weights = map(np.array, zip(*rows, strict=True))
    cuts, medians = quantile_bins(numbers, bins, weights)
    assert np.searchsorted(cuts, medians).tolist() == list(range(len(cuts) + 1))


def test_fractional_weights_move_the_cuts():
    numbers = np.linspace(0, 1, 2001)
    # With the density 2x, the quantile q lies at √q.
    np.testing.assert_allclose(quantile_bins(numbers, 4, numbers + 1e-9)[0], np.sqrt([0.25, 0.5, 0.75]), 2e-3)

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import bayesdial as bd

QUANTILES = (np.arange(300) + 0.5) / 300


def kind_of(values):
    return bd.DirectionalMixture(n_clusters=1).fit(pl.DataFrame({"x": values})).node_kinds_["x"]


@pytest.mark.parametrize("largest", [0.92, 0.99, 99.2])
def test_sizes_that_happen_to_end_under_a_usual_bound_are_not_bounded(largest):
    sizes = stats.lognorm(0.7).ppf(QUANTILES)
    assert kind_of(sizes * largest / sizes.max()) == "positive"


@pytest.mark.parametrize("top", [1, 100])
def test_shares_that_crowd_towards_their_bound_are_bounded(top):
    assert kind_of(top * special.expit(stats.norm(1, 1.5).ppf(QUANTILES))) == "bounded"

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from bayesdial import DataError
from bayesdial.graphs import elimination
from bayesdial.graphs.elimination import Factor, Product


@given(st.integers(0, 10_000), st.sampled_from([1, 2**22]))
def test_elimination_equals_listing_every_combination(seed, cells_at_once):
    rng = np.random.default_rng(seed)
    sizes, cases = [2, *rng.integers(1, 4, rng.integers(5)).tolist()], 4
    scopes = [(v,) for v in range(len(sizes))]
    scopes += [tuple(np.flatnonzero(rng.random(len(sizes)) < 0.4).tolist()) for _ in range(rng.integers(6))]
    factors = [Factor(s, rng.normal(0, 30, (*(sizes[v] for v in s), rng.choice([1, cases])))) for s in scopes]
    combinations = np.array(list(itertools.product(*map(range, sizes))))
    logs = np.array(
        [sum((f.table[tuple(c[list(f.scope)])] for f in factors), np.zeros(cases)) for c in combinations]
    )
    chances, ranked = np.exp(logs - logsumexp(logs, axis=0)), np.argsort(-logs, axis=0)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(elimination, "_CELLS_AT_ONCE", cells_at_once)
        product = Product(factors, sizes, cases)
        best = product.best()
        np.testing.assert_array_equal(best, combinations[ranked[0]])
        np.testing.assert_array_equal(product.best_other_than(best), combinations[ranked[1]])
        np.testing.assert_allclose(np.exp(product.log_probability(best)), chances.max(0))
        np.testing.assert_allclose(product.sum_of_squares(), (chances**2).sum(0))
        for scope, table in zip(scopes, product.marginals(scopes), strict=True):
            others = tuple(v for v in range(len(sizes)) if v not in scope)
            np.testing.assert_allclose(table, chances.reshape(*sizes, cases).sum(others), atol=1e-12)


def test_too_wide_a_product_is_refused():
    pairs = [Factor(pair, np.zeros((2, 2, 1))) for pair in itertools.combinations(range(30), 2)]
    with pytest.raises(DataError, match="max_component"):
        Product(pairs, [2] * 30, 1)

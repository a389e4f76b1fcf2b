import numpy as np
import pytest

from bayesdial.graphs.elimination import IMPOSSIBLE, Factor, Product
from bayesdial.sequences.inference.posterior import best_and_marginals
from bayesdial.sequences.live.enumeration import Enumeration


@pytest.mark.parametrize("cases", [1, 7])
def test_listing_the_combinations_answers_as_elimination_does(cases):
    rng, sizes = np.random.default_rng(cases), [3, 1, 2, 4]
    factors = [
        Factor((0, 3), rng.normal(size=(3, 4, 1))),
        Factor((2, 3), rng.normal(0, 5, (2, 4, cases))),
        Factor((0,), np.array([[0.0], [IMPOSSIBLE], [900.0]])),
    ]
    posterior = Product(factors, sizes, cases)
    found = Enumeration(sizes).best_and_marginals(posterior)
    for ours, expected in zip(found, best_and_marginals(posterior), strict=True):
        assert ours.shape == expected.shape
        np.testing.assert_allclose(ours, expected, atol=1e-12)


def test_a_tie_falls_as_in_any_other_prediction():
    posterior = Product([Factor((0, 1), np.log([[[0.1], [0.4]], [[0.4], [0.1]]]))], [2, 2], 1)
    assert posterior.best().tolist() == [[1, 0]]
    assert Enumeration([2, 2]).best_and_marginals(posterior)[0].tolist() == [[1, 0]]

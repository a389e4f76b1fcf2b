import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesdial.em.acceleration import converge
from bayesdial.em.stopping import remaining_gain


class Contraction:
    """Each coordinate shrinks at its own rate, towards an objective of 0."""

    def __init__(self, rates, jumps=True):
        self.rates, self.jumps = np.array(rates), jumps

    def step(self, state):
        return self.rates * state

    def objective(self, state):
        return -float(state @ state)

    def vector(self, state):
        return state

    def step_from(self, vector, like):
        return self.step(vector) if self.jumps else None


@given(st.floats(0.01, 0.99))
def test_the_remaining_gain_is_the_rest_of_a_geometric_series(ratio):
    assert remaining_gain(3, 3 * ratio) == pytest.approx(3 * (ratio ** np.arange(2, 5000)).sum())


def test_growing_gains_have_no_limit():
    assert remaining_gain(1e-9, 2e-9) == math.inf


def test_a_slow_rise_is_followed_to_its_limit():
    steps = Contraction([0.3, 0.9995])  # a step of the second gains 0.001, with 1 to come
    ascent = converge(steps, np.ones(2), tolerance=0.01, max_iter=300)
    assert ascent.converged
    assert steps.objective(ascent.state) > -0.01


def test_a_slow_rise_that_cannot_be_hastened_is_not_convergence():
    assert not converge(Contraction([0.3, 0.9995], jumps=False), np.ones(2), 0.01, 300).converged

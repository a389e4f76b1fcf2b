"""Where a chain will be: exp(Qt), applied to vectors.

Column k of `values` [state, k] is a function of the state. Row i of exp(Qt)·values is its expectation at
time t, from state i. So one product serves every start.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import linalg, sparse

# Dense products do about this many operations in the time that sparse ones do one.
_DENSE_ADVANTAGE = 30
# What one sparse product costs before it does anything, in operations.
_OVERHEAD = 20_000
_STEPS_A_DOUBLING = 16


def generator_of(rates: sparse.csr_array) -> sparse.csr_array:
    """Q: the `rates` [from, to] of the jumps, with a diagonal that makes each row sum to zero."""
    return sparse.csr_array(rates - sparse.diags_array(rates.sum(axis=1)))


def expected(generator: sparse.csr_array, values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """exp(Qt)·values [time, state, k], for `times` from 0 in any order."""
    results, now = np.empty((len(times), *values.shape)), 0.0
    last_step, transitions = math.nan, np.empty(0)
    for place in np.argsort(times):
        step, now = times[place] - now, times[place]
        if math.isclose(step, last_step, rel_tol=1e-12):
            values = transitions @ values
        elif _dense_is_cheaper(generator, step, values.shape[1]):
            last_step, transitions = step, _transitions(generator.toarray() * step)
            values = transitions @ values
        else:
            values = _uniformised(generator, values, step)
        results[place] = values
    return results


def expected_of_many(rates: np.ndarray, values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """`expected` [chain, time, state, k] for many small chains, from their `rates` [chain, from, to]."""
    results, now = np.empty((len(rates), len(times), *values.shape)), 0.0
    last_step, transitions = math.nan, np.empty(0)
    for place in np.argsort(times):
        step, now = times[place] - now, times[place]
        if not math.isclose(step, last_step, rel_tol=1e-12):
            last_step, transitions = step, transition_matrices(rates * step)
        results[:, place] = values = transitions @ values
    return results


def ever_later(generator: sparse.csr_array, values: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
    """Yield t and exp(Qt)·values without end, in steps that are short beside t or the shortest stay."""
    now, step = 0.0, 1 / (_STEPS_A_DOUBLING * _fastest(generator))
    transitions, steps = None, 2 * _STEPS_A_DOUBLING
    while True:
        if transitions is not None:
            transitions = _stochastic(transitions @ transitions)
        elif _dense_is_cheaper(generator, step * steps, values.shape[1]):
            transitions = _transitions(generator.toarray() * step)
        for _ in range(steps):
            values = _uniformised(generator, values, step) if transitions is None else transitions @ values
            now += step
            yield now, values
        step, steps = 2 * step, _STEPS_A_DOUBLING


def transition_matrices(scaled_rates: np.ndarray) -> np.ndarray:
    """exp(Qt) [chain, from, to], from the jumps' rates times t [chain, from, to]."""
    return _transitions(scaled_rates - scaled_rates.sum(axis=-1)[..., None] * np.eye(scaled_rates.shape[-1]))


def _fastest(generator: sparse.csr_array) -> float:
    return float(-generator.diagonal().min())


def _dense_is_cheaper(generator: sparse.csr_array, time: float, columns: int) -> bool:
    """Uniformisation takes a step for each jump of the fastest state; squaring, one for each doubling."""
    jumps = _fastest(generator) * time
    dense = generator.shape[0] ** 3 * (8 + math.log2(1 + jumps)) / _DENSE_ADVANTAGE
    return bool(dense < (jumps + 20) * (generator.nnz * columns + _OVERHEAD))


def _transitions(scaled: np.ndarray) -> np.ndarray:
    """exp(Qt) [..., from, to], from Qt.

    The squarings are done here so that rows can be put back to a sum of one. Otherwise rounding grows with
    each, and spoils a chain whose rates lie many orders of magnitude apart.
    """
    squarings = max(0, math.ceil(math.log2(max(np.abs(scaled).max(), 1.0))))
    transitions = _stochastic(linalg.expm(scaled / 2.0**squarings))
    for _ in range(squarings):
        transitions = _stochastic(transitions @ transitions)
    return transitions


def _stochastic(transitions: np.ndarray) -> np.ndarray:
    positive = np.maximum(transitions, 0.0)
    return np.asarray(positive / positive.sum(axis=-1, keepdims=True))


def _uniformised(generator: sparse.csr_array, values: np.ndarray, time: float) -> np.ndarray:
    """exp(Qt)·values, as a Poisson number of steps of a chain in discrete time."""
    fastest = _fastest(generator)
    mean = fastest * time
    if mean == 0:
        return values
    total, all_weights = np.zeros(values.shape), 0.0
    for steps in range(int(mean + 8 * math.sqrt(mean) + 12)):
        weight = math.exp(steps * math.log(mean) - mean - math.lgamma(steps + 1))
        total += weight * values
        all_weights += weight
        values = values + generator @ values / fastest
    return total / all_weights

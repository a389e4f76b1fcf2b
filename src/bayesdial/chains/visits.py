"""The likelihood of a chain that is seen only at visits, and the jumps and time that it leads us to expect.

A gap from state a to state b has the likelihood exp(QΔ)[a, b]. With λ the fastest exit rate, λΔ splits into
whole steps and a fraction. The whole steps are a product of squares of exp(Q/λ). The fraction is a Poisson
mixture of the powers of R = I + Q/λ, which is called uniformisation. The expected statistics come from the
derivative of that same calculation, taken backwards.

No term is negative, so even tiny probabilities are accurate; Q needs no eigenvectors; and the cost grows
only with the logarithm of λΔ.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bayesdial.runtime.compiled import kernel

# The likelihood of a gap that the rates rule out. It is finite, so that the least impossible model can win.
SMALLEST_LIKELIHOOD = 1e-300
# With a mean below 1, Poisson weights past this many terms vanish in double precision.
_POISSON_TERMS = 19
_PRECISION = 1e-16
_MOST_STEPS = 2.0**60


class Gaps(NamedTuple):
    """Stretches of time between two sightings of a state, in groups that each have their own rates.

    Attributes:
        offsets: Group g is the gaps from `offsets[g]` up to `offsets[g + 1]`; int64.
        sources: The state at the start [gap]; int64.
        targets: The state at the end [gap]; int64.
        lengths: The time from start to end [gap].
        weights: How many times each gap counts. A gap whose ends are uncertain is listed once for each pair
            of states, with that pair's probability.
        entered: Whether the target was entered at the very end of the gap, as with the date of a death.
    """

    offsets: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    lengths: np.ndarray
    weights: np.ndarray
    entered: np.ndarray


@dataclass(frozen=True, eq=False)
class Expectations:
    """Each group's log-likelihood [group], jumps [group, from, to] and time [group, state]. They add up."""

    log_likelihood: np.ndarray
    jumps: np.ndarray
    time: np.ndarray

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.log_likelihood + other.log_likelihood, self.jumps + other.jumps, self.time + other.time
        )


def expectations(gaps: Gaps, rates: np.ndarray) -> Expectations:
    """The E-step, under `rates` [group, from, to] with zeros on the diagonal."""
    logs, jumps, time = _all_groups(gaps, np.ascontiguousarray(rates), True)
    groups = np.repeat(np.arange(len(rates)), np.diff(gaps.offsets))
    return Expectations(np.bincount(groups, logs * gaps.weights, len(rates)), jumps, time)


def log_likelihoods(gaps: Gaps, rates: np.ndarray) -> np.ndarray:
    """Each gap's log-likelihood, without its weight, under `rates` [group, from, to]."""
    return _all_groups(gaps, np.ascontiguousarray(rates), False)[0]


@kernel
def gap_transitions(rates: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """exp(QΔ) [gap, from, to] for gaps of these `lengths` [gap], under `rates` [from, to]."""
    pace, powers, squares = _expansion(rates, lengths.max() if len(lengths) else 0.0)
    steps, poisson = _steps_and_weights(pace * lengths, len(powers))
    transitions, moved = _after_fractions(poisson, powers), np.empty(rates.shape)
    for gap in np.flatnonzero(steps):
        for level in range(len(squares)):
            if steps[gap] >> level & 1:
                _multiply(transitions[gap], squares[level], moved)
                _copy(moved, transitions[gap])
    return transitions


@kernel
def expected_in_gaps(
    rates: np.ndarray, lengths: np.ndarray, slopes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Expected jumps [from, to] and time [state] in gaps whose ends are hidden.

    `slopes` [gap, from, to], which this uses up, are the derivatives of the log-likelihood by
    `gap_transitions`: for each pair of ends, its posterior weight over its probability. The result is what
    `expectations` gives for a list of every pair, but all the pairs of a gap are taken at once.
    """
    size = len(rates)
    pace, powers, squares = _expansion(rates, lengths.max() if len(lengths) else 0.0)
    steps, poisson = _steps_and_weights(pace * lengths, len(powers))
    by_square, long_gaps = np.zeros_like(squares), np.flatnonzero(steps)
    fractions = _after_fractions(poisson[long_gaps], powers)
    # ahead[level] holds the probabilities before that level's steps are taken.
    ahead, moved = np.empty((len(squares) + 1, size, size)), np.empty((size, size))
    for number, gap in enumerate(long_gaps):
        _copy(fractions[number], ahead[0])
        levels = math.frexp(float(steps[gap]))[1]
        for level in range(levels - 1):
            if steps[gap] >> level & 1:
                _multiply(ahead[level], squares[level], ahead[level + 1])
            else:
                _copy(ahead[level], ahead[level + 1])
        for level in range(levels - 1, -1, -1):
            if steps[gap] >> level & 1:
                _add_product(ahead[level].T, slopes[gap], by_square[level])
                _multiply(slopes[gap], squares[level].T, moved)
                _copy(moved, slopes[gap])
    by_power = (poisson.T @ slopes.reshape(len(slopes), size * size)).reshape(powers.shape)
    jumps, time = np.zeros((size, size)), np.zeros(size)
    _add_expected(rates, pace, powers, squares, by_power, by_square, jumps, time)
    return jumps, time


@kernel
def _steps_and_weights(scaled: np.ndarray, n_powers: int) -> tuple[np.ndarray, np.ndarray]:
    """Split each λΔ [gap] into whole steps [gap], and the Poisson weights [gap, power] of its fraction."""
    steps, poisson = np.empty(len(scaled), np.int64), np.zeros((len(scaled), n_powers))
    for gap in range(len(scaled)):
        steps[gap] = int(min(scaled[gap], _MOST_STEPS))
        fraction = min(scaled[gap], _MOST_STEPS) - steps[gap]
        weight = math.exp(-fraction)
        for power in range(n_powers):
            poisson[gap, power] = weight
            if weight <= _PRECISION * fraction:
                break
            weight *= fraction / (power + 1)
    return steps, poisson


@kernel
def _after_fractions(poisson: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """Mix the `powers` [power, from, to] by each gap's `poisson` weights, to [gap, from, to]."""
    size = powers.shape[1]
    return np.asarray(poisson @ powers.reshape(len(powers), size * size)).reshape(len(poisson), size, size)


@kernel
def _all_groups(gaps: Gaps, rates: np.ndarray, expect: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Log-likelihoods [gap] and, if `expect`, expected jumps [group, from, to] and time [group, state]."""
    logs, jumps, time = np.zeros(len(gaps.lengths)), np.zeros(rates.shape), np.zeros(rates.shape[:2])
    for group in range(len(rates)):
        first, stop = gaps.offsets[group], gaps.offsets[group + 1]
        if first == stop:
            continue
        own = rates[group]
        pace, powers, squares = _expansion(own, gaps.lengths[first:stop].max())
        by_power, by_square = np.zeros_like(powers), np.zeros_like(squares)
        _each_gap(
            gaps, first, stop, own, pace, powers, squares, expect, logs, by_power, by_square, jumps[group]
        )
        if expect:
            _add_expected(own, pace, powers, squares, by_power, by_square, jumps[group], time[group])
    return logs, jumps, time


@kernel
def _expansion(rates: np.ndarray, longest: float) -> tuple[float, np.ndarray, np.ndarray]:
    """λ, and the powers and the squares that serve gaps up to the `longest`."""
    pace = max(rates.sum(axis=1).max(), 1e-3 / longest if longest > 0 else 1.0)
    # Reaching the farthest state may take size − 1 jumps before the Poisson weights begin to matter.
    powers = _powers(rates, pace, _POISSON_TERMS + len(rates) - 1)
    return pace, powers, _squares(powers, min(pace * longest, _MOST_STEPS))


@kernel
def _add_expected(
    rates: np.ndarray,
    pace: float,
    powers: np.ndarray,
    squares: np.ndarray,
    by_power: np.ndarray,
    by_square: np.ndarray,
    jumps: np.ndarray,
    time: np.ndarray,
) -> None:
    """Add to `jumps` [from, to] and `time` [state], from the derivatives by the powers and the squares."""
    _unsquare(squares, by_square, by_power)
    flow = _flow(powers, by_power)
    for source in range(len(rates)):
        time[source] += flow[source, source] / pace
        for target in range(len(rates)):
            jumps[source, target] += flow[source, target] * rates[source, target] / pace


@kernel
def _copy(matrix: np.ndarray, out: np.ndarray) -> None:
    """out[:] = matrix, which numba takes seconds to compile."""
    for row in range(len(matrix)):
        for column in range(len(matrix)):
            out[row, column] = matrix[row, column]


@kernel
def _multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    out.fill(0.0)
    _add_product(left, right, out)


@kernel
def _add_product(left: np.ndarray, right: np.ndarray, total: np.ndarray) -> None:
    """total += left @ right. The matrices are small and often sparse, so a loop beats a library call."""
    for row in range(len(left)):
        for middle in range(len(left)):
            factor = left[row, middle]
            if factor != 0:
                for column in range(len(left)):
                    total[row, column] += factor * right[middle, column]


@kernel
def _powers(rates: np.ndarray, pace: float, count: int) -> np.ndarray:
    """R⁰, R¹ and so on [power, from, to], where R = I + Q/pace."""
    size = len(rates)
    powers = np.zeros((count, size, size))
    for state in range(size):
        powers[0, state, state] = 1.0
        for target in range(size):
            powers[1, state, target] = rates[state, target] / pace
        powers[1, state, state] = max(0.0, 1 - rates[state].sum() / pace)
    for power in range(2, count):
        _add_product(powers[1], powers[power - 1], powers[power])
    return powers


@kernel
def _squares(powers: np.ndarray, most_steps: float) -> np.ndarray:
    """The probabilities after 1, 2, 4, … steps [level, from, to], as far as `most_steps` needs them."""
    size, levels = powers.shape[1], max(0, math.frexp(most_steps)[1])
    squares = np.zeros((levels, size, size))
    for level in range(levels):
        if level == 0:
            poisson = math.exp(-1.0)
            for power in range(len(powers)):
                for source in range(size):
                    for target in range(size):
                        squares[0, source, target] += poisson * powers[power, source, target]
                poisson /= power + 1
        else:
            _add_product(squares[level - 1], squares[level - 1], squares[level])
        # Each squaring would double the rounding error of the rows' sums.
        for source in range(size):
            squares[level, source] /= squares[level, source].sum()
    return squares


@kernel
def _each_gap(
    gaps: Gaps,
    first: int,
    stop: int,
    rates: np.ndarray,
    pace: float,
    powers: np.ndarray,
    squares: np.ndarray,
    expect: bool,
    logs: np.ndarray,
    by_power: np.ndarray,
    by_square: np.ndarray,
    entries: np.ndarray,
) -> None:
    """Fill in the `logs` [gap] of one group, whose gaps each go through their fraction and then their steps.

    If `expect`, add up the derivatives of the weighted log-likelihood by each of the `powers` and of the
    `squares`, and the jumps [from, to] that are exact `entries`.
    """
    size, levels = len(rates), len(squares)
    # behind[level] is the likelihood of the gap's end from each state, before that level's steps are taken.
    behind, ahead, moved = np.empty((levels + 1, size)), np.empty(size), np.empty(size)
    poisson = np.empty(len(powers))
    for gap in range(first, stop):
        source, target = gaps.sources[gap], gaps.targets[gap]
        scaled = min(pace * gaps.lengths[gap], _MOST_STEPS)
        steps = int(scaled)
        fraction = scaled - steps

        for state in range(size):
            behind[levels, state] = rates[state, target] if gaps.entered[gap] else 1.0 * (state == target)
        for level in range(levels - 1, -1, -1):
            for state in range(size):
                value = behind[level + 1, state]
                if steps >> level & 1:
                    value = 0.0
                    for later in range(size):
                        value += squares[level, state, later] * behind[level + 1, later]
                behind[level, state] = value

        largest = 0.0
        for state in range(size):
            ahead[state], largest = 0.0, max(largest, behind[0, state])
        likelihood, terms, weight = 0.0, 0, math.exp(-fraction)
        while terms < len(powers):
            poisson[terms], term = weight, 0.0
            for state in range(size):
                ahead[state] += weight * powers[terms, source, state]
                term += powers[terms, source, state] * behind[0, state]
            likelihood += weight * term
            terms += 1
            # Stopping one term late keeps the derivative as accurate as the likelihood.
            if weight * largest <= _PRECISION * likelihood and terms > 1:
                break
            weight *= fraction / terms
        logs[gap] = math.log(max(likelihood, SMALLEST_LIKELIHOOD))
        if not (expect and likelihood > SMALLEST_LIKELIHOOD):
            continue

        share = gaps.weights[gap] / likelihood
        for power in range(terms):
            for state in range(size):
                by_power[power, source, state] += share * poisson[power] * behind[0, state]
        for level in range(levels):
            if steps >> level & 1:
                moved[:] = 0.0
                for state in range(size):
                    for later in range(size):
                        by_square[level, state, later] += share * ahead[state] * behind[level + 1, later]
                        moved[later] += ahead[state] * squares[level, state, later]
                ahead, moved = moved, ahead
        if gaps.entered[gap]:
            for state in range(size):
                entries[state, target] += share * ahead[state] * rates[state, target]


@kernel
def _unsquare(squares: np.ndarray, by_square: np.ndarray, by_power: np.ndarray) -> None:
    """Pass the derivatives by the squares [level, from, to] down to the first, and on to the powers."""
    for level in range(len(squares) - 1, 0, -1):
        root = squares[level - 1].T
        _add_product(by_square[level], root, by_square[level - 1])
        _add_product(root, by_square[level], by_square[level - 1])
    if len(squares) > 0:
        poisson, size = math.exp(-1.0), squares.shape[1]
        for power in range(len(by_power)):
            for source in range(size):
                for target in range(size):
                    by_power[power, source, target] += poisson * by_square[0, source, target]
            poisson /= power + 1


@kernel
def _flow(powers: np.ndarray, by_power: np.ndarray) -> np.ndarray:
    """The derivative by R [from, to], from those by its powers [power, from, to], which it uses up."""
    flow = np.zeros(powers.shape[1:])
    for power in range(len(powers) - 1, 0, -1):
        _add_product(by_power[power], powers[power - 1].T, flow)
        _add_product(powers[1].T, by_power[power], by_power[power - 1])
    return flow

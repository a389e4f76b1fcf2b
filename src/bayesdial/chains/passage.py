"""First passage: whether and when a chain first reaches a set of target states."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from bayesdial.chains.reach import leading_to
from bayesdial.chains.transient import ever_later, expected, generator_of

# A start this unlikely is taken as impossible. Otherwise rounding alone could make a mean infinite.
NEGLIGIBLE = 1e-12


@dataclass(frozen=True, eq=False)
class Passage:
    """A chain that stops in its targets.

    Attributes:
        targets: [state]
        chances: Of ever reaching a target, from each state [state].
        certain: The states [state] from which the targets cannot be missed.
        means: The mean time until then [state], and 0 where it is not certain.
    """

    generator: sparse.csr_array
    targets: np.ndarray
    chances: np.ndarray
    certain: np.ndarray
    means: np.ndarray

    @classmethod
    def of(cls, rates: sparse.csr_array, targets: np.ndarray) -> Self:
        """From the `rates` [from, to] of the jumps, and which states are `targets` [state]."""
        stopped = sparse.csr_array(sparse.diags_array((~targets).astype(float)) @ rates)
        generator = generator_of(stopped)
        hopeful = leading_to(stopped, targets)
        certain = ~leading_to(stopped, ~hopeful)
        chances, means = certain.astype(float), np.zeros(len(targets))
        doubtful, waiting = hopeful & ~certain, certain & ~targets
        chances[doubtful] = _solve(generator, doubtful, (stopped @ chances)[doubtful]).clip(0.0, 1.0)
        means[waiting] = _solve(generator, waiting, np.ones(waiting.sum()))
        return cls(generator, targets, chances, certain, means)

    def within(self, time: float) -> np.ndarray:
        """The chance of reaching a target by then, from each state [state]."""
        return expected(self.generator, self.targets[:, None].astype(float), np.array([time]))[0, :, 0]

    def curve(self, starts: sparse.csr_array) -> Iterator[tuple[float, np.ndarray]]:
        """Yield ever later times, with the chance of having arrived and its slope [start, 2]."""
        arrived = self.targets.astype(float)
        values = np.column_stack([arrived, self.generator @ arrived])
        yield 0.0, starts @ values
        for time, later in ever_later(self.generator, values):
            yield time, starts @ later


def medians(chains: Sequence[Passage], starts: Sequence[sparse.csr_array]) -> np.ndarray:
    """The time [start] by which half have arrived, or infinity, in a mixture of chains.

    `starts` has for each chain the probabilities [start, state], which add up to one over all chains.
    """
    ever = sum(own @ chain.chances for chain, own in zip(chains, starts, strict=True))
    at_once = sum(own @ chain.targets.astype(float) for chain, own in zip(chains, starts, strict=True))
    found = np.where(np.asarray(at_once) >= 0.5, 0.0, np.inf)
    wanted = np.flatnonzero((np.asarray(ever) > 0.5 + 1e-9) & (found > 0))
    if not wanted.size:
        return found
    curves = [_ArrivalCurve(chain, own[wanted]) for chain, own in zip(chains, starts, strict=True)]

    def half_arrived(times: np.ndarray) -> np.ndarray:
        return np.asarray(sum(curve.at(times) for curve in curves)) >= 0.5

    fastest = max(-chain.generator.diagonal().min() for chain in chains)
    low, high = np.zeros(len(wanted)), np.full(len(wanted), 1 / fastest)
    while (early := ~half_arrived(high) & (high < 1e300)).any():
        low[early], high[early] = high[early], 2 * high[early]
    for _ in range(45):
        middle = (low + high) / 2
        late = half_arrived(middle)
        low, high = np.where(late, low, middle), np.where(late, middle, high)
    found[wanted] = high
    return found


class _ArrivalCurve:
    """The chance of having arrived, for each start: cubic between exact values and slopes on a fine grid."""

    def __init__(self, chain: Passage, starts: sparse.csr_array) -> None:
        # Only the starts that this chain has a share in are followed.
        self._own = np.flatnonzero(starts.sum(axis=1))
        self._points = chain.curve(starts[self._own])
        self._moves = bool(chain.generator.count_nonzero())
        time, values = next(self._points)
        self._times, self._values = np.array([time]), values[None]

    def at(self, times: np.ndarray) -> np.ndarray:
        """The chance [start] at each start's own time [start]."""
        chances = np.zeros(len(times))
        chances[self._own] = self._between(times[self._own]) if self._moves else self._values[0, :, 0]
        return chances

    def _between(self, times: np.ndarray) -> np.ndarray:
        self._extend(times.max(initial=0.0))
        before, starts = np.searchsorted(self._times, times, "right") - 1, np.arange(len(times))
        width = self._times[before + 1] - self._times[before]
        share = (times - self._times[before]) / width
        (left, left_slope), (right, right_slope) = (self._values[at, starts].T for at in (before, before + 1))
        rise = right - left
        bend = (1 - share) * (left_slope * width - rise) - share * (right_slope * width - rise)
        return np.asarray(left + share * rise + share * (1 - share) * bend)

    def _extend(self, until: float) -> None:
        times, values = list(self._times[-1:]), []
        while times[-1] <= until:
            time, later = next(self._points)
            times.append(time)
            values.append(later)
        if values:
            self._times = np.append(self._times, times[1:])
            self._values = np.concatenate([self._values, values])


def _solve(generator: sparse.csr_array, states: np.ndarray, right: np.ndarray) -> np.ndarray:
    """−A⁻¹·right, where A is the generator among some `states` [state]."""
    chosen = np.flatnonzero(states)
    if not chosen.size:
        return right
    among = sparse.csc_array(-generator[chosen][:, chosen])
    return np.asarray(splu(among, permc_spec="MMD_AT_PLUS_A").solve(right))

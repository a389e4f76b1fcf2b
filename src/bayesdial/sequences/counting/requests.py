"""What can be asked of the data. Every answer adds up over blocks of sequences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np

from bayesdial.graphs.dag import Parents
from bayesdial.sequences.counting import kernels
from bayesdial.sequences.counting.changes import ChangeLists

LARGEST_FAMILY = 2**24

Answer_co = TypeVar("Answer_co", covariant=True)


class Request(Protocol[Answer_co]):
    def cells(self, sizes: Sequence[int]) -> int:
        """The size of the answer, for budgets."""

    def answer(self, block: ChangeLists) -> Answer_co: ...


@dataclass(frozen=True, slots=True, eq=False)
class Statistics:
    """A feature's jumps [parent states, from, to] and time [parent states, state], with no prior.

    Both are real numbers: sequences have weights, and counts may be expected ones.
    """

    jumps: np.ndarray
    time: np.ndarray

    def __add__(self, other: Self) -> Self:
        return type(self)(self.jumps + other.jumps, self.time + other.time)

    def __sub__(self, other: Self) -> Self:
        # Rounding must not leave a negative count or time.
        return type(self)(np.maximum(self.jumps - other.jumps, 0.0), np.maximum(self.time - other.time, 0.0))


class Family(NamedTuple):
    """Asks for a feature's `Statistics` under some parents."""

    node: int
    parents: Parents

    def cells(self, sizes: Sequence[int]) -> int:
        return math.prod(map(sizes.__getitem__, self.parents)) * sizes[self.node] ** 2

    def answer(self, block: ChangeLists) -> Statistics:
        tally = FamilyTally([self], block.sizes.tolist())
        tally.add(block)
        return tally.statistics()[0]


class FamilyTally:
    """Several families' running totals. One call counts them all, while their lists are in the cache."""

    def __init__(self, families: Sequence[Family], sizes: Sequence[int]) -> None:
        self._states = [sizes[family.node] for family in families]
        self._members = np.array([v for family in families for v in (*sorted(family.parents), family.node)])
        extents = [(len(f.parents) + 1, cells := f.cells(sizes), cells // sizes[f.node]) for f in families]
        self._bounds = np.cumsum([(0, 0, 0), *extents], axis=0)
        self._jumps, self._time = np.zeros(self._bounds[-1, 1]), np.zeros(self._bounds[-1, 2])

    def add(self, block: ChangeLists) -> None:
        ticks, tick = block.weighted_moments.ticks, block.weighted_moments.tick
        lists = block.before, block.in_turn, block.targets, block.owners, ticks, block.starts
        kernels.count_families(
            lists, block.weights, tick, block.sizes, self._members, self._bounds, self._jumps, self._time
        )

    def statistics(self) -> list[Statistics]:
        return [
            Statistics(
                self._jumps[low[1] : high[1]].reshape(-1, k, k), self._time[low[2] : high[2]].reshape(-1, k)
            )
            for k, (low, high) in zip(self._states, pairwise(self._bounds.tolist()), strict=True)
        ]


@dataclass(frozen=True, slots=True)
class FirstStates:
    """Asks how many sequences begin in each state of a node [parent states, state]."""

    node: int
    parents: Parents

    def cells(self, sizes: Sequence[int]) -> int:
        return math.prod(sizes[node] for node in (*self.parents, self.node))

    def answer(self, block: ChangeLists) -> np.ndarray:
        return tabulate(block.first, [*sorted(self.parents), self.node], block.sizes.tolist(), block.weights)


@dataclass(frozen=True, slots=True)
class Waits:
    """Asks for the number, sum and sum of squares of a feature's finished stays [3, label states, state]."""

    node: int
    labels: Parents

    def cells(self, sizes: Sequence[int]) -> int:
        return 3 * math.prod(sizes[node] for node in (*self.labels, self.node))

    def answer(self, block: ChangeLists) -> np.ndarray:
        own = slice(block.starts[self.node], block.starts[self.node + 1])
        # A sequence's first stay began at an unknown time, so it is left out.
        owners = block.owners[own]
        finished = owners[1:] == owners[:-1]
        stays = np.diff(block.moments.ticks[own])[finished] * block.moments.tick
        states = block.before[:, own][:, 1:][:, finished]
        weights = 1.0 if block.weights is None else block.weights[owners[1:][finished]]
        nodes, sizes = [*sorted(self.labels), self.node], block.sizes.tolist()
        return np.array([tabulate(states, nodes, sizes, weights * stays**power) for power in range(3)])


@dataclass(frozen=True, slots=True)
class Steps:
    """Asks for the number of steps between rows."""

    def cells(self, sizes: Sequence[int]) -> int:
        return 1

    def answer(self, block: ChangeLists) -> float:
        return float(block.steps.sum() if block.weights is None else (block.weights * block.steps).sum())


def tabulate(
    states: np.ndarray, nodes: Sequence[int], sizes: Sequence[int], weights: np.ndarray | None = None
) -> np.ndarray:
    """Count cases [states of the other nodes, state of the last], from states [variable, case]."""
    shape = [sizes[node] for node in nodes]
    cells = np.ravel_multi_index(tuple(states[node] for node in nodes), shape)
    return np.bincount(cells, weights, math.prod(shape)).astype(np.float64).reshape(-1, shape[-1])

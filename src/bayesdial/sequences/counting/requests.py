"""The statistics that a learner can ask for. Every answer adds up over blocks of sequences.

"Parent states" is one axis for the joint states of the parents, in node order with the last varying fastest.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from bayesdial.graphs.dag import Parents
from bayesdial.sequences.counting.changes import ChangeLists

# The most cells in one node's table.
LARGEST_FAMILY = 2**24

Answer_co = TypeVar("Answer_co", covariant=True)


class BlockRequest(Protocol[Answer_co]):
    """A request that works out its own answer from a block of sequences."""

    def cells(self, sizes: Sequence[int]) -> int:
        """How many numbers the answer holds, given each variable's number of states."""

    def answer(self, block: ChangeLists) -> Answer_co: ...


def every_jump(size: int) -> np.ndarray:
    """All jumps [from, to] among so many states."""
    return ~np.eye(size, dtype=bool)


@dataclass(frozen=True, slots=True, eq=False)
class FamilyStatistics:
    """A feature's jumps [parent states, from, to] and time [parent states, state], with no prior.

    Both are real numbers: sequences have weights, and counts may be expected ones.

    Attributes:
        allowed: The jumps [from, to] that have a rate, a prior and a parameter. None is all of them.
        gain: With visits or covariates, how much the parents add to the highest log-likelihood, which jumps
            and time alone do not tell. It does not add up.
    """

    jumps: np.ndarray
    time: np.ndarray
    allowed: np.ndarray | None = None
    gain: float | None = None

    @property
    def has_rate(self) -> np.ndarray:
        """Whether each jump [from, to] is allowed."""
        return every_jump(self.time.shape[-1]) if self.allowed is None else self.allowed

    def only(self, allowed: np.ndarray) -> Self:
        """The same statistics, of a feature that can make only these jumps [from, to]."""
        return type(self)(self.jumps, self.time, allowed, self.gain)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.jumps + other.jumps, self.time + other.time, self.allowed)

    def __sub__(self, other: Self) -> Self:
        # Rounding must not leave a negative count or time.
        jumps, time = np.maximum(self.jumps - other.jumps, 0.0), np.maximum(self.time - other.time, 0.0)
        return type(self)(jumps, time, self.allowed)


class Family(NamedTuple):
    """Asks for a feature's `FamilyStatistics` under some parents. `FamilyTally` answers many at once."""

    node: int
    parents: Parents

    def cells(self, sizes: Sequence[int]) -> int:
        return math.prod(map(sizes.__getitem__, self.parents)) * sizes[self.node] ** 2


Request = Family | BlockRequest[Any]


class FamilyTally:
    """Several families' running totals. One call counts them all, while their lists are in the cache.

    The families' members, jumps and times lie end to end in three flat arrays. Row i of
    `_bounds` [family + 1, 3] says where family i begins in each.
    """

    def __init__(self, families: Sequence[Family], sizes: Sequence[int]) -> None:
        self._sizes = [sizes[family.node] for family in families]
        members: list[int] = []
        lengths = [(0, 0, 0)]
        for family in families:
            members += [*sorted(family.parents), family.node]
            jump_cells = family.cells(sizes)
            lengths.append((len(family.parents) + 1, jump_cells, jump_cells // sizes[family.node]))
        self._members, self._bounds = np.array(members), np.cumsum(lengths, axis=0)
        _, all_jump_cells, all_time_cells = self._bounds[-1]
        self._jumps, self._time = np.zeros(all_jump_cells), np.zeros(all_time_cells)

    def add(self, block: ChangeLists) -> None:
        block.count(self._members, self._bounds, self._jumps, self._time)

    def statistics(self) -> list[FamilyStatistics]:
        found = []
        for size, (start, stop) in zip(self._sizes, pairwise(self._bounds.tolist()), strict=True):
            jumps, time = self._jumps[start[1] : stop[1]], self._time[start[2] : stop[2]]
            found.append(FamilyStatistics(jumps.reshape(-1, size, size), time.reshape(-1, size)))
        return found


@dataclass(frozen=True, slots=True)
class FirstStates:
    """Asks how many sequences begin in each state of a node [parent states, state]."""

    node: int
    parents: Parents

    def cells(self, sizes: Sequence[int]) -> int:
        return math.prod(sizes[node] for node in (*self.parents, self.node))

    def answer(self, block: ChangeLists) -> np.ndarray:
        return _tabulate(block.first, [*sorted(self.parents), self.node], block.sizes.tolist(), block.weights)


@dataclass(frozen=True, slots=True)
class FinishedStays:
    """Asks for the number, sum and sum of squares of a feature's finished stays [3, label states, state]."""

    node: int
    labels: Parents

    def cells(self, sizes: Sequence[int]) -> int:
        return 3 * math.prod(sizes[node] for node in (*self.labels, self.node))

    def answer(self, block: ChangeLists) -> np.ndarray:
        own = slice(block.starts[self.node], block.starts[self.node + 1])
        owners = block.owners[own]
        # A finished stay lies between two changes of one sequence. The later change knows its state.
        finished = owners[1:] == owners[:-1]
        stays = np.diff(block.moments.ticks[own])[finished] * block.moments.tick
        states = block.states_before(own)[:, 1:][:, finished]
        weights = 1.0 if block.weights is None else block.weights[owners[1:][finished]]
        nodes, sizes = [*sorted(self.labels), self.node], block.sizes.tolist()
        return np.array([_tabulate(states, nodes, sizes, weights * stays**power) for power in range(3)])


@dataclass(frozen=True, slots=True)
class StepCount:
    """Asks for the number of steps from one row to the next, which is a feature's sample size in BIC."""

    def cells(self, sizes: Sequence[int]) -> int:
        return 1

    def answer(self, block: ChangeLists) -> float:
        return float(block.steps.sum() if block.weights is None else (block.weights * block.steps).sum())


def _tabulate(
    states: np.ndarray, nodes: Sequence[int], sizes: Sequence[int], weights: np.ndarray | None = None
) -> np.ndarray:
    """Count cases [states of the other nodes, state of the last], from states [variable, case].

    With `weights` [case], add those up instead.
    """
    shape = [sizes[node] for node in nodes]
    cells = np.ravel_multi_index(tuple(states[node] for node in nodes), shape)
    return np.bincount(cells, weights, math.prod(shape)).astype(np.float64).reshape(-1, shape[-1])

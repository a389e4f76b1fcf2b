"""Hill climbing and tabu search over parent sets, for any decomposable score."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Protocol

import numpy as np

from bayesdial.graphs.constraints import Constraints
from bayesdial.graphs.dag import Graph, Parents, ancestors, descent
from bayesdial.runtime.threads import checkpoint

# Gains closer than this share of the score are ties, so that round-off never picks a move.
_TIE = 1e-11
_RESTART_MOVES = 3
# The kinds of move. To toggle an arc is to add it if it is absent, and to remove it if it is there.
_TOGGLE, _REVERSE = 0, 1


class DecomposableScore(Protocol):
    def local(self, node: int, parent_sets: Sequence[Parents]) -> Sequence[float] | np.ndarray:
        """Return the node's share of the score for each parent set; higher is better.

        A batch is usually one set's neighbours, so work can be shared. -inf rules a set out.
        """


@dataclass(frozen=True, slots=True)
class Strategy:
    """How a search goes on once no move improves the score. The default is plain hill climbing.

    The search takes the best move, even downhill, to a graph that is not among the last `tabu`
    visited (None: any visited), and stops when `patience` moves in a row bring no new best.
    Each of the `restarts` climbs again from the best graph after a few random moves.
    """

    patience: int = 0
    tabu: int | None = None
    restarts: int = 0


def search(
    score: DecomposableScore,
    constraints: Constraints,
    strategy: Strategy = Strategy(),
    *,
    start: Graph | None = None,
    nodes: Sequence[int] | None = None,
    acyclic: bool = True,
    rng: np.random.Generator | None = None,
) -> Graph:
    """Return the best graph found by adding, removing and reversing arcs into `nodes` (default: all).

    `start` defaults to the required arcs. Ties go to the lowest child, then the lowest parent.
    """
    graph = constraints.required if start is None else start
    searched = range(len(graph)) if nodes is None else nodes
    moves = _LocalMoves(score, constraints, searched, acyclic=searched if acyclic else ())
    return _climb_with_restarts(moves, graph, strategy, rng)


def search_whole(
    score: Callable[[Graph], float],
    constraints: Constraints,
    strategy: Strategy = Strategy(),
    *,
    acyclic: Sequence[int],
    rng: np.random.Generator | None = None,
) -> Graph:
    """Search with a score that does not split by node. No cycle passes through the `acyclic` nodes."""
    return _climb_with_restarts(_WholeMoves(score, constraints, acyclic), constraints.required, strategy, rng)


def search_parents(
    score: DecomposableScore,
    constraints: Constraints,
    node: int,
    strategy: Strategy = Strategy(),
    *,
    start: Parents | None = None,
    rng: np.random.Generator | None = None,
) -> Parents:
    """Search one node's parents alone, for models that allow cycles."""
    graph = None if start is None else _with_parents(constraints.required, node, start)
    return search(score, constraints, strategy, start=graph, nodes=[node], acyclic=False, rng=rng)[node]


def _climb_with_restarts(
    moves: "_Moves", graph: Graph, strategy: Strategy, rng: np.random.Generator | None
) -> Graph:
    best = _climb(moves, graph, strategy)
    for _ in range(strategy.restarts):
        if rng is None:
            rng = np.random.default_rng(0)
        found = _climb(moves, moves.perturbed(best, rng), strategy)
        if moves.improves(found, best):
            best = found
    return best


def _climb(moves: "_Moves", graph: Graph, strategy: Strategy) -> Graph:
    best, moves_without_gain = graph, 0
    visited = deque([graph], maxlen=None if strategy.tabu is None else strategy.tabu + 1)
    while True:
        checkpoint()
        step = next((g for g in moves.best_first(graph) if g not in visited), None)
        if step is None:
            return best
        graph = step
        visited.append(graph)
        if moves.improves(graph, best):
            best, moves_without_gain = graph, 0
        else:
            moves_without_gain += 1
            if moves_without_gain > strategy.patience:
                return best


class _Moves(ABC):
    """The legal changes of one arc into one of `nodes`. A move is a flat index into the array of `gains`."""

    def __init__(self, constraints: Constraints, nodes: Sequence[int], acyclic: Sequence[int]) -> None:
        self.constraints, self.nodes, self.acyclic = constraints, list(nodes), set(acyclic)
        self._among_nodes = cache(partial(_members_among, self.nodes))

    @abstractmethod
    def total(self, graph: Graph) -> float: ...

    @abstractmethod
    def gains(self, graph: Graph) -> np.ndarray:
        """Return the gain of each move, (kinds of move, children in `nodes`, parents); -inf if illegal."""

    def improves(self, graph: Graph, on: Graph) -> bool:
        total = self.total(graph)
        return total > self.total(on) + _tolerance(total)

    def best_first(self, graph: Graph) -> Iterator[Graph]:
        """Yield the graphs that are one legal move away, in falling order of score."""
        gains = self.gains(graph)
        tolerance = _tolerance(self.total(graph))
        while gains.size:
            top = gains.max()
            if not top > -np.inf:
                return
            move = int(np.argmax(gains >= top - tolerance))
            gains.flat[move] = -np.inf
            changed = self.applied(graph, move)
            if changed is not None:
                yield changed
            elif len(self.acyclic) == len(self.nodes):
                # In a dense graph most good moves close a cycle, so drop them all at once.
                gains[:, :, self.nodes] = np.where(
                    self._closing_cycles(graph), -np.inf, gains[:, :, self.nodes]
                )

    def arcs(self, graph: Graph) -> np.ndarray:
        """Return the arcs among `nodes`, as (children, parents)."""
        return np.array([self._among_nodes(graph[node]) for node in self.nodes])

    def _closing_cycles(self, graph: Graph) -> np.ndarray:
        """Return (kinds of move, children, parents) for acyclic `nodes`: true where a move closes a cycle."""
        arcs = self.arcs(graph)
        above = descent(arcs)  # [node, ancestor], as the children come first in `arcs`
        has_detour = arcs.astype(np.float32) @ above.astype(np.float32) > 0
        return np.array([~arcs & above.T, arcs & has_detour])

    def _decoded(self, move: int, n_nodes: int) -> tuple[int, int, int]:
        """Return a move's kind, child and parent."""
        kind, cell = divmod(move, len(self.nodes) * n_nodes)
        row, parent = divmod(cell, n_nodes)
        return kind, self.nodes[row], parent

    def perturbed(self, graph: Graph, rng: np.random.Generator) -> Graph:
        """Return the graph after a few random legal moves."""
        for _ in range(_RESTART_MOVES):
            shuffled = rng.permutation(np.flatnonzero(self.gains(graph) > -np.inf))
            options = map(partial(self.applied, graph), shuffled.tolist())
            graph = next((option for option in options if option is not None), graph)
        return graph

    def toggleable(self, node: int, parents: Parents) -> list[int]:
        """The nodes that may be added to these parents, or removed from them."""
        return [v for v in self.constraints.optional(node) if self.constraints.within_caps(parents ^ {v})]

    def applied(self, graph: Graph, move: int) -> Graph | None:
        """The graph after a move, or None if that closes a cycle."""
        kind, child, parent = self._decoded(move, len(graph))
        if parent in graph[child]:
            graph = _with_parents(graph, child, graph[child] - {parent})
            if kind == _TOGGLE:
                return graph
            child, parent = parent, child
        if child in self.acyclic and child in ancestors(graph, [parent]):
            return None
        return _with_parents(graph, child, graph[child] | {parent})


class _LocalMoves(_Moves):
    """Gains from cached local scores: a move rescores only the nodes that it touches."""

    def __init__(
        self, score: DecomposableScore, constraints: Constraints, nodes: Sequence[int], acyclic: Sequence[int]
    ) -> None:
        super().__init__(constraints, nodes, acyclic)
        self.score = score
        self.known: dict[tuple[int, Parents], float] = {}
        self.toggle_gains: dict[tuple[int, Parents], np.ndarray] = {}

    def total(self, graph: Graph) -> float:
        return sum(self._local(node, graph[node]) for node in self.nodes)

    def gains(self, graph: Graph) -> np.ndarray:
        gains = np.full((2, len(self.nodes), len(graph)), -np.inf)
        for row, node in enumerate(self.nodes):
            gains[_TOGGLE, row] = self._toggles(node, graph[node])
        if self.acyclic:
            # The acyclic nodes are the searched ones. To reverse an arc is to toggle it and its opposite.
            among_them = gains[_TOGGLE][:, self.nodes]
            rows, columns = np.nonzero(self.arcs(graph))
            parents = np.array(self.nodes)[columns]
            gains[_REVERSE, rows, parents] = among_them[rows, columns] + among_them[columns, rows]
        return gains

    def _local(self, node: int, parents: Parents) -> float:
        known = self.known.get((node, parents))
        return self._locals(node, [parents])[0] if known is None else known

    def _locals(self, node: int, parent_sets: list[Parents]) -> list[float]:
        new = [parents for parents in parent_sets if (node, parents) not in self.known]
        if new:
            for parents, value in zip(new, self.score.local(node, new), strict=True):
                self.known[node, parents] = float(value)
        return [self.known[node, parents] for parents in parent_sets]

    def _toggles(self, node: int, parents: Parents) -> np.ndarray:
        """The gain from adding or removing each possible parent."""
        if (node, parents) not in self.toggle_gains:
            others = self.toggleable(node, parents)
            here, *there = self._locals(node, [parents, *(parents ^ {v} for v in others)])
            gains = np.full(len(self.constraints.allowed), -np.inf)
            # From a set that is ruled out, any set that is not counts as a vast gain.
            gains[others] = np.array(there) - max(here, -1e300)
            self.toggle_gains[node, parents] = gains
        return self.toggle_gains[node, parents]


class _WholeMoves(_Moves):
    """Gains from scoring each neighbouring graph."""

    def __init__(
        self, score: Callable[[Graph], float], constraints: Constraints, acyclic: Sequence[int]
    ) -> None:
        super().__init__(constraints, range(len(constraints.allowed)), acyclic)
        self.score = lru_cache(maxsize=2**14)(score)

    def total(self, graph: Graph) -> float:
        return self.score(graph)

    def gains(self, graph: Graph) -> np.ndarray:
        gains = np.full((2, len(graph), len(graph)), -np.inf)
        free = [self.toggleable(node, parents) for node, parents in enumerate(graph)]
        toggles = [(_TOGGLE, child, parent) for child in self.nodes for parent in free[child]]
        reversals = [
            (_REVERSE, child, parent)
            for _, child, parent in toggles
            if parent in graph[child] and parent in self.acyclic and child in free[parent]
        ]
        for move in toggles + reversals:
            checkpoint()
            changed = self.applied(graph, int(np.ravel_multi_index(move, gains.shape)))
            if changed is not None:
                gains[move] = self.total(changed) - self.total(graph)
        return gains


def _members_among(nodes: Sequence[int], parents: Parents) -> np.ndarray:
    return np.array([node in parents for node in nodes])


def _tolerance(score: float) -> float:
    return _TIE * max(1.0, abs(score)) if np.isfinite(score) else 0.0


def _with_parents(graph: Graph, node: int, parents: Parents) -> Graph:
    return (*graph[:node], parents, *graph[node + 1 :])

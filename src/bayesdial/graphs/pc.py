"""The PC algorithm: find an acyclic graph by tests of conditional independence."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

from bayesdial.graphs.constraints import Constraints
from bayesdial.graphs.dag import Graph, Parents, ancestors
from bayesdial.graphs.separation import IndependenceTest
from bayesdial.runtime.threads import checkpoint


@dataclass(frozen=True)
class Skeleton:
    """The edges without directions, and for each removed edge the set that separated its ends."""

    neighbours: dict[int, set[int]]
    separators: dict[frozenset[int], Parents]


def find_skeleton(test: IndependenceTest, constraints: Constraints, nodes: Sequence[int]) -> Skeleton:
    """Remove each edge whose ends some set of their neighbours separates.

    Neighbours are frozen for each set size, so the order of the nodes does not matter.
    """
    allowed, required = constraints.allowed, constraints.required
    neighbours = {a: {b for b in nodes if a in allowed[b] or b in allowed[a]} for a in nodes}
    separators: dict[frozenset[int], Parents] = {}
    size = 0
    while any(len(adjacent) > size for adjacent in neighbours.values()):
        frozen = {node: sorted(adjacent) for node, adjacent in neighbours.items()}
        for a, b in combinations(nodes, 2):
            if b not in neighbours[a] or a in required[b] or b in required[a]:
                continue
            checkpoint()
            pools = ([v for v in frozen[end] if v not in (a, b)] for end in (a, b))
            sets = dict.fromkeys(Parents(given) for pool in pools for given in combinations(pool, size))
            separator = next((given for given in sets if test.independent(a, b, given)), None)
            if separator is not None:
                neighbours[a].remove(b)
                neighbours[b].remove(a)
                separators[frozenset((a, b))] = separator
        size += 1
    return Skeleton(neighbours, separators)


class Pattern:
    """A skeleton with its colliders and the arcs that they imply; the other edges have no direction.

    A collider is a -> c <- b with no edge between a and b.
    Tests on finite data can contradict each other. An arc that would close a cycle, or that is
    forbidden, is never drawn.
    """

    def __init__(self, skeleton: Skeleton, constraints: Constraints) -> None:
        self._neighbours, self._allowed = skeleton.neighbours, constraints.allowed
        self.parents = list(constraints.required)
        self.undirected = {node: set(adjacent) for node, adjacent in skeleton.neighbours.items()}
        for a, b in self._edges():
            if a in constraints.required[b] or b not in constraints.allowed[a]:
                self._orient(a, b)
        for middle, adjacent in skeleton.neighbours.items():
            for a, b in combinations(sorted(adjacent), 2):
                separator = skeleton.separators.get(frozenset((a, b)))
                if separator is not None and middle not in separator:
                    self._orient(a, middle)
                    self._orient(b, middle)
        while self._orient_one_implied():
            pass

    def extended(self) -> Graph:
        """Direct the remaining edges with no new collider, where that can be done (Dor and Tarsi, 1992)."""
        left = sorted(self._neighbours, reverse=True)
        while left:
            sinks = [node for node in left if not any(node in self.parents[other] for other in left)]
            sink = next((node for node in sinks if self._adds_no_collider(node, left)), sinks[0])
            for other in sorted(self.undirected[sink].intersection(left)):
                self._orient(other, sink)
            left.remove(sink)
        return tuple(self.parents)

    def _edges(self) -> list[tuple[int, int]]:
        return [(a, b) for a, adjacent in self.undirected.items() for b in sorted(adjacent)]

    def _orient(self, parent: int, child: int) -> bool:
        """Turn an undirected edge into this arc if that is allowed, and say whether it was."""
        if child not in self.undirected[parent] or parent not in self._allowed[child]:
            return False
        if child in ancestors(self.parents, [parent]):
            return False
        self.undirected[parent].remove(child)
        self.undirected[child].remove(parent)
        self.parents[child] |= {parent}
        return True

    def _orient_one_implied(self) -> bool:
        """Direct the first edge whose direction follows from the arcs so far. Was there one?"""
        implied = ((a, b) for a, b in self._edges() if self._implied(a, b))
        return any(self._orient(a, b) for a, b in implied)

    def _implied(self, a: int, b: int) -> bool:
        """Does one of the three orientation rules turn a - b into a -> b?"""
        if any(before not in self._neighbours[b] for before in self.parents[a]):
            return True
        if any(a in self.parents[between] for between in self.parents[b]):
            return True
        return any(
            c not in self._neighbours[d] for c, d in combinations(self.undirected[a] & self.parents[b], 2)
        )

    def _adds_no_collider(self, sink: int, left: list[int]) -> bool:
        pairs = permutations(self._neighbours[sink].intersection(left), 2)
        return all(b in self._neighbours[a] for a, b in pairs if a in self.undirected[sink])


def pc(test: IndependenceTest, constraints: Constraints, nodes: Sequence[int]) -> Graph:
    """Return one acyclic graph of the class that the tests find among `nodes`."""
    return Pattern(find_skeleton(test, constraints, nodes), constraints).extended()

"""Which arcs a learner may and must use."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Self

from bayesdial.errors import DataError
from bayesdial.graphs.dag import Graph, Parents, node_index

Arcs = Collection[tuple[str, str]]


@dataclass(frozen=True, slots=True)
class Cap:
    """A node has at most `most` parents, counted `among` these nodes or else among all."""

    most: int
    among: Parents | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.most, Integral) or self.most < 0:
            raise DataError(f"The cap on parents is {self.most!r}. Give a whole number from 0, or None.")

    def holds(self, parents: Parents) -> bool:
        return len(parents if self.among is None else parents & self.among) <= self.most


@dataclass(frozen=True, slots=True)
class Constraints:
    """For each node, the parents it may have and those, among them, that it must have."""

    allowed: Graph
    required: Graph
    caps: tuple[Cap, ...] = ()

    @classmethod
    def from_names(
        cls,
        names: Sequence[str],
        objection: Callable[[int, int], str | None] = lambda parent, child: None,
        required: Arcs | None = None,
        forbidden: Arcs | None = None,
        caps: Iterable[Cap] = (),
    ) -> Self:
        """Combine a user's (parent, child) arcs with the model's own rules.

        `objection(parent, child)` gives the reason why the model cannot hold an arc, or None.
        """
        must, never = _numbered(required, names, "required"), _numbered(forbidden, names, "forbidden")

        def reason(parent: int, child: int) -> str | None:
            if parent == child:
                return "a node cannot be its own parent"
            return "it is also forbidden" if (parent, child) in never else objection(parent, child)

        for parent, child in sorted(must):
            why = reason(parent, child)
            if why:
                raise DataError(f"The arc {names[parent]} -> {names[child]} is required, but {why}. Drop it.")
        nodes = range(len(names))
        constraints = cls(
            tuple(Parents(p for p in nodes if not reason(p, child)) for child in nodes),
            tuple(Parents(p for p, c in must if c == child) for child in nodes),
            tuple(caps),
        )
        for name, parents in zip(names, constraints.required, strict=True):
            if not constraints.within_caps(parents):
                raise DataError(
                    f"{name!r} is required to have {len(parents)} parents, more than the cap on parents "
                    "allows. Raise the cap, or require fewer arcs."
                )
        return constraints

    def within_caps(self, parents: Parents) -> bool:
        return all(cap.holds(parents) for cap in self.caps)

    def optional(self, node: int) -> list[int]:
        """The parents that a learner is free to add or remove, in order."""
        return sorted(self.allowed[node] - self.required[node])

    def narrowed(self, candidates: Mapping[int, Iterable[int]]) -> Self:
        """Allow the given nodes only these candidates and their required parents."""
        allowed = list(self.allowed)
        for node, kept in candidates.items():
            allowed[node] = allowed[node].intersection(kept) | self.required[node]
        return replace(self, allowed=tuple(allowed))


def listed_arcs(arcs: Arcs | None) -> list[tuple[str, str]]:
    """Return a user's arcs as a list of (parent, child) pairs, and refuse any other form."""
    if arcs is None:
        return []
    if not isinstance(arcs, Collection):
        raise DataError(f"The arcs are a {type(arcs).__name__}, which can be read only once. Give a list.")
    return [_as_pair(arc) for arc in arcs]


def _as_pair(arc: tuple[str, str]) -> tuple[str, str]:
    if isinstance(arc, str) or not isinstance(arc, Collection) or len(arc) != 2:
        raise DataError(f"The arc {arc!r} is not a pair. Give a list of (parent, child) names.")
    parent, child = arc
    return parent, child


def _numbered(arcs: Arcs | None, names: Sequence[str], kind: str) -> set[tuple[int, int]]:
    numbered = set()
    for arc in listed_arcs(arcs):
        parent, child = (node_index(names, name, f"A {kind} arc") for name in arc)
        numbered.add((parent, child))
    return numbered

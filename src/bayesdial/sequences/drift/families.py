"""A network's counts by name, which stay valid while features come and go."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesdial.graphs import dag
from bayesdial.graphs.dag import Graph, Parents
from bayesdial.sequences.counting.requests import FamilyStatistics
from bayesdial.sequences.model.network import Counts
from bayesdial.sequences.states.schema import Schema


@dataclass(frozen=True, eq=False)
class CountedFamily:
    """One node's parents, in node order, with its part of `Counts`. A label has no `moves`."""

    parents: tuple[str, ...]
    moves: FamilyStatistics | None
    firsts: np.ndarray

    def without(self, schema: Schema, features: set[str]) -> Self:
        """The same data, as if these features had never been parents."""
        if self.moves is None:
            return self
        kept = tuple(name for name in self.parents if name not in features)
        before, after = (Parents(map(schema.names.index, names)) for names in (self.parents, kept))
        jumps, time = (summed_over(schema, own, before, after) for own in (self.moves.jumps, self.moves.time))
        return replace(self, parents=kept, moves=FamilyStatistics(jumps, time))


def by_name(schema: Schema, graph: Graph, counts: Counts) -> dict[str, CountedFamily]:
    moves = [*counts.moves, *(None for _ in schema.labels)]
    return {
        name: CountedFamily(tuple(schema.names[parent] for parent in sorted(parents)), own, firsts)
        for name, parents, own, firsts in zip(schema.names, graph, moves, counts.firsts, strict=True)
    }


def by_number(schema: Schema, families: Mapping[str, CountedFamily]) -> tuple[Graph, Counts]:
    own = [families[name] for name in schema.names]
    graph = dag.from_names({name: families[name].parents for name in schema.names}, schema.names)
    moves = tuple(family.moves for family in own if family.moves is not None)
    return graph, Counts(moves, tuple(family.firsts for family in own))


def summed_over(schema: Schema, table: np.ndarray, parents: Parents, kept: Parents) -> np.ndarray:
    """Counts [parent states, …] as they would be with only the `kept` parents."""
    dropped = tuple(axis for axis, parent in enumerate(sorted(parents)) if parent not in kept)
    by_parent = table.reshape(*schema.shape(parents), *table.shape[1:])
    return np.asarray(by_parent.sum(axis=dropped).reshape(-1, *table.shape[1:]))

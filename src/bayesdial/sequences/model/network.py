"""A continuous-time Bayesian network with labels: its graph, its parameters and its likelihood."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from bayesdial.errors import DataError
from bayesdial.graphs import dag
from bayesdial.graphs.dag import Graph, Parents
from bayesdial.graphs.elimination import Factor
from bayesdial.sequences.counting.pieces import Pieces, PieceStatistics
from bayesdial.sequences.counting.requests import LARGEST_FAMILY, Family, FirstStates, Statistics
from bayesdial.sequences.counting.source import StatisticsSource
from bayesdial.sequences.states.schema import Schema

# Maximum likelihood gives zeros. This keeps them finite, so that the least impossible labels can win.
_SMALLEST = 1e-300


class Term(NamedTuple):
    """One factor of the likelihood: a label's table, a feature's first state, or a feature's moves."""

    kind: Literal["label", "start", "moves"]
    node: int


def safe_log(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, _SMALLEST))


def label_parents(schema: Schema, parents: Parents) -> Parents:
    return parents.intersection(schema.label_nodes)


def check_graph(schema: Schema, graph: Graph) -> None:
    """Refuse a graph that this kind of model cannot hold."""
    for node, parents in enumerate(graph):
        name = schema.names[node]
        if node in schema.label_nodes and parents != label_parents(schema, parents):
            raise DataError(
                f"The graph gives the label {name!r} a feature as a parent. Turn that arc around."
            )
        cells = (Family if node in schema.feature_nodes else FirstStates)(node, parents).cells(schema.sizes)
        if cells > LARGEST_FAMILY:
            raise DataError(
                f"{name!r} and its {len(parents)} parents need a table of {cells:,} cells; the limit is "
                f"{LARGEST_FAMILY:,}. Give it fewer parents, or use fewer states."
            )
    among_labels = [
        parents if node in schema.label_nodes else Parents() for node, parents in enumerate(graph)
    ]
    dag.check_acyclic(among_labels, schema.names, "The graph of the labels")


@dataclass(frozen=True, eq=False)
class Counts:
    """All statistics of one graph: each feature's moves, and each node's first states."""

    moves: tuple[Statistics, ...]
    firsts: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, source: StatisticsSource, schema: Schema, graph: Graph) -> Self:
        moves = source.each(Family(node, graph[node]) for node in schema.feature_nodes)
        firsts = source.each(FirstStates(node, label_parents(schema, p)) for node, p in enumerate(graph))
        return cls(tuple(moves), tuple(firsts))

    def __add__(self, other: Self) -> Self:
        return type(self)(
            tuple(a + b for a, b in zip(self.moves, other.moves, strict=True)),
            tuple(a + b for a, b in zip(self.firsts, other.firsts, strict=True)),
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "jumps": [s.jumps for s in self.moves],
            "time": [s.time for s in self.moves],
            "firsts": self.firsts,
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any], network: "SequenceNetwork") -> Self:
        jumps = _arrays(data["jumps"], [rates.shape for rates in network.rates])
        time = _arrays(data["time"], [rates.shape[:2] for rates in network.rates])
        firsts = _arrays(data["firsts"], [table.shape for table in network.tables])
        return cls(tuple(map(Statistics, jumps, time)), firsts)


@dataclass(frozen=True, eq=False)
class SequenceNetwork:
    """Parent states are flattened in node order, so features vary slowest and labels fastest.

    Attributes:
        rates: For each feature [parent states, from, to], with zeros on the diagonal.
        tables: For each node, the probability of its first state [label parents' states, state].
    """

    schema: Schema
    graph: Graph
    rates: tuple[np.ndarray, ...]
    tables: tuple[np.ndarray, ...]

    @classmethod
    def estimate(
        cls,
        schema: Schema,
        graph: Graph,
        counts: Counts,
        rates: Callable[[Statistics], np.ndarray],
        table: Callable[[np.ndarray], np.ndarray],
    ) -> Self:
        return cls(schema, graph, tuple(map(rates, counts.moves)), tuple(map(table, counts.firsts)))

    def scope(self, node: int) -> tuple[int, ...]:
        return self.schema.label_scope(self.graph[node])

    def feature_parents(self, node: int) -> list[int]:
        return sorted(self.graph[node].intersection(self.schema.feature_nodes))

    def terms(self, initial_state: bool, whole: bool = False) -> list[Term]:
        """The terms that depend on the labels or, if `whole`, all of them."""
        features = [node for node in self.schema.feature_nodes if whole or self.scope(node)]
        return [
            *(Term("label", node) for node in self.schema.label_nodes),
            *(Term("start", node) for node in features if initial_state),
            *(Term("moves", node) for node in features),
        ]

    def features_in(self, terms: Iterable[Term]) -> set[int]:
        """The features that these terms read."""
        return {v for kind, node in terms if kind != "label" for v in (node, *self.feature_parents(node))}

    def factor(self, term: Term, pieces: Pieces) -> Factor:
        """A term's log-likelihood for each case, under each state of its labels."""
        node, schema = term.node, self.schema
        if term.kind == "label":
            return label_factor(schema, node, self.graph[node], self.tables[node])
        if term.kind == "start":
            return start_factor(
                schema, self.graph[node], self.tables[node], pieces.data.columns[node][pieces.origins]
            )
        statistics = pieces.statistics(node, self.feature_parents(node))
        values = moves_likelihood(schema, self.graph[node], self.rates[node], statistics)
        return case_factor(schema, self.graph[node], pieces.totals(values))

    def to_dict(self) -> dict[str, Any]:
        parents = dag.to_names(self.graph, self.schema.names)
        return {**self.schema.to_dict(), "parents": parents, "rates": self.rates, "tables": self.tables}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        schema = Schema.from_dict(data)
        graph = dag.from_names(data["parents"], schema.names)
        check_graph(schema, graph)
        sizes = schema.sizes
        rates = [
            (schema.configurations(graph[node]), sizes[node], sizes[node]) for node in schema.feature_nodes
        ]
        tables = [
            (schema.configurations(label_parents(schema, p)), sizes[node]) for node, p in enumerate(graph)
        ]
        return cls(schema, graph, _arrays(data["rates"], rates), _arrays(data["tables"], tables))


def case_factor(schema: Schema, parents: Parents, values: np.ndarray) -> Factor:
    """A factor from values [case, label parents' states]."""
    labels = label_parents(schema, parents)
    return Factor(
        schema.label_scope(labels), np.ascontiguousarray(values.T).reshape(*schema.shape(labels), len(values))
    )


def label_factor(schema: Schema, node: int, parents: Parents, table: np.ndarray) -> Factor:
    logs = safe_log(table).reshape(*schema.shape(parents), -1)
    in_order = np.moveaxis(logs, -1, sorted({*parents, node}).index(node))
    return Factor(schema.label_scope({*parents, node}), in_order[..., None])


def start_factor(schema: Schema, parents: Parents, table: np.ndarray, first_states: np.ndarray) -> Factor:
    # The added row is for an unseen state, which says nothing about the labels.
    logs = np.vstack([safe_log(table).T, np.zeros(len(table))])
    return case_factor(schema, parents, logs[first_states])


def rates_by_labels(schema: Schema, parents: Parents, rates: np.ndarray) -> np.ndarray:
    """Rates as [cell, target, label parents' states], to go with `PieceStatistics`."""
    size, labels = rates.shape[-1], schema.configurations(label_parents(schema, parents))
    return np.moveaxis(rates.reshape(-1, labels, size, size), 1, -1).reshape(-1, size, labels)


def moves_likelihood(
    schema: Schema, parents: Parents, rates: np.ndarray, statistics: PieceStatistics
) -> np.ndarray:
    """Σ M·log q − q·T [piece, label parents' states]."""
    arranged = rates_by_labels(schema, parents, rates)
    return statistics.jumps @ safe_log(arranged).reshape(
        -1, arranged.shape[-1]
    ) - statistics.time @ arranged.sum(1)


def _arrays(saved: list[Any], shapes: Sequence[tuple[int, ...]]) -> tuple[np.ndarray, ...]:
    arrays = tuple(np.array(values, float) for values in saved)
    if [array.shape for array in arrays] != shapes or not all(
        (np.isfinite(a) & (a >= 0)).all() for a in arrays
    ):
        raise ValueError("its tables do not fit its graph, or hold impossible numbers")
    return arrays

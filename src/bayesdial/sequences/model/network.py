"""A continuous-time Bayesian network with labels: its graph, its parameters and its likelihood."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from bayesdial.chains.information import RateCovariance
from bayesdial.chains.reach import reachable
from bayesdial.errors import DataError
from bayesdial.graphs import dag
from bayesdial.graphs.dag import Graph, Parents
from bayesdial.graphs.elimination import Factor
from bayesdial.sequences.counting.cases import Cases, PieceStatistics
from bayesdial.sequences.counting.gaps import GapFinder
from bayesdial.sequences.counting.requests import (
    LARGEST_FAMILY,
    Family,
    FamilyStatistics,
    FirstStates,
    every_jump,
)
from bayesdial.sequences.counting.source import StatisticsSource
from bayesdial.sequences.model.gap_likelihood import GapLikelihoods, gap_likelihoods
from bayesdial.sequences.states.schema import Schema

# Maximum likelihood gives zeros. This keeps them finite, so that the least impossible labels can win.
_SMALLEST = 1e-300


class Term(NamedTuple):
    """One factor of the likelihood: a label's table, a feature's first state, or a feature's moves."""

    kind: Literal["label", "start", "moves"]
    node: int


def safe_log(values: np.ndarray) -> np.ndarray:
    logs: np.ndarray = np.log(np.maximum(values, _SMALLEST))
    return logs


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
        table = Family(node, parents) if node in schema.feature_nodes else FirstStates(node, parents)
        cells = table.cells(schema.sizes)
        if cells > LARGEST_FAMILY:
            raise DataError(
                f"{name!r} and its parents need a table of {cells:,} cells; the limit is "
                f"{LARGEST_FAMILY:,}. Give it fewer parents, or use fewer states."
            )
    among_labels = [
        parents if node in schema.label_nodes else Parents() for node, parents in enumerate(graph)
    ]
    dag.check_acyclic(among_labels, schema.names, "The graph of the labels")


@dataclass(frozen=True, eq=False)
class Counts:
    """All statistics of one graph. They add up over sequences.

    Attributes:
        moves: For each feature, its jumps and times under each state of its parents.
        firsts: For each node, the sequences that start in each state [label parents' states, state].
    """

    moves: tuple[FamilyStatistics, ...]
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

    def only(self, allowed: Sequence[np.ndarray]) -> Self:
        """The same counts, of features that can make only these jumps [from, to]."""
        return type(self)(tuple(map(FamilyStatistics.only, self.moves, allowed)), self.firsts)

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
        return cls(tuple(map(FamilyStatistics, jumps, time, network.allowed)), firsts)


@dataclass(frozen=True, eq=False)
class SequenceNetwork:
    """A graph over features and labels, with its parameters.

    An axis of "parent states" runs over all combinations of the parents' states. The parents are in node
    order, so features vary slowest and labels fastest.

    Attributes:
        rates: For each feature [parent states, from, to], with zeros on the diagonal.
        tables: For each node, the probability of its first state [label parents' states, state].
        allowed: For each feature, the jumps [from, to] that it can make; the others have the rate 0.
            By default all are allowed.
        prior_exits: For some features, the rates [parent states, from, to] that the paper's prior puts on
            the ways out of absorbing states. Only the likelihood has them, so that the paper's learners
            predict as published.
        visits: None if rows are the times of jumps. If they are visits: for each feature, whether each
            state [state] is entered at an exact time.
        effects: With covariates, each feature's log ratios [term, from, to]. `rates` hold at the baseline.
        covariances: With visits or covariates, that of each feature's log-rates and effects.
    """

    schema: Schema
    graph: Graph
    rates: tuple[np.ndarray, ...]
    tables: tuple[np.ndarray, ...]
    allowed: tuple[np.ndarray, ...] = ()
    prior_exits: Mapping[int, np.ndarray] = field(default_factory=dict)
    visits: tuple[np.ndarray, ...] | None = None
    effects: tuple[np.ndarray, ...] = ()
    covariances: tuple[RateCovariance, ...] = ()

    def __post_init__(self) -> None:
        if not self.allowed:
            object.__setattr__(self, "allowed", tuple(every_jump(f.size) for f in self.schema.features))

    @classmethod
    def estimate(
        cls,
        schema: Schema,
        graph: Graph,
        counts: Counts,
        rates: Callable[[FamilyStatistics], np.ndarray],
        table: Callable[[np.ndarray], np.ndarray],
    ) -> Self:
        allowed = tuple(statistics.has_rate for statistics in counts.moves)
        return cls(schema, graph, tuple(map(rates, counts.moves)), tuple(map(table, counts.firsts)), allowed)

    @property
    def possible_changes(self) -> tuple[np.ndarray, ...]:
        """For each feature, the changes [from, to] that can happen from one row to the next."""
        return self.allowed if self.visits is None else tuple(map(reachable, self.allowed))

    @property
    def by_gaps(self) -> bool:
        """Are there visits or covariates? A sequence's jumps and times then do not give its likelihood."""
        return self.visits is not None or bool(self.schema.covariates)

    def given(self, design: np.ndarray) -> Self:
        """The network without covariates that holds at these values of their terms [term]."""
        if not self.schema.covariates:
            return self
        pairs = zip(self.rates, self.effects, strict=True)
        rates = tuple(own * np.exp(np.tensordot(design, effects, 1)) for own, effects in pairs)
        schema = replace(self.schema, covariates=())
        return replace(self, schema=schema, rates=rates, effects=(), covariances=())

    def absorbing_states(self, node: int) -> np.ndarray:
        """Whether each state [state] of a feature has no way out."""
        return np.asarray(~self.allowed[node].any(axis=1))

    def placeholders(self, node: int) -> np.ndarray:
        """Whether each state [state] is the "missing" that only stands for a feature that no visit saw."""
        allowed, values = self.allowed[node], self.schema.features[node].values
        is_apart = ~(allowed | allowed.T).any(axis=1) & np.array([value is None for value in values])
        return np.asarray(is_apart & (self.visits is not None and allowed.any()))

    def likelihood_rates(self, node: int) -> np.ndarray:
        """The rates [parent states, from, to] by which sequences are scored."""
        return self.rates[node] + self.prior_exits[node] if node in self.prior_exits else self.rates[node]

    def scope(self, node: int) -> tuple[int, ...]:
        """The node's parents that are labels, numbered from the first label."""
        return self.schema.label_scope(self.graph[node])

    def feature_parents(self, node: int) -> list[int]:
        return sorted(self.graph[node].intersection(self.schema.feature_nodes))

    def terms(self, initial_state: bool, whole: bool = False) -> list[Term]:
        """The terms that depend on the labels or, if `whole`, all of them."""
        features = [node for node in self.schema.feature_nodes if whole or self.scope(node)]
        starts = [Term("start", node) for node in features] if initial_state else []
        moves = [Term("moves", node) for node in features]
        return [*(Term("label", node) for node in self.schema.label_nodes), *starts, *moves]

    def features_in(self, terms: Iterable[Term]) -> set[int]:
        """The features that these terms read."""
        features = {term.node for term in terms if term.kind != "label"}
        return features.union(*map(self.feature_parents, features))

    def factor(self, term: Term, cases: Cases) -> Factor:
        """A term's log-likelihood for each case, under each state of its labels."""
        node, schema = term.node, self.schema
        if term.kind == "label":
            return label_factor(schema, node, self.graph[node], self.tables[node])
        if term.kind == "start":
            first_states = cases.data.columns[node][cases.origins]
            return start_factor(schema, self.graph[node], self.tables[node], first_states)
        if self.by_gaps:
            by_piece = self.gap_likelihoods(node, cases).by_piece(cases)
            return case_factor(schema, self.graph[node], cases.totals(by_piece))
        statistics = cases.statistics(node, self.feature_parents(node))
        values = moves_likelihood(
            schema, self.graph[node], self.likelihood_rates(node), statistics, self.allowed[node]
        )
        return case_factor(schema, self.graph[node], cases.totals(values))

    def gap_likelihoods(self, node: int, cases: Cases) -> GapLikelihoods:
        """A feature's log-likelihood in each gap between its sightings, under each state of its labels."""
        schema, parents = self.schema, self.feature_parents(node)
        family = GapFinder(schema, cases.data, self.visits).gaps(node, parents)
        rates = self.rates[node].reshape(schema.configurations(parents), -1, *self.allowed[node].shape)
        return gap_likelihoods(
            family, rates, self.effects[node] if self.effects else None, self.allowed[node]
        )

    def to_dict(self) -> dict[str, Any]:
        parents = dag.to_names(self.graph, self.schema.names)
        return {
            **self.schema.to_dict(),
            "parents": parents,
            "rates": self.rates,
            "tables": self.tables,
            "allowed": self.allowed,
            "prior_exits": [[self.schema.names[node], rates] for node, rates in self.prior_exits.items()],
            "visits": self.visits,
            "effects": self.effects,
            "information": [covariance.to_dict() for covariance in self.covariances],
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        schema = Schema.from_dict(data)
        graph = dag.from_names(data["parents"], schema.names)
        check_graph(schema, graph)
        rate_shapes, table_shapes = [], []
        for node, (parents, size) in enumerate(zip(graph, schema.sizes, strict=True)):
            table_shapes.append((schema.configurations(label_parents(schema, parents)), size))
            if node in schema.feature_nodes:
                rate_shapes.append((schema.configurations(parents), size, size))
        rates, tables = _arrays(data["rates"], rate_shapes), _arrays(data["tables"], table_shapes)
        allowed = _allowed_jumps(data["allowed"], rates) if "allowed" in data else ()
        exits = {schema.names.index(name): saved for name, saved in dict(data.get("prior_exits", {})).items()}
        prior_exits = _arrays(list(exits.values()), [rate_shapes[node] for node in exits])
        network = cls(schema, graph, rates, tables, allowed, dict(zip(exits, prior_exits, strict=True)))
        return (
            network._with_saved_fit(data) if data.get("visits") is not None or schema.covariates else network
        )

    def _with_saved_fit(self, data: dict[str, Any]) -> Self:
        """Add a model file's entries for visits and covariates."""
        terms, sizes = self.schema.n_terms, [feature.size for feature in self.schema.features]
        visits, effects = None, []
        if data["visits"] is not None:
            visits = tuple(exact > 0 for exact in _arrays(data["visits"], [(size,) for size in sizes]))
        if self.schema.covariates:
            for saved, size in zip(data["effects"], sizes, strict=True):
                effects.append(np.array(saved, float).reshape(terms, size, size))
        if not all(np.isfinite(own).all() for own in effects):
            raise ValueError("its effects hold impossible numbers")
        covariances = tuple(
            RateCovariance.from_dict(saved, allowed, len(rates), terms)
            for saved, allowed, rates in zip(data["information"], self.allowed, self.rates, strict=True)
        )
        return replace(self, visits=visits, effects=tuple(effects), covariances=covariances)


def case_factor(schema: Schema, parents: Parents, values: np.ndarray) -> Factor:
    """A factor over the label parents, from log values [case, label parents' states]."""
    labels = label_parents(schema, parents)
    cases_last = np.ascontiguousarray(values.T)
    return Factor(schema.label_scope(labels), cases_last.reshape(*schema.shape(labels), len(values)))


def label_factor(schema: Schema, node: int, parents: Parents, table: np.ndarray) -> Factor:
    """A label's own `table` [parents' states, state] as a factor that all cases share."""
    family = sorted({*parents, node})
    logs = safe_log(table).reshape(*schema.shape(parents), -1)
    # A factor's axes are in node order, so the label's own axis moves in among its parents'.
    in_node_order = np.moveaxis(logs, -1, family.index(node))
    return Factor(schema.label_scope(family), in_node_order[..., None])


def start_factor(schema: Schema, parents: Parents, table: np.ndarray, first_states: np.ndarray) -> Factor:
    """The evidence of a feature's `first_states` [case], from its `table` [label parents' states, state]."""
    # The added row is for an unseen state, which says nothing about the labels.
    logs = np.vstack([safe_log(table).T, np.zeros(len(table))])
    return case_factor(schema, parents, logs[first_states])


def rates_by_labels(schema: Schema, parents: Parents, rates: np.ndarray) -> np.ndarray:
    """Rearrange `rates` [parent states, from, to] as [cell, to, label parents' states].

    A cell is a combination of the feature parents' states and the feature's own. A sequence's statistics
    are kept by cell, since they are the same whatever its labels are.
    """
    size, label_states = rates.shape[-1], schema.configurations(label_parents(schema, parents))
    features_and_labels_apart = rates.reshape(-1, label_states, size, size)
    return np.moveaxis(features_and_labels_apart, 1, -1).reshape(-1, size, label_states)


def moves_likelihood(
    schema: Schema,
    parents: Parents,
    rates: np.ndarray,
    statistics: PieceStatistics,
    allowed: np.ndarray | None = None,
) -> np.ndarray:
    """The log-likelihood Σ jumps·log(rate) − time·rate of each piece [piece, label parents' states].

    A jump that is not `allowed` [from, to], and so has no rate, counts as the rarest one.
    """
    by_cell = rates_by_labels(schema, parents, rates)
    exit_rates = by_cell.sum(axis=1)
    if allowed is not None and (every_jump(len(allowed)) & ~allowed).any():
        rarest = rates[rates > 0].min(initial=1.0)
        by_cell = rates_by_labels(schema, parents, np.where(allowed | (rates > 0), rates, rarest))
    log_rates = safe_log(by_cell).reshape(-1, by_cell.shape[-1])
    likelihood: np.ndarray = statistics.jumps @ log_rates - statistics.time @ exit_rates
    return likelihood


def _allowed_jumps(saved: list[Any], rates: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
    """Each feature's jumps [from, to] from a model file, checked against its rates."""
    allowed = tuple(own > 0 for own in _arrays(saved, [own.shape[1:] for own in rates]))
    if any(own.diagonal().any() or table[:, ~own].any() for own, table in zip(allowed, rates, strict=True)):
        raise ValueError("it has a rate for a jump that it does not allow")
    return allowed


def _arrays(saved: list[Any], shapes: Sequence[tuple[int, ...]]) -> tuple[np.ndarray, ...]:
    """Tables from a model file, checked to have these shapes and no impossible number."""
    arrays = tuple(np.array(values, float) for values in saved)
    fit_the_graph = [array.shape for array in arrays] == shapes
    possible = all((np.isfinite(array) & (array >= 0)).all() for array in arrays)
    if not (fit_the_graph and possible):
        raise ValueError("its tables do not fit its graph, or hold impossible numbers")
    return arrays

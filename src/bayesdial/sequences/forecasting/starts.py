"""Where a question starts from: given states, or the ends of running sequences."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.graphs.elimination import IMPOSSIBLE, Factor, Product
from bayesdial.sequences.data.container import Sequences
from bayesdial.sequences.inference import unseen
from bayesdial.sequences.model import sampling
from bayesdial.sequences.model.jumps import states_named
from bayesdial.sequences.model.network import SequenceNetwork, label_factor, start_factor
from bayesdial.sequences.states.schema import UNKNOWN
from bayesdial.tables.table import match_name

# A combination of labels that is less likely than this is left out of a mixture.
_NEGLIGIBLE = 1e-15


@dataclass(frozen=True, eq=False)
class StartStates:
    """Whole states that the starts may be in, all with the same labels.

    Attributes:
        owners: The start that each case belongs to [case].
        states: [case, variable]; variables that were not asked for may be UNKNOWN.
        weights: The probability of each case, for its start [case].
    """

    owners: np.ndarray
    states: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class Starts:
    """What is known at time 0.

    Attributes:
        states: The features' states [start, feature]. An UNKNOWN one follows the model's first states.
        belief: The distribution of the labels, with a case for each start.
    """

    network: SequenceNetwork
    ids: pl.Series
    states: np.ndarray
    belief: Product

    def __len__(self) -> int:
        return len(self.states)

    @classmethod
    def given(cls, network: SequenceNetwork, starts: Sequence[Mapping[str, Any]], as_evidence: bool) -> Self:
        """From values by name. If `as_evidence`, the features' states bear on the labels, as first states."""
        schema = network.schema
        states = np.full((len(starts), len(schema.names)), UNKNOWN)
        for row, values in enumerate(starts):
            for wanted, value in values.items():
                name = match_name(schema.names, wanted, "the model")
                if name is None:
                    raise DataError(
                        f"start names {wanted!r}, which is not in the model. Use: {', '.join(schema.names)}."
                    )
                node = schema.names.index(name)
                (states[row, node],) = states_named(schema.variables[node], [value], "start")
        factors = []
        for node in schema.label_nodes:
            possible = (states[:, node] == UNKNOWN) | (
                np.arange(schema.sizes[node])[:, None] == states[:, node]
            )
            factors.append(Factor(schema.label_scope([node]), np.where(possible, 0.0, IMPOSSIBLE)))
            factors.append(label_factor(schema, node, network.graph[node], network.tables[node]))
        for node in schema.feature_nodes:
            if as_evidence and network.scope(node):
                codes = np.where(states[:, node] == UNKNOWN, schema.sizes[node], states[:, node])
                factors.append(start_factor(schema, network.graph[node], network.tables[node], codes))
        belief = Product(factors, schema.label_sizes, len(starts))
        return cls(network, pl.Series("id", range(len(starts))), states[:, : len(schema.features)], belief)

    @classmethod
    def at_ends(cls, network: SequenceNetwork, sequences: Sequences, belief: Product) -> Self:
        """From the last row of each sequence."""
        schema, last_rows = network.schema, sequences.offsets[1:] - 1
        ends = Sequences(
            sequences.frame[last_rows],
            sequences.times[last_rows],
            np.arange(len(sequences) + 1),
            sequences.id_column,
        )
        encoded = schema.encode(ends)
        unseen.report(
            unseen.states_in(schema, ends, encoded),
            "A sequence that ends in one goes on from the model's distribution of first states instead",
        )
        states = np.column_stack([encoded.columns[node] for node in schema.feature_nodes]).astype(np.int64)
        states[states == np.array(schema.sizes[: len(schema.features)])] = UNKNOWN
        return cls(network, sequences.id_column.alias("id"), states, belief)

    def take(self, rows: np.ndarray) -> Self:
        """Some of the starts, or several copies of them."""
        factors = [
            factor if factor.table.shape[-1] == 1 else Factor(factor.scope, factor.table[..., rows])
            for factor in self.belief.factors
        ]
        belief = Product(factors, self.belief.sizes, len(rows))
        return replace(self, ids=self.ids.gather(rows), states=self.states[rows], belief=belief)

    def labels_of(self, features: Sequence[int]) -> list[int]:
        """The labels that matter to these features: their parents."""
        graph, labels = self.network.graph, self.network.schema.label_nodes
        return [label for label in labels if any(label in graph[node] for node in features)]

    def most_cases(self, features: Sequence[int]) -> int:
        """An upper bound on the cases that `each_case` lists for one start."""
        unknown = [node for node in features if (self.states[:, node] == UNKNOWN).any()]
        return self.network.schema.configurations([*unknown, *self.labels_of(features)])

    def each_case(self, features: Sequence[int]) -> Iterator[StartStates]:
        """For each combination of the labels that matter, the states that these features may start in."""
        schema, labels = self.network.schema, self.labels_of(features)
        for combination, weights in zip(
            np.ndindex(schema.shape(labels)), self._joint_belief(labels), strict=True
        ):
            owners = np.flatnonzero(weights > _NEGLIGIBLE)
            if not owners.size:
                continue
            states = np.full((len(owners), len(schema.names)), UNKNOWN)
            states[:, schema.feature_nodes], states[:, labels] = self.states[owners], combination
            cases = StartStates(owners, states, weights[owners])
            for node in features:
                cases = self._spread(cases, node)
            yield cases

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """One whole state [start, variable] for each start."""
        belief, labels = self.belief, np.empty((len(self), len(self.belief.sizes)), np.int64)
        for label, size in enumerate(belief.sizes):
            (chances,) = belief.marginals([(label,)])
            labels[:, label] = (chances.cumsum(axis=0)[:-1] <= rng.random(len(self))).sum(axis=0)
            is_drawn = np.arange(size)[:, None] == labels[:, label]
            belief = belief.times(Factor((label,), np.where(is_drawn, 0.0, IMPOSSIBLE)))
        return sampling.first_states(self.network, np.hstack([self.states, labels]), rng)

    def _joint_belief(self, labels: Sequence[int]) -> np.ndarray:
        """Probabilities [combination of these labels, start]."""
        if not labels:
            return np.ones((1, len(self)))
        scope, shape = self.network.schema.label_scope(labels), self.network.schema.shape(labels)
        # A flat factor over all these labels makes the elimination keep them in one table.
        (joint,) = self.belief.times(Factor(scope, np.zeros((*shape, 1)))).marginals([scope])
        return joint.reshape(math.prod(shape), len(self))

    def _spread(self, cases: StartStates, node: int) -> StartStates:
        """Replace each case in which a feature is UNKNOWN by one case for each of its states."""
        is_unknown = cases.states[:, node] == UNKNOWN
        if not is_unknown.any():
            return cases
        schema = self.network.schema
        labels = self.labels_of([node])
        chances = self.network.tables[node][sampling.joint_states(schema, labels, cases.states[:1])[0]]
        copies = np.where(is_unknown, len(chances), 1)
        owners, states, weights = (
            np.repeat(values, copies, axis=0) for values in (cases.owners, cases.states, cases.weights)
        )
        is_new = np.repeat(is_unknown, copies)
        states[is_new, node] = np.tile(np.arange(len(chances)), is_unknown.sum())
        weights[is_new] *= chances[states[is_new, node]]
        return StartStates(owners, states, weights)

"""Where a question starts from, and the whole states that this may mean."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from bayesdial.chains.transient import transition_matrices
from bayesdial.graphs.elimination import IMPOSSIBLE, Factor, Product
from bayesdial.sequences.model.network import SequenceNetwork
from bayesdial.sequences.model.sampling import first_states, joint_states
from bayesdial.sequences.states.schema import UNKNOWN

# A combination of labels that is less likely than this is left out of a mixture.
_NEGLIGIBLE = 1e-15


@dataclass(frozen=True, eq=False)
class StartStates:
    """Whole states that the starts may be in.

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
        lags: How long ago each was seen [start, feature]. Only with visits can that be more than 0.
        belief: The distribution of the labels, with a case for each start.
        covariates: Their values, a row for each start; and `designs` [start, term] are their terms.
    """

    network: SequenceNetwork
    ids: pl.Series
    states: np.ndarray
    lags: np.ndarray
    belief: Product
    covariates: pl.DataFrame
    designs: np.ndarray

    def __len__(self) -> int:
        return len(self.states)

    def take(self, rows: np.ndarray) -> Self:
        """Some of the starts, or several copies of them."""
        factors = [
            factor if factor.table.shape[-1] == 1 else Factor(factor.scope, factor.table[..., rows])
            for factor in self.belief.factors
        ]
        return type(self)(
            self.network,
            self.ids.gather(rows),
            self.states[rows],
            self.lags[rows],
            Product(factors, self.belief.sizes, len(rows)),
            self.covariates[rows] if self.covariates.width else self.covariates,
            self.designs[rows],
        )

    def by_design(self) -> Iterator[Self]:
        """The starts that share their covariates, under the network that holds for them.

        Their ids are their positions among all. Every question is put to such a group.
        """
        numbered = replace(self, ids=pl.Series("id", np.arange(len(self))))
        if not self.designs.shape[1]:
            yield replace(numbered, network=self.network.given(self.designs[0]))
            return
        designs, groups = np.unique(self.designs, axis=0, return_inverse=True)
        rows = np.split(np.argsort(groups.ravel(), kind="stable"), np.bincount(groups.ravel()).cumsum()[:-1])
        for design, own in zip(designs, rows, strict=True):
            yield replace(numbered.take(own), network=self.network.given(design))

    def labels_of(self, features: Sequence[int]) -> list[int]:
        """The labels that matter to these features: their parents."""
        graph, labels = self.network.graph, self.network.schema.label_nodes
        return [label for label in labels if any(label in graph[node] for node in features)]

    def most_cases(self, features: Sequence[int]) -> int:
        """An upper bound on the cases that `each_case` lists for one start."""
        open_ended = [n for n in features if (self.states[:, n] == UNKNOWN).any() or self.lags[:, n].any()]
        return self.network.schema.configurations([*open_ended, *self.labels_of(features)])

    def each_case(self, features: Sequence[int]) -> Iterator[StartStates]:
        """For each combination of the labels that matter, the states that these features may start in.

        The features must include their own ancestors.
        """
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
                first = self.network.tables[node][joint_states(schema, self.labels_of([node]), states[:1])]
                cases = _spread(cases, node, cases.states[:, node] == UNKNOWN, first)
            for node in features:
                lags = self.lags[cases.owners, node]
                cases = _spread(cases, node, lags > 0, self._since_seen(node, cases.states, lags))
            yield cases

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """One whole state [start, variable] for each start."""
        belief, labels = self.belief, np.empty((len(self), len(self.belief.sizes)), np.int64)
        for label, size in enumerate(belief.sizes):
            labels[:, label] = _one_of(belief.marginals([(label,)])[0].T, rng)
            is_drawn = np.arange(size)[:, None] == labels[:, label]
            belief = belief.times(Factor((label,), np.where(is_drawn, 0.0, IMPOSSIBLE)))
        states = first_states(self.network, np.hstack([self.states, labels]), rng)
        for node, lags in enumerate(self.lags.T):
            states[lags > 0, node] = _one_of(self._since_seen(node, states, lags), rng)
        return states

    def _joint_belief(self, labels: Sequence[int]) -> np.ndarray:
        """Probabilities [combination of these labels, start]."""
        if not labels:
            return np.ones((1, len(self)))
        scope, shape = self.network.schema.label_scope(labels), self.network.schema.shape(labels)
        # A flat factor over all these labels makes the elimination keep them in one table.
        (joint,) = self.belief.times(Factor(scope, np.zeros((*shape, 1)))).marginals([scope])
        return joint.reshape(math.prod(shape), len(self))

    def _since_seen(self, node: int, states: np.ndarray, lags: np.ndarray) -> np.ndarray:
        """Where a feature may be now [lagging case, state], from `states` [case, variable] and `lags`.

        Its parents are held still, as in the fit. It has entered no state whose time is recorded.
        """
        network, states, lags = self.network, states[lags > 0], lags[lags > 0]
        if network.visits is None or not lags.size:
            return np.zeros((0, network.schema.sizes[node]))
        keys = np.column_stack([joint_states(network.schema, network.graph[node], states), lags])
        distinct, which = np.unique(keys, axis=0, return_inverse=True)
        moves = transition_matrices(
            network.rates[node][distinct[:, 0].astype(int)] * distinct[:, 1, None, None]
        )
        stayed = np.eye(network.schema.sizes[node], dtype=bool)[states[:, node]]
        # The trace keeps a feature in its state if all that it could have done is ruled out.
        chances = moves[which.ravel(), states[:, node]] * (stayed | ~network.visits[node]) + 1e-300 * stayed
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))


def _spread(cases: StartStates, node: int, is_open: np.ndarray, chances: np.ndarray) -> StartStates:
    """Replace each open case [case] by one for each state of a feature, with `chances` [open case, state]."""
    if not is_open.any():
        return cases
    count, size = is_open.sum(), chances.shape[1]
    copies = np.where(is_open, size, 1)
    owners, states, weights, is_new = (
        np.repeat(values, copies, axis=0) for values in (cases.owners, cases.states, cases.weights, is_open)
    )
    states[is_new, node] = np.tile(np.arange(size), count)
    weights[is_new] *= np.broadcast_to(chances, (count, size)).ravel()
    return StartStates(owners, states, weights)


def _one_of(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw a state [case] from `chances` [case, state]."""
    return np.asarray((chances.cumsum(axis=1)[:, :-1] <= rng.random((len(chances), 1))).sum(axis=1))

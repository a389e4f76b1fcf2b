"""What EM raises, its M-step, and BIC.

The prior is fixed before EM begins, which shrinkage is not. So no iteration can lower the objective.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import xlogy

from bayesdial.graphs.dag import Graph, Parents
from bayesdial.sequences.counting.requests import LARGEST_FAMILY, Family, FamilyStatistics, FirstStates
from bayesdial.sequences.counting.source import StatisticsSource
from bayesdial.sequences.model.network import Counts, SequenceNetwork, label_parents
from bayesdial.sequences.model.shrinkage import shrunk_rates, shrunk_table
from bayesdial.sequences.states.schema import Schema

# AIC's price. Below it, a parameter that only fits noise would pay for itself.
_LEAST_PRICE = 2.0


@dataclass(frozen=True, eq=False)
class PooledPrior:
    """One imaginary stay in each row of rates, and one imaginary sequence in each row of a table.

    They behave as the data does on average.

    Attributes:
        pooled: The features' counts under no parents, with their allowed jumps.
        jumps: For each feature, where its imaginary stays end [from, to].
        stays: For each feature, how long they last [state].
        firsts: For each feature, where its imaginary sequence begins [state].
        initial_state: First states are part of the likelihood.
    """

    pooled: Counts
    jumps: tuple[np.ndarray, ...]
    stays: tuple[np.ndarray, ...]
    firsts: tuple[np.ndarray, ...]
    initial_state: bool

    @classmethod
    def of(cls, pooled: Counts, initial_state: bool) -> Self:
        rates = [shrunk_rates(moves)[0] for moves in pooled.moves]
        # A state with no way out has no rates, so any stay will do.
        stays = [1 / np.where(own.any(axis=1), own.sum(axis=1), 1.0) for own in rates]
        jumps = [own * stay[:, None] for own, stay in zip(rates, stays, strict=True)]
        firsts = [shrunk_table(counts)[0] for counts in pooled.firsts]
        return cls(pooled, tuple(jumps), tuple(stays), tuple(firsts), initial_state)

    @property
    def allowed(self) -> tuple[np.ndarray, ...]:
        return tuple(moves.has_rate for moves in self.pooled.moves)

    def estimate(self, schema: Schema, graph: Graph, counts: Counts) -> SequenceNetwork:
        """The M-step: the mode of the posterior."""
        rates = tuple(self.rates(node, moves) for node, moves in enumerate(counts.moves))
        tables = tuple(self.table(node, firsts) for node, firsts in enumerate(counts.firsts))
        return SequenceNetwork(schema, graph, rates, tables, self.allowed)

    def rates(self, node: int, moves: FamilyStatistics) -> np.ndarray:
        return np.asarray((moves.jumps + self.jumps[node]) / (moves.time + self.stays[node])[..., None])

    def table(self, node: int, counts: np.ndarray) -> np.ndarray:
        cases = counts + self._imaginary_firsts(node, counts.shape[1])
        return np.asarray(cases / cases.sum(axis=1, keepdims=True))

    def log_density(self, network: SequenceNetwork) -> float:
        """The log prior of a network's parameters, less its highest value."""
        total = 0.0
        for rates, jumps, stays in zip(network.rates, self.jumps, self.stays, strict=True):
            expected = rates * stays[:, None]
            total += float((xlogy(jumps, expected) - xlogy(jumps, jumps) - expected + jumps).sum())
        for node, table in enumerate(network.tables):
            if self.initial_state or node in network.schema.label_nodes:
                firsts = self._imaginary_firsts(node, table.shape[1])
                total += float((firsts * np.log(table / firsts)).sum())
        return total

    def charge(self, schema: Schema, graph: Graph, counts: Counts) -> float:
        """What BIC adds to -2 × log-likelihood."""
        of_features = sum(
            self.feature_charge(schema, node, graph[node], moves, counts.firsts[node])
            for node, moves in enumerate(counts.moves)
        )
        n_free = sum(counts.firsts[node].size - len(counts.firsts[node]) for node in schema.label_nodes)
        return of_features + n_free * _price(self.pooled.firsts[0].sum())

    def feature_charge(
        self, schema: Schema, node: int, parents: Parents, moves: FamilyStatistics, firsts: np.ndarray
    ) -> float:
        """A parameter costs the logarithm of the cases that it is estimated from.

        For a rate, those are the feature's jumps under one state of its label parents, such as one type. For
        a probability, they are that state's sequences, from `firsts` [labels' state, first state].
        Jumps, first states and states of the feature parents that the data never shows cost nothing.
        """
        label_states = schema.configurations(label_parents(schema, parents))
        jumps = self.pooled.moves[node].jumps[0]
        # [feature parents' state, labels' state, from]
        exits = moves.jumps.sum(axis=-1).reshape(-1, label_states, len(jumps))
        was_visited = (moves.time.reshape(exits.shape) + exits).any(axis=1)
        n_rates = int(was_visited.sum(axis=0) @ np.count_nonzero(jumps, axis=1))
        n_probabilities = int(np.count_nonzero(self.pooled.firsts[node])) - 1 if self.initial_state else 0
        return n_rates * _price(exits.sum(axis=(0, 2))) + n_probabilities * _price(firsts.sum(axis=1))

    def _imaginary_firsts(self, node: int, size: int) -> np.ndarray:
        return self.firsts[node] if node < len(self.firsts) else np.full(size, 1 / size)


@dataclass(frozen=True, eq=False)
class ExpectedBIC:
    """A feature's share of -BIC / 2, on expected counts, for the searches in `graphs`."""

    prior: PooledPrior
    schema: Schema
    source: StatisticsSource

    def local(self, node: int, parent_sets: Sequence[Parents]) -> list[float]:
        fitting = [parents for parents in parent_sets if fits_limit(self.schema, node, parents)]
        counted = self.source.each(Family(node, parents) for parents in fitting)
        scores = {
            parents: self._score(node, parents, moves)
            for parents, moves in zip(fitting, counted, strict=True)
        }
        return [scores.get(parents, -math.inf) for parents in parent_sets]

    def _score(self, node: int, parents: Parents, moves: FamilyStatistics) -> float:
        prior = self.prior
        rates = prior.rates(node, moves)
        fit = xlogy(moves.jumps, rates).sum() - (moves.time[..., None] * rates).sum()
        firsts = self.source.get(FirstStates(node, label_parents(self.schema, parents)))
        if prior.initial_state:
            fit += xlogy(firsts, prior.table(node, firsts)).sum()
        return float(fit) - prior.feature_charge(self.schema, node, parents, moves, firsts) / 2


def fits_limit(schema: Schema, node: int, parents: Parents) -> bool:
    return Family(node, parents).cells(schema.sizes) <= LARGEST_FAMILY


def _price(n_cases: np.ndarray) -> float:
    """What BIC charges for one parameter from each of these numbers of cases."""
    return float(np.log(np.maximum(n_cases, math.exp(_LEAST_PRICE))).sum())

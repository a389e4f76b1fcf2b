"""Inner validation: folds of the training sequences, and generative terms that have not seen their fold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from bayesdial.graphs.elimination import Factor
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.counting.requests import FamilyStatistics
from bayesdial.sequences.model import network as likelihood
from bayesdial.sequences.model.network import Counts, SequenceNetwork, Term
from bayesdial.sequences.states.schema import EncodedSequences

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Folds:
    """Each sequence's fold and its group of related sequences, which share a fold; both [sequence]."""

    fold: np.ndarray
    group: np.ndarray

    @classmethod
    def deal(
        cls, groups: np.ndarray, seed: int, weights: np.ndarray | None = None, count: int = FOLDS
    ) -> Self:
        """Give each group, largest first and else at random, to the fold that is smallest so far.

        A group's size is the sum of its sequences' weights. `groups` and `weights` are both [sequence].
        """
        groups = np.unique(groups, return_inverse=True)[1]
        sizes = np.bincount(groups, weights)
        shuffled = np.random.default_rng(seed).permutation(len(sizes))
        loads, fold_of = [0] * count, np.empty(len(sizes), np.intp)
        for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
            fold_of[group] = loads.index(min(loads))
            loads[fold_of[group]] += sizes[group]
        return cls(fold_of[groups], groups)

    @property
    def masks(self) -> list[np.ndarray]:
        """For each fold that is not empty, which sequences it holds [sequence]."""
        return [self.fold == fold for fold in np.unique(self.fold)]


@dataclass(frozen=True, eq=False)
class HeldOutTerm:
    """A term of the likelihood with `parameters` for each fold: its rates or its table, without the fold."""

    network: SequenceNetwork
    term: Term
    folds: Folds
    parameters: list[np.ndarray]

    @classmethod
    def estimate(
        cls,
        network: SequenceNetwork,
        counts: Counts,
        term: Term,
        whole: Cases,
        folds: Folds,
        rates: Callable[[FamilyStatistics], np.ndarray],
        table: Callable[[np.ndarray], np.ndarray],
    ) -> Self:
        """`rates` and `table` are the estimators, such as `shrunk_rates` and `shrunk_table`."""
        if term.kind == "moves":
            parameters = list(map(rates, _moves_without_folds(network, counts, term.node, whole, folds)))
        else:
            parameters = list(
                map(table, _firsts_without_folds(network, counts, term.node, whole.data, folds))
            )
        return cls(network, term, folds, parameters)

    def factor(self, cases: Cases) -> Factor:
        """The term for cases from the folds' sequences, each by the parameters that have not seen it."""
        network, (kind, node) = self.network, self.term
        schema, parents = network.schema, network.graph[node]
        members = [np.flatnonzero(held[cases.owners]) for held in self.folds.masks]
        by_fold = list(zip(members, self.parameters, strict=True))
        if kind == "moves":
            own, allowed = cases.statistics(node, network.feature_parents(node)), network.allowed[node]
            pieces = [
                likelihood.moves_likelihood(schema, parents, rates, own.of(held), allowed)
                for held, rates in by_fold
            ]
            in_order = np.concatenate(pieces)[np.argsort(np.concatenate(members))]
            return likelihood.case_factor(schema, parents, cases.totals(in_order))
        if kind == "start":
            states = cases.data.columns[node][cases.origins]
            factors = [likelihood.start_factor(schema, parents, own, states[held]) for held, own in by_fold]
        else:
            factors = [likelihood.label_factor(schema, node, parents, own) for own in self.parameters]
        table = np.empty((*factors[0].table.shape[:-1], len(cases)))
        for held, factor in zip(members, factors, strict=True):
            table[..., held] = factor.table
        return Factor(factors[0].scope, table)


def _moves_without_folds(
    network: SequenceNetwork, counts: Counts, node: int, whole: Cases, folds: Folds
) -> list[FamilyStatistics]:
    """For each fold, a feature's statistics in all training data less the fold."""
    data, size = whole.data, network.schema.sizes[node]
    weights, label_states = data.weights_or_ones, _label_parent_states(network, node, data)
    configurations = len(counts.firsts[node])

    def summed(values: sparse.csr_array, held: np.ndarray, *axes: int) -> np.ndarray:
        """Add up values [sequence, (feature parents' states, *axes)] into a table [parent states, *axes]."""
        chosen = np.flatnonzero(held)
        membership = sparse.csr_array(
            (weights[chosen], (label_states[chosen], chosen)), shape=(configurations, len(data))
        )
        by_labels: np.ndarray = (membership @ values).toarray().reshape(configurations, -1, *axes)
        # Among parent states, the features vary slowest and the labels fastest.
        return by_labels.swapaxes(0, 1).reshape(-1, *axes)

    own = whole.statistics(node, network.feature_parents(node))
    return [
        counts.moves[node]
        - FamilyStatistics(summed(own.jumps, held, size, size), summed(own.time, held, size))
        for held in folds.masks
    ]


def _firsts_without_folds(
    network: SequenceNetwork, counts: Counts, node: int, data: EncodedSequences, folds: Folds
) -> list[np.ndarray]:
    """For each fold, a node's first states [label parents' states, state] in all training data but it."""
    label, firsts = node - len(network.schema.features), counts.firsts[node]
    states = data.first_states(node) if label < 0 else data.labels[:, label]
    cells = _label_parent_states(network, node, data) * firsts.shape[1] + states
    in_folds = (np.bincount(cells[held], data.weights_or_ones[held], firsts.size) for held in folds.masks)
    return [np.maximum(firsts - own.reshape(firsts.shape), 0.0) for own in in_folds]


def _label_parent_states(network: SequenceNetwork, node: int, data: EncodedSequences) -> np.ndarray:
    """The joint state of the node's label parents [sequence]."""
    states = np.zeros(len(data), np.intp)
    for label in network.scope(node):
        states = states * network.schema.label_sizes[label] + data.labels[:, label]
    return states

"""Inner validation: folds of the training sequences, and generative terms that have not seen their fold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from bayesdial.graphs.elimination import Factor
from bayesdial.sequences.counting.cases import Cases, PieceStatistics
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
    def deal(cls, groups: np.ndarray, seed: int, weights: np.ndarray | None = None) -> Self:
        """Give each group, largest first and else at random, to the fold that is smallest so far.

        A group's size is the sum of its sequences' weights. `groups` and `weights` are both [sequence].
        """
        groups = np.unique(groups, return_inverse=True)[1]
        sizes = np.bincount(groups, weights)
        shuffled = np.random.default_rng(seed).permutation(len(sizes))
        loads, fold_of = [0] * FOLDS, np.empty(len(sizes), np.intp)
        for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
            fold_of[group] = loads.index(min(loads))
            loads[fold_of[group]] += sizes[group]
        return cls(fold_of[groups], groups)

    @property
    def masks(self) -> list[np.ndarray]:
        """For each fold that is not empty, which sequences it holds [sequence]."""
        return [self.fold == fold for fold in np.unique(self.fold)]


def out_of_fold_factor(
    network: SequenceNetwork,
    counts: Counts,
    term: Term,
    cases: Cases,
    folds: Folds,
    rates: Callable[[FamilyStatistics], np.ndarray],
    table: Callable[[np.ndarray], np.ndarray],
) -> Factor:
    """A term for each sequence, estimated from the counts of all training data less the sequence's fold.

    `rates` and `table` are the estimators, such as `shrunk_rates` and `shrunk_table`.
    """
    schema, node, data = network.schema, term.node, cases.data
    parents, size = network.graph[node], schema.sizes[node]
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

    def moves_factor(held: np.ndarray, own: PieceStatistics) -> Factor:
        rest = counts.moves[node] - FamilyStatistics(
            summed(own.jumps, held, size, size), summed(own.time, held, size)
        )
        values = likelihood.moves_likelihood(schema, parents, rates(rest), own)
        return likelihood.case_factor(schema, parents, values)

    def table_without(held: np.ndarray, states: np.ndarray) -> np.ndarray:
        cells = label_states[held] * size + states[held]
        in_fold = np.bincount(cells, weights[held], configurations * size).reshape(-1, size)
        return table(np.maximum(counts.firsts[node] - in_fold, 0.0))

    masks = folds.masks
    if term.kind == "moves":
        own = cases.statistics(node, network.feature_parents(node))
        factors = [moves_factor(held, own) for held in masks]
    elif term.kind == "start":
        states = data.first_states(node)
        factors = [
            likelihood.start_factor(schema, parents, table_without(held, states), states) for held in masks
        ]
    else:
        states = data.labels[:, node - len(schema.features)]
        factors = [
            likelihood.label_factor(schema, node, parents, table_without(held, states)) for held in masks
        ]
    return Factor(factors[0].scope, np.select(masks, [factor.table for factor in factors]))


def _label_parent_states(network: SequenceNetwork, node: int, data: EncodedSequences) -> np.ndarray:
    """The joint state of the node's label parents [sequence]."""
    states = np.zeros(len(data), np.intp)
    for label in network.scope(node):
        states = states * network.schema.label_sizes[label] + data.labels[:, label]
    return states

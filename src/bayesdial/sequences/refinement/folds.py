"""Inner validation: folds of the training sequences, and generative terms that have not seen their fold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from bayesdial.graphs.elimination import Factor
from bayesdial.sequences.counting.pieces import Pieces
from bayesdial.sequences.counting.requests import Statistics
from bayesdial.sequences.model import network as terms
from bayesdial.sequences.model.network import Counts, SequenceNetwork, Term

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Folds:
    """Each sequence's fold and its group of related sequences, which share a fold."""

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
            fold = fold_of[group] = loads.index(min(loads))
            loads[fold] += sizes[group]
        return cls(fold_of[groups], groups)

    @property
    def masks(self) -> list[np.ndarray]:
        return [self.fold == fold for fold in np.unique(self.fold)]


def out_of_fold_factor(
    network: SequenceNetwork,
    counts: Counts,
    term: Term,
    pieces: Pieces,
    folds: Folds,
    rates: Callable[[Statistics], np.ndarray],
    table: Callable[[np.ndarray], np.ndarray],
) -> Factor:
    """A term for each sequence, estimated from the counts of all training data less the sequence's fold."""
    schema, node, data = network.schema, term.node, pieces.data
    parents, scope, size = network.graph[node], network.scope(node), schema.sizes[node]
    shape = [schema.label_sizes[label] for label in scope]
    rows = (
        np.ravel_multi_index(tuple(data.labels[:, scope].T), shape) if scope else np.zeros(len(data), np.intp)
    )
    configurations = len(counts.firsts[node])
    weights = data.weights_or_ones

    def by_labels(values: sparse.csr_array, held: np.ndarray, *axes: int) -> np.ndarray:
        """Sum the held-out sequences' rows into a table [parent states, *axes]."""
        chosen = np.flatnonzero(held)
        sums = (
            sparse.csr_array((weights[chosen], (rows[chosen], chosen)), (configurations, len(data))) @ values
        )
        return np.moveaxis(sums.toarray().reshape(configurations, -1, *axes), 0, 1).reshape(-1, *axes)

    if term.kind == "moves":
        own = pieces.statistics(node, network.feature_parents(node))

        def factor(held: np.ndarray) -> Factor:
            rest = counts.moves[node] - Statistics(
                by_labels(own.jumps, held, size, size), by_labels(own.time, held, size)
            )
            return terms.case_factor(
                schema, parents, terms.moves_likelihood(schema, parents, rates(rest), own)
            )
    else:
        first = (
            data.first_states(node) if term.kind == "start" else data.labels[:, node - len(schema.features)]
        )

        def factor(held: np.ndarray) -> Factor:
            seen = np.bincount(rows[held] * size + first[held], weights[held], configurations * size)
            rest = table(np.maximum(counts.firsts[node] - seen.reshape(-1, size), 0.0))
            if term.kind == "start":
                return terms.start_factor(schema, parents, rest, first)
            return terms.label_factor(schema, node, parents, rest)

    masks = folds.masks
    factors = [factor(held) for held in masks]
    return Factor(factors[0].scope, np.select(masks, [f.table for f in factors]))

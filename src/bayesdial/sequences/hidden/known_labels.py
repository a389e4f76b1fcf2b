"""Judge by the known labels whether unlabelled sequences have led EM astray."""

from dataclasses import dataclass

import numpy as np

from bayesdial.graphs.elimination import Factor, Product
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.inference.posterior import label_marginals
from bayesdial.sequences.model.network import Counts, SequenceNetwork, Term
from bayesdial.sequences.model.shrinkage import shrunk_rates, shrunk_table
from bayesdial.sequences.refinement.fitting import InnerValidation
from bayesdial.sequences.refinement.folds import FOLDS, Folds, HeldOutTerm
from bayesdial.sequences.refinement.weighing import Weighing

# By how many standard errors a rival must win. Its graph or its weights were chosen on these same sequences.
_MARGIN = 1.0
# A label is confirmed if at most this share of its shuffles is predicted as well as it is.
_BY_CHANCE, _SHUFFLES = 0.01, 300


@dataclass(frozen=True, eq=False)
class KnownLabels:
    """The fully labelled sequences, each to be predicted without the counts of its fold."""

    cases: Cases
    folds: Folds
    initial_state: bool

    def rivals(
        self, alone: SequenceNetwork, counts: Counts, validation: InnerValidation | None
    ) -> list[np.ndarray]:
        """The errors [case] of models that saw these sequences `alone`: the network, and the regressions.

        The regressions assume nothing about rates. If they win, the network does not describe the classes,
        and EM has nothing to go by. With too few sequences to judge by, there are no rivals.
        """
        if len(self.folds.masks) < FOLDS:
            return []
        factors, sizes = self._held_out(alone, counts), alone.schema.label_sizes
        posteriors = [Product(list(factors.values()), sizes, len(self.cases))]
        if validation is not None:
            tables = {term: factor for term, factor in factors.items() if term.kind == "label"}
            muted = np.zeros(len(sizes), bool)
            posteriors.append(
                Weighing.fit(validation.examples, tables, validation.regressions, muted).posterior
            )
        return list(map(self._errors, posteriors))

    def is_beaten(self, rivals: list[np.ndarray], network: SequenceNetwork, counts: Counts) -> bool:
        """Does any rival have clearly smaller errors than a network from these expected counts?"""
        factors, weights = self._held_out(network, counts), self.cases.data.weights_or_ones
        errors = self._errors(Product(list(factors.values()), network.schema.label_sizes, len(self.cases)))
        return any(_is_clearly_positive(errors - rival, weights) for rival in rivals)

    def unconfirmed(self, network: SequenceNetwork, counts: Counts, seed: int) -> list[str]:
        """The labels whose known values the network predicts no better than luck might.

        EM finds the groups that the sequences fall in, and gives them the classes' names even if the two are
        unrelated. A few labels cannot show that it did harm, so they must show that it did good.
        """
        schema, factors = network.schema, self._held_out(network, counts)
        marginals = label_marginals(Product(list(factors.values()), schema.label_sizes, len(self.cases)))
        return [
            schema.names[node]
            for node, own, truth in zip(schema.label_nodes, marginals, self.cases.data.labels.T, strict=True)
            if not _beats_shuffled(own, truth, np.random.default_rng(seed))
        ]

    def _held_out(self, network: SequenceNetwork, counts: Counts) -> dict[Term, Factor]:
        cases, folds = self.cases, self.folds
        return {
            term: HeldOutTerm.estimate(
                network, counts, term, cases, folds, shrunk_rates, shrunk_table
            ).factor(cases)
            for term in network.terms(self.initial_state)
        }

    def _errors(self, posterior: Product) -> np.ndarray:
        """The sum of the labels' Brier scores [case]."""
        pairs = zip(label_marginals(posterior), self.cases.data.labels.T, strict=True)
        return np.asarray(sum(((own - np.eye(own.shape[1])[truth]) ** 2).sum(axis=1) for own, truth in pairs))


def _beats_shuffled(probabilities: np.ndarray, truth: np.ndarray, rng: np.random.Generator) -> bool:
    """Do `probabilities` [case, class] favour the true classes [case] more than they do shuffled ones?"""
    cases = np.arange(len(truth))
    shuffled = [probabilities[cases, rng.permutation(truth)].mean() for _ in range(_SHUFFLES)]
    return bool(probabilities[cases, truth].mean() > np.quantile(shuffled, 1 - _BY_CHANCE) + 1e-9)


def _is_clearly_positive(values: np.ndarray, weights: np.ndarray) -> bool:
    mean = np.average(values, weights=weights)
    standard_error = np.sqrt(np.average((values - mean) ** 2, weights=weights) / len(values))
    return bool(mean > _MARGIN * standard_error)

"""The posterior over the labels, as a product of factors."""

from dataclasses import dataclass

import numpy as np

from bayesdial.graphs.elimination import IMPOSSIBLE, Factor, Product
from bayesdial.runtime.threads import map_threads
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.model.network import SequenceNetwork, Term
from bayesdial.sequences.refinement.factors import Refinement, label_factors
from bayesdial.sequences.states.schema import ROWS_WORTH_THREADS, UNKNOWN


@dataclass(frozen=True, eq=False)
class Predictor:
    """Gives the posterior over the labels, from a network and its refinement if it has one."""

    network: SequenceNetwork
    initial_state: bool
    refinement: Refinement | None

    @property
    def weights(self) -> dict[Term, float]:
        """How much each term of the network's likelihood counts."""
        if self.refinement is None:
            return dict.fromkeys(self.network.terms(self.initial_state), 1.0)
        return self.refinement.weights

    @property
    def features(self) -> set[int]:
        """The features that can affect a prediction."""
        features = self.network.features_in(self.weights)
        if self.refinement is not None:
            features.update(self.refinement.linear.columns)
        return features

    def posterior(self, cases: Cases, known: np.ndarray | None = None, n_jobs: int | None = 1) -> Product:
        """`known` holds label states [case, label], or UNKNOWN."""
        sizes, weights = self.network.schema.label_sizes, self.weights
        n_jobs = n_jobs if len(cases.data.times) > ROWS_WORTH_THREADS else 1
        factors = map_threads(
            lambda term: self.network.factor(term, cases).scaled(weights[term]), weights, n_jobs
        )
        if self.refinement:
            factors += label_factors(self.refinement.linear.logits(cases), sizes)
        if known is not None:
            factors += [_known_factor(label, sizes[label], states) for label, states in enumerate(known.T)]
        return Product(factors, sizes, len(cases))


def _known_factor(label: int, size: int, states: np.ndarray) -> Factor:
    """Rule out all but the given `states` [case] of a label, in the cases where it is known."""
    possible = (states == UNKNOWN) | (np.arange(size)[:, None] == states)
    return Factor((label,), np.where(possible, 0.0, IMPOSSIBLE))


def label_marginals(posterior: Product) -> list[np.ndarray]:
    """For each label, probabilities [case, state]."""
    return [table.T for table in posterior.marginals([(label,) for label in range(len(posterior.sizes))])]


def best_and_marginals(posterior: Product) -> list[np.ndarray]:
    """The best states [case, label], their probability, and then each label's marginals."""
    best = posterior.best()
    return [best, np.exp(posterior.log_probability(best)), *label_marginals(posterior)]


def brier_scores(posterior: Product, truth: np.ndarray) -> np.ndarray:
    """Each case's Σ (p(c) − [c is true])² over all combinations c of the labels.

    `truth` holds states [case, label]. One that training lacked has the probability zero.
    """
    seen = truth < np.array(posterior.sizes)
    log_of_truth = posterior.log_probability(np.where(seen, truth, 0))
    probability_of_truth = np.where(seen.all(axis=1), np.exp(log_of_truth), 0.0)
    scores: np.ndarray = posterior.sum_of_squares() - 2 * probability_of_truth + 1
    return scores

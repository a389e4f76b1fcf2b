"""The posterior over the labels, as a product of factors."""

from dataclasses import dataclass

import numpy as np

from bayesdial.graphs.elimination import IMPOSSIBLE, Factor, Product
from bayesdial.runtime.threads import map_threads
from bayesdial.sequences.counting.pieces import Pieces
from bayesdial.sequences.model.network import SequenceNetwork, Term
from bayesdial.sequences.refinement.factors import Refinement, label_factors
from bayesdial.sequences.states.schema import ROWS_WORTH_THREADS, UNKNOWN


@dataclass(frozen=True, eq=False)
class Predictor:
    """A network with its refinement, if it has one."""

    network: SequenceNetwork
    initial_state: bool
    refinement: Refinement | None

    @property
    def weights(self) -> dict[Term, float]:
        return (
            self.refinement.weights
            if self.refinement
            else dict.fromkeys(self.network.terms(self.initial_state), 1.0)
        )

    @property
    def features(self) -> set[int]:
        """The features that can affect a prediction."""
        return self.network.features_in(self.weights).union(
            self.refinement.linear.columns if self.refinement else ()
        )

    def posterior(self, pieces: Pieces, known: np.ndarray | None = None, n_jobs: int | None = 1) -> Product:
        """`known` holds label states [case, label], or UNKNOWN."""
        sizes, weights = self.network.schema.label_sizes, self.weights
        n_jobs = n_jobs if len(pieces.data.times) > ROWS_WORTH_THREADS else 1
        factors = map_threads(
            lambda term: self.network.factor(term, pieces).scaled(weights[term]), weights, n_jobs
        )
        if self.refinement:
            factors += label_factors(self.refinement.linear.logits(pieces), sizes)
        for label, states in enumerate(() if known is None else known.T):
            possible = (states == UNKNOWN) | (np.arange(sizes[label])[:, None] == states)
            factors.append(Factor((label,), np.where(possible, 0.0, IMPOSSIBLE)))
        return Product(factors, sizes, len(pieces))


def label_marginals(posterior: Product) -> list[np.ndarray]:
    """For each label, probabilities [case, state]."""
    return [table.T for table in posterior.marginals([(label,) for label in range(len(posterior.sizes))])]


def best_and_marginals(posterior: Product) -> list[np.ndarray]:
    """The best states [case, label], their probability, and then each label's marginals."""
    best = posterior.best()
    return [best, np.exp(posterior.log_probability(best)), *label_marginals(posterior)]


def brier_scores(posterior: Product, truth: np.ndarray) -> np.ndarray:
    """Σ (p(c) − [c is true])² over all combinations c. A state that training lacked has probability zero."""
    seen = truth < np.array(posterior.sizes)
    of_truth = np.exp(posterior.log_probability(np.where(seen, truth, 0))) * seen.all(1)
    return posterior.sum_of_squares() - 2 * of_truth + 1

"""Choose the bins and fit the refinement, both by inner validation on the training sequences."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from bayesdial.graphs.elimination import Factor, Product
from bayesdial.runtime import progress
from bayesdial.runtime.threads import map_threads
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.counting.training import TrainingSample
from bayesdial.sequences.data.container import weights_at
from bayesdial.sequences.model.network import Counts, SequenceNetwork
from bayesdial.sequences.model.shrinkage import shrunk_rates, shrunk_table
from bayesdial.sequences.refinement.factors import LinearFactors, Refinement, label_factors
from bayesdial.sequences.refinement.folds import FOLDS, Folds, out_of_fold_factor
from bayesdial.sequences.refinement.logistic import Regression, fit_regression
from bayesdial.sequences.refinement.stacking import fit_factor_weights
from bayesdial.sequences.states.schema import Schema
from bayesdial.sequences.states.training_columns import TrainingColumns

BIN_CHOICES = (4, 8, 16)
# With fewer sequences, the folds are too small for inner validation.
FEWEST_SEQUENCES = 4 * FOLDS
# The refinement must beat the generative model by this many standard errors.
_MARGIN = 2.0
# With few groups the standard error is large, and a gain of this many nats a sequence suffices.
_PLAIN_GAIN = 0.1


@dataclass(frozen=True, eq=False)
class InnerValidation:
    """The training sample in folds, under the schema whose bins did best."""

    schema: Schema
    cases: Cases
    folds: Folds
    regression: Regression

    @classmethod
    def choose(
        cls, variables: TrainingColumns, sample: TrainingSample, groups: np.ndarray, n_jobs: int | None
    ) -> Self:
        """Make the bins finer for as long as that lowers the linear factors' held-out log-loss.

        `groups` numbers the groups of related sequences in all training data [sequence].
        """
        folds = Folds.deal(
            groups[sample.positions], sample.seed, weights_at(sample.weights, sample.positions)
        )
        best = None
        choices = BIN_CHOICES if variables.tunable else BIN_CHOICES[:1]
        for done, bins in enumerate(choices):
            progress.report("Inner validation", done, len(choices))
            schema = variables.schema(bins)
            cases = Cases(
                sample.encoded(schema, schema.encode_labels(variables.labels), n_jobs), schema.sizes
            )
            # One BLAS thread, so that results do not depend on the machine's cores.
            with threadpool_limits(1):
                regression = fit_regression(schema, cases, folds, n_jobs)
            if best is not None and regression.loss >= best.regression.loss:
                break
            best = cls(schema, cases, folds, regression)
        progress.report("Inner validation", len(choices), len(choices))
        assert best is not None
        return best

    def refine(
        self, network: SequenceNetwork, counts: Counts, initial_state: bool, n_jobs: int | None
    ) -> Refinement | None:
        """Return the refinement, or None where the generative model is as good."""
        sizes, truth, terms = self.schema.label_sizes, self.cases.data.labels, network.terms(initial_state)
        case_weights = self.cases.data.weights_or_ones
        generative = map_threads(
            lambda term: out_of_fold_factor(
                network, counts, term, self.cases, self.folds, shrunk_rates, shrunk_table
            ),
            terms,
            n_jobs,
        )
        # The log-frequency of each state of each label [label state].
        frequencies = np.log(np.concatenate([_frequencies(counts, node) for node in self.schema.label_nodes]))
        # These count exactly once, as fixed factors, so they are taken out of the factors that hold them.
        priors = label_factors(frequencies[None], sizes)
        of_labels, of_features = generative[: len(sizes)], generative[len(sizes) :]
        of_labels = [factor.over(prior) for factor, prior in zip(of_labels, priors, strict=True)]
        linear = label_factors(self.regression.held_out - frequencies, sizes)
        kinds = [term.kind for term in terms] + ["linear"] * len(sizes)
        with threadpool_limits(1):
            factor_weights, refined = fit_factor_weights(
                priors, [*of_labels, *of_features, *linear], kinds, sizes, truth, case_weights
            )
        if not self._clearly_better(refined, generative, len(factor_weights)):
            return None
        term_weights, linear_weights = factor_weights[: len(terms)], factor_weights[len(terms) :]
        return Refinement(
            dict(zip(terms, term_weights.tolist(), strict=True)),
            self._weighted_linear(term_weights[: len(sizes)], linear_weights, frequencies),
        )

    def _clearly_better(self, refined: np.ndarray, generative: list[Factor], fitted_weights: int) -> bool:
        """Do the refined log-probabilities of the true labels [sequence] beat the generative ones?"""
        sizes, truth, weights = (
            self.schema.label_sizes,
            self.cases.data.labels,
            self.cases.data.weights_or_ones,
        )
        gains = refined - Product(generative, sizes, len(truth)).log_probability(truth)
        # Related sequences are not independent, so the standard error comes from the groups' sums.
        by_group = np.bincount(self.folds.group, weights * (gains - np.average(gains, weights=weights)))
        standard_error = np.sqrt((by_group**2).sum())
        # The factors' weights and the frequencies were fitted to these same sequences, which flatters them.
        gain = (weights * gains).sum() - fitted_weights / 2 - sum(sizes)
        return bool(gain > min(_MARGIN * standard_error, _PLAIN_GAIN * weights.sum()))

    def _weighted_linear(
        self, table_weights: np.ndarray, linear_weights: np.ndarray, frequencies: np.ndarray
    ) -> LinearFactors:
        """Fold the weights [label] of the linear factors into their coefficients.

        The intercepts also take what share of the log-frequencies [label state] the weighted label tables
        and linear factors leave over, so that the frequencies count once in all.
        """
        sizes, fitted = self.schema.label_sizes, self.regression.linear
        on_tables, on_linear = np.repeat(table_weights, sizes), np.repeat(linear_weights, sizes)
        return replace(
            fitted,
            slopes={node: slopes * on_linear for node, slopes in fitted.slopes.items()},
            intercepts=fitted.intercepts * on_linear + (1 - on_tables - on_linear) * frequencies,
        )


def _frequencies(counts: Counts, label: int) -> np.ndarray:
    """How often a label has each state, whatever its parents [state]."""
    return shrunk_table(counts.firsts[label].sum(0, keepdims=True)).ravel()

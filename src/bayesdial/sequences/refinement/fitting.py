"""Choose the bins and fit the refinement, both by inner validation on the training sequences."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from bayesdial.graphs.elimination import Product
from bayesdial.runtime import progress
from bayesdial.runtime.threads import map_threads
from bayesdial.sequences.counting.pieces import Pieces
from bayesdial.sequences.counting.training import Sample
from bayesdial.sequences.data.container import weights_at
from bayesdial.sequences.model.network import Counts, SequenceNetwork
from bayesdial.sequences.model.shrinkage import shrunk_rates, shrunk_table
from bayesdial.sequences.refinement.factors import Refinement, label_factors
from bayesdial.sequences.refinement.folds import FOLDS, Folds, out_of_fold_factor
from bayesdial.sequences.refinement.logistic import Regression, regress
from bayesdial.sequences.refinement.stacking import fit_weights
from bayesdial.sequences.states.schema import Schema
from bayesdial.sequences.states.variables import Variables

BIN_CHOICES = (4, 8, 16)
FEWEST_SEQUENCES = 4 * FOLDS
# The refinement must beat the generative model by this many standard errors.
_MARGIN = 2.0
# With few groups the standard error is large, and a gain of this many nats a sequence suffices.
_PLAIN_GAIN = 0.1


@dataclass(frozen=True, eq=False)
class Validation:
    """The training sample in folds, under the schema whose bins did best."""

    schema: Schema
    pieces: Pieces
    folds: Folds
    regression: Regression

    @classmethod
    def choose(cls, variables: Variables, sample: Sample, groups: np.ndarray, n_jobs: int | None) -> Self:
        """Make the bins finer for as long as that lowers the linear factors' held-out log-loss."""
        folds = Folds.deal(
            groups[sample.positions], sample.seed, weights_at(sample.weights, sample.positions)
        )
        best = None
        choices = BIN_CHOICES if variables.tunable else BIN_CHOICES[:1]
        for done, bins in enumerate(choices):
            progress.report("Inner validation", done, len(choices))
            schema = variables.schema(bins)
            pieces = Pieces(
                sample.coded(schema, schema.encode_labels(variables.labels), n_jobs), schema.sizes
            )
            # One BLAS thread, so that results do not depend on the machine's cores.
            with threadpool_limits(1):
                regression = regress(schema, pieces, folds, n_jobs)
            if best is not None and regression.loss >= best.regression.loss:
                break
            best = cls(schema, pieces, folds, regression)
        progress.report("Inner validation", len(choices), len(choices))
        assert best is not None
        return best

    def refine(
        self, network: SequenceNetwork, counts: Counts, initial_state: bool, n_jobs: int | None
    ) -> Refinement | None:
        """Return the refinement, or None where the generative model is as good."""
        sizes, truth, terms = self.schema.label_sizes, self.pieces.data.labels, network.terms(initial_state)
        case_weights = self.pieces.data.weights_or_ones
        generative = map_threads(
            lambda term: out_of_fold_factor(
                network, counts, term, self.pieces, self.folds, shrunk_rates, shrunk_table
            ),
            terms,
            n_jobs,
        )
        # Every label's frequencies count exactly once: they are taken out of the factors that hold them.
        frequencies = np.log(
            np.concatenate([shrunk_table(counts.firsts[n].sum(0)[None])[0] for n in self.schema.label_nodes])
        )
        priors = label_factors(frequencies[None], sizes)
        relative = [factor.over(prior) for factor, prior in zip(generative, priors, strict=False)]
        linear = label_factors(self.regression.held_out - frequencies, sizes)
        kinds = [term.kind for term in terms] + ["linear"] * len(sizes)
        with threadpool_limits(1):
            weights, refined = fit_weights(
                priors, [*relative, *generative[len(sizes) :], *linear], kinds, sizes, truth, case_weights
            )

        gains = refined - Product(generative, sizes, len(truth)).log_probability(truth)
        deviations = case_weights * (gains - np.average(gains, weights=case_weights))
        noise = np.sqrt((np.bincount(self.folds.group, deviations) ** 2).sum())
        # The weights and the frequencies were fitted to these same sequences, which flatters them.
        gain = (case_weights * gains).sum() - len(weights) / 2 - sum(sizes)
        if gain <= min(_MARGIN * noise, _PLAIN_GAIN * case_weights.sum()):
            return None
        on_tables, on_linear = (
            np.repeat(weights[: len(sizes)], sizes),
            np.repeat(weights[len(terms) :], sizes),
        )
        fitted = self.regression.linear
        scaled = replace(
            fitted,
            slopes={node: slopes * on_linear for node, slopes in fitted.slopes.items()},
            intercepts=fitted.intercepts * on_linear + (1 - on_tables - on_linear) * frequencies,
        )
        return Refinement(dict(zip(terms, weights.tolist(), strict=False)), scaled)

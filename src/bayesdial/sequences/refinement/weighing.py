"""Make one stage of the refinement from generative terms and regressions that were all held out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesdial.graphs.elimination import Factor, Product
from bayesdial.sequences.evidence.linear import LinearScore, label_factors
from bayesdial.sequences.model.network import Term
from bayesdial.sequences.refinement.regression import Examples, Regression
from bayesdial.sequences.refinement.stacking import fit_factor_weights
from bayesdial.sequences.refinement.stages import Stage

STATES, TRENDS = "states", "trends"


@dataclass(frozen=True, eq=False)
class Weighing:
    """Held-out evidence, with the weights under which it predicts the examples best.

    Attributes:
        generative: The network's terms, out of fold. The labels' tables come first.
        regressions: On the summaries of STATES, of TRENDS, or one on each.
        linear_weights: For each regression [label].
    """

    examples: Examples
    generative: Mapping[Term, Factor]
    regressions: Mapping[str, Regression]
    term_weights: dict[Term, float]
    linear_weights: dict[str, np.ndarray]
    posterior: Product

    @classmethod
    def fit(
        cls,
        examples: Examples,
        generative: Mapping[Term, Factor],
        regressions: Mapping[str, Regression],
        muted: np.ndarray,
        like: Mapping[Term, float] | None = None,
    ) -> Self:
        """Evidence that bears only on `muted` labels [label] gets no weight.

        With `like`, the features' terms keep those weights, up to one multiplier for each kind of term.
        Those of weight zero may then be missing from `generative`.
        """
        sizes = examples.sizes
        # The frequencies count exactly once, as fixed factors, so they are taken out of the labels' tables.
        priors = label_factors(examples.log_frequencies[None], sizes)
        tables = list(generative)[: len(sizes)]
        bundles = {term: {term: 1.0} for term in tables if len(generative[term].scope) > 1}
        beyond_priors = {
            term: generative[term].over(prior) for term, prior in zip(tables, priors, strict=True)
        }
        factors = {**generative, **beyond_priors}
        for term in list(generative)[len(sizes) :]:
            if (like is None or like[term] > 0) and not muted[list(factors[term].scope)].all():
                key = term if like is None else Term(term.kind, -1)
                bundles.setdefault(key, {})[term] = 1.0 if like is None else like[term]
        heard = np.flatnonzero(~muted)
        weighed = [[factors[term].scaled(own) for term, own in bundle.items()] for bundle in bundles.values()]
        kinds: list[str] = [term.kind for term in bundles]
        for kind, regression in regressions.items():
            by_label = label_factors(regression.held_out, sizes)
            weighed += [[by_label[label]] for label in heard]
            kinds += [kind] * len(heard)
        weights, posterior = fit_factor_weights(
            priors, weighed, kinds, sizes, examples.truth, examples.weights
        )

        term_weights = dict.fromkeys(like or generative, 0.0)
        for bundle, weight in zip(bundles.values(), weights.tolist(), strict=False):
            term_weights |= {term: weight * own for term, own in bundle.items()}
        linear = np.zeros((len(regressions), len(sizes)))
        linear[:, heard] = weights[len(bundles) :].reshape(len(regressions), len(heard))
        linear_weights = dict(zip(regressions, linear, strict=True))
        return cls(examples, generative, regressions, term_weights, linear_weights, posterior)

    @property
    def n_weights(self) -> int:
        """How many weights were fitted, at most."""
        return int(
            np.count_nonzero([*self.term_weights.values(), *np.ravel([*self.linear_weights.values()])])
        )

    def stage(self) -> Stage:
        sizes = self.examples.sizes
        on_tables = np.repeat(list(self.term_weights.values())[: len(sizes)], sizes)
        # A weighted table holds part of its label's frequencies, and the intercepts take the rest.
        intercepts = (1 - on_tables) * self.examples.log_frequencies
        scaled: dict[str, dict[int, LinearScore]] = {STATES: {}, TRENDS: {}}
        for kind, regression in self.regressions.items():
            weights = np.repeat(self.linear_weights[kind], sizes)
            if weights.any():
                intercepts = intercepts + weights * regression.intercepts
                scaled[kind] = {node: own.scaled(weights) for node, own in regression.coefficients.items()}
        return Stage(self.term_weights, intercepts, scaled[STATES], scaled[TRENDS])

    def linear_support(self, n_features: int) -> np.ndarray:
        """The weighted regressions' `support` [feature, label]."""
        support = np.zeros((n_features, len(self.examples.sizes)))
        for kind, regression in self.regressions.items():
            for node, own in regression.support.items():
                support[node] += self.linear_weights[kind] * own
        return support

"""Choose the bins and fit the refinement, both by inner validation on the training sequences."""

from dataclasses import dataclass
from functools import partial
from typing import Protocol, Self

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from bayesdial.graphs.elimination import Factor, Product
from bayesdial.runtime import progress
from bayesdial.runtime.threads import map_threads
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.counting.training import TrainingSample
from bayesdial.sequences.data.container import weights_at
from bayesdial.sequences.evidence.shares import evidence_shares, term_support
from bayesdial.sequences.model.network import Counts, SequenceNetwork, Term
from bayesdial.sequences.model.shrinkage import shrunk_rates, shrunk_table
from bayesdial.sequences.refinement.folds import FOLDS, Folds, HeldOutTerm
from bayesdial.sequences.refinement.logistic import fit_logistic
from bayesdial.sequences.refinement.regression import Examples, Regression
from bayesdial.sequences.refinement.ridge import ridge_on_states, ridge_on_trends
from bayesdial.sequences.refinement.running import Beginnings
from bayesdial.sequences.refinement.stages import Refinement, Stage
from bayesdial.sequences.refinement.weighing import STATES, TRENDS, Weighing
from bayesdial.sequences.states.schema import Schema
from bayesdial.sequences.trends.learning import learn_trend_states
from bayesdial.sequences.trends.states import TrendStates

BIN_CHOICES = (4, 8, 16)
# With fewer sequences, the folds are too small for inner validation.
FEWEST_SEQUENCES = 4 * FOLDS
# The refinement must beat the generative model by this many standard errors, and a label its frequencies.
_MARGIN, _LABEL_MARGIN = 2.0, 1.0
# With few groups the standard error is large, and a gain of this many nats a sequence suffices.
_PLAIN_GAIN = 0.1
# The most summaries in a ridge regression for finished sequences.
_MOST_COLUMNS = {STATES: 1024, TRENDS: 2**15}
# There are several stages for running sequences, so each is smaller.
_RUNNING_TREND_COLUMNS = 2048
_RUNNING_CASES = {STATES: 2000, TRENDS: 600}


class SchemaChoices(Protocol):
    """The labels [sequence, label], and a schema for each number of bins of the `tunable` columns."""

    @property
    def labels(self) -> pl.DataFrame: ...
    @property
    def tunable(self) -> list[str]: ...
    def schema(self, bins: int | None = None) -> Schema: ...


@dataclass(frozen=True, eq=False)
class InnerValidation:
    """The training sample in folds, under the schema whose bins did best.

    Attributes:
        regressions: On the summaries of STATES and, if there are any, of TRENDS.
        leader: Which of those two predicts better.
    """

    schema: Schema
    examples: Examples
    folds: Folds
    trends: dict[int, TrendStates]
    regressions: dict[str, Regression]
    leader: str
    seed: int

    @classmethod
    def choose(
        cls, variables: SchemaChoices, sample: TrainingSample, groups: np.ndarray, n_jobs: int | None
    ) -> Self:
        """Unless trend states lead, make the bins finer for as long as that lowers the held-out log-loss.

        `groups` numbers the groups of related sequences in all training data [sequence].
        """
        seed = sample.seed
        folds = Folds.deal(groups[sample.positions], seed, weights_at(sample.weights, sample.positions))

        def examples_with(bins: int) -> tuple[Schema, Examples]:
            schema = variables.schema(bins)
            encoded = sample.encoded(schema, schema.encode_labels(variables.labels), n_jobs)
            cases = Cases(encoded, schema.sizes, frame=sample.sequences.frame)
            return schema, Examples(cases, schema.label_sizes, encoded.weights_or_ones, folds.group)

        choices = BIN_CHOICES if variables.tunable else BIN_CHOICES[:1]
        progress.report("Inner validation", 0, len(choices))
        # One BLAS thread, so that results do not depend on the machine's cores.
        with threadpool_limits(1):
            schema, examples = examples_with(choices[0])
            trends = learn_trend_states(schema, examples.cases, seed, n_jobs)
            nodes, regressions, leader = schema.feature_nodes, {}, STATES
            if trends:
                regressions = {
                    STATES: ridge_on_states(examples, nodes, _MOST_COLUMNS[STATES], n_jobs),
                    TRENDS: ridge_on_trends(examples, trends, _MOST_COLUMNS[TRENDS], n_jobs),
                }
                leader = min(regressions, key=lambda kind: regressions[kind].loss)
            if leader == STATES:
                # States lead, so they are worth the slower regression that singles out the few that matter.
                regressions[STATES] = fit_logistic(examples, nodes, folds, n_jobs)
                for done, bins in enumerate(choices[1:], 1):
                    progress.report("Inner validation", done, len(choices))
                    finer = examples_with(bins)
                    regression = fit_logistic(finer[1], nodes, folds, n_jobs)
                    if regression.loss >= regressions[STATES].loss:
                        break
                    (schema, examples), regressions[STATES] = finer, regression
        progress.report("Inner validation", len(choices), len(choices))
        return cls(schema, examples, folds, trends, regressions, leader, seed)

    def refine(
        self, network: SequenceNetwork, counts: Counts, initial_state: bool, n_jobs: int | None
    ) -> tuple[Refinement | None, np.ndarray]:
        """The refinement, or None where the generative model is as good; and the shares [feature, label]."""
        examples, terms = self.examples, network.terms(initial_state)
        held_out = map_threads(
            lambda term: HeldOutTerm.estimate(
                network, counts, term, examples.cases, self.folds, shrunk_rates, shrunk_table
            ),
            terms,
            n_jobs,
        )
        generative = _factors(held_out, examples.cases, n_jobs)
        plain = Product(list(generative.values()), examples.sizes, len(examples.cases))
        with threadpool_limits(1):
            weighing = self._weigh(generative, np.zeros(len(examples.sizes), bool), n_jobs)
            gains = weighing.posterior.log_probability(examples.truth) - plain.log_probability(examples.truth)
            # The weights and the frequencies were fitted to these same sequences, which flatters them.
            if not self._is_clear(gains, weighing.n_weights / 2 + sum(examples.sizes), _MARGIN):
                weights = dict.fromkeys(terms, 1.0)
                return None, self._shares(network, generative, weights, self._beat_frequencies(plain), None)
            skilled = self._beat_frequencies(weighing.posterior)
            if not skilled.all():
                weighing = self._weigh(generative, ~skilled, n_jobs)
            shares = self._shares(network, generative, weighing.term_weights, skilled, weighing)
            finished = weighing.stage()
            running = self._running_stages(held_out, finished, ~skilled, n_jobs)
        read = {node for stage in (finished, *running.values()) for node in stage.of_trends}
        return Refinement(finished, running, {node: self.trends[node] for node in sorted(read)}), shares

    def _weigh(self, generative: dict[Term, Factor], muted: np.ndarray, n_jobs: int | None) -> Weighing:
        """Where trend states lead, the features' other evidence is used only if it clearly adds to them.

        Held-out terms still flatter the network, whose graph was chosen on all the sequences.
        """
        examples = self.examples
        fit_full = partial(Weighing.fit, examples, generative, self.regressions, muted)
        if self.leader != TRENDS:
            return fit_full()
        trends, no_terms = {TRENDS: self.regressions[TRENDS]}, dict.fromkeys(generative, 0.0)
        fit_lean = partial(Weighing.fit, examples, generative, trends, muted, like=no_terms)
        full, lean = map_threads(lambda fit: fit(), [fit_full, fit_lean], n_jobs)
        gains = full.posterior.log_probability(examples.truth) - lean.posterior.log_probability(
            examples.truth
        )
        # Each group counts once here, or a few large ones could carry the whole gain.
        by_group = np.bincount(examples.groups, examples.weights * gains) / np.bincount(
            examples.groups, examples.weights
        )
        charge = (full.n_weights - lean.n_weights) / 2 / examples.weights.sum()
        return full if by_group.mean() - charge > _MARGIN * by_group.std() / np.sqrt(len(by_group)) else lean

    def _running_stages(
        self, held_out: list[HeldOutTerm], finished: Stage, muted: np.ndarray, n_jobs: int | None
    ) -> dict[int, Stage]:
        """They read only what the `finished` stage reads, and regress on the summaries that lead."""
        kind = self.leader
        beginnings = Beginnings.cut(self.examples, _RUNNING_CASES[kind], self.seed)
        if not beginnings.starts:
            # Hardly a sequence went on past its first row, so nothing is known of those that do.
            return {1: Stage(dict.fromkeys(finished.weights, 0.0), self.examples.log_frequencies, {}, {})}
        in_use = [own for own in held_out if own.term.kind == "label" or finished.weights[own.term] > 0]
        generative = _factors(in_use, beginnings.cases, n_jobs)
        trends = {node: self.trends[node] for node in finished.of_trends}

        def fit(stage: int) -> Stage:
            examples = beginnings.examples(stage)
            if kind == TRENDS and trends:
                regressions = {TRENDS: ridge_on_trends(examples, trends, _RUNNING_TREND_COLUMNS, 1)}
            else:
                regressions = {STATES: fit_logistic(examples, list(finished.of_states), self.folds, 1)}
            factors = {term: beginnings.factor(stage, factor) for term, factor in generative.items()}
            return Weighing.fit(examples, factors, regressions, muted, like=finished.weights).stage()

        stages = map_threads(fit, range(len(beginnings.starts)), n_jobs, "Learning from beginnings")
        return dict(zip(beginnings.starts, stages, strict=True))

    def _shares(
        self,
        network: SequenceNetwork,
        generative: dict[Term, Factor],
        weights: dict[Term, float],
        skilled: np.ndarray,
        weighing: Weighing | None,
    ) -> np.ndarray:
        examples, n_features = self.examples, len(self.schema.features)
        factors = {term: factor.scaled(weights[term]) for term, factor in generative.items() if weights[term]}
        support = term_support(network, factors, examples.truth, examples.weights)
        reads = np.zeros((n_features, len(skilled)), bool)
        if weighing is not None:
            support[:n_features] += weighing.linear_support(n_features)
            for regression in weighing.regressions.values():
                reads[list(regression.coefficients)] = skilled
        return evidence_shares(network, list(factors), support, skilled, reads)

    def _beat_frequencies(self, posterior: Product) -> np.ndarray:
        """Whether each label [label] is predicted better than by its frequencies."""
        examples = self.examples
        marginals = np.vstack(posterior.marginals([(label,) for label in range(len(examples.sizes))])).T
        beyond = np.log(marginals.clip(1e-12)) - examples.log_frequencies
        gains = examples.by_label(beyond * examples.indicators)
        return np.array([self._is_clear(own, 1.0, _LABEL_MARGIN) for own in gains.T])

    def _is_clear(self, gains: np.ndarray, charge: float, margin: float) -> bool:
        """Is the sum of the gains [sequence], less a charge, more than `margin` standard errors?"""
        weights = self.examples.weights
        # Related sequences are not independent, so the standard error comes from the groups' sums.
        by_group = np.bincount(self.folds.group, weights * (gains - np.average(gains, weights=weights)))
        standard_error = np.sqrt((by_group**2).sum())
        return bool(weights @ gains - charge > min(margin * standard_error, _PLAIN_GAIN * weights.sum()))


def _factors(held_out: list[HeldOutTerm], cases: Cases, n_jobs: int | None) -> dict[Term, Factor]:
    return dict(map_threads(lambda own: (own.term, own.factor(cases)), held_out, n_jobs))

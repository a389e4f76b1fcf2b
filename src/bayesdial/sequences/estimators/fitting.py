"""From checked settings and training data to a fitted model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.graphs.constraints import Arcs, Constraints
from bayesdial.graphs.dag import Graph
from bayesdial.sequences.anomalies.norms import Norms
from bayesdial.sequences.anomalies.ranges import TrainingRanges
from bayesdial.sequences.anomalies.timing import TrainingTiming
from bayesdial.sequences.counting.contradictions import refuse_contradictions
from bayesdial.sequences.counting.training import TrainingSample, statistics_source
from bayesdial.sequences.data.container import SequenceData, weights_at
from bayesdial.sequences.drift import detection
from bayesdial.sequences.drift.detection import Batch
from bayesdial.sequences.drift.levels import TrainingLevels
from bayesdial.sequences.estimators.observation import ObservationSettings, hint_at_visits
from bayesdial.sequences.fitted.classifier import FittedClassifier
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.fitted.training_record import TrainingRecord
from bayesdial.sequences.inference import by_parts, evidence_size, unseen
from bayesdial.sequences.learning import restrictions
from bayesdial.sequences.learning.auto import Auto
from bayesdial.sequences.learning.base import Learner
from bayesdial.sequences.learning.bootstrap import arc_shares
from bayesdial.sequences.learning.decomposition import decompose
from bayesdial.sequences.learning.problem import LearningProblem
from bayesdial.sequences.learning.restrictions import Structure
from bayesdial.sequences.model.flat_arcs import report_flat_arcs
from bayesdial.sequences.model.jumps import Absorbing, JumpRules, Jumps
from bayesdial.sequences.model.network import Counts, SequenceNetwork
from bayesdial.sequences.model.priors import MAXIMUM_LIKELIHOOD, Prior
from bayesdial.sequences.model.shrinkage import shrunk_rates, shrunk_table
from bayesdial.sequences.refinement.fitting import FEWEST_SEQUENCES, InnerValidation
from bayesdial.sequences.states.schema import Schema
from bayesdial.sequences.states.training_columns import Bins, TrainingColumns
from bayesdial.tables.columns.angles import AngleUnit
from bayesdial.tables.table import listing

Fitted = TypeVar("Fitted", bound=FittedCTBN)

# `partial_fit` is called in long loops, so it warns only of clear drift.
_WARNING_LEVEL = 1e-3


@dataclass(frozen=True)
class SequenceSettings:
    """An estimator's settings once they are checked. `CTBNClassifier` says what each means."""

    learner: Learner
    structure: Structure
    initial_state: bool
    bins: Bins
    angles: Mapping[str, AngleUnit] | None
    n_jobs: int | None
    required_arcs: Arcs | None
    forbidden_arcs: Arcs | None
    max_parents: int | None
    maximum_likelihood: bool
    prior: Prior
    max_feature_parents: int | None = None
    label_arcs: bool = True
    max_component: int | None = None
    jumps: Jumps = None
    absorbing: Absorbing = "auto"
    observation: ObservationSettings = field(default_factory=ObservationSettings)

    @property
    def prior_jumps(self) -> float | None:
        """The prior's jumps for each feature: 0 for maximum likelihood, and None for shrinkage."""
        return None if self.estimate_prior is None else float(self.estimate_prior.alpha)

    @property
    def estimate_prior(self) -> Prior | None:
        """The prior of the estimates, or None for shrinkage."""
        if self.maximum_likelihood:
            return MAXIMUM_LIKELIHOOD
        return None if self.learner.shrinks else self.prior

    @property
    def refines(self) -> bool:
        """Only the default learner does. It weighs counted jumps, which visits and covariates do not give."""
        return isinstance(self.learner, Auto) and not (self.maximum_likelihood or self.observation.by_gaps)

    def jump_rules(self, schema: Schema) -> JumpRules:
        return JumpRules.of(schema, self.jumps, self.absorbing)

    def constraints(self, schema: Schema) -> Constraints:
        return restrictions.constraints_for(
            schema,
            self.required_arcs,
            self.forbidden_arcs,
            self.max_parents,
            self.max_feature_parents,
            self.label_arcs,
        )


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The user's sequences and all that goes with each of them, in one order.

    Attributes:
        labels: A row for each sequence; no columns for a plain network.
        groups: [sequence]; related sequences have the same number.
        weights: [sequence]; how many times each counts. None is once each.
        classes: Values that the labels can take, if the user declares any.
        group_column: The name that the groups came under, if any.
    """

    data: SequenceData
    labels: pl.DataFrame
    groups: np.ndarray
    weights: np.ndarray | None
    classes: pl.DataFrame | None = None
    group_column: str | None = None

    @property
    def total_weight(self) -> float:
        return float(len(self.data) if self.weights is None else self.weights.sum())

    def without_weightless(self) -> Self:
        """Leave out the sequences of weight zero, which would still bring their states and classes."""
        return self if self.weights is None or self.weights.all() else self.only(np.flatnonzero(self.weights))

    def only(self, kept: np.ndarray) -> Self:
        """The sequences at these positions."""
        labels, weights = (
            self.labels[kept] if self.labels.width else self.labels,
            weights_at(self.weights, kept),
        )
        return replace(self, data=self.data[kept], labels=labels, groups=self.groups[kept], weights=weights)


def fit_network(settings: SequenceSettings, given: TrainingSet, seed: int, client: Any) -> FittedCTBN:
    sample = TrainingSample(settings.observation.prepared(given.data, client), seed, given.weights)
    variables = training_columns(settings, sample, given.labels, client)
    schema = settings.observation.schema(variables, settings.bins)
    no_labels = np.zeros((len(given.data), 0), np.intp)
    network, counts, training = learn_network(settings, sample, schema, no_labels, client)
    training = replace(training, group_column=given.group_column)
    levels = TrainingLevels.of(schema, given.data, no_labels, given.groups)
    fitted = FittedCTBN(network, counts, settings.initial_state, training, levels=levels)
    return with_norms(fitted, variables, given, seed, settings.n_jobs)


def fit_classifier(
    settings: SequenceSettings, given: TrainingSet, seed: int, client: Any
) -> FittedClassifier:
    sample = TrainingSample(settings.observation.prepared(given.data, client), seed, given.weights)
    variables = replace(training_columns(settings, sample, given.labels, client), classes=given.classes)
    validation = inner_validation(settings, variables, sample, given.groups)
    schema = (
        settings.observation.schema(variables, settings.bins) if validation is None else validation.schema
    )
    labels = schema.encode_labels(given.labels)
    network, counts, training = learn_network(settings, sample, schema, labels, client)
    training = replace(training, group_column=given.group_column)
    levels = TrainingLevels.of(schema, given.data, labels, given.groups)
    fitted = FittedClassifier(network, counts, settings.initial_state, training, levels=levels)
    return with_norms(
        refined(fitted, validation, given.data, settings.n_jobs), variables, given, seed, settings.n_jobs
    )


def refined(
    fitted: FittedClassifier, validation: InnerValidation | None, data: SequenceData, n_jobs: int | None
) -> FittedClassifier:
    """Add the refinement, where inner validation on these labelled sequences shows that it helps."""
    if validation is None:
        return fitted
    assert fitted.counts is not None
    cases = len(validation.examples.cases)
    evidence_size.check_together(fitted.network, fitted.initial_state, cases, "The learner 'auto'")
    refinement, shares = validation.refine(fitted.network, fitted.counts, fitted.initial_state, n_jobs)
    timing = TrainingTiming.of(data) if refinement is not None and refinement.trends else None
    return replace(fitted, refinement=refinement, shares=shares, timing=timing)


def add_sequences(settings: SequenceSettings, fitted: Fitted, given: TrainingSet, client: Any) -> Fitted:
    """Estimate the rates and tables again with more sequences."""
    if fitted.counts is None:
        raise DataError("This model was not fitted to data, so it has no counts to update. Use fit.")
    if fitted.network.by_gaps:
        raise DataError(
            'partial_fit cannot work with observed="visits" or with covariates, since their rates need all '
            "sequences at once. Call fit with the old and the new ones together."
        )
    schema, graph, data = fitted.schema, fitted.network.graph, given.data
    labels = fitted.label_states(given.labels, data)
    unseen.report(by_parts.unseen_states(schema, data, settings.n_jobs), "Time in them is not counted")
    rules = settings.jump_rules(schema)
    refuse_contradictions(schema, rules.stated, data, client)
    _warn_of_drift(fitted, Batch.sampled(data, labels, given.weights, given.groups))
    counts = fitted.counts + counts_of(schema, graph, data, labels, given.weights, settings.n_jobs, client)
    training = replace(
        fitted.training.with_more(len(data), given.total_weight), prior_jumps=settings.prior_jumps
    )
    counts = counts.only(rules.allowed(counts.moves))
    network = estimate_network(settings, schema, graph, counts)
    ranges = fitted.ranges
    if isinstance(fitted, FittedClassifier) and fitted.refinement is not None and fitted.refinement.trends:
        # The trend states still know only the old ranges, so prediction must go on warning outside them.
        warn(
            "This model predicts from trend states, which partial_fit does not update, so its predictions "
            "may hardly change. To learn from the new sequences, call adapt, or fit with the old and the new."
        )
    else:
        ranges = ranges.widened(schema, data)
    return replace(fitted, network=network, counts=counts, training=training, ranges=ranges)


def counts_of(
    schema: Schema,
    graph: Graph,
    data: SequenceData,
    labels: np.ndarray,
    weights: np.ndarray | None,
    n_jobs: int | None,
    client: Any = None,
) -> Counts:
    """The counts of sequences that may have states which the schema lacks. Time in those is left out."""
    source = statistics_source(
        data, schema, labels, n_jobs, client, unseen.sizes_with_unseen(schema), weights
    )
    return unseen.cropped(Counts.of(source, schema, graph), schema, graph)


def _warn_of_drift(fitted: FittedCTBN, batch: Batch) -> None:
    if len(batch.sequences) < detection.FEWEST_SEQUENCES:
        return
    nodes = detection.drifted(fitted.yardstick.findings(batch, _WARNING_LEVEL), _WARNING_LEVEL)
    if names := [fitted.schema.names[node] for node in nodes]:
        warn(
            f"The new sequences show drift in {listing(names)}. partial_fit mixes them with the earlier "
            "ones, so the model may fit neither. To follow the change, use adapt."
        )


def bootstrap_arcs(
    settings: SequenceSettings,
    schema: Schema,
    data: SequenceData,
    labels: np.ndarray,
    groups: np.ndarray,
    n_samples: int,
    seed: int,
) -> np.ndarray:
    """The share [parent, child] of bootstrap samples in which each arc is learned."""
    unseen.refuse(by_parts.unseen_states(schema, data, settings.n_jobs))

    def learn(chosen: np.ndarray) -> Graph:
        sample = TrainingSample(data[chosen], seed)
        task = learning_problem(settings, sample, schema, labels[chosen], None)
        if settings.observation.by_gaps:
            fitter = settings.observation.fitter(settings.jump_rules(schema), sample.data.load(), task)
            task = fitter.scoring(task, settings.n_jobs)
        return learned_graph(settings, task)

    return arc_shares(learn, groups, n_samples, seed)


def with_norms(
    fitted: Fitted, variables: TrainingColumns, given: TrainingSet, seed: int, n_jobs: int | None
) -> Fitted:
    """Add what is usual in the training data, by which strange sequences are known later."""
    assert fitted.counts is not None
    norms = Norms.learn(fitted.network, fitted.counts, given.data, given.groups, given.weights, seed, n_jobs)
    return replace(fitted, ranges=TrainingRanges.of(fitted.schema, variables.columns), norms=norms)


def training_columns(
    settings: SequenceSettings, sample: TrainingSample, labels: pl.DataFrame, client: Any
) -> TrainingColumns:
    named = restrictions.mentioned_names(settings.structure, settings.required_arcs, settings.forbidden_arcs)
    for setting in (settings.jumps, settings.absorbing):
        if isinstance(setting, Mapping):
            named.update(setting)
    named |= settings.observation.named_columns(sample.data)
    return TrainingColumns.of(
        sample.data,
        labels,
        settings.bins,
        settings.angles,
        named,
        sample.seed,
        client,
        sample.weights,
        settings.n_jobs,
    )


def inner_validation(
    settings: SequenceSettings, variables: TrainingColumns, sample: TrainingSample, groups: np.ndarray
) -> InnerValidation | None:
    """None unless the learner refines, and there are sequences enough to hold some out."""
    if not settings.refines or sample.total_weight < FEWEST_SEQUENCES or len(sample.data) == 1:
        return None
    if np.ptp(groups[sample.positions]) == 0:
        warn("All sequences are in one group, so inner validation ignores the groups.")
        groups = np.arange(len(sample.data))
    return InnerValidation.choose(variables, sample, groups, settings.n_jobs)


def learn_network(
    settings: SequenceSettings, sample: TrainingSample, schema: Schema, labels: np.ndarray, client: Any
) -> tuple[SequenceNetwork, Counts, TrainingRecord]:
    rules, observation = settings.jump_rules(schema), settings.observation
    if not observation.visits:
        refuse_contradictions(schema, rules.stated, sample.data, client)
        hint_at_visits(schema, sample.data)
    task = learning_problem(settings, sample, schema, labels, client)
    if observation.by_gaps:
        fitter = observation.fitter(rules, sample.data.load(), task, announce=True)
        task = fitter.scoring(task, settings.n_jobs)
        network, counts = fitter.network(
            learned_graph(settings, task), settings.estimate_prior, settings.n_jobs
        )
    else:
        network, counts = _counted_network(settings, rules, task)
    training = TrainingRecord(
        reading=dict(sample.data.reading),
        features_named=sample.data.features_named,
        time_unit=sample.data.time_unit,
        n_sequences=len(sample.data),
        total_weight=float(sample.total_weight),
        n_tests=task.tests,
        n_families=task.source.families,
        prior_jumps=settings.prior_jumps,
    )
    return network, counts, training


def _counted_network(
    settings: SequenceSettings, rules: JumpRules, task: LearningProblem
) -> tuple[SequenceNetwork, Counts]:
    """Learn the graph, and estimate its rates from counted jumps and times."""
    schema, graph = task.schema, learned_graph(settings, task)
    counts = Counts.of(task.source, schema, graph)
    is_searched = settings.structure is None
    if not settings.learner.shrinks and (is_searched or not settings.maximum_likelihood):
        uses_bde = is_searched and settings.learner.get_params().get("criterion") == "bde"
        settings.prior.question_scale(counts.moves, scores_arcs=uses_bde)
    rules.announce(counts.moves)
    counts = counts.only(rules.allowed(counts.moves))
    network = estimate_network(settings, schema, graph, counts)
    if settings.prior_jumps is None:
        report_flat_arcs(
            network, graph if isinstance(settings.structure, Mapping) else task.constraints.required
        )
    return network, counts


def learning_problem(
    settings: SequenceSettings, sample: TrainingSample, schema: Schema, labels: np.ndarray, client: Any
) -> LearningProblem:
    encoded = cache(lambda: sample.encoded(schema, labels, settings.n_jobs))
    listed = settings.jump_rules(schema).listed
    source = statistics_source(
        sample.data, schema, labels, settings.n_jobs, client, weights=sample.weights, allowed=listed
    )
    return LearningProblem(
        schema,
        source,
        labels,
        encoded,
        settings.constraints(schema),
        settings.prior,
        settings.initial_state,
        sample.seed,
        sample.weights,
    )


def learned_graph(settings: SequenceSettings, task: LearningProblem) -> Graph:
    if settings.structure is None:
        task.constraints = restrictions.without_constants(task.schema, task.constraints)
        graph = settings.learner.learn(task)
    else:
        graph = restrictions.fixed_graph(task.schema, settings.structure, task.constraints)
    if settings.max_component is None:
        return graph
    capped = decompose(task, graph, settings.max_component)
    if settings.structure is not None and capped != graph:
        raise DataError("The given structure connects more labels than max_component. Change one of the two.")
    return capped


def estimate_network(
    settings: SequenceSettings, schema: Schema, graph: Graph, counts: Counts
) -> SequenceNetwork:
    prior = settings.estimate_prior
    if prior is None:
        return SequenceNetwork.estimate(schema, graph, counts, shrunk_rates, shrunk_table)
    network = SequenceNetwork.estimate(schema, graph, counts, prior.rates, prior.table)
    # The paper knows no absorbing states, and its predictions use the prior's ways out of them.
    exits = {
        node: prior.rates(counted.only(listed & ~counted.has_rate)) * ~counted.has_rate
        for node, (counted, listed) in enumerate(
            zip(counts.moves, settings.jump_rules(schema).listed, strict=True)
        )
        if (listed & ~counted.has_rate).any()
    }
    return replace(network, prior_exits=exits)

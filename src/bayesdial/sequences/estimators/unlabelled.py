"""Fit a classifier to sequences whose labels are partly unknown."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn, warnings_held
from bayesdial.graphs import dag
from bayesdial.graphs.constraints import Constraints
from bayesdial.graphs.dag import Graph
from bayesdial.graphs.elimination import Product
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.counting.training import TrainingSample
from bayesdial.sequences.estimators import fitting
from bayesdial.sequences.estimators.fitting import SequenceSettings, TrainingSet
from bayesdial.sequences.estimators.hidden_fitting import DEFAULT_MAX_ITER, DEFAULT_TOL, HiddenTraining
from bayesdial.sequences.fitted.classifier import FittedClassifier
from bayesdial.sequences.hidden.label_em import LabelEM
from bayesdial.sequences.inference.posterior import label_marginals
from bayesdial.sequences.learning.auto import Auto
from bayesdial.sequences.learning.base import Learner
from bayesdial.sequences.learning.scores import CRITERIA
from bayesdial.sequences.model.network import Counts, SequenceNetwork
from bayesdial.sequences.model.shrinkage import shrunk_rates, shrunk_table
from bayesdial.sequences.refinement.folds import FOLDS, Folds, HeldOutTerm
from bayesdial.sequences.states.labels import partly_known
from bayesdial.sequences.states.schema import UNKNOWN, Schema
from bayesdial.tables.columns.numbers import nan_as_null

# In standard errors.
_MARGIN = 1.0


def has_unknown_labels(labels: pl.DataFrame) -> bool:
    return any(nan_as_null(label).has_nulls() for label in labels)


def fit_partly_labelled(
    settings: SequenceSettings, given: TrainingSet, seed: int, client: Any
) -> FittedClassifier:
    """Learn by EM, unless that predicts the known labels worse than leaving the other sequences out."""
    labels = pl.DataFrame([nan_as_null(label) for label in given.labels])
    _check_possible(settings, labels)
    is_complete = labels.select(pl.all_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    # The gaps are filled only to list every class, also one that no complete row has.
    classes = labels.fill_null(strategy="forward").fill_null(strategy="backward")
    if given.classes is not None:
        classes = pl.concat([classes, given.classes])
    complete = replace(given, labels=labels, classes=classes).only(np.flatnonzero(is_complete))

    sample = TrainingSample(given.data, seed, given.weights)
    labelled = TrainingSample(complete.data, seed, complete.weights)
    variables = replace(fitting.training_columns(settings, sample, complete.labels, client), classes=classes)
    validation = fitting.inner_validation(settings, variables, labelled, complete.groups)
    schema = variables.schema() if validation is None else validation.schema
    known = partly_known(schema, labels)
    chosen = np.union1d(sample.positions, np.flatnonzero(is_complete)[labelled.positions])
    with warnings_held():
        # Its warnings would be about a few of the sequences.
        alone, alone_counts, _ = fitting.learn_network(settings, labelled, schema, known[is_complete], client)
    training = HiddenTraining.of(settings, given, schema, known, chosen)
    if not _takes_expected_counts(settings.learner):
        settings = replace(settings, structure=dag.to_names(alone.graph, schema.names))
    constraints = training.constraints(schema)
    found = _by_em(training, schema, constraints, alone.graph)
    network, counts, record = training.final_network(found, settings, constraints, seed)

    if len(complete.data) >= FOLDS:
        cases = Cases(labelled.encoded(schema, known[is_complete], settings.n_jobs), schema.sizes)
        folds = Folds.deal(complete.groups[labelled.positions], seed, cases.data.weights)
        with_all = _held_out_errors(network, counts, settings.initial_state, cases, folds)
        without = _held_out_errors(alone, alone_counts, settings.initial_state, cases, folds)
        if _is_harm(with_all - without, cases.data.weights_or_ones):
            warn(
                f"The {len(given.data) - len(complete.data):,} sequences with unknown labels are left out: "
                "with them the known labels were predicted worse, so the classes are not the main way in "
                "which these sequences differ. Label more of them."
            )
            return fitting.fit_classifier(settings, complete, seed, client)
    fitted = FittedClassifier(network, counts, settings.initial_state, record)
    fitted = fitting.refined(fitted, validation, complete.data, settings.n_jobs)
    return fitting.with_norms(fitted, variables, given, seed, settings.n_jobs)


def _check_possible(settings: SequenceSettings, labels: pl.DataFrame) -> None:
    if settings.observation.by_gaps:
        raise DataError(
            'Unknown labels cannot work with observed="visits" or with covariates. '
            "Fill the labels in, or leave those sequences out."
        )
    for label in labels:
        if label.null_count() == len(label):
            raise DataError(
                f"The label {label.name!r} is missing for every sequence. Give it for some of each class. "
                "To find types with no labels, use CTBNMixture (bayesdial cluster-sequences)."
            )
        if label.has_nulls() and label.drop_nulls().n_unique() == 1:
            message = (
                f"The label {label.name!r} is {label.drop_nulls()[0]!r} wherever it is not missing, so it "
                "has one class. If an empty cell is a class, such as 'no', fill it in. If it is unknown, "
                "label some sequences of each class."
            )
            if labels.width == 1:
                raise DataError(message)
            warn(message)
    if labels.drop_nulls().is_empty():
        raise DataError("Every sequence has a missing label. Give all the labels of at least a few of them.")


def _takes_expected_counts(learner: Learner) -> bool:
    """Tests of independence and conditional scores need labels that were seen."""
    return isinstance(learner, Auto) or learner.get_params().get("criterion") in CRITERIA


def _by_em(
    training: HiddenTraining, schema: Schema, constraints: Constraints, graph: Graph
) -> SequenceNetwork:
    """Start from the known labels: once with their own `graph`, and once with arcs from every label."""
    part = training.part
    assert part.known is not None
    em = LabelEM(part, training.prior, constraints, DEFAULT_TOL, DEFAULT_MAX_ITER)
    has_label = (part.known != UNKNOWN).any(axis=1)
    known_only = replace(part.without_evidence(schema), weights=part.weights * has_label)
    graphs = dict.fromkeys([graph, em.with_all_labels(schema, graph)])
    fits = [em.improve(em.em(em.estimated(known_only, start))) for start in graphs]
    return em.finished(min(fits, key=lambda fit: fit.bic)).network


def _held_out_errors(
    network: SequenceNetwork, counts: Counts, initial_state: bool, cases: Cases, folds: Folds
) -> np.ndarray:
    """The labels' Brier scores [case] in labelled `cases`, each predicted without the counts of its fold."""
    factors = [
        HeldOutTerm.estimate(network, counts, term, cases, folds, shrunk_rates, shrunk_table).factor(cases)
        for term in network.terms(initial_state)
    ]
    marginals = label_marginals(Product(factors, network.schema.label_sizes, len(cases)))
    errors = [
        ((chances - np.eye(chances.shape[1])[truth]) ** 2).sum(axis=1)
        for chances, truth in zip(marginals, cases.data.labels.T, strict=True)
    ]
    return np.asarray(np.sum(errors, axis=0))


def _is_harm(rises: np.ndarray, weights: np.ndarray) -> bool:
    """Do the errors rise [case] by more than chance?

    The margin also allows for the graph of the labelled sequences, which was chosen on these same cases.
    """
    mean = np.average(rises, weights=weights)
    standard_error = np.sqrt(np.average((rises - mean) ** 2, weights=weights) / len(rises))
    return bool(mean > _MARGIN * standard_error)

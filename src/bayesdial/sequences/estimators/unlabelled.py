"""Fit a classifier to sequences whose labels are partly unknown."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn, warnings_held
from bayesdial.graphs import dag
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.counting.training import TrainingSample
from bayesdial.sequences.estimators import fitting
from bayesdial.sequences.estimators.fitting import SequenceSettings, TrainingSet
from bayesdial.sequences.estimators.hidden_fitting import DEFAULT_MAX_ITER, DEFAULT_TOL, HiddenTraining
from bayesdial.sequences.fitted.classifier import FittedClassifier
from bayesdial.sequences.hidden.known_labels import KnownLabels
from bayesdial.sequences.hidden.label_em import LabelEM
from bayesdial.sequences.learning.auto import Auto
from bayesdial.sequences.learning.base import Learner
from bayesdial.sequences.learning.scores import CRITERIA
from bayesdial.sequences.refinement.folds import Folds
from bayesdial.sequences.states.labels import fully_labelled, partly_known
from bayesdial.tables.columns.numbers import nan_as_null
from bayesdial.tables.table import listing

# With more combinations of the labels, a few sequences are too few to start a feature under each.
_MOST_COMBINATIONS = 32


def has_unknown_labels(labels: pl.DataFrame) -> bool:
    return any(nan_as_null(label).has_nulls() for label in labels)


def fit_partly_labelled(
    settings: SequenceSettings, given: TrainingSet, seed: int, client: Any
) -> FittedClassifier:
    """Learn by EM, unless that predicts the known labels worse than leaving the other sequences out."""
    labels = pl.DataFrame([nan_as_null(label) for label in given.labels])
    _check_possible(settings, labels)
    rows = fully_labelled(labels)
    # The gaps are filled only to list every class, also one that no complete row has.
    classes = labels.fill_null(strategy="forward").fill_null(strategy="backward")
    if given.classes is not None:
        classes = pl.concat([classes, given.classes])
    complete = replace(given, labels=labels, classes=classes).only(rows)

    sample = TrainingSample(given.data, seed, given.weights)
    labelled = TrainingSample(complete.data, seed, complete.weights)
    variables = replace(fitting.training_columns(settings, sample, complete.labels, client), classes=classes)
    validation = fitting.inner_validation(settings, variables, labelled, complete.groups)
    schema = variables.schema() if validation is None else validation.schema
    known = partly_known(schema, labels)
    chosen = np.union1d(sample.positions, rows[labelled.positions])
    with warnings_held():
        # Its warnings would be about a few of the sequences.
        alone, alone_counts, _ = fitting.learn_network(settings, labelled, schema, known[rows], client)
    training = HiddenTraining.of(settings, given, schema, known, chosen, client)
    if not _takes_expected_counts(settings.learner):
        settings = replace(settings, structure=dag.to_names(alone.graph, schema.names))
    constraints = training.constraints(schema)
    cases = Cases(labelled.encoded(schema, known[rows], settings.n_jobs), schema.sizes)
    folds = Folds.deal(complete.groups[labelled.positions], seed, cases.data.weights)

    check = KnownLabels(cases, folds, settings.initial_state)
    rivals = check.rivals(alone, alone_counts, validation)

    def left_out() -> FittedClassifier:
        warn(
            f"The {len(given.data) - len(complete.data):,} sequences with unknown labels are left out, "
            "because learning from them predicted the known labels worse. They help only where the classes' "
            "rates are the main way in which sequences differ. To do better, label more of them."
        )
        return fitting.fit_classifier(settings, complete, seed, client)

    em = LabelEM(training.part, training.prior, constraints, DEFAULT_TOL, DEFAULT_MAX_ITER)
    start = training.part.known_labels_alone(schema)
    fits = [em.em(em.estimated(start, alone.graph))]
    # EM that strays with the labels' own graph is not worth the searches, which cost far more.
    if check.is_beaten(rivals, fits[0].network, fits[0].expectation.counts.only(training.prior.allowed)):
        return left_out()
    # A few labels may not show all their arcs, and EM cannot find a label that has none.
    wider = em.with_all_labels(schema, alone.graph)
    if wider != alone.graph and schema.configurations(schema.label_nodes) <= _MOST_COMBINATIONS:
        fits.append(em.em(em.estimated(start, wider)))
    best = em.finished(min(map(em.improve, fits), key=lambda fit: fit.bic))
    network, counts, record = training.final_network(best.network, settings, constraints, seed)
    if check.is_beaten(rivals, network, counts):
        return left_out()
    if doubtful := check.unconfirmed(network, counts, seed):
        warn(
            f"The {len(cases):,} labelled sequences do not confirm what was learned about "
            f"{listing(doubtful)}. The unlabelled ones may fall in groups that are not its classes, and the "
            "probabilities would then be confident and wrong. Label more sequences of each class."
        )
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

"""The baseline of one separate classifier for each label, known as binary relevance."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, clone

from bayesdial.graphs.constraints import listed_arcs
from bayesdial.graphs.dag import listed_parents
from bayesdial.sequences.data.container import SequenceData
from bayesdial.sequences.estimators.classifier import CTBNClassifier
from bayesdial.sequences.fitted.classifier import FittedClassifier
from bayesdial.sequences.results.frames import predictions_frame
from bayesdial.sequences.results.metrics import Assessment, Metrics
from bayesdial.sequences.states.class_weights import rules_by_label
from bayesdial.sequences.states.schema import Schema, find_column


@dataclass(frozen=True, eq=False)
class SeparateClassifiers:
    """Classifiers of one label each. A combination's probability is the product of theirs."""

    members: tuple[FittedClassifier, ...]

    @property
    def schema(self) -> Schema:
        return Schema((), tuple(member.schema.labels[0] for member in self.members))

    def predict_table(self, X: SequenceData, n_jobs: int | None, finished: bool) -> pl.DataFrame:
        return self._table(X, self._marginals(X, n_jobs, finished))

    def assess(self, X: SequenceData, y: pl.DataFrame, n_jobs: int | None) -> Assessment:
        marginals, truth = self._marginals(X, n_jobs, finished=True), self.schema.encode_labels(y)
        squares, of_truth = np.ones(len(X)), np.ones(len(X))
        for chances, states in zip(marginals, truth.T, strict=True):
            squares *= (chances**2).sum(axis=1)
            # A class that training lacked matches no column, and so has probability zero.
            of_truth *= (chances * (states[:, None] == np.arange(chances.shape[1]))).sum(axis=1)
        brier = squares - 2 * of_truth + 1
        return Assessment(self._table(X, marginals), brier, Metrics.of(truth, _best(marginals), brier))

    def _marginals(self, X: SequenceData, n_jobs: int | None, finished: bool) -> list[np.ndarray]:
        """For each label, probabilities [sequence, class]."""
        return [member.predict_proba(X, n_jobs=n_jobs, finished=finished)[0] for member in self.members]

    def _table(self, X: SequenceData, marginals: list[np.ndarray]) -> pl.DataFrame:
        probability = np.prod([chances.max(axis=1) for chances in marginals], axis=0)
        return predictions_frame(self.schema, [X.id_column], _best(marginals), probability, marginals)


class BinaryRelevance(BaseEstimator):
    """Fits a copy of `classifier` to each label. It has as much of a classifier's face as `evaluate` uses."""

    def __init__(self, classifier: CTBNClassifier) -> None:
        self.classifier = classifier

    @property
    def n_jobs(self) -> int | None:
        return self.classifier.n_jobs

    def fit(self, X: SequenceData, y: pl.DataFrame, groups: Any, client: Any) -> Self:
        members = tuple(
            _for_label(self.classifier, y, label).fit(X, y[[label]], groups, client).fitted_
            for label in y.columns
        )
        self.fitted_ = SeparateClassifiers(members)
        self.n_tests_ = sum(member.training.n_tests for member in members)
        self.n_families_ = sum(member.training.n_families for member in members)
        return self

    def assess(self, X: SequenceData, y: pl.DataFrame) -> Assessment:
        return self.fitted_.assess(X, y, self.n_jobs)


def _best(marginals: list[np.ndarray]) -> np.ndarray:
    """The most probable states [sequence, label]."""
    return np.column_stack([chances.argmax(axis=1) for chances in marginals])


def _for_label(classifier: CTBNClassifier, y: pl.DataFrame, label: str) -> CTBNClassifier:
    """A copy without the arcs and class weights that concern the other labels."""
    others = set(y.columns) - {label}
    copy: CTBNClassifier = clone(classifier)
    for setting in ("required_arcs", "forbidden_arcs"):
        arcs = listed_arcs(getattr(classifier, setting))
        copy.set_params(**{setting: [arc for arc in arcs if others.isdisjoint(arc)] or None})
    if isinstance(classifier.structure, Mapping):
        copy.structure = {
            child: [parent for parent in listed_parents(parents) if parent not in others]
            for child, parents in classifier.structure.items()
            if child not in others
        }
    if classifier.class_weight is not None:
        rules = rules_by_label(classifier.class_weight, y.columns)
        own = {name: rule for name, rule in rules.items() if find_column(y, name, "label").name == label}
        copy.class_weight = own or None
    return copy

"""A fitted classifier of event sequences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from bayesdial.graphs import dag
from bayesdial.graphs.elimination import Product
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.data.container import SequenceData, sequence_at
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.inference import by_parts, unseen
from bayesdial.sequences.inference.explanation import Explanation, explain
from bayesdial.sequences.inference.posterior import (
    Predictor,
    best_and_marginals,
    brier_scores,
    label_marginals,
)
from bayesdial.sequences.refinement.factors import Refinement
from bayesdial.sequences.results import frames
from bayesdial.sequences.results.metrics import Assessment, Metrics
from bayesdial.sequences.states import labels as label_forms
from bayesdial.sequences.states.pairing import SequenceKeys


@dataclass(frozen=True, eq=False)
class FittedClassifier(FittedCTBN):
    """A network with labels. `CTBNClassifier` describes the methods and their arguments.

    Attributes:
        refinement: What corrects the network's predictions, or None if the network predicts alone.
        one_label: The labels were given as one flat column, so predictions come back as one.
    """

    refinement: Refinement | None = None
    one_label: bool = False

    @property
    def predictor(self) -> Predictor:
        return Predictor(self.network, self.initial_state, self.refinement)

    @property
    def classes(self) -> list[np.ndarray]:
        """Each label's values, in the order of its states."""
        return [pl.Series(label.values).to_numpy() for label in self.schema.labels]

    def label_table(self, label: str) -> pl.DataFrame:
        node = self.schema.label_nodes[dag.node_index(self.labels, label, "The call")]
        return frames.table_frame(self.network, node)

    def label_states(self, y: Any, data: SequenceData) -> np.ndarray:
        """The states [sequence, label] of the user's labels. A value that training lacked is refused."""
        return label_forms.label_states(
            self.schema, label_forms.label_frame(y, SequenceKeys.of(data), self.labels)
        )

    def predict(self, X: Any, known: Any = None, n_jobs: int | None = 1) -> np.ndarray:
        """The most probable values [sequence, label]."""
        return frames.label_array(self.schema, self._best_states(self.prepare(X), known, n_jobs))

    def predict_proba(self, X: Any, known: Any = None, n_jobs: int | None = 1) -> list[np.ndarray]:
        """For each label, probabilities [sequence, class]."""
        return self._ask(self.prepare(X), known, lambda posterior, _: label_marginals(posterior), n_jobs)

    def predict_table(self, X: Any, known: Any = None, n_jobs: int | None = 1) -> pl.DataFrame:
        data = self.prepare(X)
        best, probability, *marginals = self._ask(
            data, known, lambda posterior, _: best_and_marginals(posterior), n_jobs
        )
        return frames.predictions_frame(self.schema, [data.id_column], best, probability, marginals)

    def predict_proba_over_time(self, X: Any, known: Any = None, n_jobs: int | None = 1) -> pl.DataFrame:
        data = self.prepare(X)
        times, best, probability, *marginals = by_parts.beliefs_by_row(
            self.predictor, data, self._known_states(known, data), n_jobs
        )
        sequence_of_row = np.repeat(np.arange(len(data)), data.lengths)
        keys = [data.id_column.gather(sequence_of_row), pl.Series("time", times)]
        return frames.predictions_frame(self.schema, keys, best, probability, marginals)

    def explain(self, X: Any, index: int = 0, against: Mapping[str, Any] | None = None) -> Explanation:
        sequence, predictor = sequence_at(self.prepare(X), index), self.predictor
        encoded = self.schema.encode(sequence, features=predictor.features)
        unseen.report(unseen.states_in(self.schema, sequence, encoded), unseen.NO_EVIDENCE)
        rival = self._known_states(against, sequence)
        return explain(predictor, Cases(encoded, self.schema.sizes), sequence.id_column[0], rival)

    def assess(self, X: Any, y: Any, n_jobs: int | None = 1) -> Assessment:
        data, y = self.labelled(X, y)
        truth = self._true_states(y, data)

        def measure(posterior: Product, positions: np.ndarray) -> Sequence[np.ndarray]:
            return [brier_scores(posterior, truth[positions]), *best_and_marginals(posterior)]

        brier, best, probability, *marginals = self._ask(data, None, measure, n_jobs)
        table = frames.predictions_frame(self.schema, [data.id_column], best, probability, marginals)
        return Assessment(table, brier, Metrics.of(truth, best, brier))

    def all_labels_right(self, X: Any, y: Any, n_jobs: int | None = 1) -> np.ndarray:
        """For each sequence, whether the prediction is `y` in every label."""
        data, y = self.labelled(X, y)
        right: np.ndarray = self._true_states(y, data) == self._best_states(data, None, n_jobs)
        return np.asarray(right.all(axis=1))

    def to_dict(self) -> dict[str, Any]:
        refinement = None if self.refinement is None else self.refinement.to_dict()
        return super().to_dict() | {"one_label": self.one_label, "refinement": refinement}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        fitted = replace(super().from_dict(data), one_label=bool(data["one_label"]))
        if data["refinement"] is None:
            return fitted
        terms = fitted.network.terms(fitted.initial_state)
        return replace(fitted, refinement=Refinement.from_dict(data["refinement"], fitted.schema, terms))

    def _true_states(self, y: Any, data: SequenceData) -> np.ndarray:
        """States [sequence, label] to judge predictions by. A value that training lacked is never right."""
        return self.schema.encode_labels(label_forms.label_frame(y, SequenceKeys.of(data), self.labels))

    def _known_states(self, known: Any, data: SequenceData) -> np.ndarray | None:
        """The states [sequence, label] of the labels that the user gives, and UNKNOWN for the rest."""
        if known is None or (isinstance(known, Mapping) and not known):
            return None
        frame = label_forms.label_frame(
            known, SequenceKeys.of(data), self.labels, complete=False, what="known labels"
        )
        return label_forms.partly_known(self.schema, frame)

    def _best_states(self, data: SequenceData, known: Any, n_jobs: int | None) -> np.ndarray:
        (best,) = self._ask(data, known, lambda posterior, _: [posterior.best()], n_jobs)
        return best

    def _ask(
        self, data: SequenceData, known: Any, question: by_parts.Question, n_jobs: int | None
    ) -> list[np.ndarray]:
        return by_parts.answers(self.predictor, data, self._known_states(known, data), question, n_jobs)

"""A fitted classifier of event sequences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.graphs import dag
from bayesdial.graphs.elimination import Product
from bayesdial.sequences.anomalies.timing import TrainingTiming
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.data.container import SequenceData, sequence_at
from bayesdial.sequences.evidence.shares import shares_frame
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.fitted.drawn_shares import drawn_shares
from bayesdial.sequences.inference import by_parts, unseen
from bayesdial.sequences.inference.explanation import Explanation, explain
from bayesdial.sequences.inference.posterior import (
    Predictor,
    best_and_marginals,
    brier_scores,
    label_marginals,
)
from bayesdial.sequences.refinement.stages import Refinement
from bayesdial.sequences.results import frames
from bayesdial.sequences.results.metrics import Assessment, Metrics
from bayesdial.sequences.states import labels as label_forms
from bayesdial.sequences.states.pairing import SequenceKeys
from bayesdial.storage.model_file import finite_array


@dataclass(frozen=True, eq=False)
class FittedClassifier(FittedCTBN):
    """A network with labels. `CTBNClassifier` describes the methods and their arguments.

    Attributes:
        refinement: What corrects the network's predictions, or None if the network predicts alone.
        one_label: The labels were given as one flat column, so predictions come back as one.
        shares: Each feature's share of the held-out evidence [feature, label]; None if none was held out.
        timing: How the training sequences were timed; None if no trend states are read.
    """

    refinement: Refinement | None = None
    one_label: bool = False
    shares: np.ndarray | None = None
    timing: TrainingTiming | None = None

    @property
    def predictor(self) -> Predictor:
        return Predictor(self.network, self.initial_state, self.refinement)

    @cached_property
    def evidence(self) -> pl.DataFrame:
        shares = drawn_shares(self, self.predictor) if self.shares is None else self.shares
        return shares_frame(self.schema, shares)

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

    def predict(
        self, X: Any, known: Any = None, n_jobs: int | None = 1, *, finished: bool = True, client: Any = None
    ) -> np.ndarray:
        """The most probable values [sequence, label]."""
        return frames.label_array(
            self.schema, self._best_states(self.prepare(X), known, finished, n_jobs, client)
        )

    def predict_proba(
        self, X: Any, known: Any = None, n_jobs: int | None = 1, *, finished: bool = True, client: Any = None
    ) -> list[np.ndarray]:
        """For each label, probabilities [sequence, class]."""
        return self._ask(
            self.prepare(X), known, lambda posterior, _: label_marginals(posterior), finished, n_jobs, client
        )

    def predict_table(
        self, X: Any, known: Any = None, n_jobs: int | None = 1, *, finished: bool = True, client: Any = None
    ) -> pl.DataFrame:
        data = self.prepare(X)
        best, probability, *marginals = self._ask(
            data, known, lambda posterior, _: best_and_marginals(posterior), finished, n_jobs, client
        )
        return frames.predictions_frame(self.schema, [data.id_column], best, probability, marginals)

    def predict_proba_over_time(
        self, X: Any, known: Any = None, n_jobs: int | None = 1, *, finished: bool = True, client: Any = None
    ) -> pl.DataFrame:
        data = self.prepare(X)
        self._check(finished, every_row=True)
        self._warn_if_unlike_training(data, finished, client)
        times, best, probability, *marginals = by_parts.beliefs_by_row(
            self.predictor, data, self._known_states(known, data), finished, n_jobs, client
        )
        sequence_of_row = np.repeat(np.arange(len(data)), data.lengths)
        keys = [data.id_column.gather(sequence_of_row), pl.Series("time", times)]
        return frames.predictions_frame(self.schema, keys, best, probability, marginals)

    def explain(
        self,
        X: Any,
        index: int = 0,
        against: Mapping[str, Any] | None = None,
        *,
        label: str | None = None,
        finished: bool = True,
    ) -> Explanation:
        sequence, predictor = sequence_at(self.prepare(X), index), self.predictor
        self._check(finished)
        self._warn_if_unlike_training(sequence, finished)
        encoded = self.schema.encode(sequence, features=predictor.features)
        unseen.report(unseen.states_in(self.schema, sequence, encoded), unseen.NO_EVIDENCE)
        rival = self._known_states(against, sequence)
        case = Cases(encoded, self.schema.sizes, finished=finished, frame=sequence.frame)
        chosen = None if label is None else dag.node_index(self.labels, label, "label")
        return explain(predictor, case, sequence.id_column[0], rival, chosen, self.training.time_unit)

    def assess(self, X: Any, y: Any, n_jobs: int | None = 1, *, finished: bool = True) -> Assessment:
        data, y = self.labelled(X, y)
        truth = self._true_states(y, data)

        def measure(posterior: Product, positions: np.ndarray) -> Sequence[np.ndarray]:
            return [brier_scores(posterior, truth[positions]), *best_and_marginals(posterior)]

        brier, best, probability, *marginals = self._ask(data, None, measure, finished, n_jobs)
        table = frames.predictions_frame(self.schema, [data.id_column], best, probability, marginals)
        return Assessment(table, brier, Metrics.of(truth, best, brier))

    def all_labels_right(self, X: Any, y: Any, n_jobs: int | None = 1) -> np.ndarray:
        """For each sequence, whether the prediction is `y` in every label."""
        data, y = self.labelled(X, y)
        right: np.ndarray = self._true_states(y, data) == self._best_states(data, None, True, n_jobs)
        return np.asarray(right.all(axis=1))

    def warn_if_only_for_finished(self) -> None:
        """For whoever is about to ask about running sequences."""
        if self.refinement is not None and self.refinement.running is None:
            warn(
                "This model is from an older release and learned only from finished sequences, so it can be "
                "far too sure about running ones. Fit it again."
            )

    def to_dict(self) -> dict[str, Any]:
        refinement = None if self.refinement is None else self.refinement.to_dict()
        return super().to_dict() | {
            "one_label": self.one_label,
            "refinement": refinement,
            "shares": self.shares,
            "timing": None if self.timing is None else self.timing.to_dict(),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        fitted = replace(super().from_dict(data), one_label=bool(data["one_label"]))
        if data.get("shares") is not None:
            shares = finite_array(data["shares"]).reshape(len(fitted.features), len(fitted.labels))
            if ((shares < 0) | (shares > 1)).any():
                raise ValueError("its shares of the evidence are not between 0 and 1")
            fitted = replace(fitted, shares=shares)
        if data.get("timing") is not None:
            fitted = replace(fitted, timing=TrainingTiming.from_dict(data["timing"]))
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

    def _best_states(
        self, data: SequenceData, known: Any, finished: bool, n_jobs: int | None, client: Any = None
    ) -> np.ndarray:
        (best,) = self._ask(data, known, lambda posterior, _: [posterior.best()], finished, n_jobs, client)
        return best

    def _ask(
        self,
        data: SequenceData,
        known: Any,
        question: by_parts.Question,
        finished: bool,
        n_jobs: int | None,
        client: Any = None,
    ) -> list[np.ndarray]:
        self._check(finished)
        self._warn_if_unlike_training(data, finished, client)
        return by_parts.answers(
            self.predictor, data, self._known_states(known, data), question, finished, n_jobs, client
        )

    def _warn_if_unlike_training(self, data: SequenceData, finished: bool, client: Any = None) -> None:
        self.ranges.warn_if_outside(self.schema, data, client)
        if self.timing is not None:
            self.timing.warn_if_unlike(data, finished, client)

    def _check(self, finished: bool, every_row: bool = False) -> None:
        """Refuse a `finished` that is no yes or no, and warn where the answers cannot be trusted."""
        if not isinstance(finished, bool | np.bool_):
            raise DataError(
                f"finished is {finished!r}. Give True, or False if the sequences are still running."
            )
        if every_row or not finished:
            self.warn_if_only_for_finished()

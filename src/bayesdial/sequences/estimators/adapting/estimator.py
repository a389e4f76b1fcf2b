"""The methods of `CTBN` and `CTBNClassifier` for data that changes as time goes by."""

from abc import abstractmethod
from functools import partial
from numbers import Integral
from typing import Any, Self

import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.output import table_output
from bayesdial.sequences.data.container import SequenceData
from bayesdial.sequences.drift.detection import LEVEL, Batch, batch_slices, numbered
from bayesdial.sequences.drift.levels import FEWEST_SEQUENCES
from bayesdial.sequences.drift.recent import DEFAULT_MEMORY
from bayesdial.sequences.estimators.adapting.following import adapted, with_first_batch
from bayesdial.sequences.estimators.base import SequenceModel
from bayesdial.sequences.estimators.fitting import Fitted, TrainingSet
from bayesdial.sequences.reading import read_sequences
from bayesdial.sequences.states.class_weights import BALANCED, ClassWeight, rules_by_label, weighted_by_class
from bayesdial.sequences.states.labels import label_frame, with_labels
from bayesdial.sequences.states.pairing import SequenceKeys


class AdaptiveModel(SequenceModel[Fitted]):
    """A sequence model that can tell when its data has changed, and follow."""

    @abstractmethod
    def fit(self, *arguments: Any, **keywords: Any) -> Self: ...

    @table_output
    def drift(
        self,
        X: Any,
        y: Any = None,
        *,
        groups: Any = None,
        level: float = LEVEL,
        reasons: bool = False,
        batch_size: int | None = None,
    ) -> pl.DataFrame:
        """Which nodes behave differently in these sequences than in training: node, p_value, drifted.

        With labels `y`, each feature is judged given them, and the labels get rows too. `groups` marks
        related sequences. Without drift, any node is marked with a chance of about `level`. With `reasons`,
        a column "reason" says what each marked node did. With a `batch_size`, so many sequences at a time
        are tested, in their order, and a first column "batch" counts from 1.
        """
        fitted = self.fitted_
        data, y = fitted.labelled(X, y)
        if y is None or not fitted.labels:
            if self._class_weight is not None:
                warn("This model weighs its classes, so without labels it may see false drift. Give y.")
            given, labels = self._training_set(data, pl.DataFrame(), groups, None), None
        else:
            rules = rules_by_label(self._class_weight, fitted.labels) if self._class_weight else {}
            given = self._batch(data, y, groups, None, complete=BALANCED in rules.values())
            labels = fitted.label_states(given.labels, given.data)
        tables = [
            fitted.drift(Batch.sampled(given.data, labels, given.weights, given.groups, part), level, reasons)
            for part in batch_slices(len(given.data), batch_size)
        ]
        if labels is None and fitted.labels and any(table["drifted"].any() for table in tables):
            warn(
                "Without labels, a sound sensor can be marked: a new mix of classes also looks like drift, "
                "and faulty sensors can pass for another class. Confirm the marks with labelled sequences."
            )
        return tables[0] if batch_size is None else numbered(tables)

    def adapt(
        self,
        X: Any,
        y: Any = None,
        *,
        groups: Any = None,
        sample_weight: Any = None,
        memory: int = DEFAULT_MEMORY,
    ) -> Self:
        """Learn from the next batch of a stream. If the model is not fitted, this is `fit`.

        Nodes that have not changed add the batch to their counts. The others learn their parents, rates and
        cuts again from the data since their change, and `changes_` names them. Columns may come and go.
        The model keeps its latest sequences, at most `memory` of them, and saves them with itself.
        """
        if not (isinstance(memory, Integral) and memory >= FEWEST_SEQUENCES):
            raise DataError(f"memory is {memory!r}. Give a number of sequences from {FEWEST_SEQUENCES}.")
        settings = self._checked_settings()
        if settings.observation.by_gaps:
            raise DataError(
                'adapt cannot work with observed="visits" or with covariates, since their rates need all '
                "sequences at once. Call fit with the recent ones."
            )
        if not self.__sklearn_is_fitted__():
            data, y = with_labels(X, y)
            self.fit(data, y, groups=groups, sample_weight=sample_weight)
            given = self._batch(data, y, groups, sample_weight, complete=True)
            self._fitted = with_first_batch(self.fitted_, given, memory)
            return self
        fitted = self.fitted_
        if fitted.counts is None:
            raise DataError("This model was not fitted to data, so it has nothing to adapt. Use fit.")
        data, y = with_labels(X, y, self._read_any_columns, fitted.labels)
        given = self._batch(fitted.prepare(data), y, groups, sample_weight, complete=False)
        self._fitted = adapted(settings, fitted, given, self._seed, memory)
        return self

    @property
    @table_output
    def changes_(self) -> pl.DataFrame:
        """What `adapt` has found: batch (its calls, counted from 1), node and reason."""
        stream = self.fitted_.stream
        columns = {"batch": pl.Int64, "node": pl.String, "reason": pl.String}
        return pl.DataFrame([] if stream is None else list(stream.changes), columns, orient="row")

    @property
    def _class_weight(self) -> ClassWeight:
        return getattr(self, "class_weight", None)

    def _read_any_columns(self, source: Any, **keywords: Any) -> Any:
        return self.fitted_.read_changing(partial(read_sequences, source), **keywords)

    def _batch(
        self, data: SequenceData, y: Any, groups: Any, sample_weight: Any, complete: bool
    ) -> TrainingSet:
        names = self.fitted_.labels
        labels = label_frame(y, SequenceKeys.of(data), names) if names else pl.DataFrame()
        given = self._training_set(data, labels, groups, sample_weight)
        weights = weighted_by_class(self._class_weight, given.labels, given.weights, complete)
        return TrainingSet(given.data, given.labels, given.groups, weights).without_weightless()

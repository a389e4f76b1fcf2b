"""How early can we tell? Judge predictions from the beginnings of sequences that are still running."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.evaluation.binary_relevance import BinaryRelevance
from bayesdial.evaluation.label_scores import LabelGuesses, class_counts, guesses_by_frequency, guesses_in
from bayesdial.sequences.data.container import SequenceData, Sequences, offsets_of, owners
from bayesdial.sequences.estimators.classifier import CTBNClassifier
from bayesdial.sequences.states.schema import Schema

_SCALES = ("events", "time")
_USUAL_POINTS = 8

# Pairs of a point, and each label's guesses for some of the sequences that are still running there.
EarlyGuesses = Iterator[tuple[float, list[LabelGuesses]]]


@dataclass(frozen=True)
class EarlyPoints:
    """Where sequences are cut short: after so many events (rows), or at so much time from the start."""

    scale: str
    points: list[float]

    @classmethod
    def of(cls, X: SequenceData, scale: str, at: Sequence[float] | None) -> Self:
        """With no points `at`, take some that split the rows about evenly."""
        if scale not in _SCALES:
            raise DataError(f'early is {scale!r}. Give "events" or "time".')
        if at is None:
            seen = _seen(X.parts()[0].load(), scale)
            quantiles = np.quantile(seen, np.arange(_USUAL_POINTS) / _USUAL_POINTS, method="lower")
            at = [float(f"{point:.2g}") for point in quantiles]
        try:
            points = np.unique(np.array(at, float))
        except (TypeError, ValueError):
            points = np.array([])
        allowed = (points >= 1) & (points == points.round()) if scale == "events" else points >= 0
        if not (len(points) and allowed.all() and np.isfinite(points).all()):
            wanted = (
                "whole numbers of events, from 1" if scale == "events" else "times since the start, from 0"
            )
            raise DataError(f"at is {at!r}. Give a list of {wanted}.")
        return cls(scale, points.astype(int if scale == "events" else float).tolist())

    def guesses(
        self, model: CTBNClassifier | BinaryRelevance, X: SequenceData, schema: Schema, truth: np.ndarray
    ) -> EarlyGuesses:
        """Predict the beginnings of `X`, whose true states are [sequence, label]."""
        for part in X.parts():
            sequences = part.load()
            seen, owner = _seen(sequences, self.scale), owners(sequences.offsets)
            for point in self.points:
                running = seen[sequences.offsets[1:] - 1] > point
                if running.any():
                    beginnings = _only_rows(sequences, (seen <= point) & running[owner])
                    table = model.fitted_.predict_table(beginnings, n_jobs=model.n_jobs, finished=False)
                    yield point, guesses_in(table, schema, truth[part.positions[running]])

    def baseline(
        self, X: SequenceData, train: np.ndarray, test: np.ndarray, schema: Schema, truth: np.ndarray
    ) -> EarlyGuesses:
        """Guess by the frequencies among the training sequences that ran as long."""
        ends = np.empty(len(X))
        for part in X.parts():
            sequences = part.load()
            ends[part.positions] = _seen(sequences, self.scale)[sequences.offsets[1:] - 1]
        overall = class_counts(schema, truth[train])
        for point in self.points:
            running = test[ends[test] > point]
            if len(running):
                counts = class_counts(schema, truth[train[ends[train] > point]])
                # One more sequence, shared out as in all training, keeps a class from seeming impossible.
                smoothed = [own + whole / len(train) for own, whole in zip(counts, overall, strict=True)]
                yield point, guesses_by_frequency(schema, smoothed, truth[running])

    def table(self, by_learner: dict[str, list[tuple[float, list[LabelGuesses]]]]) -> pl.DataFrame:
        """Pool each learner's guesses of all folds, by label and point."""
        rows = []
        for learner, found in by_learner.items():
            for point in self.points:
                for folds in zip(*(guesses for at, guesses in found if at == point), strict=True):
                    own = LabelGuesses.joined(list(folds))
                    rows.append((learner, own.label.name, point, len(own.truth), own.accuracy, own.log_loss))
        if not rows:
            raise DataError(f"No held-out sequence goes on past {self.points[0]:g}. Give earlier points.")
        columns = ["learner", "label", self.scale, "sequences", "accuracy", "log_loss"]
        return pl.DataFrame(rows, columns, orient="row")


def _seen(sequences: Sequences, scale: str) -> np.ndarray:
    """The events or the time that each row's sequence has shown by that row [row]."""
    firsts = np.repeat(sequences.offsets[:-1], sequences.lengths)
    if scale == "events":
        return np.asarray(np.arange(1, len(firsts) + 1) - firsts)
    return np.asarray(sequences.times - sequences.times[firsts])


def _only_rows(sequences: Sequences, kept: np.ndarray) -> Sequences:
    """The rows that are `kept` [row], without the sequences that keep none."""
    lengths = np.add.reduceat(kept.astype(np.int64), sequences.offsets[:-1])
    return replace(
        sequences,
        frame=sequences.frame.filter(kept),
        times=sequences.times[kept],
        offsets=offsets_of(lengths[lengths > 0]),
        id_column=sequences.id_column.filter(lengths > 0),
    )

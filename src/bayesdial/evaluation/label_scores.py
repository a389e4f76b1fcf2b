"""How well each label and each of its classes is predicted."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from bayesdial.sequences.results.frames import marginal_name
from bayesdial.sequences.states.encoding import StateEncoding
from bayesdial.sequences.states.schema import Schema

# A true class that was given no chance costs as much as one that was given this.
_LEAST_CHANCE = 1e-15


@dataclass(frozen=True, eq=False)
class LabelGuesses:
    """One label's `truth` and `predicted` states [sequence], and its `chances` [sequence, state].

    `ranks` is false for the baseline. It gives all sequences of a fold the same chances, and the small
    differences between folds would pass for a ranking.
    """

    label: StateEncoding
    truth: np.ndarray
    predicted: np.ndarray
    chances: np.ndarray
    ranks: bool = True

    @classmethod
    def joined(cls, folds: list[Self]) -> Self:
        truth, predicted, chances = zip(*((f.truth, f.predicted, f.chances) for f in folds), strict=True)
        return cls(folds[0].label, np.hstack(truth), np.hstack(predicted), np.vstack(chances), folds[0].ranks)

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.truth == self.predicted))

    @property
    def log_loss(self) -> float:
        of_truth = self.chances[np.arange(len(self.truth)), self.truth]
        return float(-np.log(np.maximum(of_truth, _LEAST_CHANCE)).mean())

    @property
    def roc_auc(self) -> float | None:
        """The mean over the classes that have an area."""
        return _mean([self._area(state) for state in range(self.label.size)])

    def scores(self) -> dict[str, Any]:
        return {
            "label": self.label.name,
            "accuracy": self.accuracy,
            "log_loss": self.log_loss,
            "roc_auc": self.roc_auc,
        }

    def by_class(self) -> list[dict[str, Any]]:
        """A row for each class. A share of no sequences is None."""
        rows = []
        for state, name in enumerate(self.label.states):
            actual, guessed = self.truth == state, self.predicted == state
            rows.append(
                {
                    "label": self.label.name,
                    "class": name,
                    "sequences": int(actual.sum()),
                    "recall": float(guessed[actual].mean()) if actual.any() else None,
                    "precision": float(actual[guessed].mean()) if guessed.any() else None,
                    "roc_auc": self._area(state),
                }
            )
        return rows

    def _area(self, state: int) -> float | None:
        """The area under the ROC curve of one class against the rest, if there are sequences of both."""
        actual = self.truth == state
        if actual.all() or not actual.any():
            return None
        return float(roc_auc_score(actual, self.chances[:, state])) if self.ranks else 0.5


def guesses_in(table: pl.DataFrame, schema: Schema, truth: np.ndarray) -> list[LabelGuesses]:
    """Read a `predict_table`, beside the true states [sequence, label]."""

    def chances(label: StateEncoding) -> np.ndarray:
        # A class that the training fold lacked has no column, and probability zero.
        names = [marginal_name(label.name, state) for state in label.states]
        return np.column_stack([table[name] if name in table else np.zeros(table.height) for name in names])

    by_label = zip(schema.labels, truth.T, schema.encode_labels(table).T, strict=True)
    return [LabelGuesses(label, actual, guessed, chances(label)) for label, actual, guessed in by_label]


def guesses_by_frequency(schema: Schema, counts: list[np.ndarray], truth: np.ndarray) -> list[LabelGuesses]:
    """The baseline's guesses, from each label's training `counts` [state]. `truth` is [sequence, label]."""
    guesses = []
    for label, own, actual in zip(schema.labels, counts, truth.T, strict=True):
        chances = np.tile(own / own.sum(), (len(actual), 1))
        guesses.append(LabelGuesses(label, actual, np.full(len(actual), own.argmax()), chances, ranks=False))
    return guesses


def class_counts(schema: Schema, states: np.ndarray) -> list[np.ndarray]:
    """For each label, the number [state] of sequences with these `states` [sequence, label]."""
    return [np.bincount(own, minlength=size) for own, size in zip(states.T, schema.label_sizes, strict=True)]


def over_labels(guesses: list[LabelGuesses]) -> dict[str, float | None]:
    """Micro F1, and the labels' mean log-loss and area under the ROC curve."""
    right = sum(int(np.sum(own.truth == own.predicted)) for own in guesses)
    # A wrong guess is a false positive of one class and a false negative of another.
    false_positives = false_negatives = sum(len(own.truth) for own in guesses) - right
    return {
        "micro_f1": 2 * right / (2 * right + false_positives + false_negatives),
        "log_loss": _mean([own.log_loss for own in guesses]),
        "roc_auc": _mean([own.roc_auc for own in guesses]),
    }


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None

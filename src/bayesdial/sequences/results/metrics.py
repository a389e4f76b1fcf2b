"""The paper's measures of a multi-label prediction."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

METRIC_TITLES = {
    "global_accuracy": "global accuracy",
    "mean_accuracy": "mean accuracy",
    "macro_f1": "macro F1",
    "global_brier": "global Brier score",
}


@dataclass(frozen=True)
class Metrics:
    """How good the predictions of some sequences are.

    Attributes:
        global_accuracy: The share of sequences with every label right.
        mean_accuracy: The accuracy, averaged over labels.
        macro_f1: F1, averaged over each label's true or predicted states and then over labels.
        global_brier: The mean Brier score over joint combinations, from 0 (best) to 2.
    """

    global_accuracy: float
    mean_accuracy: float
    macro_f1: float
    global_brier: float

    @classmethod
    def of(cls, truth: np.ndarray, predicted: np.ndarray, brier: np.ndarray) -> Self:
        """From label states [sequence, label] and each sequence's Brier score."""
        # Imported here, so that predicting with a fitted model does not wait for scikit-learn.
        from sklearn.metrics import f1_score

        right = truth == predicted
        f1_by_label = [
            f1_score(true_states, predicted_states, average="macro", zero_division=0)
            for true_states, predicted_states in zip(truth.T, predicted.T, strict=True)
        ]
        return cls(
            global_accuracy=float(right.all(axis=1).mean()),
            mean_accuracy=float(right.mean()),
            macro_f1=float(np.mean(f1_by_label)),
            global_brier=float(brier.mean()),
        )


@dataclass(frozen=True, eq=False)
class Assessment:
    """The `predict_table`, each sequence's Brier score, and the overall metrics."""

    predictions: pl.DataFrame
    brier: np.ndarray
    metrics: Metrics

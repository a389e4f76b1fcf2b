"""An evaluation as one long table."""

import polars as pl

from bayesdial.errors import DataError
from bayesdial.evaluation.comparison import Evaluation


def evaluation_table(evaluation: Evaluation) -> pl.DataFrame:
    """Return `summary`, `folds` and the accuracy by label as learner, fold, label, metric and value.

    `fold` is null for a figure over all held-out sequences, and `label` for one over all labels.
    """
    check_evaluation(evaluation)
    by_label = evaluation.by_label["learner", "label", "accuracy"]
    keyed = [(evaluation.summary, []), (evaluation.folds, ["fold"]), (by_label, ["label"])]
    parts = [table.unpivot(index=["learner", *keys], variable_name="metric") for table, keys in keyed]
    return pl.concat(parts, how="diagonal_relaxed").select("learner", "fold", "label", "metric", "value")


def check_evaluation(evaluation: object) -> None:
    if not isinstance(evaluation, Evaluation):
        raise DataError(
            f"This {type(evaluation).__name__} is no evaluation. Give what bayesdial.evaluate returns."
        )

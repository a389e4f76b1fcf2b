"""The tables and lines that the sequence experiments share."""

from collections.abc import Sequence

import polars as pl

from bayesdial.evaluation.experiments.analysis.findings import ResultTable, shown
from bayesdial.evaluation.experiments.analysis.paired import METRICS, NAMES, TIME, Comparison, mean, values
from bayesdial.evaluation.experiments.designs import DEFAULT, TRUE_MODEL

_FORMS = dict.fromkeys(METRICS, ".4f") | {TIME: ".3f", "tests": ",.0f", "families": ",.0f"}
_HEADER = ["learner", *("CPU seconds" if measure == TIME else NAMES[measure] for measure in _FORMS)]


def common_tables(rows: pl.DataFrame, learners: Sequence[str]) -> list[ResultTable]:
    first_fold = rows.filter(fold=0)
    against_default = []
    for learner in learners:
        accuracy, brier = (
            Comparison.of(first_fold, DEFAULT, learner, m) for m in ("global_accuracy", "global_brier")
        )
        against_default.append([learner, accuracy.split, accuracy.test, brier.split, brier.test])
    return [
        ResultTable(
            "The paper's learners",
            "Means over data sets and folds. Families are the different parent sets that were counted. "
            "Unlike seconds, they and the independence tests do not depend on the kernels or the machine.",
            _HEADER,
            _means(rows, learners),
        ),
        ResultTable(
            "Our default beside them, on the first fold",
            "Every row is measured on the same fold. The true model is the one that was sampled.",
            _HEADER,
            _means(first_fold, [TRUE_MODEL, DEFAULT, *learners]),
        ),
        ResultTable(
            "Our default against each learner, on the first fold",
            f"The percentages of data sets where {DEFAULT} is better / worse / the same.",
            ["against", NAMES["global_accuracy"], "Wilcoxon", NAMES["global_brier"], "Wilcoxon"],
            against_default,
        ),
    ]


def lines(rows: pl.DataFrame, learners: Sequence[str], x: str, measure: str) -> dict[str, dict[float, float]]:
    """Each learner's mean at each value of a setting."""
    parts = sorted(rows.partition_by(x, as_dict=True).items())
    return {name: {key[0]: mean(values(part, name, measure)) for key, part in parts} for name in learners}


def _means(rows: pl.DataFrame, learners: Sequence[str]) -> list[list[str]]:
    return [
        [name, *(shown(mean(values(rows, name, measure)), form) for measure, form in _FORMS.items())]
        for name in learners
    ]

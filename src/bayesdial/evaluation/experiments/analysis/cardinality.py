"""Figure 2 of the sequence paper, and what its prose says of it."""

from itertools import product

import polars as pl

from bayesdial.evaluation.experiments.analysis.findings import (
    Chart,
    Check,
    Claim,
    Findings,
    Panel,
    ResultTable,
    shown,
)
from bayesdial.evaluation.experiments.analysis.paired import (
    METRICS,
    SIGNIFICANTLY,
    Comparison,
    beats,
    mean,
    tested,
    values,
)
from bayesdial.evaluation.experiments.analysis.sequence_tables import lines
from bayesdial.evaluation.experiments.designs import DEFAULT, TRUE_MODEL, design_of

_MANY = 16  # the upper half of 2 to 30 states
_BANDS = ((2, 4), (5, 9), (10, 15), (16, 22), (23, 30))
_CONSTRAINT_BASED, _SCORE_BASED = ("ctpc", "mb-ctpc"), ("hc-bic", "hc-bde")


def analyse(rows: pl.DataFrame) -> Findings:
    learners, durations = design_of("cardinality").learners, sorted(set(rows["duration"]))
    with_ours = [*learners, DEFAULT, TRUE_MODEL]

    def panels(rows: pl.DataFrame, names: list[str]) -> list[Panel]:
        return [
            Panel(
                f"Sequences of {duration} time units",
                "states of a feature",
                "global accuracy",
                lines(rows.filter(duration=duration), names, "states", "global_accuracy"),
            )
            for duration in durations
        ]

    return Findings(
        _claims(rows.filter(pl.col("states") >= _MANY), rows, durations),
        [_bands(rows.filter(fold=0), with_ours, durations)],
        [
            Chart("figure-2", "Our Figure 2: means over data sets and folds.", panels(rows, list(learners))),
            Chart(
                "first-fold", "With our default, on the first fold.", panels(rows.filter(fold=0), with_ours)
            ),
        ],
    )


def _claims(many: pl.DataFrame, rows: pl.DataFrame, durations: list[int]) -> list[Claim]:
    rule = f"{SIGNIFICANTLY}, on the data sets with {_MANY} states or more"
    wins = [
        Claim(
            "With many states, constraint-based learners beat score-based and hybrid ones "
            f"(duration {duration}).",
            rule,
            [
                check
                for first, second in product(_CONSTRAINT_BASED, (*_SCORE_BASED, "hybrid-0"))
                for check in tested(many.filter(duration=duration), first, second, ["global_accuracy"])
            ],
        )
        for duration in durations
    ]
    return [
        *wins,
        Claim("That holds for the other metrics too.", rule, tested(many, "ctpc", "hc-bic", METRICS[1:])),
        Claim(
            "Longer sequences let score-based learners cope with more states.",
            f"{SIGNIFICANTLY}, on pairs of data sets from one model",
            [_longer(rows, learner, durations) for learner in _SCORE_BASED],
        ),
        beats(
            "The loss is more severe with BDe than with BIC.", rows, "hc-bic", "hc-bde", ["global_accuracy"]
        ),
    ]


def _longer(rows: pl.DataFrame, learner: str, durations: list[int]) -> Check:
    """Check that a learner is more accurate on the long sequences of a model than on its short ones."""
    paired = rows.filter(pl.col("duration").n_unique().over("states", "dataset") == 2)
    short, long = (
        values(paired.filter(duration=d), learner, "global_accuracy") for d in (durations[0], durations[-1])
    )
    return Comparison.between(long, short, "global_accuracy").check(
        f"{learner}, long against short, global accuracy"
    )


def _bands(rows: pl.DataFrame, learners: list[str], durations: list[int]) -> ResultTable:
    body = []
    for duration, (low, high) in product(durations, _BANDS):
        part = rows.filter(pl.col("states").is_between(low, high), duration=duration)
        if part.height:
            accuracies = (shown(mean(values(part, name, "global_accuracy"))) for name in learners)
            body.append([f"{low} to {high}", str(duration), *accuracies])
    return ResultTable(
        "Global accuracy by the number of states",
        "Means over data sets, on the first fold. The paper gives no numbers for this experiment.",
        ["states", "duration", *learners],
        body,
    )

"""Table 4 of the sequence paper."""

import polars as pl

from bayesdial.evaluation.experiments import published
from bayesdial.evaluation.experiments.analysis.findings import (
    Chart,
    Check,
    Claim,
    Findings,
    Panel,
    ResultTable,
    shown,
    within,
)
from bayesdial.evaluation.experiments.analysis.paired import (
    METRICS,
    NAMES,
    TIME,
    Comparison,
    beats,
    increase,
    mean,
    tested,
    work,
)

_LABELS = {True: "binary labels", False: "labels of 4 to 10 states"}
_STATES = (2, 4, 6)

# A cell of Table 4: the number of a feature's states, and whether the labels are binary.
Cell = tuple[int, bool]


def analyse(rows: pl.DataFrame) -> Findings:
    parts = {
        (states, binary): rows.filter((pl.col("label_states") == 2) == binary, states=states)
        for states, binary in published.TABLE_4
    }
    comparisons = {
        cell: [Comparison.of(part, "hybrid-0", "ctpc", m) for m in METRICS] for cell, part in parts.items()
    }
    wins = {cell: 100 * own[0].shares[0] for cell, own in comparisons.items()}
    table = ResultTable(
        "Table 4",
        "The percentage of data sets where hybrid-0 beats ctpc: ours (published, of 35 data sets).",
        ["features and labels", "our data sets", *(NAMES[measure] for measure in METRICS)],
        [
            [
                f"{states} states, {_LABELS[binary]}",
                str(len(own[0].gains)),
                *(
                    f"{shown(100 * comparison.shares[0], '.1f')} ({theirs:.1f})"
                    for comparison, theirs in zip(own, published.TABLE_4[states, binary], strict=True)
                ),
            ]
            for (states, binary), own in comparisons.items()
        ],
    )
    panels = [
        Panel(
            title.capitalize(),
            "states of a feature",
            "data sets won (%)",
            {
                "published": {str(states): published.TABLE_4[states, binary][0] for states in _STATES},
                "ours": {
                    str(states): wins[states, binary] for states in _STATES if parts[states, binary].height
                },
            },
        )
        for binary, title in _LABELS.items()
    ]
    chart = Chart("table-4", "How often hybrid-0 has a higher global accuracy than ctpc.", panels)
    return Findings(_claims(parts, wins), [table], [chart])


def _claims(parts: dict[Cell, pl.DataFrame], wins: dict[Cell, float]) -> list[Claim]:
    def more_often(name: str, first: Cell, second: Cell) -> Check:
        known = parts[first].height > 0 and parts[second].height > 0
        shares = " against ".join(shown(wins[cell] / 100, ".0%") for cell in (first, second))
        return Check(f"{name}: {shares}", wins[first] > wins[second] if known else None)

    best = parts[2, False]
    saving = -mean(increase(best, "hybrid-0", "hc-bic", TIME))
    return [
        beats(
            "With binary features and labels of many states, the hybrid beats CTPC.", best, "hybrid-0", "ctpc"
        ),
        Claim(
            "There it takes less time than hill climbing (38% less).",
            "Significantly faster, with a mean saving of at least half that",
            [*tested(best, "hybrid-0", "hc-bic", [TIME]), within("mean saving", saving, ".0%", 0.19, 1)],
            work(best, "hybrid-0", "hc-bic"),
        ),
        Claim(
            "The hybrid beats CTPC more often with labels of many states than with binary labels.",
            "A larger share of wins in global accuracy",
            [
                more_often(f"features of {states} states", (states, False), (states, True))
                for states in _STATES
            ],
        ),
        Claim(
            "Its advantage declines as the features get more states.",
            "A larger share of wins in global accuracy with 2 states than with 6",
            [more_often(title, (2, binary), (6, binary)) for binary, title in _LABELS.items()],
        ),
    ]

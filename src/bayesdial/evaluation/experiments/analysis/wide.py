"""Table 3 of the sequence paper."""

import numpy as np
import polars as pl

from bayesdial.evaluation.experiments import published
from bayesdial.evaluation.experiments.analysis.findings import (
    Chart,
    Check,
    Claim,
    Findings,
    Panel,
    ResultTable,
    within,
)
from bayesdial.evaluation.experiments.analysis.paired import (
    METRICS,
    NAMES,
    TIME,
    Comparison,
    mean,
    values,
    work,
)

_MEASURES = (*METRICS, TIME)


def analyse(rows: pl.DataFrame) -> Findings:
    ours = {name: [values(rows, name, measure) for measure in _MEASURES] for name in published.TABLE_3}
    means = {
        "published": {name: [m for m, _ in row] for name, row in published.TABLE_3.items()},
        "ours": {name: list(map(mean, row)) for name, row in ours.items()},
    }
    body = []
    for name, theirs in published.TABLE_3.items():
        body.append([f"{name}, published", *(f"{m:.4f} ± {spread:.4f}" for m, spread in theirs)])
        body.append([f"{name}, ours", *map(_with_spread, ours[name])])
    table = ResultTable(
        "Table 3",
        "Mean ± standard deviation over data sets. The published seconds are those of Java on an i7-7700K; "
        "ours are CPU seconds of one fit. The random models differ too, so compare within a source.",
        ["learner", *(NAMES[measure] for measure in METRICS), "seconds"],
        body,
    )
    accuracy = {source: {name: row[0] for name, row in own.items()} for source, own in means.items()}
    time = {
        source: {name: row[-1] / own["ctpc"][-1] for name, row in own.items()}
        for source, own in means.items()
    }
    panels = [
        Panel("Accuracy", "", "global accuracy", accuracy),
        Panel("Learning time", "", "share of ctpc's time", time),
    ]
    return Findings(_claims(rows), [table], [Chart("table-3", "Table 3, published and ours.", panels)])


def _claims(rows: pl.DataFrame) -> list[Claim]:
    speedup = mean(values(rows, "ctpc", TIME)) / mean(values(rows, "mb-ctpc", TIME))
    lead = {measure: mean(Comparison.of(rows, "ctpc", "mb-ctpc", measure).gains) for measure in METRICS}
    return [
        Claim(
            "On wide data MB-CTPC is drastically faster than CTPC (2.3 times).",
            "The ratio of the mean times is above 1, and at least 2",
            [
                Check(f"faster at all: {speedup:.2f} times", speedup > 1),
                within("at least twice as fast", speedup, ".2f", 2, np.inf),
            ],
            work(rows, "mb-ctpc", "ctpc"),
        ),
        Claim(
            "CTPC is the more accurate, on every metric.",
            "The better mean; five data sets are too few for a test",
            [Check(f"ctpc's lead in {NAMES[m]}: {gain:.4f}", gain > 0) for m, gain in lead.items()],
        ),
        Claim(
            "The differences are small (0.028 in global accuracy, 0.005 in F1).",
            "The means differ by at most 0.05",
            [within(NAMES[m], abs(lead[m]), ".4f", 0, 0.05) for m in ("global_accuracy", "macro_f1")],
        ),
    ]


def _with_spread(numbers: np.ndarray) -> str:
    return f"{numbers.mean():.4f}" + (f" ± {numbers.std(ddof=1):.4f}" if len(numbers) > 1 else "")

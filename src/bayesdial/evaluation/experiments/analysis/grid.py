"""Table 2, Figure 3 and the claims of the sequence paper's section 5.1."""

from math import nan

import numpy as np
import polars as pl
from scipy.stats import spearmanr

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
    FEWEST_PAIRS,
    LEVEL,
    METRICS,
    NAMES,
    SIGNIFICANTLY,
    TIME,
    Comparison,
    beats,
    increase,
    mean,
    tested,
    values,
)
from bayesdial.evaluation.experiments.analysis.sequence_tables import lines
from bayesdial.sequences.learning.names import PAPER_LEARNERS

_DENSITIES = ("feature_density", "bridge_density")
_ALIKE = "The same global accuracy in at least 90% of the data sets"


def analyse(rows: pl.DataFrame) -> Findings:
    increases = {
        measure: [_increases(rows, measure, density) for density in _DENSITIES]
        for measure in (TIME, "global_accuracy", "mean_accuracy")
    }
    figure_3 = [panel for panels in increases.values() for panel in panels]
    cost = [
        Panel(title, "features", unit, lines(rows, PAPER_LEARNERS, "features", measure))
        for title, unit, measure in [("Learning time", "CPU seconds", TIME), ("Work", "families", "families")]
    ]
    return Findings(
        _search_claims(rows) + _blanket_claims(rows, increases) + _hybrid_claims(rows),
        [_table_2(rows, measure) for measure in published.TABLE_2],
        [
            Chart("figure-3", "Our Figure 3: the mean increase of ctpc over mb-ctpc.", figure_3),
            Chart("cost", "The mean cost of one fit.", cost),
        ],
    )


def _search_claims(rows: pl.DataFrame) -> list[Claim]:
    return [
        beats("Hill climbing is more accurate with BIC than with BDe.", rows, "hc-bic", "hc-bde"),
        Claim(
            "Tabu search and hill climbing give the same global accuracy (in 98% of the data sets).",
            _ALIKE,
            [_same(rows, "hc-bic", "tabu-bic")],
        ),
        beats("Tabu search is faster than hill climbing (in 66%).", rows, "tabu-bic", "hc-bic", [TIME]),
        beats("CTPC learns faster than hill climbing (in 99%).", rows, "ctpc", "hc-bic", [TIME]),
        Claim(
            "Over all data sets, hill climbing with either score is more accurate than CTPC.",
            SIGNIFICANTLY,
            tested(rows, "hc-bic", "ctpc", METRICS) + tested(rows, "hc-bde", "ctpc", METRICS),
        ),
        beats(
            "With eight states, CTPC is more accurate than hill climbing.",
            rows.filter(states=8),
            "ctpc",
            "hc-bic",
        ),
    ]


def _blanket_claims(rows: pl.DataFrame, increases: dict[str, list[Panel]]) -> list[Claim]:
    def largest(panels: list[Panel]) -> float:
        return max(
            (y / 100 for p in panels for line in p.series.values() for y in line.values()), default=nan
        )

    accuracy, brier = (Comparison.of(rows, "mb-ctpc", "ctpc", m) for m in ("global_accuracy", "global_brier"))
    return [
        beats("MB-CTPC is faster still than CTPC (in 99%).", rows, "mb-ctpc", "ctpc", [TIME]),
        Claim(
            "CTPC's mean extra time over MB-CTPC reaches 133%.",
            "The highest point of Figure 3 is from half to twice that",
            [within("largest mean increase", largest(increases[TIME]), ".0%", 1.33 / 2, 1.33 * 2)],
        ),
        Claim(
            "MB-CTPC's lead grows with the features and their density, and falls with the bridge density.",
            "Spearman's correlation with the ratio of the times is significant, with that sign",
            [
                _trend(rows, "features", 1),
                _trend(rows, "feature_density", 1),
                _trend(rows, "bridge_density", -1),
            ],
        ),
        beats("MB-CTPC's speed has a cost: CTPC is more accurate.", rows, "ctpc", "mb-ctpc"),
        Claim(
            "That cost is small: MB-CTPC's global accuracy is no worse in about 60% of the data sets, its "
            "Brier score is within 0.01 in 57%, and CTPC's mean gain in accuracy is at most 6%.",
            "Both shares are at least 50%, and the highest point of Figure 3 is at most twice 6%",
            [
                within("no worse", mean(accuracy.gains >= 0), ".0%", 0.5, 1),
                within("Brier score within 0.01", mean(abs(brier.gains) < 0.01), ".0%", 0.5, 1),
                within("largest mean gain", largest(increases["global_accuracy"]), ".1%", -np.inf, 0.12),
            ],
        ),
    ]


def _hybrid_claims(rows: pl.DataFrame) -> list[Claim]:
    ternary = rows.filter(label_states=3)
    return [
        Claim(
            "The two hybrids hardly differ (the same global accuracy in 98%).",
            _ALIKE,
            [_same(rows, "hybrid-0", "hybrid-1")],
        ),
        beats(
            "Where they differ, hybrid-0 is the more accurate on most metrics.",
            rows,
            "hybrid-0",
            "hybrid-1",
            METRICS[:3],
        ),
        beats("Hybrid-1 is faster than hybrid-0 (in 63%).", rows, "hybrid-1", "hybrid-0", [TIME]),
        beats("The hybrid is faster than hill climbing (in 88%).", rows, "hybrid-0", "hc-bic", [TIME]),
        beats("Hill climbing is more accurate than the hybrid.", rows, "hc-bic", "hybrid-0"),
        beats(
            "CTPC is faster than the hybrid, and more accurate except in F1.",
            rows,
            "ctpc",
            "hybrid-0",
            ["global_accuracy", "mean_accuracy", "global_brier", TIME],
        ),
        beats(
            "With binary labels, CTPC beats the hybrid on every metric.",
            rows.filter(label_states=2),
            "ctpc",
            "hybrid-0",
        ),
        Claim(
            "With ternary labels, the hybrid matches CTPC's global accuracy and has the better F1.",
            "No significant difference in the first, and significantly better in the second",
            tested(ternary, "hybrid-0", "ctpc", ["global_accuracy"], "no significant difference")
            + tested(ternary, "hybrid-0", "ctpc", ["macro_f1"]),
        ),
    ]


def _same(rows: pl.DataFrame, first: str, second: str) -> Check:
    _, _, same = Comparison.of(rows, first, second, "global_accuracy").shares
    return within("the same", same, ".1%", 0.9, 1)


def _trend(rows: pl.DataFrame, setting: str, sign: int) -> Check:
    """Check that MB-CTPC's lead in time rises (`sign` 1) or falls (-1) with a setting."""
    name = setting.replace("_", " ")
    levels = values(rows.with_columns(level=setting), "ctpc", "level")
    lead = np.arctan2(values(rows, "ctpc", TIME), values(rows, "mb-ctpc", TIME))  # ranks as the ratio does
    if len(levels) < FEWEST_PAIRS or np.ptp(levels) < 1e-9:
        return Check(f"{name}: too few values", None)
    rho, p = spearmanr(levels.round(9), lead) if np.ptp(lead) else (0.0, 1.0)
    return Check(f"{name}: ρ = {shown(rho, '.2f')}, p = {p:.2g}", bool(p < LEVEL and rho * sign > 0))


def _increases(rows: pl.DataFrame, measure: str, density: str) -> Panel:
    series: dict[str, dict[float, float]] = {}
    for (level, features), part in sorted(rows.partition_by(density, "features", as_dict=True).items()):
        own = increase(part, "ctpc", "mb-ctpc", measure)
        if len(own):
            series.setdefault(f"density {level:.0%}", {})[features] = 100 * mean(own)
    title = f"{NAMES[measure].capitalize()}, by {density.replace('_', ' ')}"
    return Panel(title, "features", "increase (%)", series)


def _table_2(rows: pl.DataFrame, measure: str) -> ResultTable:
    body = []
    for (first, second), theirs in zip(published.TABLE_2_PAIRS, published.TABLE_2[measure], strict=True):
        ours = Comparison.of(rows, first, second, measure)
        body.append(
            [f"{first} against {second}", " / ".join(f"{v:.2f}" for v in theirs), ours.split, ours.test]
        )
    return ResultTable(
        f"Table 2: {NAMES[measure]}",
        "The percentages of data sets where the first learner is better / worse / the same.",
        ["pair", "published", "ours", "Wilcoxon, on ours"],
        body,
    )

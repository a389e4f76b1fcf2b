"""Compare two learners data set by data set."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan
from typing import Self

import numpy as np
import polars as pl
from scipy.stats import rankdata, wilcoxon

from bayesdial.evaluation.experiments.analysis.findings import NO_VALUE, Check, Claim, shown
from bayesdial.sequences.results.metrics import METRIC_TITLES

LEVEL = 0.05
FEWEST_PAIRS = 6  # with fewer, the two-sided test cannot reach the level
TIME = "cpu_seconds"
METRICS = tuple(METRIC_TITLES)
NAMES = METRIC_TITLES | {
    TIME: "learning time",
    "tests": "tests",
    "families": "families",
    "ari": "ARI",
    "log_likelihood": "log-likelihood",
}
SIGNIFICANTLY = "Significantly better in each comparison"
_LOWER_IS_BETTER = ("global_brier", TIME, "tests", "families")


def values(rows: pl.DataFrame, learner: str, measure: str) -> np.ndarray:
    """A learner's mean over folds for each data set, in an order that is the same for every learner."""
    # The columns before the learner's name tell which data set a row is of.
    keys = rows.columns[: rows.columns.index("learner")]
    own = rows.filter(learner=learner).group_by(keys).agg(pl.col(measure).mean()).sort(keys)
    means: np.ndarray = own[measure].cast(pl.Float64).to_numpy()
    return means


def mean(numbers: np.ndarray) -> float:
    return float(numbers.mean()) if len(numbers) else nan


def increase(rows: pl.DataFrame, learner: str, over: str, measure: str) -> np.ndarray:
    """For each data set, the relative increase. A data set where the base is 0 has none, and is left out."""
    own, base = values(rows, learner, measure), values(rows, over, measure)
    increases: np.ndarray = own[base > 0] / base[base > 0] - 1
    return increases


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two learners on the same data sets."""

    gains: np.ndarray  # (data sets,), positive where the first is better

    @classmethod
    def of(cls, rows: pl.DataFrame, first: str, second: str, measure: str) -> Self:
        return cls.between(values(rows, first, measure), values(rows, second, measure), measure)

    @classmethod
    def between(cls, first: np.ndarray, second: np.ndarray, measure: str) -> Self:
        """Compare two learners' values, each (data sets,)."""
        # Rounding keeps the order of a sum from breaking a tie.
        differences = (first - second).round(9)
        return cls(-differences if measure in _LOWER_IS_BETTER else differences)

    @property
    def shares(self) -> tuple[float, float, float]:
        """The shares of data sets where the first is better, worse and the same."""
        return mean(self.gains > 0), mean(self.gains < 0), mean(self.gains == 0)

    @property
    def p(self) -> float:
        """The p-value of Wilcoxon's two-sided signed-rank test, with ties dropped."""
        differences = self.gains[self.gains != 0]
        return float(wilcoxon(differences).pvalue) if len(differences) else 1.0

    @property
    def outcome(self) -> str:
        if len(self.gains) < FEWEST_PAIRS:
            return NO_VALUE
        if self.p >= LEVEL:
            return "no significant difference"
        differences = self.gains[self.gains != 0]
        return "better" if np.sign(differences) @ rankdata(abs(differences)) > 0 else "worse"

    @property
    def split(self) -> str:
        return " / ".join(shown(100 * share, ".1f") for share in self.shares)

    @property
    def test(self) -> str:
        return NO_VALUE if self.outcome == NO_VALUE else f"{self.outcome}, p = {self.p:.2g}"

    def check(self, name: str, expected: str = "better") -> Check:
        better, worse, _ = (shown(share, ".0%") for share in self.shares)
        counts = f"{name}: wins {better} and loses {worse} of {len(self.gains)}"
        if self.outcome == NO_VALUE:
            return Check(counts if len(self.gains) else f"{name}: no data sets", None)
        return Check(f"{counts}; {self.test}", self.outcome == expected)


def tested(
    rows: pl.DataFrame, first: str, second: str, measures: Sequence[str], expected: str = "better"
) -> list[Check]:
    """Check, for each measure, that the first learner is significantly better, or as `expected`."""
    return [
        Comparison.of(rows, first, second, measure).check(
            f"{first} against {second}, {NAMES[measure]}", expected
        )
        for measure in measures
    ]


def beats(
    statement: str, rows: pl.DataFrame, first: str, second: str, measures: Sequence[str] = METRICS
) -> Claim:
    """The claim that the first learner is significantly better than the second on every measure."""
    context = work(rows, first, second) if TIME in measures else ""
    return Claim(statement, SIGNIFICANTLY, tested(rows, first, second, measures), context)


def work(rows: pl.DataFrame, *learners: str) -> str:
    """The cost of a fit, also in counts that do not depend on the kernels or the machine."""

    def cost(learner: str) -> str:
        seconds, tests, families = (mean(values(rows, learner, m)) for m in (TIME, "tests", "families"))
        return (
            f"{learner} {shown(seconds)} s, {shown(tests, ',.0f')} tests, {shown(families, ',.0f')} families"
        )

    return f"The mean fit: {'; '.join(map(cost, learners))}."

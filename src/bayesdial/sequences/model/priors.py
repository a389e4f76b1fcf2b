"""Estimates of rates and tables under the paper's priors."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from bayesdial.errors import DataError
from bayesdial.sequences.counting.requests import FamilyStatistics


@dataclass(frozen=True, slots=True)
class Prior:
    """Imaginary jumps (`alpha`), time (`tau`) and cases (`table_alpha`), each spread over a whole table."""

    alpha: float = 1.0
    tau: float = 0.001
    table_alpha: float = 1.0

    def check(self) -> None:
        _check_positive("alpha", self.alpha)
        _check_positive("tau", self.tau)
        _check_positive("table_alpha", self.table_alpha)

    def per_cell(self, statistics: FamilyStatistics) -> tuple[float, float]:
        """What is added to each jump count and to each time."""
        return self.alpha / statistics.jumps.size, self.tau / statistics.time.size

    def rates(self, statistics: FamilyStatistics) -> np.ndarray:
        """Rates [parent states, from, to], zero where the jump is not allowed or there is no time."""
        extra_jumps, extra_time = self.per_cell(statistics)
        jumps = statistics.jumps + extra_jumps * statistics.has_rate
        time = statistics.time[..., None] + extra_time
        rates: np.ndarray = np.divide(jumps, time, out=np.zeros_like(jumps), where=time > 0)
        return rates

    def table(self, counts: np.ndarray) -> np.ndarray:
        """Probabilities [parent states, state] from counts of that shape; uniform where no case was seen."""
        cases = counts + self.table_alpha / counts.size
        totals = cases.sum(-1, keepdims=True)
        uniform = np.full_like(cases, 1 / cases.shape[-1])
        table: np.ndarray = np.divide(cases, totals, out=uniform, where=totals > 0)
        return table


MAXIMUM_LIKELIHOOD = Prior(0.0, 0.0, 0.0)


def _check_positive(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise DataError(f'{name} is {value!r}. Give a positive number; for no prior use estimate="ml".')

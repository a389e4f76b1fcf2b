"""Estimates of rates and tables under the paper's priors."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from bayesdial.errors import DataError
from bayesdial.sequences.counting.requests import Statistics


@dataclass(frozen=True, slots=True)
class Prior:
    """Imaginary jumps (`alpha`), time (`tau`) and cases (`table_alpha`), each spread over a whole table."""

    alpha: float = 1.0
    tau: float = 0.001
    table_alpha: float = 1.0

    def check(self) -> None:
        for name in self.__slots__:
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 < float(value) < math.inf):
                raise DataError(
                    f'{name} is {value!r}. Give a positive number; for no prior use estimate="ml".'
                )

    def per_cell(self, statistics: Statistics) -> tuple[float, float]:
        """What is added to each jump count and to each time."""
        return self.alpha / statistics.jumps.size, self.tau / statistics.time.size

    def rates(self, statistics: Statistics) -> np.ndarray:
        """Rates [parent states, from, to], zero on the diagonal and where no time was seen."""
        extra_jumps, extra_time = self.per_cell(statistics)
        jumps = statistics.jumps + extra_jumps * (1 - np.eye(statistics.jumps.shape[-1]))
        time = statistics.time[..., None] + extra_time
        return np.divide(jumps, time, out=np.zeros_like(jumps), where=time > 0)

    def table(self, counts: np.ndarray) -> np.ndarray:
        """Probabilities [parent states, state], uniform where no case was seen."""
        cases = counts + self.table_alpha / counts.size
        totals = cases.sum(-1, keepdims=True)
        return np.divide(cases, totals, out=np.full_like(cases, 1 / cases.shape[-1]), where=totals > 0)


MAXIMUM_LIKELIHOOD = Prior(0.0, 0.0, 0.0)

"""Estimates of rates and tables under the paper's priors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from bayesdial.errors import DataError, warn
from bayesdial.sequences.counting.requests import FamilyStatistics

# How many times `tau` may exceed a feature's mean stay, and for BDe fall short of it, without a warning.
_MOST_ABOVE, _MOST_BELOW = 10, 30_000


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

    def question_scale(self, moves: Sequence[FamilyStatistics], scores_arcs: bool) -> None:
        """Warn if `tau`, which is in the data's unit of time, is far from how long its states last.

        Too much prior time swamps the data. Too little matters only to a score that is a marginal likelihood.
        """
        stays = [own.time.sum() / own.jumps.sum() for own in moves if own.jumps.any() and own.time.any()]
        if not stays:
            return
        stay, prior_stay = float(np.median(stays)), self.tau / self.alpha
        if prior_stay > _MOST_ABOVE * stay:
            harm = "outweighs the data, and pulls the rates down"
        elif scores_arcs and prior_stay * _MOST_BELOW < stay:
            harm = "counts against every arc"
        else:
            return
        warn(
            f"tau is {self.tau:g}, but a state typically lasts {stay:.3g} in the data's unit of time, "
            f"so the prior {harm}. Give --tau (tau=) about {self.alpha * stay / 1000:.0e}, or use the "
            "default learner."
        )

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

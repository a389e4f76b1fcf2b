"""Cut numbers into bins of about equal weight."""

import math
from itertools import pairwise

import numpy as np

# Twice the relative spacing of single-precision numbers.
_SLACK = 2.0**-22


def quantile_bins(
    numbers: np.ndarray, bins: int, weights: np.ndarray | None = None
) -> tuple[list[float], list[float]]:
    """Return the cuts between at most `bins` bins, and the median of each bin.

    A bin includes its upper cut, and none is empty. Numbers [row] that are not finite are left out.
    With positive `weights` [row], a number counts that many times.
    """
    ranking = _Ranking(numbers, weights)
    ordered = ranking.ordered
    distinct = ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]
    if len(distinct) <= bins:
        cuts = distinct[:-1]
    else:
        cuts = np.array([ranking.quantile(step / bins) for step in range(1, bins)])
        # A cut at the largest value would divide nothing, so it moves to the value below.
        cuts = np.where(cuts >= distinct[-1], distinct[-2], cuts)
    # Of several cuts with no number between them, the first is kept.
    ends, kept = np.unique(np.searchsorted(ordered, cuts, side="right"), return_index=True)
    cuts = cuts[kept]
    # A cut often is a data value. A little slack keeps that value below it in single or double precision.
    slack = np.minimum(np.abs(cuts) * _SLACK, (ordered[ends] - cuts) / 4)
    medians = [ranking.median(start, stop) for start, stop in pairwise([0, *ends, len(ordered)])]
    return (cuts + slack).tolist(), medians


class _Ranking:
    """The finite numbers in rising order, where a number of weight w takes up w ranks."""

    def __init__(self, numbers: np.ndarray, weights: np.ndarray | None) -> None:
        finite = np.isfinite(numbers)
        # For each place in `ordered` and for its end, the weight before it. None where that is the place.
        self._weight_before: np.ndarray | None = None
        if not finite.any():
            self.ordered = np.zeros(1)
        elif weights is None:
            self.ordered = np.sort(numbers[finite])
        else:
            order = np.argsort(numbers[finite], kind="stable")
            self.ordered, weights = numbers[finite][order], weights[finite][order]
            # Small weights are scaled up, or there would be too few ranks to tell the numbers apart.
            self._weight_before = np.concatenate([[0.0], np.cumsum(weights / min(1.0, weights.mean()))])

    def quantile(self, share: float) -> float:
        """Interpolate between two neighbouring ranks, as `np.quantile` does."""
        rank = (self._ranks_before(len(self.ordered)) - 1) * share
        below = math.floor(rank)
        neighbours = self.ordered[[self._place_of(below), self._place_of(below + 1)]]
        return float(np.quantile(neighbours, rank - below))

    def median(self, start: int, stop: int) -> float:
        """The middle one of `ordered[start:stop]`; of two, the upper."""
        middle = round(self._ranks_before(start) + self._ranks_before(stop)) // 2
        return float(self.ordered[np.clip(self._place_of(middle), start, stop - 1)])

    def _ranks_before(self, place: int) -> float:
        return float(place if self._weight_before is None else self._weight_before[place])

    def _place_of(self, rank: int) -> int:
        """The place in `ordered` of the number that covers the middle of this rank."""
        place = rank
        if self._weight_before is not None:
            place = int(np.searchsorted(self._weight_before, rank + 0.5)) - 1
        return min(place, len(self.ordered) - 1)

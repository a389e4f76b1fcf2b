"""Estimate the step to which a column was rounded."""

import numpy as np

_COVERED = 0.9
_FEWEST_VALUES = 8


def rounding_step(values: np.ndarray, period: float | None = None) -> float:
    """Return the median gap between the common values, or 0 if hardly any value repeats.

    Rare values are left out, because a few readings off the grid would split its gaps.
    """
    ordered = np.sort(values if period is None else values % period)
    noise = 1e-9 * (period or ordered[-1] - ordered[0])
    firsts = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > noise)
    distinct, counts = ordered[firsts], np.diff(firsts, append=len(ordered))
    if period is not None and len(distinct) > 1 and distinct[0] + period - distinct[-1] <= noise:
        counts[0] += counts[-1]
        distinct, counts = distinct[:-1], counts[:-1]
    if not 1 < len(distinct) <= _COVERED * len(values):
        return 0.0
    ranked = np.sort(counts)[::-1]
    last = max(int(np.searchsorted(np.cumsum(ranked), _COVERED * len(values))), _FEWEST_VALUES - 1)
    common = distinct[counts >= ranked[min(last, len(ranked) - 1)]]
    gaps = np.diff(common) if period is None else np.diff(common, append=common[0] + period)
    return float(np.quantile(gaps, 0.5, method="lower"))

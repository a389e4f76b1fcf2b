"""How finely a column was recorded: the grid that it was rounded to, and its tightest group of values."""

import math

import numpy as np

_COVERED = 0.9
_FEWEST_VALUES = 8
# The middle twentieth of a normal distribution spans about an eighth of its standard deviation.
_WINDOW_SHARE, _WINDOWS_IN_A_DEVIATION, _SHORTEST_WINDOW = 0.05, 8, 5


def rounding_step(
    values: np.ndarray, period: float | None = None, weights: np.ndarray | None = None
) -> float:
    """Return the median gap between the common (rows,) values, or 0 if hardly any value repeats.

    Rare values are left out, because a few readings off the grid would split its gaps.
    """
    distinct, counts = _distinct_values(values, period, np.ones(len(values)) if weights is None else weights)
    total = counts.sum()
    # Small weights must not hide that values repeat.
    if not 1 < len(distinct) <= _COVERED * max(total, len(values)):
        return 0.0
    ranked = np.sort(counts)[::-1]
    n_covering = int(np.searchsorted(np.cumsum(ranked), _COVERED * total)) + 1
    n_common = min(max(n_covering, _FEWEST_VALUES), len(ranked))
    common = distinct[counts >= ranked[n_common - 1]]
    gaps = np.diff(common) if period is None else np.diff(common, append=common[0] + period)
    return float(np.quantile(gaps, 0.5, method="lower"))


def grid_origin(values: np.ndarray, weights: np.ndarray, step: float) -> float:
    """Return a point of the grid that (rows,) values lie on: 0 if it can be, or else the commonest value."""
    if not step:
        return 0.0
    distinct, counts = _distinct_values(values, None, weights)
    commonest = float(distinct[counts.argmax()])
    return 0.0 if abs(math.remainder(commonest, step)) < 1e-3 * step else commonest


def detail(standardised: np.ndarray) -> float:
    """Return the spread of the tightest group of (rows,) values as a power of ten, or 1 if above 0.01.

    It is small where a far cluster, or a code such as -99999, makes up most of the column's variance.
    """
    distinct = np.unique(standardised[~np.isnan(standardised)].round(13))
    window = min(max(int(_WINDOW_SHARE * len(distinct)), _SHORTEST_WINDOW), len(distinct) - 1)
    if window < 1:
        return 1.0
    spread = _WINDOWS_IN_A_DEVIATION * (distinct[window:] - distinct[:-window]).min()
    return 1.0 if spread >= 0.01 else float(10.0 ** math.floor(math.log10(spread)))


def _distinct_values(
    values: np.ndarray, period: float | None, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted values that differ by more than round-off, and the weight of each."""
    if period is not None:
        values = values % period
    if (weights == 1).all():  # a plain sort is several times faster
        ordered = np.sort(values)
    else:
        order = np.argsort(values)
        ordered, weights = values[order], weights[order]
    noise = 1e-9 * (period or ordered[-1] - ordered[0])
    firsts = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > noise)
    distinct, counts = ordered[firsts], np.add.reduceat(weights, firsts)
    if period is not None and len(distinct) > 1 and distinct[0] + period - distinct[-1] <= noise:
        counts[0] += counts[-1]
        return distinct[:-1], counts[:-1]
    return distinct, counts

"""Do the clusters' shares differ between groups of rows?

A *unit* is a set of related rows, such as the spines of one dendrite. Units are independent of each other.
"""

from numbers import Real

import numpy as np
import polars as pl
from scipy.special import ndtr, stdtrit

from bayesdial.errors import DataError, warn
from bayesdial.tables.table import listing

MOST_GROUPS = 1000


def compare_shares(memberships: np.ndarray, by: pl.Series, units: np.ndarray, level: float) -> pl.DataFrame:
    """`memberships` is (rows, clusters). `by` has each row's group, and `units` (rows,) its unit."""
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise DataError(f"level is {level!r}. Give a number between 0 and 1, such as 0.95.")
    if by.null_count():
        warn(f"{by.name!r} is missing in {by.null_count():,} of {len(by):,} rows, which are left out.")
        known = by.is_not_null().to_numpy()
        memberships, by, units = memberships[known], by.drop_nulls(), units[known]
    names = by.unique().sort()
    if not 2 <= len(names) <= MOST_GROUPS:
        raise DataError(
            f"{by.name!r} has {len(names):,} distinct values. Compare 2 to {MOST_GROUPS:,} groups."
        )
    frames, lonely = [], []
    for position, name in enumerate(names):
        inside = (by == names[position : position + 1]).to_numpy()
        own_units = np.unique(units[inside], return_inverse=True)[1]
        if own_units.max() == 0:
            lonely.append(name)
        rows = []
        for cluster, values in enumerate(memberships.T):
            row = {
                "cluster": cluster,
                "share": values[inside].mean(),
                "lower": None,
                "upper": None,
                "p_value": None,
            }
            if own_units.max() > 0:
                row["lower"], row["upper"] = _interval(values[inside], own_units, level)
            if own_units.max() > 0 and np.ptp(units[~inside]) > 0:
                row["p_value"] = _p_value(values, inside, units)
            rows.append(row)
        frames.append(pl.DataFrame(rows).cast(dict.fromkeys(["lower", "upper", "p_value"], pl.Float64)))
    if lonely:
        warn(f"{listing(lonely)}: all rows of the group are related, so it has no interval or p-value.")
    group = names.gather(np.repeat(np.arange(len(names)), memberships.shape[1])).alias("group")
    return pl.concat(frames).insert_column(0, group)


def _interval(values: np.ndarray, units: np.ndarray, level: float) -> tuple[float, float]:
    """Wilson's interval for the mean of (rows,) memberships, on the rows' effective number."""
    share, sizes = values.mean(), np.bincount(units)
    n_units, residuals = len(sizes), values - share
    if residuals.var() < 1e-9:
        effective = len(values) ** 2 / float(sizes @ sizes)  # Nothing shows how alike related rows are.
    else:
        variance = (np.bincount(units, residuals) ** 2).sum() / len(values) ** 2 * n_units / (n_units - 1)
        effective = min(len(values), share * (1 - share) / max(variance, 1e-300))
    pull = stdtrit(n_units - 1, (1 + level) / 2) ** 2 / effective
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return float(np.clip(centre - reach, 0, share)), float(np.clip(centre + reach, share, 1))


def _p_value(values: np.ndarray, inside: np.ndarray, units: np.ndarray) -> float:
    """A score test that the mean of (rows,) memberships is the same `inside` a group as outside it.

    It takes the larger of two variances. One sums over units and assumes nothing, but is too small when a
    group has few units. The other assumes that all related rows are equally correlated.
    """
    residuals = values - values.mean()
    if residuals.var() < 1e-12:
        return 1.0
    contrast = np.where(inside, 1 / inside.sum(), -1 / (~inside).sum())
    summed = (np.bincount(units, contrast * residuals) ** 2).sum()
    sizes = np.bincount(units)
    products = (np.bincount(units, residuals) ** 2).sum() - residuals @ residuals
    covariance = np.clip(products / max(sizes @ (sizes - 1), 1), 0, residuals.var())
    modelled = (residuals.var() - covariance) * (contrast @ contrast)
    modelled += covariance * (np.bincount(units, contrast) ** 2).sum()
    return float(2 * ndtr(-abs(contrast @ values) / np.sqrt(max(summed, modelled))))

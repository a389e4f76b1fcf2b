"""Infer the kind of a column of numbers: its masses by counts, and then its shape by BIC."""

import math
from dataclasses import replace

import numpy as np

from bayesdial.directional.nodes.layout import Column
from bayesdial.directional.nodes.masses import KindWithMasses
from bayesdial.directional.nodes.registry import KINDS

_FEWEST_ROWS = 20
_FEWEST_AT_A_WALL = 3  # rows at 0, or at a usual upper bound
# Any other end is a mass if it has so many rows, this share of all, and so many times its neighbours' mean.
_FEWEST_IN_A_PILE, _PILE_SHARE, _PILE_RATIO, _NEIGHBOURS = 5, 0.005, 4, 5
# The upper bounds of shares and percentages, each with the value that a column must reach to suggest it.
_USUAL_BOUNDS = {1.0: 0.9, 100.0: 99.0}
# Sizes can end just under such a bound by chance, so this share of the rows must lie in its last tenth.
_CROWDED_SHARE = 0.02
_FAR_FROM_ZERO = 5  # standard deviations, at which a Gaussian is as good as never negative
_NEWTON_STEPS = 10


def with_inferred_kind(column: Column, present: np.ndarray, weights: np.ndarray) -> Column:
    """Give the column a kind and bounds to suit its (rows,) values and weights, unless a Gaussian does."""
    values, which = np.unique(present, return_inverse=True)
    counts = np.bincount(which, weights)
    low, high = float(values[0]), float(values[-1])
    if counts.sum() < _FEWEST_ROWS:
        return column
    piled_high = _is_pile(counts[::-1]) or (high in _USUAL_BOUNDS and counts[-1] >= _FEWEST_AT_A_WALL)
    if len(values) == 2 or (piled_high and _is_pile(counts)):
        return _bounded(column, low, high)
    if low < 0:
        return column
    if piled_high:
        return _bounded(column, 0.0, high)

    candidates = [replace(column, kind="positive")]
    for top, least in _USUAL_BOUNDS.items():
        crowded = counts[values >= 0.9 * top].sum() >= max(_FEWEST_IN_A_PILE, _CROWDED_SHARE * counts.sum())
        if least <= high <= top and crowded:
            candidates.append(_bounded(column, 0.0, top))
    has_mass_at_zero = low == 0 and counts[0] >= _FEWEST_AT_A_WALL
    inside = values > 0
    if len(candidates) > 1:
        inside &= ~np.isin(values, list(_USUAL_BOUNDS))
    if inside.sum() < 2:
        return candidates[0] if has_mass_at_zero else column
    values, counts = values[inside], counts[inside]
    mean, deviation = mean_and_deviation(values, counts)
    scores = [_log_likelihood(candidate, values, counts) for candidate in candidates]
    if not has_mass_at_zero:
        if mean > _FAR_FROM_ZERO * deviation:
            scores[0] = -math.inf
        # All have two parameters. A Gaussian has closed forms, so it stays unless it loses the price of one.
        n_rows = counts.sum()
        candidates.append(column)
        scores.append(math.log(n_rows) / 2 - n_rows * (math.log(deviation) + (1 + math.log(math.tau)) / 2))
    return candidates[int(np.argmax(scores))]


def mean_and_deviation(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Of (rows,) values with (rows,) weights, leaving out NaN. With no spread, the deviation is 1."""
    known = ~np.isnan(values)
    values, weights = values[known], weights[known]
    if not values.size or values.min() == values.max():
        return float(values[:1].sum()), 1.0
    mean = np.average(values, weights=weights)
    return float(mean), float(np.sqrt(np.average((values - mean) ** 2, weights=weights)))


def _bounded(column: Column, low: float, high: float) -> Column:
    return replace(column, kind="bounded", bounds=(low, high))


def _is_pile(counts: np.ndarray) -> bool:
    """Whether the first of the distinct values' (values,) counts stands out."""
    usual = counts[1 : 1 + _NEIGHBOURS].mean()
    return bool(counts[0] >= max(_FEWEST_IN_A_PILE, _PILE_SHARE * counts.sum(), _PILE_RATIO * usual))


def _log_likelihood(column: Column, values: np.ndarray, counts: np.ndarray) -> float:
    """That of the best single distribution of the column's kind, for (values,) that are at no mass."""
    kind = KINDS[str(column.kind)]
    assert isinstance(kind, KindWithMasses)
    column = kind.scaled(column, *mean_and_deviation(kind.transform(column, values), counts))
    slots = kind.encode(column, values)[:, 0]
    residuals = slots - kind.predictor_above_mean(np.ones(1), column.scale)
    for _ in range(_NEWTON_STEPS):
        slopes, curvatures = kind.slope_and_curvature(residuals, column.scale)
        residuals -= (counts @ slopes) / (counts @ curvatures)
    loss = np.average(kind.loss(residuals, column.scale), weights=counts, keepdims=True)
    precision = kind.best_precision(loss, column.scale)
    per_row = kind.log_peak(precision, column.scale) - precision * loss / 2
    return float(counts @ (per_row - kind.log_jacobian(column, values)))

"""Check the weights that a user gives to rows or to sequences."""

from typing import Any

import numpy as np

from bayesdial.errors import DataError, warn

# Below this mean, weights were probably scaled to add up to one.
_SMALLEST_USUAL_MEAN = 0.1
# Above this mean, weights that are not whole were probably scaled to a population.
_LARGEST_USUAL_MEAN = 20


def checked_weights(sample_weight: Any, count: int, unit: str, are_counts: bool = True) -> np.ndarray | None:
    """Return `count` weights as new floats, or None if none are given. `unit` is "row" or "sequence".

    Weights that only take an average are no counts, so their scale does not matter.
    """
    if sample_weight is None:
        return None
    try:
        weights = np.array(sample_weight, dtype=float)
    except (TypeError, ValueError) as error:
        raise DataError(f"sample_weight is not all numbers. Give one number for each {unit}.") from error
    if weights.ndim == 0:
        weights = np.full(count, weights)
    if weights.shape != (count,):
        raise DataError(
            f"sample_weight has the shape {weights.shape}, and there are {count:,} {unit}s. "
            f"Give one number for each {unit}."
        )
    wrong = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if wrong.size:
        raise DataError(
            f"sample_weight is {weights[wrong[0]]} for {unit} number {wrong[0] + 1}. "
            "Give a finite number, zero or more."
        )
    if not weights.any():
        raise DataError(f"Every sample weight is zero. Give at least one {unit} a weight above zero.")
    if are_counts and weights[weights > 0].mean() < _SMALLEST_USUAL_MEAN:
        warn(
            f"A weight says how many times a {unit} counts, and these add up to only {weights.sum():.3g}, "
            "so little can be learned from them. If they are shares, scale them to a mean of 1."
        )
    if are_counts and weights.mean() > _LARGEST_USUAL_MEAN and (weights % 1).any():
        warn(
            f"A weight says how many times a {unit} counts, and these add up to {weights.sum():,.0f}, so "
            "chance will pass for evidence. If they are a survey's weights, scale them to a mean of 1."
        )
    return weights

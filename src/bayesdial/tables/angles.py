"""Angle units."""

import math

import numpy as np
import polars as pl

from bayesdial.errors import DataError

AngleUnit = str | float
_PERIODS = {"degrees": 360.0, "radians": math.tau}


def period_of(unit: AngleUnit, column: str) -> float:
    """Return the length of a full turn for "degrees", "radians" or a period."""
    try:
        period = _PERIODS.get(str(unit).lower()) or float(unit)
    except (TypeError, ValueError):
        period = math.nan
    if not 0 < period < math.inf:
        raise DataError(
            f"The unit of the angle {column!r} is {unit!r}. Give degrees, radians or a period, such as 24."
        )
    return period


def angle_values(column: pl.Series, period: float) -> np.ndarray:
    """Return a column of angles as floats in its own unit, with NaN where one is missing."""
    return column.cast(pl.Float64).to_numpy()

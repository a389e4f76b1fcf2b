"""Angle units, and angles written as compass points or clock times."""

import math
from collections.abc import Callable

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.tables.columns.cells import MISSING_MARKS
from bayesdial.tables.columns.durations import duration_seconds
from bayesdial.tables.columns.numbers import to_floats
from bayesdial.tables.origin import CellError
from bayesdial.tables.suspected_codes import code_advice
from bayesdial.tables.table import first_true, shown

AngleUnit = str | float
_PERIODS = {"degrees": 360.0, "degree": 360.0, "deg": 360.0, "hours": 24.0}
_PERIODS |= dict.fromkeys(("radians", "radian", "rad"), math.tau)
_POINTS = (
    "n nbe nne nebn ne nebe ene ebn e ebs ese sebe se sebs sse sbe "
    "s sbw ssw swbs sw swbw wsw wbs w wbn wnw nwbw nw nwbn nnw nbw"
)
_TURNS = {point: i / 32 for i, point in enumerate(_POINTS.split())}
_WORDS = {"north": "n", "east": "e", "south": "s", "west": "w", "by": "b", "-": "", " ": ""}
_NO_DIRECTION = [*MISSING_MARKS, "", "calm", "vrb", "var", "variable"]
# A time of day counts as it is written, whatever its offset.
_CLOCK = (
    r"^(?:[0-9/.-]{8,10}[t ])?([0-9]{1,2}(?::[0-9:.]+(?: ?[ap]m)?| ?[ap]m))(?:z|[+-][0-9]{2}:?[0-9]{2})?$"
)
_DAY_SECONDS = 86_400
# The periods of axes, which look the same after half a turn, and of a clock face.
_HALF_TURNS = (180.0, math.pi)
_CLOCK_FACE = 12.0


def period_of(unit: AngleUnit, column: str) -> float:
    """Return the length of a full turn for "degrees", "radians" or a period."""
    try:
        period = _PERIODS.get(str(unit).strip().lower()) or float(unit)
    except (TypeError, ValueError):
        period = math.nan
    if not 0 < period < math.inf:
        raise DataError(
            f"The unit of the angle {column!r} is {unit!r}. Give degrees, radians or a period, such as 24."
        )
    return period


def _data_row(row: int) -> str:
    return f"data row {row + 1}"


def angle_values(
    column: pl.Series, period: float, place: Callable[[int], str] | None = _data_row
) -> np.ndarray:
    """Return a column of angles as floats of shape (n_rows,) in its own unit, with NaN where one is missing.

    Compass points run clockwise from north, and clock times from midnight. A calm has no direction.
    `place` names a row for an error. It is None if the rows are no longer in the user's order.
    """
    if column.dtype.is_numeric() or column.dtype == pl.Null:
        return column.cast(pl.Float64).to_numpy()
    per_day = 2 * period if period == _CLOCK_FACE else period
    if column.dtype in (pl.Time, pl.Datetime, pl.Duration):
        clock = column.dt.time() if column.dtype == pl.Datetime else column
        seconds = clock.cast(pl.Duration("us")).to_physical() / 1e6
        return np.asarray(seconds.to_numpy() / _DAY_SECONDS * per_day)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        raise DataError(f"The angle {column.name!r} holds {column.dtype} values. Give numbers.")
    written = column.cast(pl.String)
    text = written.str.strip_chars().str.to_lowercase()
    per_turn = 2 * period if period in _HALF_TURNS else period
    turns = text.str.replace_many(_WORDS).replace_strict(_TURNS, default=None, return_dtype=pl.Float64)
    clock = text.str.extract(_CLOCK)
    days = duration_seconds(clock) / _DAY_SECONDS
    days = days.set((days > 1).fill_null(False), None)
    values = to_floats(text).fill_null(turns * per_turn).fill_null(days * per_day)
    row = first_true(values.is_null() & ~text.is_in(_NO_DIRECTION))
    if row is not None:
        where = f" in {place(row)}" if place else ""
        raise CellError(
            f"The angle {column.name!r} holds {shown(written[row])}{where}. Write a number, a compass point "
            f"such as NNE or a clock time such as 14:30. {code_advice(column.name, written[row])}",
            column.name,
            written[row],
        )
    return values.to_numpy()

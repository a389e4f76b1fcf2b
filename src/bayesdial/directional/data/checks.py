"""Refuse or question columns that would give misleading clusters."""

import math

import numpy as np

from bayesdial.directional.nodes.layout import Column, Layout
from bayesdial.errors import DataError, warn
from bayesdial.tables.suspected_codes import code_advice
from bayesdial.tables.table import Table

_SMALLEST = 1e-150  # its square must still be above zero
_FEWEST_ROWS = 3
_FEWEST_CALMS = 5
_FINEST_DETAIL = 1e-6
# The unit of new values is judged by at least so many of them, and at most so many.
_FEWEST_JUDGED, _MOST_JUDGED = 20, 4096
# In standard deviations, from the training mean to the median of new values.
_FAR_OFF = 4


def check_enough_rows(source: str, n_rows: int, weights: np.ndarray | None) -> None:
    if weights is None:
        if n_rows < _FEWEST_ROWS:
            raise DataError(
                f"{source} has {n_rows} rows (n_samples = {n_rows}). Give at least {_FEWEST_ROWS}."
            )
    elif weights.sum() < _FEWEST_ROWS:
        raise DataError(
            f"sample_weight adds up to {weights.sum():g}, and a fit needs at least {_FEWEST_ROWS} rows. "
            "A weight is the number of times that a row counts, so scale the weights to a mean of 1."
        )


def check_varies(table: Table, name: str, present: np.ndarray, period: float | None) -> None:
    """Refuse a column whose (rows,) values are all missing or all the same."""
    remedy = "Leave it out by naming the other columns (--columns)."
    if not present.size:
        raise DataError(f"{table.source}: the column {name!r} has no values. {remedy}")
    if period is None:
        # Differences in the last digits are round-off, which standardising would blow up.
        constant = np.ptp(present) <= max(1e-14 * np.abs(present).max(), _SMALLEST)
    else:
        constant = np.abs(np.sin((present - present[0]) * np.pi / period)).max() < 1e-12
    if constant:
        raise DataError(
            f"{table.source}: the column {name!r} is constant (always {present[0]:g}), "
            f"so it cannot tell clusters apart. {remedy}"
        )


def question_commonest(name: str, present: np.ndarray, weights: np.ndarray) -> None:
    """Warn if most of the (rows,) values, by their (rows,) weights, are the same."""
    if not present.size:
        return
    distinct, which = np.unique(present, return_inverse=True)
    counts = np.bincount(which, weights)
    commonest, count, total = distinct[counts.argmax()], counts.max(), weights.sum()
    if total >= 20 and count > 0.75 * total:
        warn(
            f"{name!r} is {commonest:g} in {count / total:.0%} of its rows. "
            "Clusters tend to split on such a column alone; consider leaving it out."
        )


def question_outlier(table: Table, name: str, column: np.ndarray) -> None:
    """Warn of a wild value among the (rows,) values, however often it repeats."""
    middle = np.nanquantile(column, 0.5, method="nearest")
    row = int(np.nanargmax(np.abs(column - middle)))
    low, high = np.nanquantile(column[column != column[row]], [0.1, 0.9], method="nearest")
    if high > low and abs(column[row] - middle) > 100 * (high - low):
        warn(
            f"{table.place(row)}: {name!r} is {column[row]:g}, but most of its values lie from {low:g} to "
            f"{high:g}. Correct it if it is an error. {code_advice(name, f'{column[row]:.15g}')}"
        )


def question_detail(column: Column) -> None:
    if column.detail < _FINEST_DETAIL:
        warn(
            f"Some values of {column.name!r} lie over a million times closer together than the rest, and "
            "clusters among them may be blurred. Cluster the far rows apart, or take a logarithm."
        )


def question_unit(name: str, present: np.ndarray, period: float) -> None:
    """Warn if an angle's (rows,) values do not suit its period."""
    largest = np.abs(present).max()
    if largest > 2 * period:
        unit = {math.tau: "radians", 360: "degrees"}.get(period, f"a period of {period:g}")
        if period < 180 and 24 < largest <= 360:
            cause = "It is probably in degrees; if so, declare that"
        else:
            cause = "Check its unit, and that no such value is a code for a missing one (--na)"
        warn(f"The angle {name!r} is declared with {unit}, but its values reach {largest:g}. {cause}.")
    elif period == 360 and largest <= math.tau + 0.01:
        warn(
            f"The angle {name!r} is declared with degrees, but its values only reach {largest:.3g}. "
            "It is probably in radians; if so, declare that."
        )


def question_new_units(source: str, layout: Layout, values: np.ndarray) -> None:
    """New values (rows, columns) in another unit would go, with certainty, to a wrong cluster."""
    judged = values[:: len(values) // _MOST_JUDGED + 1]
    for kind, column, own in zip(layout.kinds, layout.columns, judged.T, strict=True):
        present = own[~np.isnan(own)]
        if column.levels or len(present) < _FEWEST_JUDGED:
            continue
        if column.period is not None:
            # One direction over and over, as in a question about north, says nothing of its unit.
            if np.ptp(present) > 0:
                question_unit(column.name, present, column.period)
            continue
        scores = (kind.transform(column, present) - column.centre) / column.scale
        scores = scores[np.isfinite(scores)]
        if len(scores) >= _FEWEST_JUDGED and abs(np.median(scores)) > _FAR_OFF:
            warn(
                f"In {source}, {column.name!r} is typically {np.median(present):.4g}, far from most "
                "training rows, so the model may not fit. If it is in another unit, convert it."
            )


def question_calms(columns: list[Column], values: np.ndarray) -> None:
    """Weather files write a calm as direction 0 with speed 0, which would pass for a north wind."""
    for angle, directions in zip(columns, values.T, strict=True):
        if angle.period is None:
            continue
        for speed, speeds in zip(columns, values.T, strict=True):
            still = directions[(speeds == 0) & ~np.isnan(directions)]
            if speed.period is None and not speed.levels and len(still) >= _FEWEST_CALMS and not still.any():
                warn(
                    f"{angle.name!r} is 0 in all {len(still)} rows where {speed.name!r} is 0. If that means "
                    f"calm, and not north, give --calm {angle.name}={speed.name} "
                    f"(in Python, calm={{{angle.name!r}: {speed.name!r}}})."
                )

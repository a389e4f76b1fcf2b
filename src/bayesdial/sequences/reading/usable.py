"""Columns that come along in files but are no states of anything."""

import re

import numpy as np
import polars as pl

from bayesdial.sequences.data.container import Sequences
from bayesdial.tables.columns.dates import is_date
from bayesdial.tables.columns.saved_index import is_saved_index

_INDEX_NAME = re.compile(
    r"unnamed: \d+|index|level_0|\.\.\.1|row_?(names?|n[or]|id)?|_c0|",
    re.I,
)
_SAMPLE = 1000
_FEW_STATES = 32
# Fewer steps of one than this could be a state's own doing.
_COUNTER_STEPS = 8


def unusable_features(X: Sequences) -> dict[str, str]:
    """Return the features that a model should leave out unless they are named, each with the reason.

    A sample decides, and only a column that it puts under suspicion is read in full.
    """
    rows = len(X.times)
    head = X.frame.head(_SAMPLE)
    # The rows of the head that do not start a sequence.
    inner = np.ones(min(rows, _SAMPLE), bool)
    inner[X.offsets[X.offsets < len(inner)]] = False
    reasons = {column.name: _reason(column, head[column.name], inner, X) for column in X.frame}
    return {name: reason for name, reason in reasons.items() if reason}


def _reason(column: pl.Series, head: pl.Series, inner: np.ndarray, X: Sequences) -> str | None:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        return "it holds neither text nor numbers"
    if not column.count():
        return "it is empty"
    if _is_constant(head) and _is_constant(_sample_of(column)) and _is_constant(column):
        return "it is constant"
    if column.dtype in (pl.Date, pl.Datetime):
        return "it holds dates or time stamps"
    if is_saved_index(column.name):
        return "it is a saved row index"
    if _INDEX_NAME.fullmatch(column.name) and not column.dtype.is_float() and 2 * head.n_unique() > len(head):
        return "it is a saved row index"
    if column.dtype.is_integer() and not column.null_count():
        return "it is a row counter" if _counts_rows(column, head, inner, X) else None
    return _kind_of_text(_sample_of(column).drop_nulls()) if column.dtype == pl.String else None


def _sample_of(column: pl.Series) -> pl.Series:
    """A sample from the whole length of a column."""
    return column.gather_every(len(column) // (2 * _SAMPLE) + 1)


def _is_constant(column: pl.Series) -> bool:
    return column.eq_missing(column.head(1)).all()


def _counts_rows(column: pl.Series, head: pl.Series, inner: np.ndarray, X: Sequences) -> bool:
    """Does it number the rows of each sequence, or those of the file among which sequences may interleave?"""
    first = head.cast(pl.Int64, strict=False).to_numpy()
    if (first[1:] < first[:-1])[inner[1:]].any():
        return False
    values = column.cast(pl.Int64, strict=False).to_numpy()
    steps = np.diff(values)
    within = np.ones(len(steps), bool)
    within[X.offsets[1:-1] - 1] = False
    # A closing row repeats the last value.
    last = X.offsets[1:][X.lengths > 1] - 2
    closing = last[steps[last] == 0]
    within[closing] = False
    steps, rows = steps[within], len(values) - len(closing)
    numbers_the_file = values.max() - values.min() + 1 == rows == column.n_unique()
    if numbers_the_file and rows > 2 * len(X):
        return len(steps) >= 3 and bool((steps > 0).all())
    return len(steps) >= _COUNTER_STEPS and X.lengths.max() > 4 and bool((steps == 1).all())


def _kind_of_text(sample: pl.Series) -> str | None:
    if sample.is_empty():
        return None
    if is_date(sample.head(20)).all():
        return "it holds dates or time stamps"
    distinct = sample.unique()
    # Text is judged where it changes, since a note is carried forward or repeated through its sequence.
    fresh = len(distinct) / len(sample.rle())
    is_prose = len(distinct) >= 8 and distinct.str.count_matches(" ").mean() >= 3  # type: ignore[operator]
    return (
        "it is free text"
        if (is_prose and fresh > 0.8) or (len(distinct) > _FEW_STATES and fresh > 0.5)
        else None
    )

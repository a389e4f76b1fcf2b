"""Signs that a column was given the wrong role."""

import polars as pl

from bayesdial.errors import warn
from bayesdial.sequences.data.container import SequenceData

# So many different numbers are a measurement. So are fewer, if most sequences have one of their own.
_MANY_NUMBERS = 100
_SOME_NUMBERS = 20


def warn_of_wrong_roles(data: SequenceData, labels: pl.DataFrame) -> None:
    """The messages hold no counts, so that the folds of a cross-validation repeat one message."""
    if (data.lengths == 1).mean() > 0.5:
        warn(
            "Most sequences have one row, so they show no change over time. Check that "
            f"{data.id_column.name!r} is the column that tells sequences apart, or name it with --id (id=)."
        )
    for label in labels:
        if _is_measurement(label):
            warn(
                f"The label {label.name!r} has so many different numbers that it looks like a measurement, "
                "but each becomes a class of its own. Group the numbers into a few classes."
            )
        if (mark := _mark_of_no_label(label)) is not None:
            warn(
                f"In the label {label.name!r}, {mark!r} is a class like any other. If it stands for no "
                "label, give None or NaN in its place."
            )


def _mark_of_no_label(label: pl.Series) -> object:
    """What scikit-learn's users write for an unknown label, or what NumPy makes of one among text."""
    if label.dtype == pl.String:
        return next((mark for mark in ("", "nan") if (label == mark).any()), None)
    if not (label.dtype.is_signed_integer() or label.dtype.is_float()):
        return None
    has_other_classes = label.filter(label >= 0).n_unique() > 1
    return -1 if has_other_classes and 2 * (label == -1).sum() > len(label) else None


def _is_measurement(label: pl.Series) -> bool:
    if not label.dtype.is_numeric() and label.dtype != pl.String:
        return False
    values = label.drop_nulls().unique()
    is_many = len(values) >= _MANY_NUMBERS or len(values) > max(_SOME_NUMBERS, len(label) / 2)
    # A file's labels stay text unless they are whole numbers.
    return is_many and values.cast(pl.Float64, strict=False).null_count() == 0

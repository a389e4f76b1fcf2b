"""Labels in whatever form the user holds them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.sequences.data.container import SequenceData
from bayesdial.sequences.reading import read_sequences
from bayesdial.sequences.states.pairing import SequenceKeys, by_id_column, in_order
from bayesdial.sequences.states.schema import UNKNOWN, Schema, find_column
from bayesdial.tables.columns.numbers import nan_as_null
from bayesdial.tables.read import read_table
from bayesdial.tables.table import folded, listing, match_name
from bayesdial.tables.weights import checked_weights


def is_one_dimensional(y: Any) -> bool:
    """Is this a single column, such as a list, a series or a 1-D array?"""
    if isinstance(y, Mapping):
        return False
    return len(y.shape if hasattr(y, "shape") else np.shape(y)) == 1


def with_labels(
    X: Any, y: Any, read: Callable[..., Any] = read_sequences, names: list[str] | None = None
) -> tuple[SequenceData, Any]:
    """Sequences and their labels. A file or a frame is read first, and `y` may then name its labels.

    `names` are those of a fitted model's labels.
    """
    if isinstance(X, SequenceData):
        return X, y
    if not _names_columns(y, names):
        return read(X)[0], y
    data, labels = read(X, labels=y)
    return data, labels.to_series() if isinstance(y, str) else labels


def _names_columns(y: Any, names: list[str] | None) -> bool:
    if not isinstance(y, list | tuple) or not all(isinstance(name, str) for name in y):
        return isinstance(y, str)
    # The values of a label repeat, and names do not.
    return len(set(y)) == len(y) if names is None else set(map(folded, y)) <= set(map(folded, names))


def label_frame(
    y: Any,
    keys: SequenceKeys,
    names: list[str] | None = None,
    complete: bool = True,
    what: str = "labels",
    *,
    nulls: bool = False,
) -> pl.DataFrame:
    """Return a frame with a row for each sequence, paired by id if `y` has ids and else by position.

    Columns with no name take `names`, or y0, y1… If `complete`, a missing label is refused, or with
    `nulls` only a sequence whose id has no row.
    """
    if y is None:
        raise DataError("There are no labels. Name them with labels= or --labels; without any, use CTBN.")
    count = len(keys)
    if not (isinstance(y, Mapping) and set(y) <= set(names or ())):
        y = in_order(y, keys, what, complete)
    if isinstance(y, Mapping):
        frame = pl.DataFrame(
            [as_series(str(name), in_order(own, keys, what, complete), count) for name, own in y.items()]
        )
    elif is_one_dimensional(y):
        own_name = getattr(y, "name", None)
        name = names[0] if names and len(names) == 1 else str(own_name or "y")
        frame = as_series(name, y, count).to_frame()
    elif hasattr(y, "columns"):
        frame = y if isinstance(y, pl.DataFrame) else read_table(y).frame
    else:
        frame = _frame_of_rows(y, count, names)
    if keys.ids.name not in (names or ()):
        frame = by_id_column(frame, keys, what, complete)
    if frame.height != count:
        raise DataError(
            f"There are {count} sequences but {frame.height} rows of {what}. Give one row for each."
        )
    if complete and not nulls:
        for column in frame:
            _check_complete(column)
    # scikit-learn's scorers assume sorted classes, whatever the order of a label's categories.
    return frame.cast({name: pl.String for name, dtype in frame.schema.items() if dtype == pl.Enum})


def fully_labelled(labels: pl.DataFrame) -> np.ndarray:
    """The positions of the rows that have every label."""
    return np.flatnonzero(np.all([nan_as_null(label).is_not_null().to_numpy() for label in labels], axis=0))


def declared_classes(classes: Any, labels: pl.DataFrame) -> pl.DataFrame:
    """A column for each label with the `classes` that the user declares: one list, or a list for each label.

    A shorter column repeats its last class.
    """
    listed = [classes] if np.ndim(classes) == 0 else list(classes)
    if all(np.ndim(value) == 0 for value in listed):
        listed = [listed] * labels.width
    if len(listed) != labels.width or not all(map(len, listed)):
        raise DataError(f"classes must list the values of each label: {', '.join(labels.columns)}.")
    rows = np.arange(max(map(len, listed)))
    columns = []
    for label, values in zip(labels, listed, strict=True):
        declared = as_series(label.name, values, len(values)).cast(label.dtype, strict=False)
        if declared.null_count() or not set(label) <= set(declared):
            raise DataError(
                f"The label {label.name!r} has the values {listing(label.unique().sort().to_list())}, and "
                f"classes has {listing(list(values))}. List them all, in the same type."
            )
        columns.append(declared.gather(np.minimum(rows, len(declared) - 1)))
    return pl.DataFrame(columns)


def _frame_of_rows(rows: Any, count: int, names: list[str] | None) -> pl.DataFrame:
    """A frame from an array or from nested lists [sequence, label]."""
    columns = np.array(rows, dtype=None if isinstance(rows, np.ndarray) else object).T
    if columns.ndim != 2 or (names and len(names) != len(columns)):
        raise DataError(
            f"The labels have the shape {columns.T.shape}. Give a row a sequence and a column a label."
        )
    names = names or [f"y{number}" for number in range(len(columns))]
    return pl.DataFrame([as_series(name, values, count) for name, values in zip(names, columns, strict=True)])


def _check_complete(label: pl.Series) -> None:
    missing = nan_as_null(label).is_null()
    if missing.any():
        raise DataError(
            f"The label {label.name!r} is missing for sequence number {missing.arg_true()[0] + 1}. "
            "Fill it in, or leave that sequence out."
        )


def _as_list(values: Any, count: int) -> list[Any]:
    if np.ndim(values) == 0:
        return [values] * count
    # Looping over an Arrow array would give Arrow's own scalars.
    return list(values.to_pylist() if hasattr(values, "to_pylist") else values)


def as_series(name: str, values: Any, count: int) -> pl.Series:
    """A column from a value for each sequence, or from one value for all."""
    if isinstance(values, pl.Series):
        column = values.alias(name)
    else:
        plain = [
            value.item() if isinstance(value, np.generic) else value for value in _as_list(values, count)
        ]
        column = pl.Series(name, [None if _is_missing(value) else value for value in plain], strict=False)
    if len(column) != count:
        raise DataError(
            f"There are {count} sequences but {len(column)} values of {name!r}. Give one for each."
        )
    return column


def label_states(schema: Schema, labels: pl.DataFrame) -> np.ndarray:
    """States [sequence, label], when every label is given."""
    return partly_known(
        schema, pl.DataFrame([find_column(labels, label.name, "label") for label in schema.labels])
    )


def partly_known(schema: Schema, labels: pl.DataFrame) -> np.ndarray:
    """States [sequence, label], with UNKNOWN for an absent column or a missing value."""
    names = [label.name for label in schema.labels]
    states = np.full((labels.height, len(names)), UNKNOWN)
    for column in labels:
        name = match_name(names, column.name, "the model")
        if name is None:
            raise DataError(f"{column.name!r} is not a label of the model. Use: {', '.join(names)}.")
        label, given = schema.labels[names.index(name)], nan_as_null(column).is_not_null().to_numpy()
        codes = label.encode(column)
        unseen = given & (codes == label.size)
        if unseen.any():
            raise DataError(
                f"The label {name!r} has the value {column.filter(unseen)[0]!r}, which the model never saw. "
                f"Use one of {', '.join(label.states)}, or fit the model again."
            )
        states[given, names.index(name)] = codes[given]
    return states


def group_numbers(groups: Any, keys: SequenceKeys, what: str = "groups") -> np.ndarray:
    """Each sequence's group of related sequences [sequence], numbered from 0.

    `groups` is one column or several. With None, each sequence is a group of its own.
    """
    if groups is None:
        return np.arange(len(keys))
    frame = label_frame(groups, keys, [what] if is_one_dimensional(groups) else None, what=what)
    return frame.select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy().astype(np.intp) - 1


def sequence_weights(sample_weight: Any, keys: SequenceKeys, are_counts: bool = True) -> np.ndarray | None:
    """Each sequence's weight [sequence], or None if none are given."""
    return checked_weights(in_order(sample_weight, keys, "weights"), len(keys), "sequence", are_counts)


def _is_missing(value: Any) -> bool:
    # NaN and NaT differ from themselves; pandas' NA answers every comparison with itself.
    differs = value != value
    return differs is True or not isinstance(differs, bool)

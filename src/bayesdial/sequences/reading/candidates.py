"""What `inspect` says of columns: their gaps, and which could be labels or give one away."""

import warnings
from collections.abc import Mapping
from typing import Any

import polars as pl

from bayesdial.errors import DataWarning
from bayesdial.sequences.data.container import Sequences, owners
from bayesdial.sequences.reading.read import read_sequences
from bayesdial.tables.table import Table

_MOST_CLASSES = 12


def unused_columns(table: Table, X: Sequences, labels: list[str]) -> list[str]:
    """The columns that are neither features nor labels, and have no role."""
    reading = X.reading
    roles = [reading.get(role) for role in ("id", "time", "end", "start", "variable", "value", "state")]
    steps = [name for columns in reading.get("steps", {}).values() for name in columns]
    names = [*roles, *str(reading.get("time", "")).split(","), *steps, *X.features, *labels]
    used = {table.find_column(name) for name in names if isinstance(name, str)}
    return [name for name in table.frame.columns if name not in used]


def possible_labels(table: Table | None, X: Sequences, unused: list[str]) -> list[str]:
    """The features and unused columns that have one of a few values in each sequence."""
    owner = pl.Series(owners(X.offsets))
    columns = [(column, owner) for column in X.frame]
    if table is not None and X.reading["layout"] != "stream":
        if "id" in X.reading:
            columns += [(table.frame[name], table.frame[X.reading["id"]]) for name in unused]
        elif X.reading["layout"] == "wide":
            columns += [(table.frame[name], pl.Series(range(len(X)))) for name in unused]
    return [column.name for column, sequence in columns if _could_label(column, sequence, len(X))]


def unchanging_features(X: Sequences) -> list[str]:
    """The features that keep one value through each sequence. One may be known only once the label is."""
    if X.lengths.max() == 1 or len(X) == 1:
        return []
    owner = pl.Series(owners(X.offsets))
    return [column.name for column in X.frame if _never_changes(column, owner)]


def _never_changes(column: pl.Series, sequence: pl.Series) -> bool:
    if column.dtype.is_nested() or column.dtype == pl.Object:
        return False
    values, owner = column.drop_nulls(), sequence.filter(column.is_not_null())
    goes_on = owner[1:] == owner[:-1]
    return goes_on.any() and not (goes_on & (values[1:] != values[:-1])).any()


def missing_shares(source: Any, X: Sequences, keywords: Mapping[str, Any]) -> dict[str, float]:
    """Each feature's share of empty cells in the `source` of X, before earlier values were carried in."""
    frame = X.frame
    if X.reading["missing"] == "carry" and X.reading["layout"] not in ("events", "spells"):
        # Ends and windows would add rows that the source does not have.
        as_it_stands: dict[str, Any] = {**keywords, "missing": "state", "end": None, "features": X.features}
        as_it_stands |= {role: X.reading.get(role) for role in ("id", "time")}
        as_it_stands |= {"labels": None, "label_table": None, "layout": X.reading["layout"]}
        if X.reading["layout"] == "stream":
            as_it_stands |= {"layout": "long" if "id" in X.reading else "folder"}
            as_it_stands |= {"window": None, "stride": None}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)
            frame = read_sequences(source, **as_it_stands)[0].frame
    return {column.name: column.null_count() / len(column) for column in frame}


def _could_label(column: pl.Series, sequence: pl.Series, sequences: int) -> bool:
    if column.dtype.is_nested() or not 2 <= column.drop_nulls().n_unique() <= _MOST_CLASSES:
        return False
    pairs = pl.DataFrame({"sequence": sequence, "value": column}).drop_nulls().unique()
    return pairs.height == pairs["sequence"].n_unique() == sequences

"""Columns that could be labels, for suggesting the next command."""

import polars as pl

from bayesdial.sequences.data.container import Sequences, owners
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


def _could_label(column: pl.Series, sequence: pl.Series, sequences: int) -> bool:
    if column.dtype.is_nested() or not 2 <= column.drop_nulls().n_unique() <= _MOST_CLASSES:
        return False
    pairs = pl.DataFrame({"sequence": sequence, "value": column}).drop_nulls().unique()
    return pairs.height == pairs["sequence"].n_unique() == sequences

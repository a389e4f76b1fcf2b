"""The table that `cluster` and `predict` write for a mixture."""

import os
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from bayesdial.directional.mixture import DirectionalMixture
from bayesdial.errors import warn
from bayesdial.tables.read import read_table
from bayesdial.tables.table import Table

_TYPED_OUTPUTS = (".parquet", ".pq", ".arrow", ".feather")


def clustered_table(
    model: DirectionalMixture, source: Any, output: Path | None = None, table: Table | None = None
) -> pl.DataFrame:
    """Return the user's rows and columns, with each row's cluster and its probability.

    If the `output` is text, cells stay exactly as they were written. Give `table` if it is read already.
    """
    table = table or read_table(source)
    probabilities = model.predict_proba(table)
    typed = output is not None and output.suffix.lower() in _TYPED_OUTPUTS
    frame = table.frame if typed else _as_written(source, table)
    cluster, probability = _free_names(frame.columns)
    return frame.with_columns(
        pl.Series(cluster, probabilities.argmax(axis=1)), pl.Series(probability, probabilities.max(axis=1))
    )


def _as_written(source: Any, table: Table) -> pl.DataFrame:
    if table.text_of is None:
        return table.frame
    if isinstance(source, str | os.PathLike) and Path(source).is_file():
        text = read_table(source, as_text=True).frame
    else:
        # A pipe cannot be read a second time.
        text = pl.DataFrame({name: table.text_of(name) for name in table.frame.columns})
    # The output has decimal points, and must not mix them with decimal commas.
    return text.with_columns(s for s in table.frame if table.decimal_comma and s.dtype.is_float())


def _free_names(taken: list[str]) -> tuple[str, str]:
    names, numbers = ("cluster", "probability"), count(2)
    while set(names) & set(taken):
        number = next(numbers)
        names = f"cluster_{number}", f"probability_{number}"
    if names[0] != "cluster":
        warn(f"The table has a column cluster or probability, so the new ones are {names[0]} and {names[1]}.")
    return names

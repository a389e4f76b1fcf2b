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

_TEXT_OUTPUTS = (".csv", ".tsv", ".txt", ".gz", "")


def clustered_table(
    model: DirectionalMixture, source: Any, output: Path | None = None, table: Table | None = None
) -> pl.DataFrame:
    """Return the user's rows and columns, with each row's cluster and its probability.

    If the `output` is text, cells stay exactly as they were written. Give `table` if it is read already.
    """
    table = table or read_table(source)
    probabilities = model.predict_proba(table)
    frame = table.frame
    # A pipe cannot be read a second time.
    on_disk = isinstance(source, str | os.PathLike) and Path(source).is_file()
    if on_disk and (output is None or output.suffix.lower() in _TEXT_OUTPUTS):
        frame = read_table(source, as_text=True).frame
    cluster, probability = _free_names(frame.columns)
    return frame.with_columns(
        pl.Series(cluster, probabilities.argmax(axis=1)), pl.Series(probability, probabilities.max(axis=1))
    )


def _free_names(taken: list[str]) -> tuple[str, str]:
    names, numbers = ("cluster", "probability"), count(2)
    while set(names) & set(taken):
        number = next(numbers)
        names = f"cluster_{number}", f"probability_{number}"
    if names[0] != "cluster":
        warn(f"The table has a column cluster or probability, so the new ones are {names[0]} and {names[1]}.")
    return names

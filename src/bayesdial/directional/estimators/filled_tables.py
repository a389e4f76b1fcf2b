"""Give `impute`'s table as the kind of frame that `set_output` chose."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from bayesdial.directional.data import inputs
from bayesdial.output import as_pandas


def as_chosen(filled: pl.DataFrame | np.ndarray, given: Any, names: Sequence[str], choice: str | None) -> Any:
    """`filled` is `given` without its gaps. If it is an array (rows, columns), `names` are its columns'."""
    if choice not in ("pandas", "polars"):
        return filled
    frame = filled if isinstance(filled, pl.DataFrame) else pl.DataFrame(filled, list(names), orient="row")
    if choice == "polars":
        return frame
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(given, pandas.DataFrame | pandas.Series):
        return as_pandas(frame)
    # A copy keeps the index, the columns' own names and the types of those that had no gaps.
    result, before = pandas.DataFrame(given).copy(), inputs.as_table(given).frame
    for position, column in enumerate(frame):
        if not column.equals(before[column.name]):
            result.isetitem(position, column.to_numpy())
    return result

"""The one reader of tables, for both model families."""

import os
from typing import Any

import narwhals as nw
import polars as pl

from bayesdial.tables.table import Table


def read_table(source: Any) -> Table:
    """Read a CSV or Parquet file, or take a pandas, polars or pyarrow frame."""
    if isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        frame = pl.read_parquet(path) if path.endswith(".parquet") else pl.read_csv(path)
        return Table(frame, path)
    return Table(nw.from_native(source, eager_only=True).to_polars(), "the data")

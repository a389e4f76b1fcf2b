"""Write a table as CSV or Parquet."""

import os
import sys
from pathlib import Path

import polars as pl

from bayesdial.atomic import atomic_path


def write_table(frame: pl.DataFrame, path: str | os.PathLike[str] | None) -> None:
    """Write by the path's suffix, whole or not at all. With no path, print CSV."""
    if path is None:
        sys.stdout.write(frame.write_csv())
        return
    with atomic_path(path) as scratch:
        if Path(path).suffix == ".parquet":
            frame.write_parquet(scratch)
        else:
            frame.write_csv(scratch)

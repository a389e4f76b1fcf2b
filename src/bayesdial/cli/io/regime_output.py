"""The table that `regimes` and `predict` read and write for a model of regimes."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bayesdial.cli.flags.reading import file_keywords
from bayesdial.cli.io.mixture_output import cells_as_written
from bayesdial.directional.data.remembered import new_table
from bayesdial.directional.regimes.fitted import FittedRegimes, with_new_columns
from bayesdial.tables.missing_codes import check_code_columns, declared_codes, without_codes
from bayesdial.tables.table import Table
from bayesdial.tables.write import write_table


def open_tracks(model: FittedRegimes, source: str, reading: dict[str, Any]) -> Table:
    """Read a table for a fitted model."""
    table = new_table(model.mixture.encoding, source, **file_keywords(reading))
    codes = declared_codes(reading.get("na"))
    check_code_columns(codes, table)
    return without_codes(table, codes)


def write_regimes(
    model: FittedRegimes,
    source: str,
    opening: dict[str, Any],
    table: Table,
    output: Path | None,
    n_jobs: int | None,
) -> None:
    """Write the user's rows and columns, with each row's regime and its probability given the whole track."""
    read = model.read(table, n_jobs)
    path = model.predict(read, n_jobs)
    probabilities = model.predict_proba(read, n_jobs=n_jobs)[np.arange(len(path)), path]
    new = pl.Series("regime", path), pl.Series("probability", probabilities)
    write_table(with_new_columns(cells_as_written(table, source, opening, output), *new), output)

"""The table that `regimes` and `predict` read and write for a model of regimes."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bayesdial.cli.flags.reading import file_keywords, track_keywords
from bayesdial.cli.io.mixture_output import cells_as_written
from bayesdial.directional.data.remembered import new_table
from bayesdial.directional.estimators.regime_model import RegimeModel
from bayesdial.directional.regimes.fitted import with_new_columns
from bayesdial.tables.missing_codes import check_code_columns, declared_codes, without_codes
from bayesdial.tables.table import Table
from bayesdial.tables.write import write_table


def open_tracks(model: RegimeModel, source: str, reading: dict[str, Any]) -> tuple[RegimeModel, Table]:
    """Read a table for a fitted model. Return too the model that finds its tracks as the flags say."""
    table = new_table(model.fitted_.mixture.encoding, source, **file_keywords(reading))
    codes = declared_codes(reading.get("na"))
    check_code_columns(codes, table)
    return model.for_tracks(**track_keywords(reading)), without_codes(table, codes)


def write_regimes(
    model: RegimeModel, source: str, opening: dict[str, Any], table: Table, output: Path | None
) -> None:
    """Write the user's rows and columns, with each row's regime and its probability given the whole track."""
    read = model.fitted_.read(table, model.n_jobs)
    path = model.predict(read)
    probabilities = model.predict_proba(read)[np.arange(len(path)), path]
    new = pl.Series("regime", path), pl.Series("probability", probabilities)
    write_table(with_new_columns(cells_as_written(table, source, opening, output), *new), output)

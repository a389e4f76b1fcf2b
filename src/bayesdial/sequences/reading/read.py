"""`read_sequences`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.sequences.container import Sequences
from bayesdial.tables.read import read_table
from bayesdial.tables.table import Table


def read_sequences(
    source: Any,
    *,
    labels: str | Sequence[str] | None = None,
    id: str | None = None,
    time: str | None = None,
    features: Sequence[str] | None = None,
    layout: str = "auto",
) -> tuple[Sequences, pl.DataFrame | None]:
    """Read a long table, or a folder with a file per sequence."""
    if isinstance(source, str | Path) and Path(source).is_dir():
        paths = sorted(Path(source).glob("*.csv"), key=lambda p: int(re.sub(r"\D", "", p.stem) or 0))
        parts = [read_table(path).frame.with_columns(id=pl.lit(path.stem)) for path in paths]
        table = Table(pl.concat(parts), str(source))
    else:
        table = read_table(source)
    frame = table.frame
    id = table.column_name(id or next((c for c in ("sequence", "cycle") if c in frame), "id"))
    time = table.column_name(time or ("time" if "time" in frame else "t"))
    names = [table.column_name(name) for name in ([labels] if isinstance(labels, str) else labels or [])]
    chosen = [table.column_name(f) for f in features or [c for c in frame.columns if c not in (id, time, *names)]]
    offsets = np.concatenate([[0], frame[id].rle().struct["len"].cum_sum().to_numpy()]).astype(np.int64)
    ids = frame[id].gather(offsets[:-1])
    if ids.is_duplicated().any():
        raise DataError(f"{table.source}: keep the rows of each sequence together.")
    times = frame[time].cast(pl.Float64).to_numpy()
    X = Sequences(frame[chosen], times, offsets, ids, None, {"id": id, "time": time}, features is not None)
    return X, frame[names][offsets[:-1]] if names else None

"""What can be learned about the columns, and from a sample, in bounded memory."""

import numpy as np
import polars as pl

from bayesdial.errors import warn
from bayesdial.sequences.container import SequenceData, Sequences
from bayesdial.sequences.encoding import MOST_STATES, MOST_WHOLE_NUMBER_STATES, holds_states
from bayesdial.sequences.reading.usable import unusable_features

SURVEY_CELLS = 2**23


def sample_positions(data: SequenceData, most_sequences: int, most_rows: int, seed: int) -> np.ndarray:
    """All sequences if they are within the bounds, or else a seeded choice of them, in order."""
    order = np.random.default_rng(seed).permutation(len(data))[:most_sequences]
    return np.sort(order[: max(1, np.searchsorted(data.lengths[order].cumsum(), most_rows, "right"))])


def survey(data: SequenceData, seed: int) -> tuple[dict[str, pl.Series], dict[str, str]]:
    """Return values to learn each feature's encoding from, and the unusable features with the reasons.

    For data on disk these are every distinct value of a column of states, and a sample of other numbers.
    """
    rows = SURVEY_CELLS // max(1, len(data.features))
    if isinstance(data, Sequences) or data.lengths.sum() <= rows:
        whole = data.load()
        return whole.frame.to_dict(), {} if data.features_named else unusable_features(whole)
    sample = data[sample_positions(data, len(data), rows, seed)].load()
    distinct: dict[str, pl.Series] = {}
    for part in data.parts():
        for column in part.load().frame:
            distinct[column.name] = _some_distinct(column, distinct.get(column.name))
    binned = [name for name, values in distinct.items() if not holds_states(values)]
    if binned:
        warn(f"The cuts of {', '.join(binned)} come from a seeded sample of {len(sample.times):,} rows.")
    columns = distinct | {name: _joined(sample.frame[name], distinct[name]) for name in binned}
    unusable = {} if data.features_named else unusable_features(sample)
    only_rare = [name for name in unusable if sample.frame[name].n_unique() == 1 and len(distinct[name]) > 1]
    return columns, {name: why for name, why in unusable.items() if name not in only_rare}


def _some_distinct(column: pl.Series, known: pl.Series | None) -> pl.Series:
    """The distinct values, or enough of them to show that they are too many; a missing one is kept."""
    values = column.fill_nan(None) if column.dtype.is_float() else column
    enough = 2 + (MOST_WHOLE_NUMBER_STATES if column.dtype.is_numeric() else MOST_STATES)
    if known is not None and len(known) >= enough:
        values = values.filter(values.is_null())
    found = values.unique() if known is None else _joined(known, values.unique()).unique()
    return found.sort().head(enough)


def _joined(first: pl.Series, second: pl.Series) -> pl.Series:
    return pl.concat([first.to_frame(), second.to_frame()], how="vertical_relaxed").to_series()

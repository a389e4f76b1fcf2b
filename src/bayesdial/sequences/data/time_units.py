"""Bring sequences into a model's unit of time."""

from bayesdial.sequences.data.container import SequenceData
from bayesdial.tables.columns.durations import SECONDS_IN


def in_unit(data: SequenceData, unit: str | None) -> SequenceData:
    """The sequences with their times in `unit`. Plain numbers have no known unit, and stay as they are."""
    if unit is None or data.time_unit is None or data.time_unit == unit:
        return data
    return data.rescaled(SECONDS_IN[data.time_unit] / SECONDS_IN[unit], unit)

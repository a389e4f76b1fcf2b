"""Bring sequences into a model's unit of time."""

from bayesdial.sequences.container import SequenceData

_SECONDS = {
    "millisecond": 1e-3,
    "second": 1.0,
    "minute": 60.0,
    "hour": 3600.0,
    "day": 86400.0,
    "week": 604800.0,
}


def in_unit(data: SequenceData, unit: str | None) -> SequenceData:
    """Plain numbers have no known unit, and are taken as they are."""
    if unit is None or data.time_unit in (None, unit):
        return data
    return data.rescaled(_SECONDS[data.time_unit.rstrip("s")] / _SECONDS[unit.rstrip("s")], unit)

"""Two Arrow types that polars lacks: intervals, and times with an offset such as +05:30.

Polars panics on a table that has either, unless an environment variable lets it through. A variable stays set
for the whole process, because unsetting it would disturb other threads that are reading.
"""

import os
import re

import polars as pl

from bayesdial.errors import warn
from bayesdial.tables.table import listing

_INTERVAL_FIELDS = ["months", "days", "nanoseconds"]
_OFFSET = re.compile(r"([+-])([0-9]{2}):([0-9]{2})")
_PART_HOUR_OFFSET = re.compile(rb"[+-][0-9]{2}:(?!00)[0-9]{2}")


def _switch_on(variable: str) -> None:
    if variable not in os.environ:
        os.environ[variable] = "1"
        # Older releases read the environment each time.
        if "reload_env_vars" in dir(pl.Config):
            pl.Config.reload_env_vars()


def admit_intervals() -> None:
    """Let polars read intervals as structs. It changes nothing for a table that has none."""
    _switch_on("POLARS_IMPORT_INTERVAL_AS_STRUCT")


def admit_offsets(schema: bytes) -> None:
    """Relax polars' check of time zones, but only once an Arrow schema, in any spelling, needs that."""
    if _PART_HOUR_OFFSET.search(schema):
        _switch_on("POLARS_IGNORE_TIMEZONE_PARSE_ERROR")


def interval_columns(schema: pl.Schema, source: str) -> list[str]:
    """The columns of intervals, with a warning that they are left out."""
    intervals = [
        name
        for name, dtype in schema.items()
        if isinstance(dtype, pl.Struct) and [field.name for field in dtype.fields] == _INTERVAL_FIELDS
    ]
    if intervals:
        warn(
            f"{source}: columns of the type INTERVAL cannot be read, and are left out: {listing(intervals)}. "
            "To use one, save it as a number of seconds."
        )
    return intervals


def offsets_as_text(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Write out the times that have a bare offset, which keeps both their moments and their times of day."""
    written = []
    for name, dtype in rows.collect_schema().items():
        if isinstance(dtype, pl.Datetime) and (offset := _OFFSET.fullmatch(dtype.time_zone or "")):
            sign, hours, minutes = offset.groups()
            shift = pl.duration(minutes=int(f"{sign}1") * (60 * int(hours) + int(minutes)), time_unit="ms")
            moments = pl.col(name).to_physical().cast(pl.Datetime(dtype.time_unit))
            local = moments + shift.cast(pl.Duration(dtype.time_unit))
            written.append(local.dt.to_string(f"%Y-%m-%d %H:%M:%S%.f{offset[0]}"))
    return rows.with_columns(written) if written else rows

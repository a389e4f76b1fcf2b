"""The data files of SPSS, Stata, SAS and R, each read by a library of the extra `formats`."""

import io
import re
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError, import_extra, warn
from bayesdial.runtime.isolated import call_isolated
from bayesdial.tables.formats.file_format import FileFormat, FileOptions, damaged
from bayesdial.tables.frames import to_frame
from bayesdial.tables.table import Names, Table, listing

# How each kind of file starts, with its name and the function of pyreadstat that reads it.
_READSTAT_KINDS = {
    rb"\$FL[23]@\(#\)": ("SPSS", "read_sav"),
    rb".{40}ASCII SPSS PORT FILE": ("SPSS portable", "read_por"),
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": ("Stata", "read_dta"),
    rb"\0{12}\xc2\xea\x81\x60": ("SAS", "read_sas7bdat"),
    rb"HEADER RECORD\*{7}LIB": ("SAS transport", "read_xport"),
}
_R_WORKSPACE = re.compile(rb"RD[XA][23]\r?\n")
_R_OBJECT = re.compile(rb"X\n\0\0\0[\x02\x03]")
_LARGEST_EXACT = 2**53


def _readstat_kind(data: bytes) -> tuple[str, str] | None:
    return next((kind for start, kind in _READSTAT_KINDS.items() if re.match(start, data, re.DOTALL)), None)


def _read_with_readstat(data: bytes, source: str, options: FileOptions) -> Table:
    kind = _readstat_kind(data)
    assert kind is not None
    name, function = kind
    read = getattr(import_extra("pyreadstat", "formats"), function)
    encoding = {"encoding": options.encoding} if options.encoding and function != "read_por" else {}
    try:
        # Some damaged files crash the library.
        columns, about = call_isolated(partial(read, io.BytesIO(data), output_format="dict", **encoding))
    except ChildProcessError as error:
        raise damaged(source, error) from error
    labels = about.variable_value_labels
    frame = pl.DataFrame([_tidy(_labelled(column, labels.get(column.name))) for column in to_frame(columns)])
    return Table(frame, source, notes=(name,))


def _labelled(column: pl.Series, labels: Mapping[Any, str] | None) -> pl.Series:
    """Show the labels of a column's values, if every value has one of its own. Else they are measurements."""
    values = column.drop_nulls().unique().sort().to_list()
    names = [(labels or {}).get(value) for value in values]
    if not values or not all(names) or len(set(names)) < len(names):
        return column
    return column.replace_strict(values, names, return_dtype=pl.Enum(map(str, names)))


def _tidy(column: pl.Series) -> pl.Series:
    """These programs store whole numbers as floats, and missing text as empty."""
    if column.dtype == pl.String:
        return column.replace("", None)
    if not column.dtype.is_float():
        return column.cast(pl.Int64) if column.dtype.is_integer() else column
    column = column.fill_nan(None)
    is_whole = ((column == column.round()) & (column.abs() < _LARGEST_EXACT)).all()
    return column.cast(pl.Int64) if is_whole else column


def _is_r_data(data: bytes) -> bool:
    return bool(_R_WORKSPACE.match(data) or _R_OBJECT.match(data))


def _read_r_data(data: bytes, source: str, options: FileOptions) -> Table:
    rdata, pandas = import_extra("rdata", "formats"), import_extra("pandas", "formats")
    times = {"Date": partial(_r_times, 86_400), "POSIXct": partial(_r_times, 1)}
    is_workspace = bool(_R_WORKSPACE.match(data))
    try:
        with warnings.catch_warnings():
            # It warns of each class that it has no use for, such as that of a tibble.
            warnings.filterwarnings("ignore", "Missing constructor")
            found = (rdata.read_rda if is_workspace else rdata.read_rds)(
                io.BytesIO(data),
                constructor_dict={**rdata.conversion.DEFAULT_CLASS_MAP, **times},
                default_encoding=options.encoding or "utf-8",
            )
    except Exception as error:
        raise damaged(source, error) from error
    objects = found if isinstance(found, dict) else {"data": found}
    frames = {str(name): item for name, item in objects.items() if isinstance(item, pandas.DataFrame)}
    name = _chosen_frame(list(frames), source, options.sheet)
    chosen = frames[name]
    if chosen.index.dtype.kind not in "iu" and not all(str(row).isdecimal() for row in chosen.index):
        chosen = chosen.rename_axis("row_names")
    return Table(pl.DataFrame([_tidy(column) for column in to_frame(chosen)]), source, notes=("R data",))


def _r_times(seconds_a_unit: int, values: Any, attributes: Mapping[str, Any]) -> Any:
    """R counts days or seconds since 1970, and notes the zone in which to show them."""
    pandas = import_extra("pandas", "formats")
    seconds = np.ma.filled(np.ma.asarray(values).astype(float), np.nan) * seconds_a_unit
    moments = pandas.DatetimeIndex((seconds * 1e6).round().astype("datetime64[us]"))
    zone = str(attributes.get("tzone", [""])[0])
    return (moments.tz_localize("UTC").tz_convert(zone) if zone else moments).array


def _chosen_frame(names: list[str], source: str, wanted: str | None) -> str:
    if not names:
        raise DataError(f"{source} holds no data frame. In R, save one that as.data.frame() has made.")
    if wanted is None:
        if len(names) > 1:
            warn(f"{source} has the frames {listing(names)}. The first is read; choose another with --sheet.")
        return names[0]
    found = Names(names, source).find(wanted)
    if found is None:
        raise DataError(f"{source} has no data frame {wanted!r}. Use one of: {listing(names)}.")
    return found


SPSS_STATA_SAS = FileFormat((), lambda data: _readstat_kind(data) is not None, _read_with_readstat)
R_DATA = FileFormat((), _is_r_data, _read_r_data)

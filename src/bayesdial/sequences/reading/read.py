"""`read_sequences`: the one way from a user's data to sequences."""

import datetime as dt
import sys
from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.sequences.data.container import Sequences
from bayesdial.sequences.reading.assembly import Assembly
from bayesdial.sequences.reading.declared import with_file_roles, without_declared_codes
from bayesdial.sequences.reading.layouts.panel import as_panel
from bayesdial.sequences.reading.options import LAYOUT_KEYWORDS, MISSING_POLICIES, ReadOptions, name_list
from bayesdial.tables.formats.file_format import given_layout
from bayesdial.tables.missing_codes import declared_codes
from bayesdial.tables.read import read_table
from bayesdial.tables.table import Table
from bayesdial.tables.timing.keywords import choice, unit_name

ColumnNames = str | Sequence[str]


def read_sequences(
    source: Any,
    *,
    labels: ColumnNames | None = None,
    id: str | None = None,
    time: str | None = None,
    features: ColumnNames | None = None,
    layout: str = "auto",
    end: str | float | None = None,
    variable: str | None = None,
    value: str | None = None,
    start: str | None = None,
    state: ColumnNames | None = None,
    gap: Any = None,
    steps: ColumnNames | Mapping[str, ColumnNames] | None = None,
    window: float | str | dt.timedelta | None = None,
    stride: float | str | dt.timedelta | None = None,
    channels: ColumnNames | None = None,
    label_table: Any = None,
    unlabelled: str = "error",
    missing: str = "carry",
    time_unit: str | None = None,
    time_zone: str | None = None,
    day_first: bool | None = None,
    serial_dates: bool | None = None,
    sort: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    na: Any = None,
    separator: str | None = None,
    header: str | int = "auto",
) -> tuple[Sequences, pl.DataFrame | None]:
    """Read event sequences, and their labels as a frame with a row per sequence (None without labels).

    Args:
        source: A file, folder, glob or "-"; a frame, dict of columns or list of frames; or a NumPy
            panel of sequences × channels × time. A .ts file is a panel that brings its labels.
        labels: Columns with one value per sequence, on any of its rows. For a panel, the values themselves.
        id: The column that tells sequences apart. Columns for this and the other roles are found by
            their usual names, and all names match in any letter case.
        time: The column of numbers, dates or durations; "date,time" joins two, and
            "year,month,day,hour" three to six.
        features: By default all other columns, or all variables.
        layout: "long", "folder", "events", "spells", "wide", "stream" or "panel". "auto" chooses only
            where one alone fits.
        end: In spells, the column of their ends. Elsewhere, each sequence's end: a column, or one time.
        variable: In events and spells, the column that names the variable.
        value: In events, the column of values.
        start: In spells, the column of their starts.
        state: In spells, the column or columns of states. In a wide table, a name for the feature.
        gap: In spells, the state outside them; a dict gives one for each variable.
        steps: In a wide table, the columns in time order or "FIRST:LAST"; a dict gives several features.
        window: In a stream, the length of a window, such as 60 or "15min".
        stride: In a stream, the time from one window's start to the next; by default their length. With a
            shorter one they overlap.
        channels: In a panel, the names of the channels.
        label_table: A second table with the labels, joined by id.
        unlabelled: A sequence that lacks a label is refused ("error"), or gets a null for it ("keep").
        missing: An empty feature cell repeats the last value ("carry"), is a state of its own ("state")
            or is refused ("error").
        time_unit: The unit that dates and durations are turned into, or that numbers are in. By default
            the largest, from days down, that is no longer than the median step.
        time_zone: The zone of times that state none, so that a clock change counts rightly.
        day_first: Whether 01/02/2024 is in February, if no date in its column shows it.
        serial_dates: Whether times from 25,000 to 60,000 are dates that a spreadsheet has turned into
            numbers. By default they are if the column's name has "date" or "stamp" in it.
        sort: Sort each sequence by time, instead of refusing time that runs backwards.
        sheet: The sheet of a workbook; by default the first.
        encoding: The encoding of text files, the label table included, such as "cp1250". By default it is
            UTF-8, UTF-16 or Windows-1252. A model does not remember it.
        na: Codes for a missing value: a list for all columns but the id, or a dict that gives the list of
            each column, variable or channel. Its key "*" stands for all.
        separator: The character between cells, or "tab" or "space". By default it is detected.
        header: The line with the column names, counted from 1. "auto" looks for it, and with "none" the
            columns are called column_1, column_2 and so on.

    Raises:
        DataError: With the place, the cause and the remedy.
    """
    _refuse_nested_frame(source)
    panel = as_panel(source, layout == "panel")
    if panel is not None and labels is not None and label_table is None and not isinstance(labels, str):
        # A panel has no columns, so `labels` holds the values themselves.
        labels, label_table = None, labels
    label_table = _as_label_table(label_table, for_panel=panel is not None)
    if isinstance(time, list | tuple):
        time = ",".join(time)
    options = ReadOptions(
        layout=choice(layout, ["auto", *LAYOUT_KEYWORDS], "layout"),
        labels=name_list(labels, "labels") or [],
        features=name_list(features, "features"),
        id=id,
        time=None if time is None else str(time),
        end=end,
        variable=variable,
        value=value,
        start=start,
        state=name_list(state, "state"),
        gap=gap,
        steps=steps,
        window=window,
        stride=stride,
        channels=name_list(channels, "channels"),
        missing=choice(missing, MISSING_POLICIES, "missing"),
        keep_unlabelled=choice(unlabelled, ["error", "keep"], "unlabelled") == "keep",
        time_unit=unit_name(time_unit),
        time_zone=time_zone,
        day_first=day_first,
        serial_dates=serial_dates,
        sort=bool(sort),
        na=declared_codes(na),
    )
    if options.features == []:
        raise DataError("features is empty. Name at least one, or leave it out to use all.")
    labels_read = None if label_table is None else read_table(label_table, encoding=encoding)
    if labels_read is not None:
        labels_read = without_declared_codes(labels_read, options)
    if panel is not None:
        table = Table(pl.DataFrame(), "the panel")
        return Assembly(table, options, labels_read).from_panel(panel)
    table = read_table(
        source, sheet=sheet, encoding=encoding, separator=separator, header=header, without=label_table
    )
    _refuse_values_as_labels(labels, table)
    table, options = with_file_roles(table, options, has_label_table=labels_read is not None)
    if options.layout == "panel":
        # A model that was fitted on a panel reads a table like any other.
        options = replace(options, layout="auto", channels=None)
    X, y = Assembly(without_declared_codes(table, options), options, labels_read).from_table()
    return replace(X, reading={**X.reading, **given_layout(separator, header)}), y


def _refuse_nested_frame(source: Any) -> None:
    pandas = sys.modules.get("pandas")
    if not (pandas and isinstance(source, pandas.DataFrame)) or source.empty:
        return
    nested = [isinstance(cell, pandas.Series | np.ndarray) for cell in source.head(1).to_numpy(object)[0]]
    if sum(nested) > 0 and sum(nested) >= len(nested) - 1:
        raise DataError(
            "The frame has a whole series in each cell, which is sktime's nested form. Give its columns of "
            "series as a panel: [numpy.stack(row) for row in frame.to_numpy()]."
        )


def _refuse_values_as_labels(labels: Any, table: Table) -> None:
    """Values repeat, and the names of columns do not."""
    names = name_list(labels, "labels") or []
    repeats = isinstance(labels, Sized) and not isinstance(labels, str) and len(names) < len(labels)
    if repeats and not all(map(table.find_column, names)):
        raise DataError(
            f"labels has {len(labels):,} values, but for a table it takes the names of columns. Leave it out "
            "and give the values to fit(X, y), or give them with their ids as label_table."
        )


def _as_label_table(given: Any, for_panel: bool) -> Any:
    """Name the columns of labels that come as bare values. Anything else is left to `read_table`."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(given, pandas.Series | pandas.DataFrame):
        frame = given.to_frame(given.name or "label") if given.ndim == 1 else given
        if for_panel:
            # An index is never a label. A table's "id" says which of the panel's sequences a row is for.
            return frame.reset_index(drop=not (given.ndim == 2 and frame.index.names == ["id"]))
        holds_ids = frame.index.names == [None] and frame.index.inferred_type == "string"
        return frame.rename_axis("id") if holds_ids and given.ndim == 1 else frame
    is_list_of_values = isinstance(given, list | tuple) and all(map(np.isscalar, given))
    if (is_list_of_values and for_panel) or len(getattr(given, "shape", ())) == 1:
        return {getattr(given, "name", None) or "label": given}
    if isinstance(given, np.ndarray) and given.ndim == 2:
        return {f"label_{i}": column for i, column in enumerate(given.T)}
    return given

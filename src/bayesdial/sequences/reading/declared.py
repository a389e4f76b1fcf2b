"""What is declared about a table before it is cut into sequences: by `na=`, or by its file's own header."""

from dataclasses import replace

import polars as pl

from bayesdial.errors import DataError
from bayesdial.sequences.reading.options import ReadOptions
from bayesdial.sequences.reading.roles import Roles
from bayesdial.tables.missing_codes import EVERY_COLUMN, codes_of, without_codes
from bayesdial.tables.table import Table, check_names, first_true, folded, shown
from bayesdial.tables.timing.keywords import flag


def with_file_roles(table: Table, options: ReadOptions, has_label_table: bool) -> tuple[Table, ReadOptions]:
    """Name the channels of a file that holds a panel, and keep its labels from becoming features."""
    if not table.channels:
        return table, options
    # As for an array, features that are not columns of the file name its channels in order.
    are_new_names = not any(map(table.find_column, options.features or []))
    channels = options.channels or (options.features if are_new_names else None)
    if channels is not None:
        if len(channels) != len(table.channels):
            raise DataError(
                f"{table.source} has {len(table.channels)} channels, but {len(channels)} are named. "
                f"Give {flag('channels')} a name for each."
            )
        names = dict(zip(table.channels, channels, strict=True))
        check_names([names.get(name, name) for name in table.frame.columns], table.source)
        table = replace(table, frame=table.frame.rename(names))
    # A fitted model names its features. It must not be handed the labels that it is to predict.
    if options.features is None:
        if options.labels or has_label_table:
            asked_for = set(map(folded, options.labels))
            table = replace(table, frame=table.frame.drop(set(table.labels) - asked_for))
        else:
            options = replace(options, labels=list(table.labels))
    return table, replace(options, channels=None)


def without_declared_codes(table: Table, options: ReadOptions) -> Table:
    """Empty the codes of `na=`. Those for all columns spare the id, since a patient may be number 99."""
    if not options.na:
        return table
    roles, names = Roles(table, options), table.frame.columns
    ids = [table.find_column(options.id)] if options.id else roles.candidates("id")
    by_name = {name: codes for name, codes in options.na.items() if name != EVERY_COLUMN}
    emptied = without_codes(
        table, {n: codes_of(by_name if n in ids else options.na, n, names) for n in names}
    )
    times = [table.find_column(options.time)] if options.time else roles.candidates("time", sure=True)
    for time in filter(None, times[:1]):
        row = first_true(emptied.frame[time].is_null() & table.frame[time].is_not_null())
        if row is not None:
            raise DataError(
                f"{table.place(row)}: the time {time!r} is {shown(table.frame[time][row])}, which "
                f"{flag('na')} declares as missing. Remove the row or, if that is a real time, declare the "
                "code only for the columns that use it, as --na COLUMN=CODE."
            )
    return emptied


def check_code_names(
    options: ReadOptions, table: Table, label_table: Table | None, features: list[str]
) -> None:
    """Refuse codes for a name that is no column, variable or channel.

    With named features other columns may be absent, as a label is from the data that a model predicts.
    """
    if options.features is not None or not options.na:
        return
    known = Table(pl.DataFrame(schema=features), table.source)
    for name in options.na.keys() - {EVERY_COLUMN}:
        if not known.find_column(name) and not (label_table and label_table.find_column(name)):
            table.column_name(name)

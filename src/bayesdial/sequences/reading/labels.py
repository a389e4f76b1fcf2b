"""Values that belong to a whole sequence: its labels and its end time."""

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.tables.columns.cells import NOT_AVAILABLE, exact_integers
from bayesdial.tables.columns.numbers import nan_as_null
from bayesdial.tables.sources import bare_name
from bayesdial.tables.table import Table, listing, shown
from bayesdial.tables.text.header import UNNAMED
from bayesdial.tables.timing.grouping import Groups, as_written, changes, check_plain_values, group_by_id
from bayesdial.tables.timing.keywords import flag

_WORDS_FOR_UNKNOWN = ("?", "unknown", "unlabelled", "unlabeled", "missing")
_ID_NAMES = ("id", "sequence", "file", "filename", "name")


def label_column(table: Table, name: str) -> pl.Series:
    """A label on each row, null where it is blank. Text becomes integers only if that loses nothing."""
    column = table.frame[name]
    check_plain_values(column, table)
    if table.text_of is None or name in table.verbatim:
        if column.dtype == pl.String and (column == "").any():
            return column.replace("", None)
        return nan_as_null(column)
    if column.dtype == pl.String:
        return column
    text = table.text_of(name).set(column.is_null(), None)
    if table.decimal_comma and column.dtype == pl.Float64:
        text = text.str.replace(r"^(-?[0-9]*),", "${1}.")
    if column.dtype != pl.Int64:
        # TRUE and true are one class, as are 1 and 1.0, under the spelling that comes first.
        key = pl.first().str.to_lowercase().str.replace(r"\.0+$", "")
        text = text.to_frame().select(pl.first().first().over(key)).to_series()
    return exact_integers(text)


def per_sequence(column: pl.Series, table: Table, groups: Groups, what: str = "label") -> pl.Series:
    """The one value that each sequence has on any of its rows, or null."""
    values = groups.arranged(column)
    if not values.null_count() and not len(groups.inner(changes(values))):
        return values.gather(groups.offsets[:-1])
    positions = values.is_not_null().arg_true().to_numpy()
    if values.dtype == pl.String:
        # R writes NA on the rows that do not have the label. Alone in its sequence, NA is a class.
        marks = values.gather(positions).str.to_lowercase().is_in(NOT_AVAILABLE).to_numpy()
        has_other_value = np.isin(groups.owner[positions], groups.owner[positions[~marks]])
        positions = positions[~(marks & has_other_value)]
    if not len(positions):
        return values.gather(groups.offsets[:-1])
    owner, present = groups.owner[positions], values.gather(positions)
    moves = changes(present)
    conflicts = moves[owner[moves] == owner[moves - 1]]
    if len(conflicts):
        at = int(conflicts[0])
        raise DataError(
            f"{table.place(groups.table_row(positions[at]))}: the {what} {column.name!r} changes from "
            f"{shown(present[at - 1])} to {shown(present[at])} within {groups.name_at(positions[at])}. "
            f"A sequence has one value of it: correct the rows, or split the sequence with another id"
            + (f" or with {flag('window')}." if what == "label" else ".")
        )
    sequences = np.arange(len(groups.ids))
    first_value = np.minimum(np.searchsorted(owner, sequences), len(owner) - 1)
    has_no_value = owner[first_value] != sequences
    return present.gather(pl.Series(first_value).set(pl.Series(has_no_value), None))


def check_label(label: pl.Series, ids: pl.Series, source: str, keep_unlabelled: bool) -> None:
    """Refuse a label with gaps or, if gaps are expected, question a class that may stand for one."""
    if keep_unlabelled and (marks := _marks_of_unknown(label)):
        warn(
            f"{source}: in the label {label.name!r}, {shown(marks[0])} is read as a class. If it stands for "
            f"no label, name it in {flag('na')}."
        )
    if label.null_count() and not keep_unlabelled:
        lacking = ids.filter(label.is_null()).to_list()
        noun, those = ("sequences", "those") if len(lacking) > 1 else ("sequence", "that")
        raise DataError(
            f"{source}: the label {label.name!r} is missing for the whole of the {noun} "
            f"{listing(lacking, 5)}. Fill it in, or remove {those} {noun}. To learn from unlabelled "
            f"sequences too, set {flag('unlabelled')} to keep."
        )


def _marks_of_unknown(label: pl.Series) -> list[object]:
    """The classes that people often write for "not labelled". Every column is checked for the likes of NA."""
    classes = label.drop_nulls().unique(maintain_order=True).to_list()
    if label.dtype.is_numeric():
        # As in scikit-learn. Beside only one other value, -1 is a class.
        return [-1] if len(classes) > 2 and [value for value in classes if value < 0] == [-1] else []
    return [value for value in classes if str(value).lower() in _WORDS_FOR_UNKNOWN]


class LabelTable:
    """A second table with a row for each sequence, matched by id, or in order if there are none."""

    def __init__(self, table: Table, ids: pl.Series, numbered: bool, keep_unlabelled: bool) -> None:
        self.table, self._ids = table, ids
        names = (ids.name,) if numbered else (ids.name, *_ID_NAMES)
        self.id_name = next(filter(None, map(table.find_column, names)), None)
        self._rows = pl.Series(np.arange(len(ids)))
        if self.id_name is None and numbered:
            if table.frame.height != len(ids):
                raise DataError(
                    f"{table.source} has {table.frame.height:,} rows of labels for {len(ids):,} sequences. "
                    f"Give a row for each, in order, or a column {ids.name!r}."
                )
            self._groups = Groups(ids, np.arange(len(ids) + 1))
            return
        self.id_name = self.id_name or self._column_of_ids()
        self._groups = group_by_id(table, self.id_name)
        self._rows = self._match(self._groups.ids)
        # With no id in common, the ids are written differently.
        if self._rows.null_count() and not (keep_unlabelled and self._rows.count()):
            lacking = ids.filter(self._rows.is_null()).to_list()
            raise DataError(
                f"{table.source} has no row for {len(lacking):,} of the sequences: {listing(lacking, 5)}. "
                f"Its column {self.id_name!r} has ids such as {shown(self._groups.ids[0])}. Add the rows, "
                "and write the ids as in the data."
            )

    def _column_of_ids(self) -> str:
        """With no column of a known name, the only one that holds every id."""
        columns = [name for name in self.table.frame.columns[:50] if not name.startswith(UNNAMED)]
        found = [name for name in columns if not self._match(as_written(self.table, name)).null_count()]
        if len(found) != 1:
            raise DataError(
                f"Cannot tell which column of {self.table.source} holds the ids. Name it {self._ids.name!r}."
            )
        return found[0]

    def _match(self, theirs: pl.Series) -> pl.Series:
        """Find each id as it is written, or else as a file's name or a float: 7, "7.0" and "7.csv" meet."""
        rows = {key: row for row, key in enumerate(_keys(theirs))}
        files = {bare_name(key).removesuffix(".0"): row for key, row in rows.items()}
        return pl.Series(
            [rows.get(key, files.get(key.removesuffix(".0"))) for key in _keys(self._ids)], dtype=pl.Int64
        )

    def names(self) -> list[str]:
        """The columns that can be labels."""
        return [n for n in self.table.frame.columns if n != self.id_name and not n.startswith(UNNAMED)]

    def values(self, column: pl.Series, what: str = "label") -> pl.Series:
        """A column of this table as one value for each sequence, in the order of the sequences."""
        return per_sequence(column, self.table, self._groups, what).gather(self._rows)


def _keys(ids: pl.Series) -> list[str]:
    return ids.cast(pl.String).fill_null("").to_list()

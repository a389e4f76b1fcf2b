"""Putting a table, its layout and its labels together into sequences."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.sequences.data.container import Sequences, owners
from bayesdial.sequences.reading.declared import check_code_names
from bayesdial.sequences.reading.labels import LabelTable, check_label, label_column, per_sequence
from bayesdial.sequences.reading.layouts.events import read_events
from bayesdial.sequences.reading.layouts.histories import Histories
from bayesdial.sequences.reading.layouts.long import read_long
from bayesdial.sequences.reading.layouts.panel import read_panel
from bayesdial.sequences.reading.layouts.records import RecordedValues, warn_of_lookalikes
from bayesdial.sequences.reading.layouts.spells import read_spells
from bayesdial.sequences.reading.layouts.stream import WINDOW, WindowSpacing, cut_windows
from bayesdial.sequences.reading.layouts.wide import group_rows, read_wide
from bayesdial.sequences.reading.options import ReadOptions
from bayesdial.sequences.reading.roles import Roles
from bayesdial.tables.columns.cells import exact_integers
from bayesdial.tables.columns.stacked import distinct_values
from bayesdial.tables.origin import Origin, RowsById
from bayesdial.tables.sources import bare_name
from bayesdial.tables.suspected_codes import question_codes, refuse_open_ends
from bayesdial.tables.table import Table, folded, listing
from bayesdial.tables.timing.clock import Clock, OtherResolutionError
from bayesdial.tables.timing.grouping import Groups, group_by_file, group_by_id
from bayesdial.tables.timing.keywords import flag

_SAMPLE = 5000
Reading = tuple[Sequences, pl.DataFrame | None]


class Assembly:
    """Reads one table as sequences: finds its layout, groups its rows, and adds the labels and end times."""

    def __init__(self, table: Table, options: ReadOptions, label_table: Table | None) -> None:
        self._table, self._options, self._given_labels = table, options, label_table
        self._roles, self._clock = Roles(table, options), Clock(options)
        self._label_table: LabelTable | None = None
        self._variables: RecordedValues | None = None
        self._groups: Groups
        self._overlap = 0

    def from_table(self) -> Reading:
        try:
            return self._read_table()
        except OtherResolutionError as error:
            self._roles = Roles(self._table, self._options)
            self._clock = Clock(self._options, error.resolution)
            return self._read_table()

    def _read_table(self) -> Reading:
        roles, options, table = self._roles, self._options, self._table
        layout = roles.choose_layout()
        self._reserve_named_columns(layout)
        self._set_groups(self._group(layout), numbered=layout == "wide" and "id" not in roles.resolved)
        if layout == "events":
            histories, self._variables = read_events(roles, self._groups, self._clock)
        elif layout == "spells":
            histories, self._variables = read_spells(roles, self._groups, self._clock)
        elif layout == "wide":
            histories = read_wide(roles, self._groups)
        else:
            histories, self._groups = read_long(roles, self._groups, self._clock)
        if not histories.frame.width:
            raise DataError(
                f"{table.source} has no features: every column is the id, the time or a label. "
                "Add a column that changes over time, or check the separator and the header."
            )
        # Records and spells have carried their own values: what is still null there is a state.
        carry_done = layout in ("events", "spells") and options.missing == "carry"
        histories = histories.with_missing("state" if carry_done else options.missing, table.source)
        lengths = np.diff(histories.offsets)
        if layout != "spells":
            histories = self._closed(histories)
        if layout == "stream":
            return self._finish(*self._windows(histories, lengths))
        return self._finish(histories, [self._label(name) for name in self._label_names()])

    def from_panel(self, arrays: list[np.ndarray]) -> Reading:
        histories, channels = read_panel(arrays, self._options)
        self._roles.resolved |= {"layout": "panel", "channels": channels}
        self._set_groups(Groups(histories.ids, np.arange(len(arrays) + 1)), numbered=True)
        histories = self._closed(histories.with_missing(self._options.missing, self._table.source))
        return self._finish(histories, [self._label(name) for name in self._label_names()])

    def _reserve_named_columns(self, layout: str) -> None:
        """Keep a column that a keyword names from being guessed for another role, or taken as a feature."""
        end = None if self._options.end is None else self._table.find_column(str(self._options.end))
        if end is not None and layout != "spells":
            self._roles.take("end", end)

    def _group(self, layout: str) -> Groups:
        roles, table, given = self._roles, self._table, self._options.id
        made_up = "id" if table.find_column("id") is None else "sequence_id"
        if layout == "wide":
            return group_rows(roles, made_up)
        file_name = bare_name(Path(table.source).name)
        if layout == "folder":
            # A column that repeats each file's name or number is not a feature.
            own = None if given is None else table.find_column(given)
            roles.taken |= {own} if own else set(roles.candidates("id", sure=True))
            return group_by_file(table, made_up, file_name)
        if layout == "stream" and not roles.has_ids(sure=True):
            return Groups(pl.Series(made_up, [file_name]), np.array([0, table.frame.height]))
        if layout in ("events", "spells") and given is None and not roles.candidates("id"):
            return self._files_as_sequences(made_up, file_name)
        return group_by_id(table, roles.required("id", given))

    def _files_as_sequences(self, id_name: str, file_name: str) -> Groups:
        if not self._table.parts:
            warn(
                f"{self._table.source} has no id column, and is read as one sequence. "
                f"If it holds several, name the column with {flag('id')}."
            )
        return group_by_file(self._table, id_name, file_name)

    def _set_groups(self, groups: Groups, numbered: bool) -> None:
        self._groups = groups
        if self._given_labels is not None:
            self._label_table = LabelTable(
                self._given_labels, groups.ids, numbered, self._options.keep_unlabelled
            )
            self._roles.labels |= set(filter(None, map(self._table.find_column, self._label_names())))

    def _label_names(self) -> list[str]:
        if self._options.labels or self._label_table is None:
            return self._options.labels
        return [name for name in self._label_table.names() if folded(name) != folded(self._options.end)]

    def _outside_label(self, name: str) -> pl.Series | None:
        """A label that is no column of the table proper: the id, or a column of the label table."""
        ids, label_table = self._groups.ids, self._label_table
        own = self._table.find_column(name)
        if own == ids.name or (own is None and folded(name) == folded(ids.name)):
            return ids
        if label_table is None or (own is not None and label_table.table.find_column(name) is None):
            return None
        label = label_table.values(label_column(label_table.table, label_table.table.column_name(name)))
        check_label(label, ids, label_table.table.source, self._options.keep_unlabelled)
        return label

    def _label(self, name: str) -> pl.Series:
        table, variables = self._table, self._variables
        label = self._outside_label(name)
        if label is not None:
            return label
        variable = variables.find(name) if variables and table.find_column(name) is None else None
        if variables and variable:
            column = variables.as_column(variable)
            column = exact_integers(column) if table.text_of else column
        else:
            column = label_column(table, table.column_name(name))
        label = per_sequence(column, table, self._groups)
        check_label(label, self._groups.ids, table.source, self._options.keep_unlabelled)
        return label

    def _closed(self, histories: Histories) -> Histories:
        """Give each sequence its end time: a column of either table, or one number for all."""
        end, table, label_table = self._options.end, self._table, self._label_table
        if end is None:
            return histories
        in_label_table = None if label_table is None else label_table.table.find_column(str(end))
        if "end" in self._roles.resolved:
            ends = self._read_ends(table, self._roles.resolved["end"])
            ends = per_sequence(ends.fill_nan(None), table, self._groups, "end time")
        elif label_table is not None and in_label_table:
            ends = self._read_ends(label_table.table, in_label_table)
            ends = label_table.values(ends, "end time")
        elif str(end)[:1].isdecimal() or not isinstance(end, str):
            ends = self._clock.read(pl.Series("end", [str(end)]), lambda _: flag("end"))
            ends = ends.gather(np.zeros(len(histories.ids), int))
        else:
            raise DataError(
                f"{table.source} has no column {end!r} of end times. Add it, name another with "
                f"{flag('end')}, or give the {flag('label_table')} that has it."
            )
        self._roles.resolved.setdefault("end", end if isinstance(end, int | float) else str(end))
        return histories.closed_at(ends, table.source)

    def _read_ends(self, table: Table, name: str) -> pl.Series:
        refuse_open_ends(table.frame[name], table.place)
        return self._clock.read(table.frame[name], table.place)

    def _windows(self, recordings: Histories, lengths: np.ndarray) -> tuple[Histories, list[pl.Series]]:
        """Cut recordings into windows.

        `lengths` (n_recordings,) leaves out the rows added as end times.
        """
        table, window, stride = self._table, self._options.window, self._options.stride
        if window is None:
            raise DataError(f"The layout 'stream' needs a length of time. Give {flag('window')}, such as 1h.")
        length = step = self._clock.length(window, "window")
        self._roles.resolved["window"] = self._clock.spelled(window)
        if stride is not None:
            step = self._clock.length(stride, "stride")
            self._roles.resolved["stride"] = self._clock.spelled(stride)
        spacing = WindowSpacing(length, step)
        self._overlap = spacing.overlap
        closed = np.diff(recordings.offsets) > lengths
        ends = np.cumsum(lengths)[closed]
        # The row that closes a recording takes the labels of the row before it.
        rows = np.insert(np.arange(lengths.sum()), ends, ends - 1)
        names = self._label_names()
        by_window = [name for name in names if name == WINDOW and table.find_column(name) is None]
        labels = []
        for name in (name for name in names if name not in by_window):
            label = self._outside_label(name)
            if label is None:
                labels.append(
                    self._groups.arranged(label_column(table, table.column_name(name))).gather(rows)
                )
            else:
                labels.append(label.gather(owners(recordings.offsets)))
        named = "id" in self._roles.resolved
        windows, labels = cut_windows(
            recordings, labels, spacing, named, closed, table.source, self._options.keep_unlabelled
        )
        if by_window:
            labels.insert(names.index(WINDOW), windows.ids)
        return windows, labels

    def _finish(self, histories: Histories, labels: list[pl.Series]) -> Reading:
        table, options, frame = self._table, self._options, histories.frame
        labels = list({label.name: label for label in labels}.values())
        both = [label.name for label in labels if label.name in frame]
        if both:
            raise DataError(f"{listing(both)} cannot be both a label and a feature. Name it as one of them.")
        check_code_names(options, table, self._given_labels, [*frame.columns, *(y.name for y in labels)])
        coded = [column.name for column in (*frame, *labels) if self._question_codes(column, frame)]
        if table.text_of or (self._given_labels and self._given_labels.text_of):
            self._warn_of_doubts(frame, labels, coded)
        # Columns go by the names that they were asked for, so a model finds its own in any letter case.
        if options.features is not None and len(options.features) == frame.width:
            frame = frame.rename(dict(zip(frame.columns, options.features, strict=True)))
        if len(options.labels) == len(labels):
            labels = [label.alias(name) for label, name in zip(labels, options.labels, strict=True)]
        ids = histories.ids
        if options.id is not None and folded(options.id) == folded(ids.name):
            ids = ids.alias(str(options.id))
        times = self._clock.in_unit(histories.times, histories.offsets)
        reading: dict[str, Any] = self._roles.resolved | self._clock.resolved
        reading |= {"features": frame.columns, "missing": options.missing}
        if options.na:
            reading["na"] = options.na
        if options.sort:
            reading["sort"] = True
        if options.keep_unlabelled:
            reading["unlabelled"] = "keep"
        named = options.features is not None or reading["layout"] == "wide"
        X = Sequences(
            frame,
            times,
            histories.offsets,
            ids,
            self._clock.unit,
            reading,
            named,
            origin=self._origin(frame, reading),
            filled=histories.filled_under(frame.columns),
            overlap=self._overlap,
        )
        return X, pl.DataFrame(labels) if labels else None

    def _origin(self, frame: pl.DataFrame, reading: dict[str, Any]) -> Origin:
        """Keep the table if a later error can point into it: at a row, or at text that is no number."""
        if reading["layout"] in ("long", "folder"):
            groups = self._groups
            return Origin(self._table, rows=RowsById(groups.ids, groups.offsets, groups.order))
        if pl.String in frame.dtypes:
            return Origin(self._table, reading.get("variable"), reading.get("value"))
        return Origin()

    def _table_of(self, name: str, features: pl.DataFrame) -> Table:
        """The table that a feature or a label came from."""
        labels = self._given_labels
        return labels if labels and labels.find_column(name) and name not in features else self._table

    def _question_codes(self, column: pl.Series, features: pl.DataFrame) -> bool:
        """Look for undeclared codes in the table's own column if there is one, so as to name their row."""
        table = self._table_of(column.name, features)
        if column.name == self._groups.ids.name:
            return False
        if table.has_column(column.name) and (self._variables is None or table is not self._table):
            return question_codes(table.frame.get_column(column.name), table.place)
        return question_codes(column, lambda _: table.source)

    def _warn_of_doubts(self, frame: pl.DataFrame, labels: list[pl.Series], coded: list[str]) -> None:
        table = self._table
        for name in [*frame.columns, self._roles.resolved.get("time", "")]:
            if name in table.doubts and name not in coded:
                warn(table.doubts[name])
        for column in (*frame, *labels):
            if isinstance(column.dtype, pl.String):
                values = distinct_values(column.head(_SAMPLE))[:200]
                source = self._table_of(column.name, frame).source
                warn_of_lookalikes(values, f"In {source}, the values of {column.name!r}")

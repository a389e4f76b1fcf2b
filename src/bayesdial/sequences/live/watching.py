"""Answer a stream of rows: what `bayesdial watch` does between reading and writing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from bayesdial.errors import warn, warn_of, warnings_held
from bayesdial.sequences.live.alerts import Crossings
from bayesdial.sequences.live.intake import UNNAMED, keys_of
from bayesdial.sequences.live.monitor import REJECTED_ROWS, Monitor
from bayesdial.sequences.results.frames import distinct_columns
from bayesdial.tables.table import Table, match_name, shown
from bayesdial.tables.text.arriving import Arrivals, Row

_SET = ("1", "1.0", "true", "t", "yes", "y", "on")
_NOT_SET = ("0", "0.0", "false", "f", "no", "n", "off", "", "none", "na", "nan", "null")


@dataclass(frozen=True)
class Watch:
    """Gives the answers of `Monitor.update` for every row, and for the ends of sequences.

    Attributes:
        report: Is told the line and the fault of each row that is left out.
        last_row: A column that is set in the last row of a sequence.
        shows_finished: Sequences may end, so answers need the column "finished".
        crossings: If given, it picks the answers.
    """

    monitor: Monitor
    report: Callable[[int, str], None]
    last_row: str | None
    shows_finished: bool
    crossings: Crossings | None
    _warned: set[str] = field(default_factory=set)

    def answers(self, arrivals: Arrivals) -> Iterator[pl.DataFrame]:
        rows, start = arrivals.rows, 0
        for stop, row in enumerate(rows, 1):
            is_last = self._is_last(row)
            if not (is_last or stop == len(rows)):
                continue
            answers = self._updated(rows[start:stop], arrivals.lines[start:stop])
            yield self._picked(answers, finished=False)
            if is_last and stop - start - 1 not in self.monitor.rejected["row"]:
                yield self.ends(self.monitor.last_id)
            start = stop

    def heading(self, columns: list[str]) -> pl.DataFrame:
        """An answer with no rows, for CSV with these columns. A column that is lacking is refused here."""
        nothing = pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
        if self.last_row is not None:
            Table(nothing, "The input").column_name(self.last_row)
        return self._picked(self.monitor.update(nothing, every_row=True), finished=False)

    def ends(self, id: Any = None) -> pl.DataFrame:
        """Finish a sequence, or with None all."""
        answers = self.monitor.finish(id)
        picked = self._picked(answers, finished=True)
        if self.crossings is not None:
            self.crossings.forget(self._keys(answers))
        return picked

    def _is_last(self, row: Row) -> bool:
        name = None if self.last_row is None else match_name(list(row), self.last_row, "the row")
        mark = "" if name is None else str(row[name]).strip().lower()
        if name is not None and mark not in (*_SET, *_NOT_SET) and name not in self._warned:
            self._warned.add(name)
            warn(f"{name!r} holds {shown(row[name])}, which finishes no sequence. Write 1 or true for that.")
        return mark in _SET

    def _updated(self, rows: list[Row], lines: list[int]) -> pl.DataFrame:
        with warnings_held() as held:
            answers = self.monitor.update(rows, every_row=True)
        if held.pop(REJECTED_ROWS, None):
            for place, _, reason in self.monitor.rejected.iter_rows():
                self.report(lines[place], reason)
        warn_of(held)
        return answers

    def _picked(self, answers: pl.DataFrame, finished: bool) -> pl.DataFrame:
        if self.shows_finished and not self.monitor.has_windows:
            ids, *rest = answers.get_columns()
            times = pl.Series("time", [None] * len(ids)) if finished else rest.pop(0)
            flags = pl.Series("finished", [finished] * len(ids), pl.Boolean)
            answers = distinct_columns(rest, before=[ids, times.alias("time"), flags])
        if self.crossings is None:
            return answers
        if self.monitor.has_windows:
            # Each window begins in doubt, so running ones would cross again and again.
            answers = answers.filter(answers.to_series(3 if self.monitor.has_ids else 2))
        return self.crossings.among(answers, self._keys(answers))

    def _keys(self, answers: pl.DataFrame) -> list[str]:
        return (
            list(map(str, keys_of(answers.to_series()))) if self.monitor.has_ids else [UNNAMED] * len(answers)
        )

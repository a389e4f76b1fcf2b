"""Which layout a table is in, and which of its columns play which part."""

import re
from collections.abc import Iterable
from typing import Any

import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.sequences.reading.options import LAYOUT_KEYWORDS, ReadOptions
from bayesdial.tables.table import Table, folded, listing
from bayesdial.tables.timing.column import joined_time
from bayesdial.tables.timing.keywords import flag

_SURE_ID = (
    "id|(sequence|seq|case|patient|subject|participant|person|session|trace|series|instance)_?id"
    "|sequence|seq|case|patient|subject|participant|case_concept_name"
)
# In fewer rows, a column that is called id may well have no repeat.
_ROWS_TO_DOUBT_AN_ID = 10
# For each role, patterns from the most to the least telling. The first that matches any column decides.
_USUAL_NAMES = {
    "id": (_SURE_ID, ".+_id|id_.+|cycle|run|trial|session|trace|series|person|user|instances?|episode"),
    "time": (
        "t|time|time_?stamp|date_?time|date|time_timestamp|time_?points?",
        "days?|weeks?|months?|years?|hours?|minutes?|seconds?|step|ts|elapsed|(time|t|date)_.+|.+_(time|date)",
    ),
    "variable": (
        "variable|var",
        "(variable|sensor|feature|parameter|signal|channel|item)(_name|_id)?|name|key",
    ),
    "value": ("value|val", "reading|result|measurement|state|value_?num"),
    "start": ("t?_?start|begin|from|(start|begin)_?(t|time|date|day)",),
    "end": ("t?_?(end|stop)|finish|to|until|(end|stop)_?(t|time|date|day)",),
    "state": ("state", "value|status|activity"),
}
_ROLE_DESCRIPTIONS = {
    "id": "tells sequences apart",
    "time": "holds the time",
    "variable": "names the variable",
    "value": "holds the value",
    "start": "holds each spell's start",
    "end": "holds each spell's end",
    "state": "holds the state",
}


class Roles:
    """Gives columns their roles, and records the keywords that would give them again."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.options = table, options
        self.resolved: dict[str, Any] = {}
        self.taken: set[str] = set()
        self.labels = self._present(options.labels)
        self._features = self._present(options.features or [])
        self._plain = {name: re.sub(r"[\W_]+", "_", folded(name)).strip("_") for name in table.frame.columns}

    def _present(self, names: Iterable[str]) -> set[str]:
        return {found for name in names if (found := self.table.find_column(name)) is not None}

    def candidates(self, role: str, sure: bool = False) -> list[str]:
        """The free columns that have a usual name for a role; if `sure`, only the most telling names."""
        busy = self.taken | self._features
        found = self._usually_named(role, sure, busy | self.labels)
        if not found and role in ("id", "time"):
            # The id or the date may also be asked for as a label, to group folds by.
            return self._usually_named(role, sure, busy)
        return found

    def _usually_named(self, role: str, sure: bool, busy: set[str]) -> list[str]:
        patterns = _USUAL_NAMES[role][:1] if sure else _USUAL_NAMES[role]
        free = {name: plain for name, plain in self._plain.items() if name not in busy}
        for pattern in patterns:
            fits = re.compile(pattern).fullmatch
            found = [name for name, plain in free.items() if fits(plain)]
            if role == "id" and len(found) > 1:
                found = [name for name in found if not self._numbers_rows(name)] or found
            if found:
                return found
        return []

    def _numbers_rows(self, name: str) -> bool:
        """Is every value of a column different, within the first part?"""
        head = self._first_part(name).head(10_000)
        return len(head) > 1 and head.n_unique() == len(head)

    def optional(self, role: str, given: str | None, sure: bool = False) -> str | None:
        """Take the column that is named for a role, or else the only one with a usual name."""
        found = [self.table.column_name(given)] if given is not None else self.candidates(role, sure)
        if len(found) > 1:
            both = ""
            if role == "time":
                both = " If one has the date and one the time of day, name both: 'date,time'."
            raise DataError(
                f"In {self.table.source}, the column that {_ROLE_DESCRIPTIONS[role]} could be any of "
                f"{listing(found)}. "
                f"Name it with {flag(role)}.{both}"
            )
        if role == "id" and given is None and found:
            self._check_guessed_id(found[0])
        return self.take(role, found[0]) if found else None

    def _check_guessed_id(self, name: str) -> None:
        """A column that never repeats would make each row a sequence."""
        frame, layout = self.table.frame, self.resolved.get("layout")
        if layout == "wide" or not self._numbers_rows(name) or frame[name].is_duplicated().any():
            return
        has_sure_name = re.fullmatch(_SURE_ID, self._plain[name])
        at_one_time = any(frame[time].n_unique() == 1 for time in self.candidates("time", sure=True))
        if has_sure_name and (frame.height < _ROWS_TO_DOUBT_AN_ID or at_one_time):
            return
        others = self._repeating_columns()
        message = (
            f"In {self.table.source}, {name!r} has another value in every row, so it seems to number the "
            f"rows. Name the column that tells sequences apart with {flag('id')}"
            + (f"; it could be {listing(others, 6)}." if others else ".")
        )
        # A spell, or a row with an end time, can be a whole sequence.
        if layout != "spells" and self.options.end is None:
            raise DataError(message + _other_layouts("id"))
        if others and not has_sure_name:
            warn(message + " For now, each row is a sequence.")

    def _repeating_columns(self) -> list[str]:
        """The columns that could be ids, those with the most values first."""
        head, times = self.table.frame.head(10_000), self.candidates("time")
        counts = {
            name: head[name].n_unique()
            for name in self.free()
            if name not in times and not head[name].dtype.is_float() and not head[name].dtype.is_nested()
        }
        return sorted((name for name in counts if 1 < counts[name] < len(head)), key=lambda n: -counts[n])

    def required(self, role: str, given: str | None) -> str:
        if self.table.frame.width == 1:
            raise DataError(
                f"{self.table.source} has a single column, {listing(self.table.frame.columns)}. Sequences "
                "need a time and a feature: separate the columns with commas, semicolons or tabs."
            )
        found = self.optional(role, given)
        if found is None:
            raise DataError(
                f"Cannot tell which column of {self.table.source} {_ROLE_DESCRIPTIONS[role]}. Name it with "
                f"{flag(role)}; the columns are {listing(self.table.frame.columns, 20)}."
                + _other_layouts(role)
            )
        return found

    def take(self, role: str, name: str) -> str:
        if name in self.taken:
            raise DataError(f"The column {name!r} is given two roles. Name another with {flag(role)}.")
        self.taken.add(name)
        self.resolved[role] = name
        return name

    def time_column(self) -> pl.Series:
        """The time as the table holds it, joined from several columns if it is given as "date,time"."""
        given, table = self.options.time, self.table
        if given is None or "," not in given or table.find_column(given):
            return table.frame[self.required("time", given)]
        names = [self.take("time", table.column_name(name.strip())) for name in given.split(",")]
        self.resolved["time"] = ",".join(names)
        return joined_time([table.frame[name] for name in names])

    def free(self) -> list[str]:
        """The columns that have no role and are no labels."""
        return [
            name for name in self.table.frame.columns if name not in self.taken and name not in self.labels
        ]

    def feature_columns(self) -> list[str]:
        """The features of a layout that has a column for each."""
        if self.options.features is None:
            return self.free()
        return list(dict.fromkeys(map(self.table.column_name, self.options.features)))

    def choose_layout(self) -> str:
        layout = self.options.layout
        if layout == "auto":
            layout = self._layout_by_keywords() or self._layout_by_columns()
        elif layout == "folder" and self._is_long_after_all():
            layout = "long"
        for keyword in dict.fromkeys(word for words in LAYOUT_KEYWORDS.values() for word in words):
            if getattr(self.options, keyword) is not None and keyword not in LAYOUT_KEYWORDS[layout]:
                warn(f"{flag(keyword)} has no meaning in the layout {layout!r}, and is not used.")
        self.resolved["layout"] = layout
        return layout

    def _is_long_after_all(self) -> bool:
        """A model that was fitted on a folder also reads a long table, whole or in parts."""
        options, table = self.options, self.table
        if options.id is not None and table.find_column(options.id) is None:
            warn(f"{table.source} has no column {options.id!r}, so each file is one sequence.")
            return False
        names = [table.column_name(options.id)] if options.id else self.candidates("id", sure=True)
        time = table.find_column(options.time) if options.time and not names else None
        if time:
            restarts = table.frame[time].dtype.is_numeric() and not self._first_part(time).is_sorted()
            names = self.candidates("id") if restarts else []
        names = [name for name in names if not self._numbers_rows(name)]
        return any(not table.parts or self._first_part(name).n_unique() > 1 for name in names)

    def _first_part(self, name: str) -> pl.Series:
        column = self.table.frame[name]
        if not self.table.parts:
            return column
        _, n_rows = self.table.parts[0]
        return column.head(n_rows)

    def has_ids(self, sure: bool = False) -> bool:
        return self.options.id is not None or not all(map(self._numbers_rows, self.candidates("id", sure)))

    def _layout_by_keywords(self) -> str | None:
        options = self.options
        signs = {
            "wide": options.steps,
            "stream": options.stride if options.window is None else options.window,
            "events": options.value,
            "spells": options.start or (options.state if options.steps is None else None),
        }
        layouts = [layout for layout, sign in signs.items() if sign is not None]
        if len(layouts) > 1:
            raise DataError(
                f"The keywords given belong to different layouts: {listing(layouts)}. Keep those of one."
            )
        return layouts[0] if layouts else None

    def _layout_by_columns(self) -> str:
        options, table = self.options, self.table
        has_time = options.time is not None or self.candidates("time", sure=True)
        if options.time is None and self.candidates("start") and (options.end or self.candidates("end")):
            if has_time:
                raise self._undecided("spells", "start and end columns as well as a time column")
            return "spells"
        if options.variable is not None:
            return "events"
        variables = self.candidates("variable")
        if variables and self.candidates("value", sure=True):
            if self.candidates("variable", sure=True):
                return "events"
            raise self._undecided(
                "events", f"the columns {variables[0]!r} and {self.candidates('value')[0]!r}"
            )
        if not table.parts or options.id is not None:
            return "long"
        ids = [name for name in self.candidates("id") if not self._numbers_rows(name)]
        if ids and not self.candidates("id", sure=True):
            raise DataError(
                f"The files of {table.source} could be a sequence each (layout 'folder'), or parts of one "
                f"table in which {ids[0]!r} tells sequences apart (layout 'long'). "
                f"Choose with {flag('layout')}."
            )
        return "long" if ids else "folder"

    def _undecided(self, layout: str, evidence: str) -> DataError:
        return DataError(
            f"{self.table.source} has {evidence}, so its layout could be 'long' or {layout!r}. "
            f"Choose with {flag('layout')}."
        )


def _other_layouts(role: str) -> str:
    if role == "id":
        return (
            f" To cut one long recording (layout 'stream'), give {flag('window')}. For a file that is one "
            f"sequence, give the layout 'folder'; for a sequence in each row (layout 'wide'), "
            f"{flag('steps')}."
        )
    if role == "time":
        return (
            f" If time runs across the columns (layout 'wide'), give {flag('steps')} as FIRST:LAST. "
            f"If each row lasts from a start to an end (layout 'spells'), give {flag('start')} and --end."
        )
    return ""

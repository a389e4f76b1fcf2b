"""Which layout a table is in, and which of its columns play which part."""

import re
from collections.abc import Iterable
from typing import Any

import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.sequences.reading.request import LAYOUT_KEYWORDS, ReadOptions, option
from bayesdial.tables.table import Table, folded, listing

_SURE_ID = (
    "id|(sequence|seq|case|patient|subject|participant|person|session|trace|series|instance)_?id"
    "|sequence|seq|case|patient|subject|participant|case_concept_name"
)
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
_PURPOSES = {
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

    def __init__(self, table: Table, request: ReadOptions) -> None:
        self.table, self.request = table, request
        self.resolved: dict[str, Any] = {}
        self.taken: set[str] = set()
        self.labels = self._present(request.labels)
        self._features = self._present(request.features or [])
        self._plain = {name: re.sub(r"[\W_]+", "_", folded(name)).strip("_") for name in table.frame.columns}

    def _present(self, names: Iterable[str]) -> set[str]:
        return {found for name in names if (found := self.table.find_column(name)) is not None}

    def candidates(self, role: str, sure: bool = False) -> list[str]:
        """The free columns that have a usual name for a role."""
        # The id or the date may also be asked for as a label, to group folds by.
        for busy in [self.labels, set()][: 2 if role in ("id", "time") else 1]:
            busy = busy | self.taken | self._features
            for pattern in _USUAL_NAMES[role][: 1 if sure else None]:
                found = [
                    n for n, plain in self._plain.items() if n not in busy and re.fullmatch(pattern, plain)
                ]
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
            both = " If one has the date and one the time of day, name both: 'date,time'." * (role == "time")
            raise DataError(
                f"In {self.table.source}, the column that {_PURPOSES[role]} could be any of "
                f"{listing(found)}. "
                f"Name it with {option(role)}.{both}"
            )
        return self.take(role, found[0]) if found else None

    def required(self, role: str, given: str | None) -> str:
        if self.table.frame.width == 1:
            raise DataError(
                f"{self.table.source} has a single column, {listing(self.table.frame.columns)}. Sequences "
                "need a time and a feature: separate the columns with commas, semicolons or tabs."
            )
        found = self.optional(role, given)
        if found is None:
            raise DataError(
                f"Cannot tell which column of {self.table.source} {_PURPOSES[role]}. Name it with "
                f"{option(role)}; the columns are {listing(self.table.frame.columns, 20)}."
                + _other_layouts(role)
            )
        return found

    def take(self, role: str, name: str) -> str:
        if name in self.taken:
            raise DataError(f"The column {name!r} is given two roles. Name another with {option(role)}.")
        self.taken.add(name)
        self.resolved[role] = name
        return name

    def time_column(self) -> pl.Series:
        """The time as the table holds it, joined from two columns if it is given as "date,time"."""
        given, table = self.request.time, self.table
        if given is None or "," not in given or table.find_column(given):
            return table.frame[self.required("time", given)]
        names = [self.take("time", table.column_name(name.strip())) for name in given.split(",", 1)]
        self.resolved["time"] = ",".join(names)
        date, clock = (table.frame[name].cast(pl.String) for name in names)
        # A spreadsheet gives a date a time of midnight, and a time of day a date in 1899.
        date, clock = date.str.replace(r" 00:00:00[.0]*$", ""), clock.str.replace(r"^1899-12-3. ", "")
        return (date + " " + clock).alias(self.resolved["time"])

    def free(self) -> list[str]:
        """The columns that have no role and are no labels."""
        return [
            name for name in self.table.frame.columns if name not in self.taken and name not in self.labels
        ]

    def feature_columns(self) -> list[str]:
        """The features of a layout that has a column for each."""
        if self.request.features is None:
            return self.free()
        return list(dict.fromkeys(map(self.table.column_name, self.request.features)))

    def choose_layout(self) -> str:
        layout = self.request.layout
        if layout == "auto":
            layout = self._layout_by_keywords() or self._layout_by_columns()
        elif layout == "folder" and self._is_long_after_all():
            layout = "long"
        for keyword in dict.fromkeys(word for words in LAYOUT_KEYWORDS.values() for word in words):
            if getattr(self.request, keyword) is not None and keyword not in LAYOUT_KEYWORDS[layout]:
                warn(f"{option(keyword)} has no meaning in the layout {layout!r}, and is not used.")
        self.resolved["layout"] = layout
        return layout

    def _is_long_after_all(self) -> bool:
        """A model that was fitted on a folder also reads a long table, whole or in parts."""
        request, table = self.request, self.table
        if request.id is not None and table.find_column(request.id) is None:
            warn(f"{table.source} has no column {request.id!r}, so each file is one sequence.")
            return False
        names = [table.column_name(request.id)] if request.id else self.candidates("id", sure=True)
        if not names and request.time and (time := table.find_column(request.time)):
            restarts = table.frame[time].dtype.is_numeric() and not self._first_part(time).is_sorted()
            names = self.candidates("id") if restarts else []
        names = [name for name in names if not self._numbers_rows(name)]
        return any(not table.parts or self._first_part(name).n_unique() > 1 for name in names)

    def _first_part(self, name: str) -> pl.Series:
        return self.table.frame[name].head(self.table.parts[0][1] if self.table.parts else 2**32 - 1)

    def has_ids(self, sure: bool = False) -> bool:
        return self.request.id is not None or not all(map(self._numbers_rows, self.candidates("id", sure)))

    def _layout_by_keywords(self) -> str | None:
        request = self.request
        signs = {
            "wide": request.steps,
            "stream": request.window,
            "events": request.value,
            "spells": request.start or (request.state if request.steps is None else None),
        }
        layouts = [layout for layout, sign in signs.items() if sign is not None]
        if len(layouts) > 1:
            raise DataError(
                f"The keywords given belong to different layouts: {listing(layouts)}. Keep those of one."
            )
        return layouts[0] if layouts else None

    def _layout_by_columns(self) -> str:
        request, table = self.request, self.table
        has_time = request.time is not None or self.candidates("time", sure=True)
        if request.time is None and self.candidates("start") and (request.end or self.candidates("end")):
            if has_time:
                raise self._undecided("spells", "start and end columns as well as a time column")
            return "spells"
        if request.variable is not None:
            return "events"
        variables = self.candidates("variable")
        if variables and self.candidates("value", sure=True):
            if self.candidates("variable", sure=True):
                return "events"
            raise self._undecided(
                "events", f"the columns {variables[0]!r} and {self.candidates('value')[0]!r}"
            )
        if not table.parts or request.id is not None:
            return "long"
        ids = [name for name in self.candidates("id") if not self._numbers_rows(name)]
        if ids and not self.candidates("id", sure=True):
            raise DataError(
                f"The files of {table.source} could be a sequence each (layout 'folder'), or parts of one "
                f"table in which {ids[0]!r} tells sequences apart (layout 'long'). "
                f"Choose with {option('layout')}."
            )
        return "long" if ids else "folder"

    def _undecided(self, layout: str, evidence: str) -> DataError:
        return DataError(
            f"{self.table.source} has {evidence}, so its layout could be 'long' or {layout!r}. "
            f"Choose with {option('layout')}."
        )


def _other_layouts(role: str) -> str:
    if role == "id":
        return (
            f" To cut one long recording (layout 'stream'), give {option('window')}. For a file that is one "
            f"sequence, give the layout 'folder'; for a sequence in each row (layout 'wide'), "
            f"{option('steps')}."
        )
    if role == "time":
        return (
            f" If time runs across the columns (layout 'wide'), give {option('steps')} as FIRST:LAST. "
            f"If each row lasts from a start to an end (layout 'spells'), give {option('start')} and --end."
        )
    return ""

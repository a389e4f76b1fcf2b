"""XES event logs, as process-mining tools write them: a row for each event."""

import re
from collections import Counter, defaultdict
from xml.parsers import expat

import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.tables.formats.decoding import decode
from bayesdial.tables.formats.file_format import FileFormat, FileOptions, damaged, text_head
from bayesdial.tables.limits import MOST_FILLED_IN_CELLS, check_columns
from bayesdial.tables.table import Table, check_names, listing

_LOG = re.compile(rb"<(?:\w+:)?log[\s>]")
_NAME, _TIME = "concept:name", "time:timestamp"
# The prefix of a trace's attribute whose key events have too, as in pm4py.
_CASE = "case:"
_SIMPLE = {"string", "date", "int", "float", "boolean", "id"}


class _Attributes:
    """The attributes of all traces or of all events: for each key, the rows that have it and its values."""

    def __init__(self) -> None:
        self.n_rows = 0
        self.by_key: defaultdict[str, tuple[list[int], list[str]]] = defaultdict(lambda: ([], []))

    def add(self, key: str, value: str) -> None:
        rows, values = self.by_key[key]
        rows.append(self.n_rows - 1)
        values.append(value)

    def column(self, key: str) -> pl.Series:
        empty = pl.repeat(None, self.n_rows, dtype=pl.String, eager=True).alias(key)
        return empty.scatter(*self.by_key[key]) if key in self.by_key else empty


class _LogReader:
    """Takes the elements as the parser meets them, so that no tree of the document is built."""

    def __init__(self, source: str, encoding: str | None) -> None:
        self.traces, self.events = _Attributes(), _Attributes()
        self.trace_of_event: list[int] = []
        self.line_of_event: list[int] = []
        self.left_out: set[str] = set()
        self._source = source
        self._open: list[str] = []
        self.parser = expat.ParserCreate(encoding)
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = lambda _: self._open.pop()
        self.parser.EntityDeclHandler = self._refuse_entity

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag, within = tag.rpartition(":")[2], self._open
        if within == ["log", "trace", "event"]:
            self._add(self.events, tag, attributes)
        elif within == ["log", "trace"] and tag == "event":
            self.events.n_rows += 1
            self.trace_of_event.append(self.traces.n_rows - 1)
            self.line_of_event.append(self.parser.CurrentLineNumber)
        elif within == ["log", "trace"]:
            self._add(self.traces, tag, attributes)
        elif within == ["log"] and tag == "trace":
            self.traces.n_rows += 1
        elif within == ["log"] and tag == "event":
            self.left_out.add("events outside any trace")
        within.append(tag)

    def _add(self, owner: _Attributes, tag: str, attributes: dict[str, str]) -> None:
        key = attributes.get("key") or "(no key)"
        if tag in _SIMPLE and "value" in attributes:
            owner.add(key, attributes["value"])
        else:
            self.left_out.add(f"the {tag} {key}")

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise DataError(
            f"{self._source} declares the XML entity {name!r}, and entities are not expanded. "
            "Export the log again without a DOCTYPE."
        )


def _is_xes(data: bytes) -> bool:
    head = text_head(data)
    return head.lstrip().startswith(b"<") and bool(_LOG.search(head))


def _read(data: bytes, source: str, options: FileOptions) -> Table:
    log = _parsed(data, source, options.encoding)
    traces, events, lines = log.traces, log.events, log.line_of_event
    if not events.n_rows:
        raise DataError(f"{source} has no trace with an event. Give an XES log that has some.")
    width = len(traces.by_key) + len(events.by_key)
    check_columns(width, source)
    if width * max(events.n_rows, traces.n_rows) > MOST_FILLED_IN_CELLS:
        raise DataError(f"{source} has {width:,} attributes, too many for its length. Export fewer.")
    if log.left_out:
        warn(f"{source}: a table has no place for {listing(sorted(log.left_out))}, left out.")
    owner = pl.Series(log.trace_of_event)
    if n_empty := traces.n_rows - owner.n_unique():
        warn(f"{source}: traces with no events are left out ({n_empty:,} of {traces.n_rows:,}).")

    columns = [_trace_ids(traces.column(_NAME), source).gather(owner), *map(events.column, events.by_key)]
    if _TIME not in events.by_key and "step" not in events.by_key:
        steps = owner.to_frame("trace").select(step=pl.int_range(pl.len()).over("trace"))
        columns.append(steps.to_series().cast(pl.String))
    for key in traces.by_key:
        if key != _NAME:
            columns.append(
                traces.column(key).gather(owner).alias(_CASE + key if key in events.by_key else key)
            )
    check_names([column.name for column in columns], source)

    def locate(row: int) -> str:
        return f"{source}, event {row + 1} (line {lines[row]})"

    return Table(pl.DataFrame(columns), source, locate, notes=("XES event log",), untyped=True)


def _parsed(data: bytes, source: str, encoding: str | None) -> _LogReader:
    if encoding is not None:
        data = decode(data, source, encoding).encode(errors="replace")
    log = _LogReader(source, None if encoding is None else "utf-8")
    try:
        log.parser.Parse(data.lstrip(), True)
    except DataError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise damaged(source, error) from error
    return log


def _trace_ids(names: pl.Series, source: str) -> pl.Series:
    """Each trace is a sequence of its own, even if it has no name or shares one."""
    ids = [name or f"trace {number}" for number, name in enumerate(names, start=1)]
    shared = [name for name, count in Counter(ids).items() if count > 1]
    if shared:
        warn(f"{source}: several traces are called {listing(shared)}. Their numbers are added to their ids.")
        repeated = set(shared)
        ids = [f"{name} ({number})" if name in repeated else name for number, name in enumerate(ids, start=1)]
    return pl.Series(_CASE + _NAME, ids)


FORMAT = FileFormat(suffixes=(), recognises=_is_xes, read=_read)

"""The .ts panels of aeon and sktime, as a long table: id, t, a column for each channel, and label."""

import re
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.tables.columns.cells import exact_integers, type_columns
from bayesdial.tables.formats.decoding import decode
from bayesdial.tables.formats.file_format import FileFormat, FileOptions, text_head
from bayesdial.tables.limits import MOST_FILLED_IN_CELLS, check_columns
from bayesdial.tables.table import Table, first_true, shown

_LABEL = "label"
_START = re.compile(
    rb"^[ \t]*@(?:problemname|timestamps|univariate|classlabel|targetlabel)\b", re.IGNORECASE | re.MULTILINE
)
_STAMPED_VALUE = re.compile(r"\(([^(),]+),([^(),]*)\)")
# A colon inside brackets is part of a time stamp.
_STAMPED_CHANNEL = re.compile(r"((?:\([^()]*\)|[^:])*):")
_MISSING = ("?", "nan", "")


@dataclass(frozen=True)
class _Case:
    """One line of data: the times of its steps, and for each channel a value at each, all as text."""

    line: int
    times: list[str]
    channels: list[list[str]]
    label: str | None


def _is_ts(data: bytes) -> bool:
    head = text_head(data)
    return head.lstrip().startswith((b"#", b"%", b"@")) and bool(_START.search(head))


def _read(data: bytes, source: str, options: FileOptions) -> Table:
    cases = _cases(decode(data, source, options.encoding), source)
    lengths = [len(case.times) for case in cases]
    owner = np.repeat(np.arange(len(cases)), lengths)
    lines = [case.line for case in cases]

    def locate(row: int) -> str:
        return f"{source}, line {lines[owner[row]]}"

    times = pl.Series("t", [time for case in cases for time in case.times])
    columns = [pl.Series("id", owner), *type_columns([times], locate).columns]
    channels = tuple(map(str, range(len(cases[0].channels))))
    for number, name in enumerate(channels):
        text = pl.Series(name, [cell for case in cases for cell in case.channels[number]]).str.strip_chars()
        values = text.cast(pl.Float64, strict=False).fill_nan(None)
        row = first_true(values.is_null() & ~text.str.to_lowercase().is_in(_MISSING))
        if row is not None:
            raise DataError(f"{locate(row)}: {shown(text[row])} is not a number. Correct it, or write ?.")
        columns.append(values)
    labels: tuple[str, ...] = ()
    if cases[0].label is not None:
        labels = (_LABEL,)
        columns.append(exact_integers(pl.Series(_LABEL, [case.label for case in cases])).gather(owner))
    return Table(
        pl.DataFrame(columns), source, locate, notes=(".ts panel",), channels=channels, labels=labels
    )


def _cases(text: str, source: str) -> list[_Case]:
    tags: dict[str, list[str]] = {}
    cases: list[_Case] = []
    for number, written in enumerate(re.split(r"\r\n?|\n", text), start=1):
        line = written.strip()
        if not line or line.startswith(("#", "%")):
            continue
        if "@data" in tags:
            cases.append(_case(line, number, tags, source))
        elif line.startswith("@"):
            tag, *words = line.lower().split()
            tags[tag] = words
        else:
            raise DataError(
                f"{source}, line {number}: data stands above the line @data. Put that line first."
            )
    if not cases:
        raise DataError(f"{source} is empty: it has no cases below a line @data. Give at least one.")
    for case in cases:
        if len(case.channels) != len(cases[0].channels):
            raise DataError(
                f"{source}, line {case.line} has {len(case.channels)} channels, but the first case has "
                f"{len(cases[0].channels)}. Check that the file is not cut short."
            )
    return cases


def _case(line: str, number: int, tags: dict[str, list[str]], source: str) -> _Case:
    def is_set(tag: str) -> bool:
        return tags.get(tag, [])[:1] == ["true"]

    place, is_stamped = f"{source}, line {number}", is_set("@timestamps")
    fields = _STAMPED_CHANNEL.findall(line + ":") if is_stamped else line.split(":")
    label = None
    if is_set("@classlabel") or is_set("@targetlabel"):
        label, classes = fields.pop().strip(), tags.get("@classlabel", [])[1:]
        if not fields or not label or (classes and label.lower() not in classes):
            raise DataError(
                f"{place} ends in {shown(label)}, which is no label that the header lists. "
                "Check that the file is not cut short."
            )
    elif len(fields) > 1 and not fields[-1].strip():
        fields.pop()
    check_columns(len(fields), source)
    if len(fields) * line.count(",") > MOST_FILLED_IN_CELLS:
        raise DataError(f"{place} has too many channels for its length. Keep those that you need.")
    times, channels = _stamped(fields, place) if is_stamped else _evenly_spaced(fields)
    return _Case(number, times, channels, label)


def _evenly_spaced(fields: list[str]) -> tuple[list[str], list[list[str]]]:
    steps = list(zip_longest(*(field.split(",") for field in fields), fillvalue="?"))
    # A shorter case may be padded to the length of the others.
    while len(steps) > 1 and all(cell.strip().lower() in _MISSING for cell in steps[-1]):
        steps.pop()
    return [str(step) for step in range(len(steps))], [list(cells) for cells in zip(*steps, strict=True)]


def _stamped(fields: list[str], place: str) -> tuple[list[str], list[list[str]]]:
    """Channels of pairs (time,value), brought together at every time that any of them has."""
    pairs = [_STAMPED_VALUE.findall(field) for field in fields]
    by_time = [{time.strip(): value for time, value in own} for own in pairs]
    has_other_text = any(_STAMPED_VALUE.sub("", field).strip(", ") for field in fields)
    if has_other_text or not any(pairs) or list(map(len, by_time)) != list(map(len, pairs)):
        raise DataError(f"{place}: with @timestamps true, write each value as (time,value), each time once.")
    times = list(dict.fromkeys(time for own in by_time for time in own))
    if any(len(own) < len(times) for own in by_time):
        numbers = pl.Series(times).cast(pl.Float64, strict=False)
        times = sorted(times) if numbers.null_count() else sorted(times, key=float)
    return times, [[own.get(time, "?") for time in times] for own in by_time]


FORMAT = FileFormat(suffixes=(), recognises=_is_ts, read=_read)

"""`bayesdial inspect`."""

import shlex
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from bayesdial.cli.flags.reading import file_keywords, reading_flags
from bayesdial.cli.flags.sequence_model import Data
from bayesdial.cli.io.terminal import progress_bars, show
from bayesdial.errors import DataError, DataWarning

if TYPE_CHECKING:
    import numpy as np
    import polars as pl

    from bayesdial.sequences.data.container import Sequences
    from bayesdial.tables.table import Table

_ROLES = ("id", "time", "start", "end", "variable", "value", "state", "window", "stride")
_OPPOSITES = {"day_first": "--month-first", "serial_dates": "--no-serial-dates"}
_MOST_LINES = 60
_MOST_SUGGESTED_LABELS = 5


@reading_flags
def command(
    data: Data,
    reading: dict[str, Any],
) -> None:
    """Show how sequences are understood: layout, roles, states, gaps, lengths, and what to run next."""
    from bayesdial.sequences.reading import read_sequences
    from bayesdial.sequences.reading.candidates import (
        missing_shares,
        possible_labels,
        unchanging_features,
        unused_columns,
    )
    from bayesdial.sequences.reading.usable import unusable_features
    from bayesdial.tables.read import read_table

    with _collected_warnings() as messages:
        table = None
        if not data.lower().endswith(".npy"):
            with progress_bars():
                table = read_table(data, without=reading.get("label_table"), **file_keywords(reading))
            size = f"{table.frame.height:,} rows, {table.frame.width:,} columns"
            _field("File", f"{table.source}: {', '.join([size, *table.notes])}")
        X, y = read_sequences(table or data, **reading)
    labels = [] if y is None else y.columns
    unused = [] if table is None else unused_columns(table, X, labels)
    unusable = {} if X.features_named else unusable_features(X)
    _show_structure(X, table)
    if unused:
        _field("Not used", _first_few(unused))
    missing = missing_shares(table or data, X, reading)
    features = {c.name: _feature(c, unusable.get(c.name), missing[c.name]) for c in X.frame}
    for name in set(unchanging_features(X)) - set(unusable):
        features[name] += "; never changes within a sequence, so may leak a label"
    _section("Features", features)
    _section("Labels", {} if y is None else {column.name: _classes(column) for column in y})
    possible = [] if labels else [name for name in possible_labels(table, X, unused) if name not in unusable]
    if possible:
        show()
        _field("Could be labels", f"{_first_few(possible, 30)} (each has one value in a sequence)")
    if messages:
        show("\nWarnings\n" + "\n".join(f"  {message}" for message in messages))
    show(f"\nNext\n  {_fit_command(data, reading, possible)}")


@contextmanager
def _collected_warnings() -> Iterator[list[str]]:
    """Hold warnings back for the report. If reading fails they come out as usual, as they may tell why."""
    messages: list[str] = []
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: messages.append(str(message))
            yield messages
    except DataError:
        for message in messages:
            warnings.warn(message, DataWarning, stacklevel=1)
        raise


def _field(name: str, text: str) -> None:
    show(f"{name:<9}  {text}")


def _section(title: str, lines: Mapping[str, str]) -> None:
    names = list(lines)[:_MOST_LINES]
    if names:
        width = min(30, max(map(len, names)))
        show(f"\n{title}\n" + "\n".join(f"  {name:<{width}}  {lines[name]}" for name in names))
    if len(lines) > len(names):
        show(f"  and {len(lines) - len(names):,} more")


def _first_few(items: list[str], most: int = 8) -> str:
    short = [
        item if len(item) <= 30 else textwrap.shorten(item, 30, placeholder="...") for item in items[:most]
    ]
    text = ", ".join(short).replace("\n", " ")
    return f"{text} and {len(items) - most:,} more" if len(items) > most else text


def _show_structure(X: "Sequences", table: "Table | None") -> None:
    import numpy as np

    reading, unit = X.reading, f" {X.time_unit}" if X.time_unit else ""
    _field("Layout", reading["layout"])
    roles = [f"{role}: {reading[role]}" for role in _ROLES if role in reading]
    roles += [f"{name}: {steps[0]} to {steps[-1]}" for name, steps in reading.get("steps", {}).items()]
    if table is not None and "id" not in reading:
        made = {"wide": "the row number", "stream": "the window number"}
        roles.insert(0, f"id: {made.get(reading['layout'], 'the file name')}")
    if roles:
        _field("Roles", "; ".join(roles))
    order = {True: ", dates with the day first", False: ", dates with the month first", None: ""}
    _field("Time", (f"in{unit}" if unit else "plain numbers") + order[reading.get("day_first")])
    first_ids = _first_few([str(name) for name in X.id_column[:4]])
    if len(X) > 4:
        first_ids += ", ..."
    _field("Sequences", f"{len(X):,}, with {len(X.times):,} rows: {first_ids}")
    single = int((X.lengths == 1).sum())
    single_note = f"; {single:,} with a single row" if single else ""
    _field("Lengths", _range_and_median(X.lengths, " rows") + single_note)
    _field("Durations", _range_and_median(X.durations, unit))
    steps_between_sequences = X.offsets[1:-1] - 1
    gaps = np.delete(np.diff(X.times), steps_between_sequences)
    ties = int((gaps == 0).sum())
    if ties < len(gaps):
        ties_note = f"; {ties:,} rows at the time of the last" if ties else ""
        _field("Gaps", _range_and_median(gaps[gaps > 0], unit) + ties_note)


def _range_and_median(values: "np.ndarray", unit: str) -> str:
    import numpy as np

    low, middle, high = (f"{v:,.0f}" if v >= 1000 else f"{v:.4g}" for v in np.quantile(values, [0, 0.5, 1]))
    return f"always {low}{unit}" if low == high else f"{low} to {high}{unit}, median {middle}"


def _feature(column: "pl.Series", reason: str | None, share: float) -> str:
    from bayesdial.sequences.states.encoding import learn_encoding

    if reason is not None:
        return f"left out of a fit unless named in --features: {reason}"
    try:
        encoding = learn_encoding(column)
    except DataError as error:
        return f"cannot be used. {error}"
    percent = "under 1%" if share < 0.01 else f"{share:.0%}"
    missing = f"; missing in {percent} of rows" if share else ""
    if encoding.is_cut:
        return f"numbers from {column.min():.6g} to {column.max():.6g}, cut into bins{missing}"  # type: ignore[str-bytes-safe]
    noun = "state" if encoding.size == 1 else "states"
    return f"{encoding.size:,} {noun}: {_first_few(encoding.states, 6)}{missing}"


def _classes(label: "pl.Series") -> str:
    counts = label.alias("class").value_counts().sort("count", "class", descending=[True, False])
    classes = _first_few([f"{value} ({count:,})" for value, count in counts.rows()], 6)
    noun = "class" if counts.height == 1 else "classes"
    return f"{counts.height:,} {noun}: {classes}"


def _fit_command(data: str, reading: dict[str, Any], possible_labels: list[str]) -> str:
    words = ["bayesdial", "fit", data]
    suggested = [
        name for name in possible_labels if "," not in name and name not in reading.get("features", [])
    ]
    if suggested:
        labels = suggested if len(suggested) <= _MOST_SUGGESTED_LABELS else suggested[:1]
        reading = {"labels": labels} | reading
    for keyword, value in reading.items():
        flag = f"--{keyword.replace('_', '-')}"
        if isinstance(value, bool):
            words.append(flag if value else _OPPOSITES[keyword])
        elif keyword == "na":
            given = [f"{name}={code}".removeprefix("*=") for name, codes in value.items() for code in codes]
            words += [word for code in given for word in (flag, code)]
        elif isinstance(value, dict):
            words += [word for name, steps in value.items() for word in (flag, f"{name}={','.join(steps)}")]
        else:
            words += [flag, ",".join(value) if isinstance(value, list) else value]
    return shlex.join([*words, "-o", "model.json"])

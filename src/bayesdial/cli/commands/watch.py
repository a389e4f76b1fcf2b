"""`bayesdial watch`."""

import io
import sys
import time as clock
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from bayesdial.cli.flags.options import ModelFile
from bayesdial.cli.flags.reading import ENCODING_HELP, NA_HELP, SEPARATOR_HELP, parse_codes
from bayesdial.cli.io.model_input import open_fitted
from bayesdial.cli.io.terminal import note
from bayesdial.errors import DataError
from bayesdial.runtime.signals import signals_deferred

if TYPE_CHECKING:
    import polars as pl

    from bayesdial.sequences.live.watching import Watch
    from bayesdial.tables.text.arriving import ArrivingRows

_SECONDS_BETWEEN_SAVES = 60
Text = str | None


def command(
    model: ModelFile,
    threshold: Annotated[
        float | None, typer.Option(metavar="P", help="Write only when a class's probability crosses this.")
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL[=VALUE]", help="The classes that --threshold follows. Repeatable."),
    ] = None,
    window: Annotated[
        Text,
        typer.Option(
            metavar="LENGTH", help="Cut into windows, such as 60 or 15min; by default as in training."
        ),
    ] = None,
    stride: Annotated[
        Text, typer.Option(metavar="LENGTH", help="The step between windows, which may overlap.")
    ] = None,
    last_row: Annotated[
        Text, typer.Option(metavar="COLUMN", help="Finish a sequence at a row in which this is 1 or true.")
    ] = None,
    finish: Annotated[
        bool, typer.Option("--finish", help="Finish all sequences when the input ends.")
    ] = False,
    state: Annotated[
        Text, typer.Option(metavar="FILE", help="Go on from this file if it exists, and keep it up to date.")
    ] = None,
    id: Annotated[
        Text, typer.Option(metavar="COLUMN", help="The id column, if it is not training's.")
    ] = None,
    time: Annotated[
        Text, typer.Option(metavar="COLUMN", help="The time column, if it is not training's.")
    ] = None,
    na: Annotated[list[str] | None, typer.Option(metavar="CODE", help=NA_HELP)] = None,
    day_first: Annotated[
        bool | None,
        typer.Option("--day-first/--month-first", help="How to read 01/02/2024; by default as in training."),
    ] = None,
    time_zone: Annotated[
        Text, typer.Option(metavar="ZONE", help="The zone of local times; by default as in training.")
    ] = None,
    separator: Annotated[Text, typer.Option(metavar="MARK", help=SEPARATOR_HELP)] = None,
    encoding: Annotated[Text, typer.Option(metavar="NAME", help=ENCODING_HELP)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Answer CSV with JSON lines too.")] = False,
) -> None:
    """Follow CSV or JSON lines on standard input, and write the beliefs after each row as it comes."""
    from bayesdial.sequences.live.alerts import Crossings
    from bayesdial.sequences.live.monitor import Monitor
    from bayesdial.sequences.live.watching import Watch
    from bayesdial.tables.formats.file_format import checked_separator
    from bayesdial.tables.text.arriving import ArrivingRows
    from bayesdial.tables.write import print_text, write_pieces

    if label and threshold is None:
        raise DataError("--label chooses the classes that a threshold follows. Add --threshold, such as 0.9.")
    if sys.stdin is None:
        raise DataError("Standard input is closed. Pipe the rows in.")
    fitted = open_fitted(model, ["CTBNClassifier"]).fitted
    saved = state if state and Path(state).exists() else None
    reading: dict[str, Any] = {"na": parse_codes(na), "day_first": day_first, "time_zone": time_zone}
    monitor = Monitor(fitted, id=id, time=time, window=window, stride=stride, state=saved, **reading)
    crossings = (
        None if threshold is None else Crossings(fitted.schema, threshold, label or [], monitor.open_ids)
    )
    watch = Watch(monitor, _report, last_row, finish or last_row is not None, crossings)
    # A state that cannot be written is found out before any row is taken.
    _save(watch, state)
    words = {
        value for feature in fitted.schema.features for value in feature.values if isinstance(value, str)
    }
    stream = cast(io.BufferedIOBase, sys.stdin.buffer)
    rows = ArrivingRows(stream, _report, checked_separator(separator), encoding, words)
    with closing(_answers(watch, rows, finish, state)) as answers:
        if as_json or rows.columns is None:
            for frame in answers:
                print_text(frame.write_ndjson())
        else:
            write_pieces(answers, None)


def _answers(
    watch: "Watch", rows: "ArrivingRows", finish: bool, state: str | None
) -> Generator["pl.DataFrame", None, None]:
    """The state is saved now and then, and however the watch ends."""
    if rows.columns is not None:
        yield watch.heading(rows.columns)
    saved_at = clock.monotonic()
    try:
        for arrivals in rows:
            # Stopped half way, the monitor would be in no state to save.
            with signals_deferred():
                answers = list(watch.answers(arrivals))
            yield from answers
            if clock.monotonic() > saved_at + _SECONDS_BETWEEN_SAVES:
                _save(watch, state)
                saved_at = clock.monotonic()
        if finish:
            yield watch.ends()
    finally:
        _save(watch, state)


def _save(watch: "Watch", state: str | None) -> None:
    with signals_deferred():
        if state:
            watch.monitor.save(state)


def _report(line: int, reason: str) -> None:
    note(f"Warning: line {line:,} is left out. {reason}")

"""`bayesdial forecast`."""

from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import ModelFile, OutputTable, split_names
from bayesdial.cli.flags.questions import From, Level, Running
from bayesdial.cli.flags.reading import reading_flags
from bayesdial.cli.io.question_input import open_start
from bayesdial.cli.io.terminal import note
from bayesdial.errors import DataError


@reading_flags
def command(
    model: ModelFile,
    times: Annotated[
        str, typer.Option(metavar="T,T", help="How far ahead, in the model's unit of time, as in 1,5,10.")
    ],
    reading: dict[str, Any],
    data: Running = None,
    given: From = None,
    feature: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Forecast only this feature. Repeatable.")
    ] = None,
    level: Level = None,
    output: OutputTable = None,
) -> None:
    """Give the probability of each state at later times, from given states or from running sequences."""
    from bayesdial.tables.write import write_table

    try:
        ahead = [float(time) for time in split_names(times) or []]
    except ValueError:
        raise DataError(f"Cannot read --times {times!r}. Give numbers, as in --times 1,5,10.") from None
    estimator, start = open_start(model, data, given, reading, output)
    write_table(estimator.forecast(start, ahead, features=feature or None, level=level), output)
    if estimator.time_unit_:
        note(f"Times are in {estimator.time_unit_}.")

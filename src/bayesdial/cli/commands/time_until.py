"""`bayesdial time-until`."""

from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import ModelFile, OutputTable
from bayesdial.cli.flags.questions import From, Running
from bayesdial.cli.flags.reading import reading_flags
from bayesdial.cli.flags.sequence_model import parse_states
from bayesdial.cli.io.question_input import open_start
from bayesdial.cli.io.terminal import note


@reading_flags
def command(
    model: ModelFile,
    target: Annotated[
        list[str],
        typer.Option(metavar="FEATURE=STATE,STATE", help="The states to reach. Repeat it for more features."),
    ],
    reading: dict[str, Any],
    data: Running = None,
    given: From = None,
    within: Annotated[
        float | None, typer.Option(help="Give the chance of arriving within this time, and not ever.")
    ] = None,
    output: OutputTable = None,
) -> None:
    """Give the chance of reaching some states, and the mean and median time until then."""
    from bayesdial.sequences.fitted import questions
    from bayesdial.tables.write import write_table

    fitted, start, seed = open_start(model, data, given, reading, output)
    write_table(questions.time_until(fitted, start, parse_states(target, "--target"), within, seed), output)
    if fitted.training.time_unit:
        note(f"Times are in {fitted.training.time_unit}.")

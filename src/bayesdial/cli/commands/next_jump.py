"""`bayesdial next-jump`."""

from typing import Any

from bayesdial.cli.flags.options import ModelFile, OutputTable
from bayesdial.cli.flags.questions import From, Running
from bayesdial.cli.flags.reading import reading_flags
from bayesdial.cli.io.question_input import open_start


@reading_flags
def command(
    model: ModelFile,
    reading: dict[str, Any],
    data: Running = None,
    given: From = None,
    output: OutputTable = None,
) -> None:
    """Give the probability that each jump comes next, and the mean wait for it."""
    from bayesdial.sequences.fitted import questions
    from bayesdial.tables.write import write_table

    fitted, start, seed = open_start(model, data, given, reading, output)
    write_table(questions.next_jump(fitted, start, seed), output)

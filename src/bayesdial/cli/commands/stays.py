"""`bayesdial stays`."""

from bayesdial.cli.flags.options import ModelFile, OutputTable
from bayesdial.cli.flags.questions import Feature, IntervalLevel
from bayesdial.cli.io.question_input import write_answer


def command(
    model: ModelFile, feature: Feature = None, level: IntervalLevel = 0.95, output: OutputTable = None
) -> None:
    """Give the mean stay in each state of a feature, with its interval; or in each regime."""
    write_answer("stays", model, feature, level, output)

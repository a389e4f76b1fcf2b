"""`bayesdial rates`."""

from bayesdial.cli.flags.options import ModelFile, OutputTable
from bayesdial.cli.flags.questions import Feature, IntervalLevel
from bayesdial.cli.io.question_input import write_answer


def command(
    model: ModelFile, feature: Feature = None, level: IntervalLevel = 0.95, output: OutputTable = None
) -> None:
    """Give a feature's rates with intervals, and the jumps and time behind each; or regimes' rates."""
    write_answer("rates", model, feature, level, output)

"""`bayesdial rates`."""

from bayesdial.cli.flags.options import ModelFile, OutputTable
from bayesdial.cli.flags.questions import Feature, IntervalLevel
from bayesdial.cli.io.question_input import note_meaning, open_feature


def command(
    model: ModelFile, feature: Feature = None, level: IntervalLevel = 0.95, output: OutputTable = None
) -> None:
    """Give a feature's rates with their intervals, and the jumps and time behind each."""
    from bayesdial.tables.write import write_table

    estimator, name = open_feature(model, feature, output)
    write_table(estimator.rates(name, level=level), output)
    note_meaning(estimator)

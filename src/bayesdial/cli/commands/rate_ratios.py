"""`bayesdial rate-ratios`."""

from bayesdial.cli.flags.options import ModelFile, OutputTable
from bayesdial.cli.flags.questions import Feature, IntervalLevel
from bayesdial.cli.io.question_input import open_feature


def command(
    model: ModelFile, feature: Feature = None, level: IntervalLevel = 0.95, output: OutputTable = None
) -> None:
    """Give the ratio by which each covariate multiplies each rate of a feature, with its interval."""
    from bayesdial.sequences.results.ratios import ratios_frame
    from bayesdial.tables.write import write_table

    fitted, name = open_feature(model, feature, output)
    write_table(ratios_frame(fitted.network, fitted.feature_node(name), level), output)

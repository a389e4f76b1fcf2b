"""`bayesdial stability`."""

from typing import Annotated

import typer

from bayesdial.cli.flags import options
from bayesdial.cli.flags.reading import ENCODING_HELP, HEADER_HELP, SEPARATOR_HELP
from bayesdial.cli.io.model_input import open_model
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.terminal import note, progress_bars


def command(
    model: options.ModelFile,
    data: Annotated[str, typer.Argument(metavar="DATA", help="A table with the mixture's columns.")],
    groups: options.Groups = None,
    refits: Annotated[int, typer.Option(min=1, help="How many subsamples to fit.")] = 20,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
    output: options.OutputTable = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help=options.SHEET_HELP)] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help=ENCODING_HELP)] = None,
    separator: Annotated[str | None, typer.Option(metavar="MARK", help=SEPARATOR_HELP)] = None,
    header: Annotated[str, typer.Option(metavar="LINE", help=HEADER_HELP, show_default=False)] = "auto",
) -> None:
    """Refit a mixture to subsamples, and say how well each of its clusters comes back."""
    from bayesdial.directional.estimators.mixture import DirectionalMixture
    from bayesdial.tables.read import read_table
    from bayesdial.tables.write import write_table

    check_outputs([model, data], output)
    mixture = open_model(model, [DirectionalMixture])
    table = read_table(data, sheet=sheet, encoding=encoding, separator=separator, header=header)
    mixture.set_params(n_jobs=jobs)
    with progress_bars():
        overlaps = mixture.stability(table, groups=groups, n_refits=refits, random_state=seed)
    write_table(overlaps, output)
    note("A cluster with a Jaccard overlap of 0.75 or more is stable. Do not trust one under 0.6.")

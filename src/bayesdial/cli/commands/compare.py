"""`bayesdial compare`."""

from typing import Annotated

import typer

from bayesdial.cli.flags import options
from bayesdial.cli.flags.reading import ENCODING_HELP, HEADER_HELP, SEPARATOR_HELP
from bayesdial.cli.io.model_input import open_model
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.terminal import note


def command(
    model: options.ModelFile,
    data: Annotated[str, typer.Argument(metavar="DATA", help="A table with the mixture's columns.")],
    by: Annotated[str, typer.Option(metavar="COLUMN", help="The column whose values are compared.")],
    groups: options.Groups = None,
    level: Annotated[float, typer.Option(help="The intervals' confidence.")] = 0.95,
    output: options.OutputTable = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help=options.SHEET_HELP)] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help=ENCODING_HELP)] = None,
    separator: Annotated[str | None, typer.Option(metavar="MARK", help=SEPARATOR_HELP)] = None,
    header: Annotated[str, typer.Option(metavar="LINE", help=HEADER_HELP, show_default=False)] = "auto",
) -> None:
    """Test whether the clusters' shares differ between groups, such as seasons or treatments."""
    from bayesdial.directional.estimators.mixture import DirectionalMixture
    from bayesdial.tables.read import read_table
    from bayesdial.tables.write import write_table

    check_outputs([model, data], output)
    mixture = open_model(model, [DirectionalMixture])
    table = read_table(data, sheet=sheet, encoding=encoding, separator=separator, header=header)
    write_table(mixture.compare(table, by, groups=groups, level=level), output)
    if groups is None and mixture.groups is None:
        note("Rows are taken as independent. If some are related, as a dendrite's spines are, add --groups.")

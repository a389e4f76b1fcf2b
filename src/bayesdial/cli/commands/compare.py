"""`bayesdial compare`."""

from typing import Annotated, Any

import typer

from bayesdial.cli.flags import options
from bayesdial.cli.flags.reading import file_flags
from bayesdial.cli.io.model_input import open_model
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.terminal import note


@file_flags
def command(
    model: options.ModelFile,
    data: Annotated[str, typer.Argument(metavar="DATA", help="A table with the mixture's columns.")],
    by: Annotated[str, typer.Option(metavar="COLUMN", help="The column whose values are compared.")],
    opening: dict[str, Any],
    groups: options.Groups = None,
    level: Annotated[float, typer.Option(help="The intervals' confidence.")] = 0.95,
    output: options.OutputTable = None,
) -> None:
    """Test whether the clusters' shares differ between groups, such as seasons or treatments."""
    from bayesdial.directional.data.remembered import new_table
    from bayesdial.directional.estimators.mixture import DirectionalMixture
    from bayesdial.tables.write import write_table

    check_outputs([model, data], output)
    mixture = open_model(model, [DirectionalMixture])
    table = new_table(mixture.fitted_.encoding, data, **opening)
    write_table(mixture.compare(table, by, groups=groups, level=level), output)
    if groups is None and mixture.groups is None:
        note("Rows are taken as independent. If some are related, as a dendrite's spines are, add --groups.")

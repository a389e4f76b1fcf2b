"""`bayesdial compare`."""

from typing import Annotated, Any

import typer

from bayesdial.cli.flags import options
from bayesdial.cli.flags.reading import file_flags
from bayesdial.cli.io.model_input import open_fitted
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
    from bayesdial.directional.data.groups import related_rows, values_for_rows
    from bayesdial.directional.data.remembered import new_table
    from bayesdial.directional.results.comparison import compare_shares
    from bayesdial.em.settings import from_plain
    from bayesdial.tables.write import write_table

    check_outputs([model, data], output)
    _, mixture, settings = open_fitted(model, ["DirectionalMixture"])
    table = new_table(mixture.encoding, data, **opening)
    groups = from_plain(settings).get("groups") if groups is None else groups
    units, values = related_rows(table, groups), values_for_rows(table, by, "by")
    write_table(compare_shares(mixture.predict_proba(table), values, units, level), output)
    if groups is None:
        note("Rows are taken as independent. If some are related, as a dendrite's spines are, add --groups.")

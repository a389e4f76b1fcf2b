"""`bayesdial conditional`."""

from itertools import product
from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import ModelFile, OutputTable, parse_pairs, split_names
from bayesdial.cli.flags.reading import file_flags
from bayesdial.cli.io.model_input import open_fitted
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.errors import DataError


@file_flags
def command(
    model: ModelFile,
    column: Annotated[str, typer.Argument(metavar="COLUMN", help="The column to describe.")],
    opening: dict[str, Any],
    given: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=A,B", help="Values of another column. Repeatable; each combination gets a row."
        ),
    ] = None,
    data: Annotated[
        str | None, typer.Option(metavar="FILE", help="A table of given values, in place of --given.")
    ] = None,
    quantiles: Annotated[str, typer.Option(metavar="A,B", help="Between 0 and 1.")] = "0.05,0.5,0.95",
    unrounded: Annotated[
        bool, typer.Option("--unrounded", help="Do not round the quantiles as the column's data was.")
    ] = False,
    output: OutputTable = None,
) -> None:
    """Give the mean and quantiles of one of a mixture's columns, given any others."""
    import polars as pl

    from bayesdial.sequences.results.frames import distinct_columns
    from bayesdial.tables.read import read_table
    from bayesdial.tables.write import write_table

    check_outputs([model, data], output)
    pairs = parse_pairs(given, "=", "--given", "wind_dir=310")
    choices = {name: split_names(values) or [] for name, values in pairs}
    if len(choices) < len(pairs):
        raise DataError("--given names a column twice. List its values together, as in wind_dir=90,270.")
    if choices and data is not None:
        raise DataError("Give either --given or --data.")
    try:
        shares = [float(share) for share in split_names(quantiles) or []]
    except ValueError:
        raise DataError(f"Cannot read --quantiles {quantiles!r}. Write it as 0.05,0.95.") from None
    kind, fitted, _ = open_fitted(model, ["DirectionalMixture", "RegimeModel"])
    mixture = fitted.mixture if kind == "RegimeModel" else fitted
    if data is None:
        cases = (
            pl.DataFrame(list(product(*choices.values())), list(choices), orient="row") if choices else None
        )
        answers = mixture.conditional(
            column, None if cases is None else cases.to_dict(), shares, rounded=not unrounded
        )
    else:
        table = read_table(data, **opening)
        cases, answers = table.frame, mixture.conditional(column, table, shares, rounded=not unrounded)
    write_table(answers if cases is None else distinct_columns(cases, after=answers.get_columns()), output)

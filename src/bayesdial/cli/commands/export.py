"""`bayesdial export`."""

from pathlib import Path
from typing import Annotated

import typer

from bayesdial.cli.flags.options import ModelFile
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.errors import DataError


def command(
    model: ModelFile,
    graph: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the graph: .dot, .gv or .graphml; - prints DOT."),
    ] = None,
    parameters: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write a row for each parameter: CSV, Parquet or .xlsx; - prints CSV."
        ),
    ] = None,
) -> None:
    """Write a saved model's graph or parameters for other tools."""
    if not graph and not parameters:
        raise DataError("There is nothing to export. Add --graph graph.dot or --parameters parameters.csv.")
    check_outputs([model], parameters, [graph])

    from bayesdial.loading import load, load_fitted
    from bayesdial.tables.write import print_text, write_table

    if graph:
        from bayesdial.report.any_model.graph import to_dot, write_graph

        if graph == Path("-"):
            print_text(to_dot(load(model)))
        else:
            write_graph(load(model), graph)
    if parameters:
        write_table(load_fitted(model).fitted.parameters(), parameters)

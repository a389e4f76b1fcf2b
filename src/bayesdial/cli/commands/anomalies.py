"""`bayesdial anomalies`."""

from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import Jobs, ModelFile, OutputTable
from bayesdial.cli.flags.reading import reading_flags, tables_read
from bayesdial.cli.flags.sequence_model import Data
from bayesdial.cli.io.model_input import SEQUENCE_KINDS, open_fitted
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.sequence_input import open_for_model
from bayesdial.cli.io.terminal import note, progress_bars

_LEVEL = 0.05


@reading_flags
def command(
    model: ModelFile,
    data: Data,
    reading: dict[str, Any],
    output: OutputTable = None,
    reasons: Annotated[
        bool, typer.Option("--reasons", help="Add a column that says what the feature did.")
    ] = False,
    jobs: Jobs = -1,
) -> None:
    """Score how strange each sequence is beside the training data, and name its strangest feature."""
    from bayesdial.tables.write import write_table

    check_outputs([model, *tables_read(data, reading)], output)
    fitted = open_fitted(model, SEQUENCE_KINDS).fitted
    with progress_bars():
        table = fitted.anomalies(open_for_model(fitted, data, reading).X, reasons, jobs)
    write_table(table, output)
    # By position, since the user's id column may have taken the name.
    flagged = (table.to_series(2) < _LEVEL).sum()
    note(
        f"{flagged:,} of {table.height:,} sequences have a p-value under {_LEVEL}. "
        f"Of ordinary sequences, about {_LEVEL:.0%} would."
    )

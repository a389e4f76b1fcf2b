"""`bayesdial explain`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import ModelFile
from bayesdial.cli.flags.reading import reading_flags, tables_read
from bayesdial.cli.flags.sequence_model import Data, Finished, parse_label_values
from bayesdial.cli.io.model_input import open_fitted
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.sequence_input import open_for_model
from bayesdial.cli.io.terminal import note, show
from bayesdial.errors import DataError


@reading_flags
def command(
    model: ModelFile,
    data: Data,
    reading: dict[str, Any],
    sequence: Annotated[
        str | None, typer.Option(metavar="ID", help="The id of the sequence; by default the first.")
    ] = None,
    against: Annotated[
        list[str] | None, typer.Option(metavar="LABEL=VALUE", help="Compare with these, not the runner-up.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="NAME", help="Explain this label alone; by default all together.")
    ] = None,
    finished: Finished = True,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write every contribution here.")
    ] = None,
) -> None:
    """Show what each feature did, and when, that drove one prediction."""
    from bayesdial.tables.write import write_table

    check_outputs([model, *tables_read(data, reading)], output)
    fitted = open_fitted(model, ["CTBNClassifier", "CTBNMixture"]).fitted
    X = open_for_model(fitted, data, reading).X
    ids = [str(id) for id in X.id_column]
    if sequence is None and len(ids) > 1:
        note(f"This is the first of {len(ids):,} sequences. Choose another with --sequence ID.")
    if sequence is not None and sequence not in ids:
        raise DataError(f"{data} has no sequence {sequence!r}. Give an id such as {', '.join(ids[:3])}.")
    index = 0 if sequence is None else ids.index(sequence)
    explanation = fitted.explain(
        X, index, parse_label_values(against, "--against"), label=label, finished=finished
    )
    if output:
        write_table(
            explanation.contributions.hstack(explanation.details.drop("feature", "evidence", "contribution")),
            output,
        )
    show(str(explanation))

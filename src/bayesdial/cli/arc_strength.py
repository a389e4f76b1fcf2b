"""`bayesdial arc-strength`."""

from typing import Annotated, Any

import typer

from bayesdial.atomic import check_writable
from bayesdial.cli.options import Jobs, OutputTable, Seed
from bayesdial.cli.reading import reading_flags
from bayesdial.cli.sequence_flags import Data, Groups, ModelFile
from bayesdial.cli.sequence_input import open_for_model, open_model
from bayesdial.cli.terminal import progress_bars


@reading_flags
def command(
    model: ModelFile,
    data: Data,
    reading: dict[str, Any],
    samples: Annotated[int, typer.Option(min=1, help="The number of bootstrap samples.")] = 50,
    groups: Groups = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    output: OutputTable = None,
) -> None:
    """Count how often each arc appears when a model is learned again on bootstrap samples of its data."""
    from bayesdial.tables.write import check_format, write_table

    if output:
        check_writable(output, inputs=[data, model])
        check_format(output)
    fitted = open_model(model, "CTBNClassifier", "CTBN").set_params(n_jobs=jobs)
    keywords = {"labels": getattr(fitted, "labels_", None)} | reading
    with progress_bars():
        X, y, units = open_for_model(fitted, data, keywords, groups)
        strengths = fitted.arc_strength(X, y, samples, units, seed)
    write_table(strengths, output)

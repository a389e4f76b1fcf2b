"""`bayesdial arc-strength`."""

from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import Groups, Jobs, ModelFile, OutputTable, Seed
from bayesdial.cli.flags.reading import reading_flags, tables_read
from bayesdial.cli.flags.sequence_model import Data
from bayesdial.cli.io.model_input import open_model
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.sequence_input import open_for_model
from bayesdial.cli.io.terminal import progress_bars


@reading_flags
def command(
    model: ModelFile,
    data: Data,
    reading: dict[str, Any],
    samples: Annotated[
        int, typer.Option("--samples", "--bootstrap", min=1, help="The number of bootstrap samples.")
    ] = 50,
    groups: Groups = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    output: OutputTable = None,
) -> None:
    """Count how often each arc appears when a model is learned again on bootstrap samples of its data."""
    from bayesdial.sequences.estimators.base import SequenceModel
    from bayesdial.sequences.estimators.classifier import CTBNClassifier
    from bayesdial.sequences.estimators.ctbn import CTBN
    from bayesdial.tables.write import write_table

    check_outputs([model, *tables_read(data, reading)], output)
    estimator: SequenceModel = open_model(model, [CTBNClassifier, CTBN]).set_params(n_jobs=jobs)
    keywords = {"labels": estimator.fitted_.labels or None} | reading
    with progress_bars():
        X, y, group_ids = open_for_model(estimator.fitted_, data, keywords, groups)
        strengths = estimator.arc_strength(X, y, samples, group_ids, seed)
    write_table(strengths, output)

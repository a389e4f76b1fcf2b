"""`bayesdial report`."""

from copy import copy
from pathlib import Path
from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import Jobs, ModelFile, Seed
from bayesdial.cli.flags.reading import only_for_sequences, reading_flags, tables_read
from bayesdial.cli.flags.sequence_model import Groups
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.report_output import save_report
from bayesdial.cli.io.sequence_input import open_for_model, open_model
from bayesdial.cli.io.terminal import progress_bars
from bayesdial.errors import DataError


@reading_flags
def command(
    model: ModelFile,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The HTML file to write.")],
    reading: dict[str, Any],
    data: Annotated[
        str | None, typer.Argument(metavar="DATA", help="Data for the figures that need it.")
    ] = None,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="State that the model never saw DATA.")
    ] = False,
    folds: Annotated[
        int | None, typer.Option(min=2, help="Cross-validate the model's settings on DATA in so many folds.")
    ] = None,
    bootstrap: Annotated[
        int | None, typer.Option(min=1, help="Measure arc strength on so many bootstrap samples of DATA.")
    ] = None,
    groups: Groups = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    title: Annotated[str | None, typer.Option(help="The page's heading.")] = None,
) -> None:
    """Write a model's findings, figures and settings as one HTML file."""
    check_outputs([model, *tables_read(data, reading)], files=[output])
    for_sequences = held_out or folds or bootstrap or only_for_sequences(reading)
    if data is None and (for_sequences or reading):
        raise DataError(
            "--held-out, --folds, --bootstrap and the reading flags need DATA. Name it after the model."
        )
    if groups and not (folds or bootstrap):
        raise DataError("--groups applies to --folds and --bootstrap. Add one of them, or leave it out.")
    unlabelled = ["CTBN"] * (not folds and not held_out) + ["DirectionalMixture"] * (not for_sequences)
    fitted = open_model(model, "CTBNClassifier", *unlabelled)
    if data is None or hasattr(fitted, "n_clusters_"):
        from bayesdial.tables.read import read_table

        table = None if data is None else read_table(data, sheet=reading.get("sheet"))
        save_report(output, fitted, data, table, title=title)
        return

    from bayesdial.evaluation.comparison import evaluate, name_of
    from bayesdial.report.html.sequence_chapter import read_labelled

    def read(labels: list[str] | None) -> Any:
        return open_for_model(fitted, data, {"labels": labels} | reading, groups)

    # A copy does the work, so that the page shows the settings that the model was fitted with.
    working = copy(fitted).set_params(n_jobs=jobs)
    with progress_bars():
        strict = held_out or folds or bootstrap
        X, y, units = read(getattr(fitted, "labels_", None)) if strict else read_labelled(fitted, read)
        evaluation = strength = None
        if folds:
            learners = {name_of(fitted.learner): working}
            evaluation = evaluate(X, y, learners, folds=folds, groups=units, random_state=seed)
        if bootstrap:
            strength = working.arc_strength(X, y, bootstrap, units, seed)
    extras = {"held_out": held_out or None, "evaluation": evaluation, "strength": strength, "title": title}
    save_report(output, fitted, data, X, y, groups=groups, **extras)

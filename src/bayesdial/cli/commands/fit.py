"""`bayesdial fit`."""

import time
from collections.abc import Container
from pathlib import Path
from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import Groups, ReportFile
from bayesdial.cli.flags.reading import reading_flags, tables_read
from bayesdial.cli.flags.sequence_model import LEARNER_HELP, Data, model_flags
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.report_output import save_report
from bayesdial.cli.io.scheduler import Scheduler, connected
from bayesdial.cli.io.sequence_input import open_sequences, with_covariates
from bayesdial.cli.io.sequence_output import show_model
from bayesdial.cli.io.terminal import note, progress_bars


@reading_flags
@model_flags
def command(
    data: Data,
    reading: dict[str, Any],
    settings: dict[str, Any],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Save the model here.")
    ] = None,
    learner: Annotated[str, typer.Option(metavar="NAME", help=LEARNER_HELP)] = "auto",
    groups: Groups = None,
    report: ReportFile = None,
    scheduler: Scheduler = None,
) -> None:
    """Learn a classifier from event sequences or, with no --labels, a network of the features."""
    from bayesdial.sequences.estimators.classifier import CTBNClassifier
    from bayesdial.sequences.estimators.ctbn import CTBN
    from bayesdial.sequences.learning.names import resolve_learner

    resolve_learner(learner)  # A misspelt name is refused before the data is read.
    check_outputs(tables_read(data, reading), files=[output, report])
    model: CTBN | CTBNClassifier
    with progress_bars(), connected(scheduler) as client:
        X, y, group_ids = open_sequences(data, with_covariates(reading, settings), groups, client)
        start = time.perf_counter()
        if y is None:
            note("No --labels were named, so this is a network of the features and no classifier.")
            model = CTBN(learner, **_without_labels(settings, CTBN().get_params())).fit(
                X, client=client, groups=group_ids
            )
        else:
            model = CTBNClassifier(learner, **settings).fit(X, y, group_ids, client)
    seconds = time.perf_counter() - start
    if output:
        model.save(output)
    show_model(model.fitted_)
    saved = f"Saved {output}." if output else "To keep the model, add -o model.json."
    note(f"Learned in {seconds:.2f} s. {saved}")
    if report:
        save_report(report, model, data, X, y, groups=groups, held_out=False)


def _without_labels(settings: dict[str, Any], known: Container[str]) -> dict[str, Any]:
    """Those of a classifier's `settings` that are `known` to a plain network."""
    shared = {name: value for name, value in settings.items() if name in known}
    # With no labels every parent is a feature, so both limits mean the same.
    limits = [settings["max_parents"], settings["max_feature_parents"]]
    shared["max_parents"] = min((limit for limit in limits if limit is not None), default=None)
    return shared

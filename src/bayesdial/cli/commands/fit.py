"""`bayesdial fit`."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import ReportFile
from bayesdial.cli.flags.reading import reading_flags, tables_read
from bayesdial.cli.flags.sequence_model import LEARNER_HELP, Data, Groups, model_flags
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.report_output import save_report
from bayesdial.cli.io.scheduler import Scheduler, connected
from bayesdial.cli.io.sequence_input import open_sequences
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

    resolve_learner(learner)
    check_outputs(tables_read(data, reading), files=[output, report])
    model: CTBN | CTBNClassifier
    with progress_bars(), connected(scheduler) as client:
        X, y, units = open_sequences(data, reading, groups, client)
        start = time.perf_counter()
        if y is None:
            note("No --labels were named, so this is a network of the features and no classifier.")
            caps = [
                settings[cap] for cap in ("max_parents", "max_feature_parents") if settings[cap] is not None
            ]
            shared = {name: value for name, value in settings.items() if name in CTBN().get_params()}
            shared["max_parents"] = min(caps, default=None)
            model = CTBN(learner, **shared).fit(X, client=client)
        else:
            model = CTBNClassifier(learner, **settings).fit(X, y, units, client)
    seconds = time.perf_counter() - start
    if output:
        model.save(output)
    show_model(model)
    note(
        f"Learned in {seconds:.2f} s. "
        + (f"Saved {output}." if output else "To keep the model, add -o model.json.")
    )
    if report:
        save_report(report, model, data, X, y, groups=groups, held_out=False)

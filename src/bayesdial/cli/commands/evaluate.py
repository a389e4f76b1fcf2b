"""`bayesdial evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import Groups, ReportFile, split_names
from bayesdial.cli.flags.reading import reading_flags, tables_read
from bayesdial.cli.flags.sequence_model import LEARNER_HELP, Data, model_flags
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.report_output import save_report
from bayesdial.cli.io.scheduler import Scheduler, connected
from bayesdial.cli.io.sequence_input import open_sequences, with_covariates
from bayesdial.cli.io.sequence_output import show_classes, show_early, show_evaluation
from bayesdial.cli.io.terminal import progress_bars, show
from bayesdial.errors import DataError


@reading_flags
@model_flags
def command(
    data: Data,
    reading: dict[str, Any],
    settings: dict[str, Any],
    learner: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help=f"{LEARNER_HELP} Repeatable; 'paper' is the paper's seven."),
    ] = None,
    folds: Annotated[int, typer.Option(help="The number of folds.")] = 5,
    test_size: Annotated[
        float | None, typer.Option(help="Hold out this share once, in place of folds.")
    ] = None,
    groups: Groups = None,
    binary_relevance: Annotated[
        bool, typer.Option("--binary-relevance", help="Also fit each learner to every label separately.")
    ] = False,
    by_class: Annotated[
        bool, typer.Option("--by-class", help="Also show each class's recall, precision and ROC area.")
    ] = False,
    early: Annotated[
        str | None,
        typer.Option(metavar="events|time", help="Also judge running sequences, by the events or time seen."),
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="1,3,5", help="The numbers of events, or the times, for --early.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Also write the scores: CSV, Parquet or .xlsx."),
    ] = None,
    report: ReportFile = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure learners on held-out sequences, beside the majority baseline."""
    from bayesdial.evaluation.comparison import evaluate
    from bayesdial.sequences.estimators.classifier import CTBNClassifier
    from bayesdial.sequences.learning.names import PAPER_LEARNERS, resolve_learner
    from bayesdial.tables.write import is_printed, write_table

    names: list[str] = []
    for given in learner or ["auto"]:
        names += PAPER_LEARNERS if given == "paper" else [given]
    for name in names:
        resolve_learner(name)  # A misspelt name is refused before the data is read.
    if as_json and output and is_printed(output):
        raise DataError("--json and -o - would both be printed. Name a file, or leave one out.")
    points = _parse_points(at)
    check_outputs(tables_read(data, reading), output, [report])
    with progress_bars(), connected(scheduler) as client:
        X, y, group_ids = open_sequences(data, with_covariates(reading, settings), groups, client)
        result = evaluate(
            X,
            y,
            names,
            folds=folds,
            test_size=test_size,
            groups=group_ids,
            client=client,
            early=early,
            at=points,
            binary_relevance=binary_relevance,
            **settings,
        )
        # The report's graph is that of the first learner, on all the data.
        model = CTBNClassifier(names[0], **settings).fit(X, y, group_ids, client) if report else None
    if output:
        write_table(result.summary, output)
    if as_json:
        tables = {
            "summary": result.summary,
            "folds": result.folds,
            "by_label": result.by_label,
            "by_class": result.by_class,
        }
        if result.early is not None:
            tables["early"] = result.early
        show(json.dumps({"sequences": len(X), **{key: t.to_dicts() for key, t in tables.items()}}, indent=2))
    elif not (output and is_printed(output)):
        method = f"{folds} folds" if test_size is None else f"{result.truth.height:,} held out"
        if groups:
            method += f", grouped by {groups}"
        show(f"{len(X):,} sequences, {method}.\n")
        show_evaluation(result)
        if by_class:
            show_classes(result)
        if result.early is not None:
            show_early(result.early)
    if report and model is not None:
        save_report(report, model, data, X, y, groups=groups, held_out=False, evaluation=result)


def _parse_points(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(point) for point in split_names(text) or []]
    except ValueError:
        raise DataError(f"Cannot read --at {text!r}. Give numbers, such as 1,3,5.") from None

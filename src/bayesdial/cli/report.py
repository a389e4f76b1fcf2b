"""`bayesdial report`, and the `--report` flag of other commands."""

from collections.abc import Iterable
from copy import copy
from pathlib import Path
from typing import Annotated, Any

import typer

from bayesdial.atomic import check_writable
from bayesdial.cli.options import Jobs, Seed
from bayesdial.cli.reading import reading_flags
from bayesdial.cli.sequence_flags import Groups, ModelFile
from bayesdial.cli.sequence_input import open_for_model, open_model
from bayesdial.cli.terminal import note, progress_bars
from bayesdial.errors import DataError

ReportFile = Annotated[
    Path | None, typer.Option("--report", metavar="FILE", help="Also write an HTML report here.")
]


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
    check_report(output, inputs=[model, data])
    for_sequences = held_out or folds or bootstrap or reading
    if data is None and for_sequences:
        raise DataError(
            "--held-out, --folds, --bootstrap and the reading flags need DATA. Name it after the model."
        )
    if groups and not (folds or bootstrap):
        raise DataError("--groups applies to --folds and --bootstrap. Add one of them, or leave it out.")
    unlabelled = ["CTBN"] * (not folds and not held_out) + ["DirectionalMixture"] * (not for_sequences)
    fitted = open_model(model, "CTBNClassifier", *unlabelled)
    if data is None or hasattr(fitted, "n_clusters_"):
        save_report(output, fitted, data, data, title=title)
        return

    from bayesdial.evaluation.comparison import evaluate
    from bayesdial.report.html.sequence_chapter import read_labelled

    def read(labels: list[str] | None) -> Any:
        return open_for_model(fitted, data, {"labels": labels} | reading, groups)

    # A copy does the work, so that the page shows the settings that the model was fitted with.
    working = copy(fitted).set_params(n_jobs=jobs)
    with progress_bars():
        # Standard input cannot be read a second time.
        strict = held_out or folds or bootstrap or data == "-"
        X, y, units = read(getattr(fitted, "labels_", None)) if strict else read_labelled(fitted, read)
        evaluation = strength = None
        if folds:
            learners = {" ".join(str(fitted.learner).split()): working}
            evaluation = evaluate(X, y, learners, folds=folds, groups=units, random_state=seed)
        if bootstrap:
            strength = working.arc_strength(X, y, bootstrap, units, seed)
    extras = {"held_out": held_out or None, "evaluation": evaluation, "strength": strength, "title": title}
    save_report(output, fitted, data, X, y, groups=groups, **extras)


def check_report(
    path: Path | None, inputs: Iterable[str | None] = (), outputs: Iterable[Path | None] = ()
) -> None:
    """Refuse a report's path before any long work."""
    if path is None:
        return
    check_writable(path, filter(None, inputs))
    if any(other.resolve() == path.resolve() for other in filter(None, outputs)):
        raise DataError(f"{path} is named for the report and for another output. Give each its own file.")


def save_report(
    path: Path, model: Any, source: str | None, *data: Any, groups: str | None = None, **keywords: Any
) -> None:
    """A report is passed around, so it names the data's file and not its folder."""
    from bayesdial.report import write_report

    name = source and ("standard input" if source == "-" else Path(source).name)
    write_report(model, path, *data, source=f"{name}, grouped by {groups}" if groups else name, **keywords)
    note(f"Wrote {path}.")

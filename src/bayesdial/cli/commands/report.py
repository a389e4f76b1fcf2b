"""`bayesdial report`."""

from copy import copy
from pathlib import Path
from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import Groups, Jobs, ModelFile, Seed
from bayesdial.cli.flags.reading import (
    file_keywords,
    only_for_sequences,
    reading_flags,
    suits_tracks,
    tables_read,
    track_keywords,
)
from bayesdial.cli.io.model_input import open_model
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.report_output import save_report
from bayesdial.cli.io.sequence_input import OpenedSequences, open_for_model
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
    compare: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Compare a mixture's clusters between this column's values."),
    ] = None,
    stability: Annotated[
        int | None,
        typer.Option(min=1, help="Measure the stability of a mixture's clusters in so many refits."),
    ] = None,
    groups: Groups = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    title: Annotated[str | None, typer.Option(help="The page's heading.")] = None,
) -> None:
    """Write a model's findings, figures and settings as one HTML file."""
    from bayesdial.cli.io.regime_output import open_tracks
    from bayesdial.directional.data.remembered import new_table
    from bayesdial.directional.estimators.mixture import DirectionalMixture
    from bayesdial.directional.estimators.regime_model import RegimeModel
    from bayesdial.evaluation.comparison import evaluate, name_of
    from bayesdial.report.sequences.chapter import read_labelled
    from bayesdial.sequences.estimators.classifier import CTBNClassifier
    from bayesdial.sequences.estimators.ctbn import CTBN
    from bayesdial.sequences.estimators.mixture import CTBNMixture
    from bayesdial.tables.missing_codes import declared_codes, without_codes

    check_outputs([model, *tables_read(data, reading)], files=[output])
    needs_labels = bool(held_out or folds or bootstrap)
    for_sequences = needs_labels or only_for_sequences(reading)
    if data is None and (for_sequences or reading):
        raise DataError(
            "--held-out, --folds, --bootstrap and the reading flags need DATA. Name it after the model."
        )
    for_mixtures = bool(compare or stability)
    if for_mixtures and (data is None or for_sequences):
        raise DataError("--compare and --stability need a mixture and its DATA, and no flags for sequences.")
    if groups and not (folds or bootstrap or for_mixtures):
        raise DataError(
            "--groups applies to --folds and --bootstrap, or to --compare and --stability. "
            "Add one of them, or leave it out."
        )
    kinds: list[type[CTBNClassifier | CTBNMixture | CTBN | DirectionalMixture | RegimeModel]] = [
        CTBNClassifier
    ]
    if not (folds or held_out):
        kinds.append(CTBN)
    if not needs_labels:
        kinds.append(CTBNMixture)
    if not for_sequences:
        kinds.append(DirectionalMixture)
    if not needs_labels and suits_tracks(reading):
        kinds.append(RegimeModel)
    estimator = open_model(model, [DirectionalMixture] if for_mixtures else kinds)
    if isinstance(estimator, RegimeModel):
        tracks = None if data is None else open_tracks(estimator.fitted_, data, reading)
        save_report(output, estimator.for_tracks(**track_keywords(reading)), data, tracks, title=title)
        return
    if data is None or isinstance(estimator, DirectionalMixture):
        table = None
        if data is not None and isinstance(estimator, DirectionalMixture):
            table = new_table(estimator.fitted_.encoding, data, **file_keywords(reading))
            table = without_codes(table, declared_codes(reading.get("na")))
        checks = {}
        if isinstance(estimator, DirectionalMixture) and compare:
            checks["comparison"] = estimator.compare(table, compare, groups=groups)
        if isinstance(estimator, DirectionalMixture) and stability:
            refitting = copy(estimator).set_params(n_jobs=jobs)
            with progress_bars():
                checks["stability"] = refitting.stability(
                    table, groups=groups, n_refits=stability, random_state=seed
                )
        save_report(output, estimator, data, table, groups=groups, title=title, **checks)
        return

    fitted = estimator.fitted_
    if isinstance(estimator, CTBNMixture):
        save_report(output, estimator, data, open_for_model(fitted, data, reading).X, title=title)
        return

    def read(labels: list[str] | None) -> OpenedSequences:
        return open_for_model(fitted, data, {"labels": labels} | reading, groups)

    # A copy does the work, so that the page shows the settings that the model was fitted with.
    working = copy(estimator).set_params(n_jobs=jobs)
    with progress_bars():
        X, y, group_ids = read(fitted.labels or None) if needs_labels else read_labelled(fitted, read)
        evaluation = strength = None
        if folds:
            learners = {name_of(estimator.learner): working}
            evaluation = evaluate(X, y, learners, folds=folds, groups=group_ids, random_state=seed)
        if bootstrap:
            strength = working.arc_strength(X, y, bootstrap, group_ids, seed)
    extras = {"held_out": held_out or None, "evaluation": evaluation, "strength": strength, "title": title}
    save_report(output, estimator, data, X, y, groups=groups, **extras)

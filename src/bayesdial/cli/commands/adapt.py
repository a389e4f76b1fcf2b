"""`bayesdial adapt`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bayesdial.cli.flags.options import Groups, Jobs, ModelFile
from bayesdial.cli.flags.reading import reading_flags, tables_read
from bayesdial.cli.flags.sequence_model import BatchSize, Data
from bayesdial.cli.io.model_input import open_model
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.sequence_input import open_sequences
from bayesdial.cli.io.terminal import note, progress_bars, show

if TYPE_CHECKING:
    from bayesdial.sequences.fitted.ctbn import FittedCTBN


@reading_flags
def command(
    model: ModelFile,
    data: Data,
    reading: dict[str, Any],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Save the model here. It may be MODEL.")
    ],
    batch_size: BatchSize = None,
    memory: Annotated[
        int, typer.Option(metavar="N", help="How many of the latest sequences the model may keep.")
    ] = 2000,
    groups: Groups = None,
    jobs: Jobs = -1,
) -> None:
    """Update a model with new labelled sequences, and learn again whatever has changed in them."""
    from bayesdial.sequences.drift.detection import batch_slices
    from bayesdial.sequences.estimators.classifier import CTBNClassifier
    from bayesdial.sequences.estimators.ctbn import CTBN

    check_outputs(tables_read(data, reading), files=[output])
    kinds: list[type[CTBNClassifier | CTBN]] = [CTBNClassifier, CTBN]
    estimator = open_model(model, kinds)
    before, saved_jobs = estimator.fitted_, estimator.n_jobs
    estimator.set_params(n_jobs=jobs)
    with progress_bars():
        X, y, group_ids = before.read_changing(
            lambda **remembered: open_sequences(data, remembered, groups),
            **{"labels": before.labels or None} | reading,
        )
        for part in batch_slices(len(X), batch_size):
            labels, own_groups = (None if whole is None else whole[part] for whole in (y, group_ids))
            estimator.adapt(X[part], labels, groups=own_groups, memory=memory)
    estimator.set_params(n_jobs=saved_jobs).save(output)
    _show_changes(before, estimator.fitted_)
    added = estimator.fitted_.training.n_sequences - before.training.n_sequences
    note(f"Added {added:,} sequences. Saved {output}.")


def _show_changes(before: "FittedCTBN", after: "FittedCTBN") -> None:
    from bayesdial.sequences.drift.levels import FEWEST_SEQUENCES

    assert after.stream is not None
    earlier = 0 if before.stream is None else before.stream.n_batches
    changes = [change for change in after.stream.changes if change.batch > earlier]
    for batch, node, reason in changes:
        show(f"Batch {batch - earlier}: {node} {reason}.")
    if len(after.stream.recent.sequences) < FEWEST_SEQUENCES:
        show(f"Changes are looked for once adapt has been given {FEWEST_SEQUENCES} sequences.")
    elif not changes:
        show("No change was found.")
    for node, parents in after.parents.items():
        if parents != before.parents.get(node):
            show(f"Parents of {node} are now: {', '.join(parents) or '(none)'}.")
    if unused := [name for name in after.stream.arrivals if name not in after.features]:
        show(f"Not used, but tried again as data comes: {', '.join(unused)}.")

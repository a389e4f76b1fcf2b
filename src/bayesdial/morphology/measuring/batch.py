"""Measure many spines, for a table with a row for each."""

import os
from dataclasses import dataclass
from typing import Any

import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.morphology.files.sources import named_meshes
from bayesdial.morphology.measuring.base_points import base_points
from bayesdial.morphology.measuring.columns import ANGLE_TO_Z, SEGMENTS
from bayesdial.morphology.measuring.spine import GUESS_WARNING, check_settings, measure_quietly
from bayesdial.runtime.threads import map_threads
from bayesdial.tables.table import listing


@dataclass(frozen=True, eq=False)
class MeasuredMeshes:
    table: pl.DataFrame
    faults: list[str]  # one message for each mesh that has no row


def spine_features(
    meshes: Any,
    *,
    base: Any = None,
    segments: int = SEGMENTS,
    skip_bad: bool = False,
    n_jobs: int | None = -1,
    encoding: str | None = None,
    z_scale: float = 1.0,
) -> pl.DataFrame:
    """Return a frame with a row for each mesh: `file`, `base_rule`, 9 × segments + 10 features, `angle_to_z`.

    `feature_kinds` tells which features are angles and which are counts.

    Args:
        meshes: a file, a folder or a pattern, or a list of those; or meshes in a list or by name in a dict.
        base: where each spine leaves its dendrite: a table with the columns file, x, y and z, as a path or
            a frame; a dict from name to point; or one point for all. By default the base is looked for.
        segments: how many rings to fit.
        skip_bad: warn of each mesh that cannot be measured and leave it out, rather than raise.
        n_jobs: threads to use; -1 is every core.
        encoding: that of text files, such as "cp1250", where the guess would be wrong.
        z_scale: multiplies every z coordinate before measuring. Give 0.5 if the microscope doubles z.
    """
    batch = measure_all(meshes, base, segments, n_jobs, encoding, z_scale)
    if batch.faults and not (skip_bad and batch.table.height):
        remedy = ["Pass skip_bad=True to measure the other meshes."] if batch.table.height else []
        raise DataError("\n".join(batch.faults + remedy))
    for fault in batch.faults:
        warn(f"Left out {fault}")
    return batch.table


def measure_all(
    source: Any, base: Any, segments: int, n_jobs: int | None, encoding: str | None, z_scale: float
) -> MeasuredMeshes:
    """Measure every mesh that can be measured. The others become messages, not an error."""
    check_settings(segments, z_scale)
    meshes = named_meshes(source)
    points = base_points(base, meshes, encoding)

    def measure(name: str) -> tuple[dict[str, Any] | None, list[str]]:
        mesh = meshes[name]
        place = os.fspath(mesh) if isinstance(mesh, str | os.PathLike) else f"Mesh {name}"
        try:
            spine, warnings = measure_quietly(mesh, place, points.get(name), segments, encoding, z_scale)
        except DataError as error:
            return None, [str(error)]
        row = {"file": name, "base_rule": spine.base_rule, **spine.features, ANGLE_TO_Z: spine.angle_to_z}
        return row, [f"{place}: {warning}" for warning in warnings]

    rows, faults = [], []
    # Warnings wait until here, so that their order does not depend on the threads.
    for row, messages in map_threads(measure, meshes, n_jobs, "Measuring meshes"):
        if row is None:
            faults += messages
            continue
        rows.append(row)
        for message in messages:
            warn(message)
    guessed = [row["file"] for row in rows if row["base_rule"] == "guessed"]
    if guessed:
        warn(f"{listing(guessed)}: {GUESS_WARNING} The column base_rule says 'guessed'.")
    return MeasuredMeshes(pl.DataFrame(rows), faults)

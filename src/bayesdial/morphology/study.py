"""Set up the clustering of a table of spines, and hold its result against the real spines."""

from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from scipy.special import betaincc

from bayesdial.directional.data import inputs
from bayesdial.directional.estimators.mixture import DirectionalMixture
from bayesdial.errors import DataError, warn
from bayesdial.morphology.measuring.columns import ANGLE_TO_Z, HEAD_AND_NECK, spine_clustering_columns

DEFINING_MEASURES = ("length", "head_width", "neck_width")
_SUSPECT_SHARE, _CHANCE = 0.1, 0.01


def spine_settings(features: Any, *, all_columns: bool = False) -> dict[str, Any]:
    """Return the `columns`, `angles`, `kinds` and `cluster_on` of a `DirectionalMixture` of spines.

    The length, the head's width and the neck's width define the clusters. The other features are modelled
    given those, so that meshes can be rebuilt. With `all_columns`, or in a table that lacks those measures,
    all of `spine_clustering_columns` define the clusters, and numbers are Gaussian.
    """
    frame = inputs.as_table(features).frame
    columns, angles = spine_clustering_columns(frame)
    measures = [name for name in HEAD_AND_NECK if name in frame.columns and frame[name].n_unique() > 1]
    lacking = [name for name in DEFINING_MEASURES if name not in [*columns, *measures]]
    if lacking and not all_columns:
        warn(
            f"The table has no usable {' or '.join(lacking)}, so all its features define the clusters. "
            "`bayesdial morphology` measures these from meshes. --all-columns silences this note."
        )
    if lacking or all_columns:
        return {"columns": columns, "angles": angles, "kinds": "gaussian", "cluster_on": None}
    columns += measures
    kinds = {name: kind for name in columns if name not in angles and (kind := _kind(frame[name]))}
    return {"columns": columns, "angles": angles, "kinds": kinds, "cluster_on": list(DEFINING_MEASURES)}


def _kind(feature: pl.Series) -> str | tuple[float, float] | None:
    """A size is positive, and a polar angle lies from 0 to π. Values that say otherwise get no kind."""
    if not feature.dtype.is_numeric() or (feature < 0).any():
        return None
    if "polar" not in feature.name:
        return "positive"
    return None if (feature > np.pi).any() else (0.0, np.pi)


def check_angle_to_z(mixture: DirectionalMixture, features: Any) -> float:
    """Return the share of the variance in the spines' `angle_to_z` that their clusters explain.

    If it is a tenth or more, and beyond chance, warn, and have the mixture's summary and report say so too.
    """
    table = inputs.as_table(features)
    angles = table.frame[table.column_name(ANGLE_TO_Z)].cast(pl.Float64, strict=False).to_numpy()
    known = np.isfinite(angles)
    if known.sum() < 2 or np.ptp(angles[known]) < 1e-6:
        return 0.0
    residuals = angles[known] - angles[known].mean()
    _, clusters, counts = np.unique(mixture.predict(table)[known], return_inverse=True, return_counts=True)
    share = float((np.bincount(clusters, residuals) ** 2 / counts).sum() / (residuals @ residuals))
    # By chance alone the share has a beta distribution, as in an analysis of variance.
    p_value = betaincc((len(counts) - 1) / 2, (len(residuals) - len(counts)) / 2, min(share, 1))
    if share >= _SUSPECT_SHARE and p_value < _CHANCE:
        mixture.add_warning(
            f"The clusters explain {share:.0%} of the variance in the spines' angle to the image's z axis, "
            "so they may show how the spines lay under the microscope. Cluster on fewer measures, or undo "
            "the stretch with --z-scale."
        )
    return share


def nearest_spines(mixture: DirectionalMixture, features: Any, count: int = 3) -> pl.DataFrame:
    """Return the `count` real spines nearest to each cluster's centre: cluster, row, file and distance.

    The centre is the mean of the cluster's spines in the columns that define the clusters. The distance is
    the root mean square over those columns, in the cluster's standard deviations. `row` counts from 0.
    """
    if not isinstance(count, Integral) or count < 1:
        raise DataError(f"count is {count!r}. Give how many spines to list for each cluster, 1 or more.")
    table, fitted = inputs.as_table(features), mixture.fitted_
    encoding = fitted.encoding
    slots = encoding.layout.design(map(encoding.names.index, fitted.cluster_on))[1:]
    points = encoding.encode(inputs.read_values(encoding, table))[:, slots]
    clusters, distances = mixture.predict(table), np.full(len(points), np.nan)
    complete = ~np.isnan(points).any(axis=1)
    for cluster in np.unique(clusters[complete]):
        members = complete & (clusters == cluster)
        gaps = points[members] - points[members].mean(axis=0)
        distances[members] = np.sqrt((gaps**2 / np.maximum(gaps.var(axis=0), 1e-12)).mean(axis=1))
    rows = np.arange(len(points))
    files = (
        table.frame["file"].cast(pl.String)
        if "file" in table.frame.columns
        else pl.Series([None] * len(rows), dtype=pl.String)
    )
    spines = pl.DataFrame({"cluster": clusters, "row": rows, "file": files, "distance": distances})
    return (
        spines.filter(complete)
        .sort("cluster", "distance", "row")
        .group_by("cluster", maintain_order=True)
        .head(count)
    )

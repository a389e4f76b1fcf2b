"""The clusters of a fitted mixture as meshes."""

from numbers import Integral

import numpy as np
import polars as pl

from bayesdial.directional.estimators.mixture import DirectionalMixture
from bayesdial.errors import DataError
from bayesdial.morphology.measuring.angles import from_angles, to_angles
from bayesdial.morphology.measuring.columns import feature_kinds
from bayesdial.morphology.rebuild import count_rings, spine_mesh
from bayesdial.morphology.surface.mesh import Mesh
from bayesdial.notebook import is_fitted
from bayesdial.runtime.seeds import generator_of

_DRAWS = 10_000


def typical_spines(mixture: DirectionalMixture) -> list[Mesh]:
    """Return the mean spine of each cluster of a mixture fitted to `spine_features`.

    The mean is taken over 10,000 seeded draws. Directions are averaged as vectors, so a cluster whose
    spines lean every way has a straight typical spine.
    """
    _check_describes_spines(mixture)
    draws = (
        mixture.fitted_.sample(_DRAWS, generator_of(0), cluster) for cluster in range(mixture.n_clusters_)
    )
    return [spine_mesh(_mean_row(rows)) for rows in draws]


def sampled_spines(
    mixture: DirectionalMixture, count: int, *, random_state: int | None = 0
) -> list[list[Mesh]]:
    """Return, for each cluster, `count` new spines drawn from it."""
    _check_describes_spines(mixture)
    if not isinstance(count, Integral) or count < 0:
        raise DataError(f"count is {count!r}. Give how many spines to draw from each cluster, 0 or more.")
    generators = generator_of(random_state).spawn(mixture.n_clusters_)
    draws = (mixture.fitted_.sample(int(count), rng, cluster) for cluster, rng in enumerate(generators))
    return [[spine_mesh(row) for row in rows.iter_rows(named=True)] for rows in draws]


def _check_describes_spines(mixture: DirectionalMixture) -> None:
    if not (isinstance(mixture, DirectionalMixture) and is_fitted(mixture)):
        raise DataError(
            f"This {type(mixture).__name__} is not a fitted mixture. Give one that was fitted to spine "
            "features, as by `bayesdial cluster features.csv --spines --model model.json`."
        )
    names = list(mixture.parents_)
    count_rings(names)
    periods = {"circular": 2 * np.pi, "axial": np.pi}
    for name, kind in feature_kinds(names).items():
        period = mixture.periods_.get(name)
        if kind in periods and period is not None and not np.isclose(period, periods[kind], rtol=1e-2):
            raise DataError(
                f"The mixture gives {name} the period {period:.4g}, but it has {periods[kind]:.4g}. "
                "Fit it again with --spines, or with the angles of spine_clustering_columns."
            )


def _mean_row(rows: pl.DataFrame) -> dict[str, float]:
    """Average sizes as numbers, axes as doubled angles, and directions as unit vectors."""
    row = rows.mean().row(0, named=True)
    for name, kind in feature_kinds(rows).items():
        values, polar = rows[name].to_numpy(), name.replace("azimuth", "polar")
        if kind == "axial":
            row[name] = float(np.angle(np.exp(2j * values).mean()) / 2)
        elif kind == "circular" and polar in row:
            direction = from_angles(rows[polar].to_numpy(), values).mean(axis=0)
            row[polar], row[name] = map(float, to_angles(direction))
    return row

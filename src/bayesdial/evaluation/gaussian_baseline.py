"""scikit-learn's Gaussian mixture as a yardstick, scored in the same units as ours."""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl
from sklearn.mixture import GaussianMixture

_CUTS, _CUT_CONCENTRATION = 72, 20


def recut_angle(radians: np.ndarray, training_rows: int) -> np.ndarray:
    """Turn (rows,) angles, so that its circle is cut where the first `training_rows` are thinnest."""
    cuts = np.linspace(0, 2 * np.pi, _CUTS, endpoint=False)
    density = np.exp(_CUT_CONCENTRATION * np.cos(radians[:training_rows, None] - cuts)).sum(axis=0)
    turned: np.ndarray = (radians - cuts[density.argmin()]) % (2 * np.pi)
    return turned


def gaussian_mixture_score(
    train: pl.DataFrame,
    test: pl.DataFrame,
    periods: Mapping[str, float],
    sizes: Iterable[int],
    n_init: int,
    recut: bool,
) -> tuple[float, int]:
    """Return the held-out log-likelihood per row, and the number of clusters that BIC chose.

    Angles are taken as plain numbers. With `recut` they are first turned, so that the circle is cut
    where the training rows are thinnest.
    """
    values = pl.concat([train, test]).cast(pl.Float64).to_numpy(writable=True)
    for name, period in periods.items():
        column = values[:, train.columns.index(name)]
        column *= 2 * np.pi / period
        if recut:
            column[:] = recut_angle(column, len(train))
    centres, scales = values[: len(train)].mean(axis=0), values[: len(train)].std(axis=0)
    seen, unseen = np.split((values - centres) / scales, [len(train)])
    models = (
        GaussianMixture(k, tol=1e-4, max_iter=300, n_init=n_init, random_state=0).fit(seen) for k in sizes
    )
    best = min(models, key=lambda model: model.bic(seen))
    return float(best.score(unseen) - np.log(scales).sum()), best.n_components

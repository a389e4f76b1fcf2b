"""Sample one table with angles, and cluster it with our mixtures and with Gaussian ones."""

import time
from collections.abc import Iterator

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from bayesdial.directional.estimators.mixture import DirectionalMixture
from bayesdial.evaluation.experiments.designs import Job, Row
from bayesdial.evaluation.gaussian_baseline import recut_angle

CLUSTERS = 3
ANGLES = ("y0", "y1", "y2")
GAUSSIAN_ARCS = {frozenset(arc.split()) for arc in ("x1 x2", "x1 x3", "x2 x4", "x3 x4", "x4 x5")}
TRUE_ARCS = GAUSSIAN_ARCS | {frozenset(("y0", "x2")), frozenset(("y1", "x5"))}
_FRESH_ROWS = 5000


def simulate(rows: int, seed: int) -> tuple[pl.DataFrame, np.ndarray]:
    """A table and each row's cluster. Every cluster straddles the cut at 0 in one of the angles."""
    rng = np.random.default_rng(seed)
    z = rng.integers(CLUSTERS, size=rows)
    y = [rng.vonmises(2 * np.pi * (z + j) / CLUSTERS, 3) % (2 * np.pi) for j in range(len(ANGLES))]
    noise = rng.normal(0, 0.7, (5, rows))
    x1 = 0.5 * z + noise[0]
    x2 = 0.8 * x1 + np.cos(y[0]) + noise[1]
    x3 = np.array([0.8, -0.8, 0.5])[z] * x1 + noise[2]
    x4 = 0.7 * x2 - 0.6 * x3 + noise[3]
    x5 = 0.6 * x4 + 1.2 * np.sin(y[1]) + noise[4]
    return pl.DataFrame([*y, x1, x2, x3, x4, x5], [*ANGLES, "x1", "x2", "x3", "x4", "x5"]), z


def measure(job: Job) -> list[Row]:
    """A row for each model, with the number of clusters chosen by BIC, and also given."""
    table, truth = simulate(job.design.size, job.seed_for("sample"))
    fresh, _ = simulate(_FRESH_ROWS, job.seed_for("fresh"))
    sizes, seed = range(1, 6 if job.design.quick else 11), job.seed_for("starts")
    ours = [_directional(family, table, truth, fresh, sizes, seed) for family in job.design.learners]
    return [*ours, *_gaussian(table, truth, fresh, sizes, seed)]


def _directional(
    family: str, table: pl.DataFrame, truth: np.ndarray, fresh: pl.DataFrame, sizes: range, seed: int
) -> Row:
    """Measure one family of our mixtures. `truth` (rows,) holds the true clusters of `table`."""
    model = DirectionalMixture(dict.fromkeys(ANGLES, "radians"), sizes, family, n_jobs=1, random_state=seed)
    start = time.process_time()
    model.fit(table)
    seconds = time.process_time() - start
    arcs = {frozenset((parent, child)) for child, parents in model.parents_.items() for parent in parents}
    row = {
        "learner": family,
        "clusters_found": model.n_clusters_,
        "ari": adjusted_rand_score(truth, model.predict(table)),
        "log_likelihood": model.score(fresh),
        "cpu_seconds": seconds,
        "true_arcs": len(arcs & TRUE_ARCS),
        "gaussian_arcs": len(arcs & GAUSSIAN_ARCS),
        "false_arcs": len(arcs - TRUE_ARCS),
    }
    given = model.set_params(n_clusters=CLUSTERS).fit_predict(table)
    return row | {"ari_given_clusters": adjusted_rand_score(truth, given)}


def _gaussian(
    table: pl.DataFrame, truth: np.ndarray, fresh: pl.DataFrame, sizes: range, seed: int
) -> Iterator[Row]:
    """Measure four Gaussian mixtures. `truth` (rows,) holds the true clusters of `table`."""
    raw = pl.concat([table, fresh]).to_numpy()
    recut = raw.copy(order="K")
    for angle in range(len(ANGLES)):
        recut[:, angle] = recut_angle(raw[:, angle], len(table))
    for cut, values in (("raw", raw), ("recut", recut)):
        scales = values[: len(table)].std(axis=0)
        seen, unseen = np.split(values / scales, [len(table)])
        for covariance in ("full", "diag"):
            start = time.process_time()
            settings = {"covariance_type": covariance, "tol": 1e-4, "max_iter": 300, "n_init": 3}
            models = {k: GaussianMixture(k, random_state=seed, **settings).fit(seen) for k in sizes}
            best = min(models.values(), key=lambda model: model.bic(seen))
            yield {
                "learner": f"gaussian-{covariance}-{cut}",
                "cpu_seconds": time.process_time() - start,
                "clusters_found": best.n_components,
                "ari": adjusted_rand_score(truth, best.predict(seen)),
                "log_likelihood": float(best.score(unseen) - np.log(scales).sum()),
                "ari_given_clusters": adjusted_rand_score(truth, models[CLUSTERS].predict(seen)),
            }

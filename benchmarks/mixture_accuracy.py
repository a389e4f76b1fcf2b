"""Held-out log-likelihood per row of DirectionalMixture, beside scikit-learn's Gaussian mixture.

Name the parts to run, from: simulation, proteins, jfk, somas, spines. Spines runs only when named.
"""

import sys
import warnings

import numpy as np
import polars as pl
from harness import verdict
from mixture_tables import read, shape_table
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import KFold

import bayesdial as bd
from bayesdial.evaluation.experiments.directional_job import ANGLES, TRUE_ARCS, simulate
from bayesdial.evaluation.gaussian_baseline import gaussian_mixture_score

JFK_STEPS = {"wind_dir": 10, "wind_speed": 1.15078, "temp": 1, "humid": 0, "pressure": 0.1}


def held_out(name, frame, angles, target, folds=5, gaussian_starts=3, **settings):
    scores, sizes = [], []
    for train, test in list(KFold(5, shuffle=True, random_state=0).split(frame))[:folds]:
        model = bd.DirectionalMixture(angles, random_state=0, **settings).fit(frame[train])
        rivals = [
            gaussian_mixture_score(
                frame[train], frame[test], model.periods_, range(1, 11), gaussian_starts, recut
            )[0]
            for recut in (False, True)
            if gaussian_starts
        ]
        scores.append([model.score(frame[test]), *rivals])
        sizes.append(model.n_clusters_)
    ours, *rivals = np.mean(scores, axis=0)
    beside = ", Gaussian mixture {:.3f}, with the cut moved {:.3f}".format(*rivals) if rivals else ""
    print(f"{name:9} {ours:8.3f} (target {target}: {verdict(ours >= target)}){beside}; K {sizes}", flush=True)


def simulation():
    recovered, indices, false_arcs = 0, [], 0
    for seed in range(10):
        frame, truth = simulate(1500, seed)
        model = bd.DirectionalMixture(dict.fromkeys(ANGLES, "radians"), random_state=0)
        indices.append(adjusted_rand_score(truth, model.fit_predict(frame)))
        arcs = {frozenset((parent, child)) for child, parents in model.parents_.items() for parent in parents}
        if model.n_clusters_ == 3 and indices[-1] >= 0.95 and arcs >= TRUE_ARCS:
            recovered += 1
        false_arcs += len(arcs - TRUE_ARCS)
    print(
        f"simulation: K = 3, ARI >= 0.95 and all 7 arcs in {recovered} of 10 "
        f"(target 9: {verdict(recovered >= 9)}); mean ARI {np.mean(indices):.3f}, {false_arcs} false arcs",
        flush=True,
    )


def proteins():
    frame = read("proteins").select("phi", "psi", "tau", "ca_span")
    held_out("proteins", frame, {"phi": "degrees", "psi": "degrees"}, -5.696)


def jfk():
    frame = read("jfk_weather").select(*JFK_STEPS).drop_nulls().filter(pl.col("wind_speed") > 0)
    held_out("JFK", frame, {"wind_dir": "degrees"}, -16.011, rounding=JFK_STEPS)


def somas():
    held_out("somas", *shape_table("somas"), -43, gaussian_starts=0)
    held_out("somas 1-4", *shape_table("somas"), -43, gaussian_starts=0, n_clusters=range(1, 5))


def spines():
    held_out("spines 3", *shape_table("spines"), 66.4, folds=1, gaussian_starts=0, n_clusters=3, n_init=1)
    held_out("spines", *shape_table("spines"), 66.4, folds=1, gaussian_starts=2)


if __name__ == "__main__":
    warnings.simplefilter("ignore", bd.DataWarning)
    parts = {part.__name__: part for part in (simulation, proteins, jfk, somas, spines)}
    for name in sys.argv[1:] or list(parts)[:-1]:
        parts[name]()

"""Rates and graphs from states that are seen only at visits, on simulated networks.

Usage: python benchmarks/visits_accuracy.py [coverage] [network]
"""

import sys
import warnings
from collections import defaultdict

import numpy as np
import polars as pl

import bayesdial as bd

SIMULATIONS, NETWORKS = 300, 5


def at_visits(paths: pl.DataFrame, duration: float, gap: float, rng: np.random.Generator) -> pl.DataFrame:
    """The states of a long table at visits whose gaps are exponential, with this mean."""
    ids = paths["id"].unique(maintain_order=True)
    gaps = rng.exponential(gap, (len(ids), int(2 * duration / gap) + 20))
    times = gaps.cumsum(axis=1) - gaps[:, :1]
    visits = pl.DataFrame({"id": ids.gather(np.nonzero(times < duration)[0]), "t": times[times < duration]})
    return visits.join_asof(paths, on="t", by="id", check_sortedness=False)


def coverage() -> None:
    """One feature of three states, whose rates depend on a label. 200 sequences of length 5; mean gap .3."""
    covered = defaultdict(list)
    for seed in range(SIMULATIONS):
        truth = bd.random_model(features=1, states=3, labels=1, structure="naive", random_state=seed)
        rates, paths = truth.rates("X1")["rate"].to_numpy(), truth.sample_table(200, 5, random_state=seed)
        visits = at_visits(paths, 5, 0.3, np.random.default_rng(seed))
        for observed, table in (("exact", paths), ("visits", visits)):
            X, y = bd.read_sequences(table, labels=["C1"], features=["X1"])
            if y["C1"].n_unique() < 2:
                continue
            for estimate in ("ml", "bayes"):
                # A named score with shrinkage has the default's estimates, and spares its inner validation.
                settings = {"observed": observed, "estimate": estimate, "n_jobs": 1}
                model = bd.CTBNClassifier("hc-shrinkage", "naive", **settings).fit(X, y)
                found = model.rates("X1", level=0.95)
                covered["rates", observed, estimate] += list(_within(found, rates))
                model = bd.CTBN(covariates=["C1"], **settings).fit(bd.read_sequences(table)[0])
                ratios = model.rate_ratios("X1")
                inside = _within(ratios, rates[6:] / rates[:6])
                covered["settled ratios", observed, estimate] += list(inside[ratios["settled"].to_numpy()])
    print(f"The share of 95% intervals that hold the truth, in {SIMULATIONS} simulations")
    for (what, observed, estimate), hits in sorted(covered.items()):
        print(f"  {what:15} {observed:7} {estimate:6} {np.mean(hits):.3f} of {len(hits):,}")


def _within(intervals: pl.DataFrame, truth: np.ndarray) -> np.ndarray:
    return (intervals["lower"].to_numpy() <= truth) & (truth <= intervals["upper"].to_numpy())


def network() -> None:
    """Six features of three states, with exit rates of 1 to 3. 300 sequences of length 10."""
    ratios, arcs = defaultdict(list), defaultdict(lambda: np.zeros(3, int))
    for seed in range(NETWORKS):
        truth = bd.random_model(6, 3, labels=0, feature_density=0.2, max_parents=2, random_state=seed)
        paths, true_arcs = truth.sample_table(300, 10, random_state=seed), _arcs(truth)
        for gap in (0.15, 0.4):
            X, _ = bd.read_sequences(at_visits(paths, 10, gap, np.random.default_rng(seed)))
            for observed in ("exact", "visits"):
                given = bd.CTBN(structure=truth.parents_, observed=observed).fit(X)
                for found, true in zip(given.network_.rates, truth.network_.rates, strict=True):
                    ratios[gap, observed] += list((found.sum(axis=2) / true.sum(axis=2)).ravel())
                for learner in ("auto", "hc-bic", "ctpc"):
                    learned = _arcs(bd.CTBN(learner, observed=observed).fit(X))
                    counts = len(learned & true_arcs), len(true_arcs), len(learned - true_arcs)
                    arcs[gap, observed, learner] += counts
    print(f"Estimated over true exit rates under the true graph, in {NETWORKS} networks")
    for (gap, observed), own in ratios.items():
        error = np.abs(np.array(own) - 1).mean()
        print(f"  mean gap {gap:<5} {observed:7} mean ratio {np.mean(own):.3f}, mean error {error:.1%}")
    print("Arcs")
    for (gap, observed, learner), (found, true, false) in arcs.items():
        print(f"  mean gap {gap:<5} {observed:7} {learner:7} {found} of {true} found, {false} false")


def _arcs(model: bd.CTBN) -> set[tuple[str, str]]:
    return {(parent, child) for child, parents in model.parents_.items() for parent in parents}


if __name__ == "__main__":
    warnings.simplefilter("ignore", bd.DataWarning)
    parts = {"coverage": coverage, "network": network}
    for name in sys.argv[1:] or parts:
        parts[name]()

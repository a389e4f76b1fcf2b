"""Hidden types of sequence, and classifiers that learn from few labels.

Name the parts to run, from: types, one_type, mvad, few_labels, sepsis, hydraulic.
"""

import sys
import warnings
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
from auto_real import SETS
from harness import reference_folder, verdict
from scipy.stats import chi2_contingency
from sklearn.metrics import adjusted_rand_score

import bayesdial as bd

SHARES = [0.6, 0.3, 0.1]
GRAPH = {"X1": ["C1"], "X2": ["C1", "X1"], "X3": ["X2"], "X4": ["C1"], "X5": [], "X6": ["X5"], "C1": []}
DRIVEN = {"X1", "X2", "X4"}
KNOWN_SHARE = 0.05


def three_types(seed):
    model = bd.random_model(6, 3, 1, 3, structure=GRAPH, random_state=seed)
    network = model.network_
    model.network_ = replace(network, tables=(*network.tables[:-1], np.array([SHARES])))
    return model


def types():
    for count, duration in [(1000, 3), (600, 10)]:
        right_number = close = right_features = 0
        gaps, bests = [], []
        for seed in range(10):
            truth = three_types(seed)
            X, y = truth.sample(count, duration, seed)
            model = bd.CTBNMixture().fit(X)
            bests.append(adjusted_rand_score(y["C1"], truth.predict(X)[:, 0]))
            gaps.append(bests[-1] - adjusted_rand_score(y["C1"], model.predict(X)))
            right_number += model.n_clusters_ == 3
            close += gaps[-1] <= 0.05
            right_features += set(model.driven_) == DRIVEN
        print(
            f"{count} sequences of length {duration}: three types in {right_number} of 10 "
            f"(target 9: {verdict(right_number >= 9)}); adjusted Rand index {np.mean(gaps):.3f} under the "
            f"true model's {np.mean(bests):.3f} (target .05: {verdict(np.mean(gaps) <= 0.05)}), "
            f"within .05 in {close}; exactly the driven features in {right_features}",
            flush=True,
        )


def one_type():
    for n_features, n_states, count, duration in [(6, 3, 600, 10), (2, 5, 150, 5), (3, 2, 30, 50)]:
        found = []
        for seed in range(10):
            truth = bd.random_model(n_features, n_states, 0, feature_density=0.3, random_state=seed)
            found.append(bd.CTBNMixture().fit(truth.sample(count, duration, seed)).n_clusters_)
        print(
            f"{count} sequences of length {duration} with no types: the numbers found are {found}", flush=True
        )


def mvad():
    path = reference_folder() / "data" / "mvad" / "mvad.csv"
    X, y = bd.read_sequences(path, id="id", steps="Jul.93:Jun.99", state="activity", labels="gcse5eq")
    for sizes in [range(1, 7), 2]:
        models = [bd.CTBNMixture(sizes, random_state=seed).fit(X) for seed in range(5)]
        describe_mvad(models, X, (y["gcse5eq"] == "yes").to_numpy())


def describe_mvad(models, X, passed):
    found = [model.predict(X) for model in models]
    agreement = [adjusted_rand_score(a, b) for a, b in combinations(found, 2)]
    print(f"mvad: numbers of types over five seeds {[model.n_clusters_ for model in models]}")
    print(f"adjusted Rand index between seeds: mean {np.mean(agreement):.3f}, lowest {min(agreement):.3f}")
    print("BIC", {size: round(bic) for size, bic in models[0].bic_by_k_.items()})
    table = [np.bincount(passed[found[0] == k], minlength=2) for k in range(models[0].n_clusters_)]
    for k, (no, yes) in enumerate(table):
        shares = models[0].time_shares().filter(cluster=k).sort("share", descending=True)
        time = ", ".join(f"{state} {share:.0%}" for state, share in shares["state", "share"].rows())
        print(f"  type {k}: {no + yes} people, gcse5eq {yes / (no + yes):.0%}; {time}")
    print(
        f"Cramér's V with gcse5eq {np.sqrt(chi2_contingency(table, correction=False)[0] / len(X)):.2f}",
        flush=True,
    )


def with_and_without(X, y, train, test, seed, groups=None):
    """The mean accuracy with the unlabelled sequences, that without them, and whether the fit kept them."""
    known = np.random.default_rng(seed).permutation(len(train)) < round(KNOWN_SHARE * len(train))
    hidden = y[train].select(pl.when(pl.Series(known)).then(pl.all()))
    models = [
        bd.CTBNClassifier().fit(X[rows], labels, None if groups is None else groups[rows])
        for rows, labels in [(train, hidden), (train[known], y[train[known]])]
    ]
    truth = y[test].cast(pl.String).to_numpy()
    predicted = [model.predict_table(X[test])[y.columns].cast(pl.String).to_numpy() for model in models]
    return *((own == truth).mean() for own in predicted), models[0].n_sequences_ == len(train)


def compared(name, results, target):
    using, leaving, kept = np.mean(results, axis=0)
    gains = np.array(results)[:, 0] - np.array(results)[:, 1]
    print(
        f"{name}: accuracy {using:.3f} with the unlabelled sequences and {leaving:.3f} without "
        f"(target: a gain above {target}: {verdict(gains.mean() > target)}); "
        f"gains from {gains.min():.3f} to {gains.max():.3f}; "
        f"EM kept in {kept * len(results):.0f} of {len(results)} fits",
        flush=True,
    )


def few_labels():
    designs = {
        "one label": three_types,
        "three labels": lambda seed: bd.random_model(8, 3, 3, bridge_density=0.25, random_state=seed),
    }
    for name, design in designs.items():
        rows = np.arange(1000), np.arange(1000, 2000)
        results = [with_and_without(*design(seed).sample(2000, 4, seed), *rows, seed) for seed in range(10)]
        compared(name, results, 0)


def real(name):
    file, keywords, _ = SETS[name]
    folder = reference_folder() / "data" / name
    X, y = bd.read_sequences(folder / file, **keywords)
    table = X.id_column.to_frame().join(
        pl.read_csv(folder / "folds.csv"), keywords["id"], maintain_order="left"
    )
    folds, groups = table["fold"].to_numpy(), table.get_column("run", default=None)
    results = [
        with_and_without(X, y, np.flatnonzero(folds != fold), np.flatnonzero(folds == fold), fold, groups)
        for fold in np.unique(folds)
    ]
    compared(name, results, -0.01)


PARTS = {
    "types": types,
    "one_type": one_type,
    "mvad": mvad,
    "few_labels": few_labels,
    "sepsis": lambda: real("sepsis"),
    "hydraulic": lambda: real("hydraulic"),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", bd.DataWarning)
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()

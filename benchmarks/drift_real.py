"""Drift on real data: clean held-out batches, and the hydraulic rig with three sensors reading 3% low.

Arguments: the folds of the rig to hold out; by default all.
"""

import sys
import warnings
from dataclasses import replace

import numpy as np
import polars as pl
from auto_real import SETS
from harness import reference_folder

import bayesdial as bd

LOW_SENSORS = ["PS3", "FS1", "SE"]
BATCH, LABELLED = 100, 700


def opened(name: str) -> tuple[bd.Sequences, pl.DataFrame, pl.DataFrame]:
    """The sequences, their labels and their folds."""
    folder, (file, keywords, _) = reference_folder() / "data" / name, SETS[name]
    X, y = bd.read_sequences(folder / file, **keywords)
    return (
        X,
        y,
        X.id_column.to_frame().join(pl.read_csv(folder / "folds.csv"), keywords["id"], maintain_order="left"),
    )


def named(model: bd.CTBNClassifier, X: bd.Sequences, y: pl.DataFrame | None = None) -> str:
    return " ".join(model.drift(X, y).filter("drifted")["node"]) or "none"


def hydraulic(fold: int) -> None:
    """Fit on the other folds. Their cycles then come again, reading low; the held-out fold is only scored."""
    X, y, folds = opened("hydraulic")
    low, test = (
        replace(X, frame=X.frame.with_columns(pl.col(LOW_SENSORS) * 0.97)),
        (folds["fold"] == fold).to_numpy(),
    )
    model = bd.CTBNClassifier().fit(X[~test], y.filter(~test), folds["run"].filter(~test))
    print(f"hydraulic, fold {fold}")
    for title, data in (("clean", X[test]), ("3% low", low[test])):
        print(
            f"  {title}: {named(model, data, y.filter(test))}; without labels: {named(model, data)}",
            flush=True,
        )

    def report(title: str, data: bd.Sequences) -> None:
        right = model.predict(data[test]) == y.filter(test).to_numpy()
        print(f"  {title:22}pump {right[:, 2].mean():.3f}   all labels {right.mean():.3f}", flush=True)

    report("clean", X)
    report("3% low", low)
    arriving = np.random.default_rng(0).permutation(np.flatnonzero(~test))
    for stop in range(BATCH, LABELLED + 1, BATCH):
        batch = arriving[stop - BATCH : stop]
        model.adapt(low[batch], y[batch])
        report(f"adapted to {stop} cycles", low)
    print("  changes:", model.changes_.rows())


def sepsis() -> None:
    X, y, folds = opened("sepsis")
    for fold in range(5):
        test = (folds["fold"] == fold).to_numpy()
        # The refinement has no part in the test of drift.
        model = bd.CTBNClassifier("hc-shrinkage").fit(X[~test], y.filter(~test))
        labelled, unlabelled = named(model, X[test], y.filter(test)), named(model, X[test])
        print(f"sepsis, fold {fold}: {labelled}; without labels: {unlabelled}")


def main(*folds: int) -> None:
    warnings.simplefilter("ignore", bd.DataWarning)
    print(f"Wanted: few names on clean data; {', '.join(LOW_SENSORS)} named; the pump above .95 at the end.")
    for fold in folds or range(5):
        hydraulic(fold)
    sepsis()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

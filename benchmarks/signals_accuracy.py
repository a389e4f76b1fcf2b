"""`auto` on real signals beside aeon's MiniRocket, and its beliefs on running sepsis cases.

MiniRocket is the transform with seed 0, scaled, and one ridge for all labels. It gets each signal
interpolated to even steps, and shorter ones repeat their last value. Name some parts to run only those.
"""

import argparse
import warnings
from dataclasses import replace

import numpy as np
import polars as pl
from auto_real import SETS
from harness import reference_folder, timed
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import bayesdial as bd

SIGNALS = ["ArrowHead", "GunPoint", "JapaneseVowels", "OSULeaf"]
COLUMNS = ["mean", "all right", "Brier", "freq. Brier", "calibration", "MiniRocket", "all right"]
EVENTS_SEEN = [1, 3, 5, 8]


class MiniRocketPeer:
    def __init__(self, n_jobs: int = -1) -> None:
        self.n_jobs = n_jobs

    def fit(self, X: bd.Sequences, y: pl.DataFrame) -> "MiniRocketPeer":
        from aeon.transformations.collection.convolution_based import MiniRocket

        self.steps, self.encoder = np.arange(X.durations.max() + 1), OneHotEncoder(sparse_output=False)
        self.transform = MiniRocket(random_state=0, n_jobs=self.n_jobs)
        self.ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 3, 10), alpha_per_target=True))
        self.ridge.fit(self.transform.fit_transform(self.panel(X)), self.encoder.fit_transform(y.to_numpy()))
        return self

    def predict(self, X: bd.Sequences) -> np.ndarray:
        return self.encoder.inverse_transform(self.ridge.predict(self.transform.transform(self.panel(X))))

    def panel(self, X: bd.Sequences) -> np.ndarray:
        """[sequence, feature, step]."""
        pairs = zip(*(np.split(own, X.offsets[1:-1]) for own in (X.times, X.frame.to_numpy())), strict=True)
        return np.array([[np.interp(self.steps, t, x) for x in values.T] for t, values in pairs], np.float32)


def real_set(name: str) -> tuple[bd.Sequences, pl.DataFrame, pl.DataFrame]:
    """The sequences, their labels and their folds."""
    (file, keywords, _), folder = SETS[name], reference_folder() / "data" / name
    X, y = bd.read_sequences(folder / file, **keywords)
    folds = pl.read_csv(folder / "folds.csv")
    return X, y, X.id_column.to_frame().join(folds, keywords["id"], maintain_order="left")


def compare(name: str, splits: list[tuple]) -> list[float]:
    """Print a row of `COLUMNS`, pooled over splits (X, y, groups, new X, new y)."""
    ours, theirs, chances, brier, plain_brier = [], [], [], [], []
    for X, y, groups, new, truth in splits:
        model = bd.CTBNClassifier().fit(X, y, groups)
        assessment = model.assess(new, truth)
        ours.append(assessment.predictions.select(y.columns).to_numpy() == truth.to_numpy())
        theirs.append(MiniRocketPeer().fit(X, y).predict(new) == truth.to_numpy())
        chances.append(assessment.predictions["probability"].to_numpy())
        brier += [assessment.metrics.global_brier] * len(new)
        shares = {row[:-1]: row[-1] / len(y) for row in y.group_by(y.columns).len().rows()}
        squares = sum(share**2 for share in shares.values())
        plain_brier += [squares - 2 * shares.get(row, 0) + 1 for row in truth.rows()]
    right, peer, chance = map(np.concatenate, (ours, theirs, chances))
    # The mean distance from the diagonal of a calibration plot with ten bins.
    calibration = np.abs(
        np.bincount((chance * 10).astype(int).clip(max=9), chance - right.all(1))
    ).sum() / len(chance)
    figures = [right.mean(), right.all(1).mean(), np.mean(brier), np.mean(plain_brier), calibration]
    figures += [peer.mean(), peer.all(1).mean()]
    print_row(name, figures)
    return figures


def print_row(name: str, cells: list) -> None:
    print(
        f"{name:22}" + "".join(f"{cell:>12}" if isinstance(cell, str) else f"{cell:12.3f}" for cell in cells),
        flush=True,
    )


def signals() -> None:
    print_row("", COLUMNS)
    rows = []
    for name in SIGNALS:
        training, test = (
            bd.read_sequences(reference_folder() / "data" / "signals" / f"{name}_{part}.ts")
            for part in ("TRAIN", "TEST")
        )
        rows.append(compare(name, [(*training, None, *test)]))
    print_row("mean", list(np.mean(rows, axis=0)))
    print("Wanted: a mean of .945, and no set more than .03 below MiniRocket.")


def by_folds(X: bd.Sequences, y: pl.DataFrame, folds: pl.DataFrame) -> list[tuple]:
    masks = [(folds["fold"] != fold).to_numpy() for fold in folds["fold"].unique().sort()]
    return [(X[own], y.filter(own), folds["run"].filter(own), X[~own], y.filter(~own)) for own in masks]


def hydraulic() -> None:
    print_row("", COLUMNS)
    compare("hydraulic", by_folds(*real_set("hydraulic")))
    print("Wanted: a mean of .935, and all labels right in .70.")


def dropped() -> None:
    X, y, folds = real_set("hydraulic")
    kept = np.random.default_rng(0).random(len(X.times)) < 0.5
    offsets = np.concatenate([[0], np.cumsum(kept)])[X.offsets]
    thinned = replace(X, frame=X.frame.filter(kept), times=X.times[kept], offsets=offsets)
    compare("half the rows dropped", by_folds(thinned, y, folds))


def running() -> None:
    """The log-loss for `infusion`, beside the frequency's and that of a regression for one length."""
    X, y, folds = real_set("sepsis")
    truth, masks = (
        (y["infusion"].cast(pl.String) == "True").to_numpy(),
        [(folds["fold"] == k).to_numpy() for k in range(5)],
    )
    beliefs, fold_of_row = np.zeros(len(X.times)), np.repeat(folds["fold"].to_numpy(), X.lengths)
    for fold, held in enumerate(masks):
        model = bd.CTBNClassifier().fit(X[~held], y.filter(~held))
        beliefs[fold_of_row == fold] = model.predict_proba_over_time(X[held])["P(infusion=True)"]
    activities = X.frame["activity"].to_dummies().to_numpy()
    print_row("sepsis, events seen", ["auto", "logistic", "frequency"])
    for seen in EVENTS_SEEN:
        going = X.lengths > seen
        counts = np.log1p([activities[first : first + seen].sum(0, dtype=float) for first in X.offsets[:-1]])
        logistic, frequency = np.zeros(len(X)), np.zeros(len(X))
        for held in masks:
            fit = LogisticRegression(max_iter=1000).fit(counts[going & ~held], truth[going & ~held])
            logistic[held], frequency[held] = (
                fit.predict_proba(counts[held])[:, 1],
                truth[going & ~held].mean(),
            )
        chances = beliefs[X.offsets[:-1][going] + seen - 1], logistic[going], frequency[going]
        print_row(str(seen), [log_loss(truth[going], own) for own in chances])
    print("Wanted: within .05 of the logistic regression, and never .02 above the frequency.")


def speed() -> None:
    X, y, groups, *_ = by_folds(*real_set("hydraulic"))[0]
    for threads in (1, 2):
        with threadpool_limits(threads):
            ours, _ = timed(lambda n=threads: bd.CTBNClassifier(n_jobs=n).fit(X, y, groups))
            theirs, _ = timed(lambda n=threads: MiniRocketPeer(n).fit(X, y))
        print(f"A hydraulic fit on {threads} thread(s): {ours / theirs:.2f} of MiniRocket's time. Wanted: 1.")


def main() -> None:
    parts = {part.__name__: part for part in (signals, hydraulic, dropped, running, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    warnings.simplefilter("ignore", bd.DataWarning)
    for name in parser.parse_args().parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()

"""The time of a fit to visits: on `cav` beside SciPy's BFGS, and as the visits grow."""

import warnings

import numpy as np
import polars as pl
from harness import reference_folder, timed
from scipy.optimize import minimize

import bayesdial as bd

JUMPS = [(1, 2), (1, 4), (2, 1), (2, 3), (2, 4), (3, 2), (3, 4)]


def fit(X: bd.Sequences) -> bd.CTBN:
    settings = {"exact": {"state": [4]}, "jumps": {"state": JUMPS}, "estimate": "ml", "initial_state": False}
    model = bd.CTBN(observed="visits", n_jobs=1, **settings).fit(X)
    model.rates("state", level=0.95)
    return model


def with_bfgs(table: pl.DataFrame) -> float:
    """−2 log L at BFGS's maximum. One eigendecomposition serves all gaps, and the start is from counting."""
    ids, years, states = (table[name].to_numpy() for name in ("PTNUM", "years", "state"))
    rows = np.flatnonzero(ids[1:] == ids[:-1])
    sources, targets, gaps = states[rows] - 1, states[rows + 1] - 1, years[rows + 1] - years[rows]
    cells = tuple(np.array(JUMPS).T - 1)

    def loss(logs: np.ndarray) -> float:
        rates = np.zeros((4, 4))
        rates[cells] = np.exp(logs)
        values, vectors = np.linalg.eig(rates - np.diag(rates.sum(axis=1)))
        ends = np.linalg.solve(vectors, np.column_stack([np.eye(4)[:, :3], rates[:, 3]]))
        likelihoods = (vectors[sources] * np.exp(np.outer(gaps, values)) * ends.T[targets]).sum(axis=1).real
        return float(-np.log(np.maximum(likelihoods, 1e-300)).sum())

    changes = np.bincount(4 * sources + targets, minlength=16).reshape(4, 4)[cells]
    return 2 * minimize(loss, np.log(changes / np.bincount(sources, gaps)[cells[0]]), method="BFGS").fun


def read(table: pl.DataFrame) -> bd.Sequences:
    return bd.read_sequences(table, id="PTNUM", time="years", features=["state"])[0]


def copies(table: pl.DataFrame, count: int) -> pl.DataFrame:
    """Copies of the patients, each on a slightly different clock, so that no gap repeats."""
    return pl.concat(
        table.with_columns(pl.col("PTNUM") * 1000 + copy, pl.col("years") * (1 + copy / 1e4))
        for copy in range(count)
    )


def main() -> None:
    table = pl.read_csv(reference_folder() / "data/cav/cav.csv", columns=["PTNUM", "years", "state"])
    X = read(table)
    deviance = -2 * fit(X).score_samples(X).sum()
    ours, (theirs, their_deviance) = timed(lambda: fit(X), 9)[0], timed(lambda: with_bfgs(table), 9)
    print(f"cav, with intervals: {ours * 1000:.0f} ms, −2 log L {deviance:.3f}")
    print(f"BFGS, with none:     {theirs * 1000:.0f} ms, −2 log L {their_deviance:.3f}")
    print(f"Ratio: {ours / theirs:.2f}")
    before = None
    for count in (4, 36, 360):
        many = read(copies(table, count))
        seconds, _ = timed(lambda many=many: fit(many), 3 if count < 100 else 1)
        growth = "" if before is None else f", {seconds / before:.1f} times the line above"
        print(f"{len(many.times):>9,} visits: {seconds:.2f} s{growth}")
        before = seconds


if __name__ == "__main__":
    warnings.simplefilter("ignore", bd.DataWarning)
    main()

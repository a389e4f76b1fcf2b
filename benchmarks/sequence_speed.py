"""Learning and prediction at Table 3 size, from a table in memory, beside the row-scan baseline."""

import runpy
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import measure_version, reference_folder, released_source, timed
from table3 import LABELS, run_command, table3, write_parts

import bayesdial as bd

PAPER_LEARNERS = ["hc-bic", "hc-bde", "tabu-bic", "ctpc", "mb-ctpc", "hybrid-0", "hybrid-1"]


def fit(table: pl.DataFrame, learner: str, n_jobs: int = 2, **settings: object) -> bd.CTBNClassifier:
    return bd.CTBNClassifier(learner, n_jobs=n_jobs, **settings).fit(*bd.read_sequences(table, labels=LABELS))


def row(work: str, seconds: float, figure: str, target: str) -> None:
    print(f"{work:42}{seconds:8.2f} s  {figure:44}{target}", flush=True)


def time_auto(table: pl.DataFrame) -> tuple[float, bd.CTBNClassifier]:
    fit(table.head(100_000), "auto").predict_table(table.head(100_000))
    return timed(partial(fit, table, "auto"), 1)


def against_the_baseline(table: pl.DataFrame) -> dict[str, float]:
    row_scan = runpy.run_path(str(reference_folder() / "reference" / "row_scan.py"))["learn"]
    baseline, ours = {}, {}
    for learner in ("ctpc", "hc-bic"):
        baseline[learner], parents = row_scan(table, learner)
        row(f"row scan, {learner}", baseline[learner], "", "")
        # One and two threads take turns, so that a drift in the machine's speed hits both.
        pairs = [[timed(partial(fit, table, learner, n), 1)[0] for n in (1, 2)] for _ in range(9)]
        (alone, ours[learner]), model = np.median(pairs, axis=0), fit(table, learner)
        if any(model.parents_[name] != listed for name, listed in parents.items()):
            sys.exit(f"The parents of {learner} differ from the baseline's.")
        row(
            learner,
            ours[learner],
            f"{baseline[learner] / ours[learner]:.1f} times faster, same parents",
            "60",
        )
        row(
            f"{learner}, one thread",
            alone,
            f"two threads are {alone / ours[learner]:.2f} times faster",
            "1.8",
        )
    seconds = timed(partial(fit, table, "mb-ctpc"), 5)[0]
    row("mb-ctpc", seconds, f"{ours['ctpc'] / seconds:.2f} times faster than ctpc", "over 1")
    seconds, model = time_auto(table)
    with released_source() as release:
        row(
            "auto",
            seconds,
            f"{measure_version(release, __file__, 'auto') / seconds:.1f} times faster than released",
            "3",
        )
    seconds = timed(partial(model.predict_table, table))[0]
    row(
        "predicting all sequences",
        seconds,
        f"{baseline['ctpc'] / seconds:.0f} times faster than the row scan's ctpc",
        "20",
    )
    return baseline


def main() -> None:
    table = table3()
    print(f"{table.height:,} rows; medians, with warm kernels. The last column is the target.")
    fit(table.head(100_000), "auto").predict_table(table.head(100_000))
    baseline = against_the_baseline(table)

    # 5,000 sequences, so that every training fold has Table 3 size.
    X, y = bd.read_sequences(table3(5000), labels=LABELS)
    seconds = timed(lambda: bd.evaluate(X, y, PAPER_LEARNERS, n_jobs=2), 1)[0]
    row(
        "five folds of seven learners",
        seconds,
        f"{seconds / baseline['hc-bic']:.2f} of one row-scan hc-bic",
        "under 1",
    )

    with tempfile.TemporaryDirectory() as scratch:
        write_parts(table, Path(scratch), 8)
        for learner in ("ctpc", "hc-bic"):
            seconds, peak = run_command("fit", scratch, "--labels", ",".join(LABELS), "--learner", learner)
            row(
                f"bayesdial fit on Parquet parts, {learner}", seconds, f"peak memory {peak:.2f} GB", "under 1"
            )


if __name__ == "__main__":
    if sys.argv[1:] == ["auto"]:
        print(time_auto(table3())[0])
    else:
        main()

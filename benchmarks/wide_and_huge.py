"""Wide and huge data, each fit in its own process: `together`, `labels` and `huge [MILLIONS of rows]`."""

import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from harness import timed
from table3 import LABELS, run_python, table3, write_parts

import bayesdial as bd
from bayesdial.runtime import progress
from bayesdial.tables.on_disk.parts import ParquetPart


def together() -> None:
    for features in (125, 250, 500):
        seconds, peak, threads = run_python(__file__, "fit_together", features)
        print(
            f"20,000 rows of {features} features that change together: {seconds:.0f} s, peak memory "
            f"{peak:.2f} GB (target under 2), {threads} thread with n_jobs=1 (target 1)",
            flush=True,
        )


def fit_together(features: str) -> None:
    rng, rows = np.random.default_rng(0), np.arange(20_000)
    states = {f"x{number}": rng.integers(3, size=len(rows)) for number in range(int(features))}
    table = pl.DataFrame({"id": rows // 100, "t": rows % 100, "y": rows // 100 % 2, **states})
    threads = [1]
    with progress.listening(lambda *_: threads.append(threading.active_count())):
        bd.CTBNClassifier(n_jobs=1).fit(*bd.read_sequences(table, labels="y"))
    print(max(threads))


def labels() -> None:
    for count in (16, 20):
        _, peak, outcome = run_python(__file__, "predict_naive", count)
        print(
            f"600 sequences, {count} labels, naive: peak memory {peak:.2f} GB with the fit; {outcome}\n"
            "  target: under 1 GB, or a quick refusal that names the limit",
            flush=True,
        )


def predict_naive(count: str) -> None:
    X, y = bd.random_model(4, 2, int(count), 2, random_state=0).sample(600, 5, 0)
    model = bd.CTBNClassifier("hc-bic", structure="naive").fit(X, y)

    def outcome() -> str:
        try:
            return f"{len(model.predict(X))} predictions"
        except bd.DataError as error:
            return f"refused: {error}"

    seconds, words = timed(outcome, 1)
    print(f"after {seconds:.2f} s, {words}")


def huge(millions: str = "100") -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = batch = 0
        while rows < float(millions) * 1e6:
            table = table3(seed=batch)
            write_parts(table, Path(folder), 7, f"batch{batch}")
            rows, batch = rows + table.height, batch + 1
        read, _ = timed(lambda: [pl.read_parquet(file).height for file in Path(folder).iterdir()])
        _, peak, output = run_python(__file__, "fit_parts", folder)
    scan, fit, reads = map(float, output.split())
    print(
        f"ctpc on {rows:,} rows: scan {scan:.1f} s and fit {fit:.1f} s, {(scan + fit) / read:.1f} times "
        f"polars' read of {read:.1f} s (target at most 5); no file read more than {reads:.2f} times "
        f"(target at most 2); peak memory {peak:.2f} GB (target under 2)"
    )


def fit_parts(folder: str) -> None:
    files = sorted(Path(folder).iterdir())
    head = pl.read_parquet(files[0], n_rows=30_000)
    bd.CTBNClassifier("ctpc").fit(*bd.read_sequences(head, labels=LABELS))  # warms the kernels
    reads, collect = Counter[Path](), ParquetPart.collect

    def counting(part: ParquetPart, query) -> pl.DataFrame:
        frame = collect(part, query)
        reads[part.file] += frame.height * frame.width / (part.n_rows * head.width)
        return frame

    ParquetPart.collect = counting
    scan, data = timed(lambda: bd.scan_sequences(folder, labels=LABELS), 1)
    fit, _ = timed(lambda: bd.CTBNClassifier("ctpc").fit(*data), 1)
    print(scan, fit, max(reads.values()))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        jobs = together, labels, huge, fit_together, predict_naive, fit_parts
        {job.__name__: job for job in jobs}[sys.argv[1]](*sys.argv[2:])
    else:
        together()
        labels()
        huge()

"""Reading at the size of the paper's Table 3: 4.7 million rows, 30 features and 5 labels."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import timed

import bayesdial as bd
from bayesdial.sequences.reading.usable import unusable_features

SEQUENCES, FEATURES = 4000, 30
LABELS = [f"C{i}" for i in range(1, 6)]


def long_table(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    length = rows // SEQUENCES
    columns = {
        "id": np.repeat(np.arange(SEQUENCES), length),
        "t": rng.exponential(20 / length, (SEQUENCES, length)).cumsum(axis=1).ravel(),
    }
    columns |= {f"X{i + 1}": rng.integers(6, size=SEQUENCES * length, dtype=np.int8) for i in range(FEATURES)}
    columns |= {name: np.repeat(rng.integers(3, size=SEQUENCES, dtype=np.int8), length) for name in LABELS}
    return pl.DataFrame(columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_700_000)
    frame = long_table(parser.parse_args().rows)
    in_memory, (X, y) = timed(lambda: bd.read_sequences(frame, labels=LABELS), repeats=5)
    screening, _ = timed(lambda: unusable_features(X), repeats=5)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table3.csv"
        frame.write_csv(path)
        megabytes = path.stat().st_size / 1e6
        alone, _ = timed(lambda: pl.read_csv(path).height)
        ours, _ = timed(lambda: len(bd.read_sequences(path, labels=LABELS)[0]))
        again, labels = bd.read_sequences(path, labels=LABELS)
    if not (again.frame.equals(X.frame) and np.array_equal(again.times, X.times) and labels.equals(y)):
        raise SystemExit("The CSV file and the frame gave different sequences.")
    print(f"{frame.height:,} rows, {frame.width} columns, {megabytes:.0f} MB as CSV")
    print(f"{'CSV, polars alone':<34}{alone:8.2f} s")
    print(f"{'CSV, read_sequences':<34}{ours:8.2f} s")
    print(f"{'  ratio':<34}{ours / alone:8.2f}     target: at most 2")
    print(f"{'Frame in memory, read_sequences':<34}{in_memory * 1000:8.1f} ms  target: under 50")
    print(f"{'Finding unusable features':<34}{screening * 1000:8.1f} ms  target: a few")


if __name__ == "__main__":
    main()

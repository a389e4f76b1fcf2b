"""Reading data of awkward shapes: very many small files, and very many columns."""

import json
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from harness import CURRENT_SOURCE, measure_version, released_source

import bayesdial as bd
from bayesdial.tables.limits import MOST_COLUMNS

LABELS = ["C1", "C2", "C3"]
FEW_FILES, MANY_FILES = 1000, 40_000
COLUMNS = 4000


def fastest(work: Callable[[], object], repeats: int) -> np.ndarray:
    """The least CPU seconds and the least wall seconds of some runs."""
    runs = []
    for _ in range(repeats):
        cpu, wall = time.process_time(), time.perf_counter()
        work()
        runs.append((time.process_time() - cpu, time.perf_counter() - wall))
    return np.array(runs).min(axis=0)


def show(work: str, ratios: np.ndarray, target: str) -> None:
    print(f"{work:<52}{ratios[0]:7.2f} in CPU time{ratios[1]:7.2f} in wall time  target: {target}")


def write_files(folder: Path, count: int) -> None:
    """As the Java tool writes them: a sequence of some 30 rows in each, with every cell quoted."""
    table = bd.random_model(5, 4, 3, 3, random_state=0).sample_table(FEW_FILES, 3, 0)
    named = table.with_columns(pl.format(f"{name}_{{}}", name).alias(name) for name in table.columns[2:])
    texts = [run.write_csv(quote_style="always") for run in named.partition_by("id", include_key=False)]
    folder.mkdir()
    for number in range(count):
        (folder / f"Sequence{number}.csv").write_text(texts[number % len(texts)])


def small_files(scratch: Path) -> None:
    few, many = scratch / "few", scratch / "many"
    write_files(few, FEW_FILES)
    write_files(many, MANY_FILES)
    polars = fastest(lambda: pl.scan_csv(few / "*.csv").collect(), 5)
    ours = fastest(lambda: bd.read_sequences(few, labels=LABELS), 5)
    show(f"{FEW_FILES:,} small files, to polars' scan of the glob", ours / polars, "at most 2")
    of_many = fastest(lambda: bd.read_sequences(many, labels=LABELS), 2)
    show(f"{MANY_FILES:,} files, to polars' scan of {FEW_FILES:,}", of_many / polars, "at most 40 times 2")
    show(f"{MANY_FILES:,} files, to our own {FEW_FILES:,}", of_many / ours, "about 40")


def write_wide(path: Path, width: int) -> None:
    """Three rows, in columns of whole numbers, measurements and words by turns."""
    rng = np.random.default_rng(0)
    kinds = [
        lambda: rng.integers(3, size=3),
        lambda: rng.normal(size=3).round(3),
        lambda: rng.choice(["low", "high"], 3),
    ]
    features = {f"X{number}": kinds[number % 3]() for number in range(width - 2)}
    pl.DataFrame({"id": [1, 1, 1], "t": [0.0, 0.5, 1.0], **features}).write_csv(path)


def wide_files(scratch: Path) -> None:
    wide, widest = scratch / "wide.csv", scratch / "widest.csv"
    write_wide(wide, COLUMNS)
    write_wide(widest, MOST_COLUMNS)
    with released_source() as release:
        released = np.array(measure_version(release, __file__, wide))
    now, at_limit = (np.array(measure_version(CURRENT_SOURCE, __file__, path)) for path in (wide, widest))
    show(f"3 rows of {COLUMNS:,} columns, released to now", released / now, "at least 10")
    show(f"{MOST_COLUMNS:,} columns, to {COLUMNS:,}", at_limit / now, f"about {MOST_COLUMNS // COLUMNS}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if len(sys.argv) > 1:
        print(json.dumps(fastest(lambda: bd.read_sequences(sys.argv[1]), 3).tolist()))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            small_files(Path(scratch))
            wide_files(Path(scratch))

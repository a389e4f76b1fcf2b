"""Data of the size of one training fold of the paper's Table 3, and a way to measure a whole process."""

import os
import subprocess
import sys
import time
from pathlib import Path

import polars as pl

import bayesdial as bd

LABELS = [f"C{number}" for number in range(1, 6)]


def table3(sequences: int = 4000, seed: int = 0) -> pl.DataFrame:
    """30 features of 6 states, 5 labels of 3, densities 10%, 20 time units: some 1,170 rows a sequence."""
    table = bd.random_model(30, 6, 5, 3, random_state=0).sample_table(sequences, 20, seed)
    return table.with_columns(pl.col("id") + seed * sequences)


def write_parts(table: pl.DataFrame, folder: Path, parts: int, prefix: str = "part") -> None:
    for number, part in enumerate(table.iter_slices(table.height // parts + 1)):
        part.write_parquet(folder / f"{prefix}-{number}.parquet")


def run_command(*arguments: object, **environment: str) -> tuple[float, float]:
    """Run `bayesdial`, and return its wall seconds and its peak resident memory in GB."""
    seconds, peak, _ = run_python("-m", "bayesdial", *arguments, **environment)
    return seconds, peak


def run_python(*arguments: object, **environment: str) -> tuple[float, float, str]:
    """Run Python, and return its wall seconds, its peak resident memory in GB, and its output."""
    # A child's peak starts at its parent's, so the child is launched by a small process of its own.
    launcher = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True);"
        "print('', resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, sep='\\n')"
    )
    command = [sys.executable, "-c", launcher, sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        sys.exit(done.stderr)
    output, _, peak = done.stdout.rstrip().rpartition("\n")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, int(peak) * unit / 1e9, output.strip()

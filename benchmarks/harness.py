"""What every benchmark needs: the reference folder and a stopwatch."""

import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


def reference_folder() -> Path:
    """Return the folder of baselines and other people's data, or leave with the reason."""
    folder = Path(os.environ.get("BAYESDIAL_REFERENCE", Path(__file__).parents[2] / "shared"))
    if not (folder / "reference").is_dir():
        print("Skipped: this benchmark needs the reference folder; set BAYESDIAL_REFERENCE.")
        sys.exit(0)
    return folder


def timed(work: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    """Return the median wall seconds of `work`, and its last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result

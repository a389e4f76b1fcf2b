"""What every benchmark needs: the reference folder, a stopwatch, and the last release to compare with."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")

RELEASE = "197ea56"
ROOT = Path(__file__).parents[1]
CURRENT_SOURCE = ROOT / "src"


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


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


@contextmanager
def released_source() -> Iterator[Path]:
    """Unpack the last release from git into a scratch folder, and yield its `src`."""
    with tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        yield Path(scratch) / "src"


def measure_version(source: Path, script: str, *arguments: object) -> Any:
    """Run `script` in a new process that imports bayesdial from `source`, and return the JSON it prints."""
    command = [sys.executable, script, *map(str, arguments)]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(source)}))

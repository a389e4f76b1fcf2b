"""Whole-command times: the help, and a small fit with cold and warm kernel caches."""

import statistics
import tempfile
from pathlib import Path

from table3 import run_command

import bayesdial as bd


def main() -> None:
    print(f"bayesdial --help  {statistics.median(run_command('--help')[0] for _ in range(5)):6.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "small.csv"
        bd.random_model(5, 3, 2, random_state=0).sample_table(100, 10, 0).write_csv(data)
        times = [run_command("fit", data, "--labels", "C1,C2", NUMBA_CACHE_DIR=scratch)[0] for _ in range(4)]
    print(f"small fit, cold   {times[0]:6.2f} s\nsmall fit, warm   {statistics.median(times[1:]):6.2f} s")


if __name__ == "__main__":
    main()

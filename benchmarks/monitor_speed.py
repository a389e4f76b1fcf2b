"""The monitor on the hydraulic model: a row alone, batches of 1,000, and a million rows.

Times are CPU times. Name some parts to run only those.
"""

import argparse
import time
import tracemalloc
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl
from signals_accuracy import by_folds, real_set

import bayesdial as bd

BATCH, CYCLE, LAP = 1000, 60, 100_000


def seconds_each(monitor: bd.Monitor, batches: Iterable[Any]) -> np.ndarray:
    seconds = []
    for batch in batches:
        start = time.process_time()
        monitor.update(batch)
        seconds.append(time.process_time() - start)
    return np.array(seconds)


def alone(model: bd.CTBNClassifier, rows: pl.DataFrame) -> None:
    some = rows[: 20 * CYCLE]
    start = time.process_time()
    for cycle in some.iter_slices(CYCLE):
        model.predict_table(cycle[: CYCLE // 2], finished=False)
    afresh = (time.process_time() - start) / 20
    for form, batches in {"a frame": some.iter_slices(1), "a dict": some.to_dicts()}.items():
        seconds = np.median(seconds_each(model.monitor(), batches))
        print(
            f"One row as {form}: {1000 * seconds:.2f} ms, {seconds / afresh:.3f} of predicting afresh. "
            "Wanted: 1 ms."
        )


def batches(model: bd.CTBNClassifier, rows: pl.DataFrame) -> None:
    cycle, age = pl.col("cycle"), pl.col("t")
    arrivals = {
        "one machine, cycle after cycle": rows,
        "100 machines in step": rows.sort(cycle // 100, age, cycle),
        "1,000 machines in step": rows.filter(cycle < 2000).sort(cycle // 1000, age, cycle),
        "1,000 machines of all ages": rows.sort(age + cycle * CYCLE / 1000),
    }
    for name, ordered in arrivals.items():
        seconds = np.median(seconds_each(model.monitor(), ordered.iter_slices(BATCH)))
        print(f"Batches of {BATCH:,}, {name}: {BATCH / seconds:,.0f} rows a second. Wanted: 100,000.")


def million(model: bd.CTBNClassifier, rows: pl.DataFrame) -> None:
    """Machines change their speed, so the old monitor and a young one take the same rows in turns."""

    def lap(number: int) -> Iterator[pl.DataFrame]:
        """A tenth of a million rows of the rig, on one clock."""
        clock = pl.int_range(pl.len()) + number * LAP
        return rows[:LAP].with_columns(t=clock, cycle=0).iter_slices(BATCH)

    for name, window in {"one sequence that never ends": None, "windows of one cycle": CYCLE}.items():
        old, young, held = model.monitor(window=window), model.monitor(window=window), []
        tracemalloc.start()
        for number in range(9):
            seconds_each(old, lap(number))
            held.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
        seconds_each(young, lap(0))
        turns = zip(lap(9), lap(1), strict=True)
        ratio = np.median([seconds_each(old, [late]) / seconds_each(young, [early]) for late, early in turns])
        print(
            f"A million rows, {name}: the last tenth takes {ratio:.2f} of the second's time. Memory held is "
            f"{held[1] / 1000:,.0f} kB after the second and {held[-1] / 1000:,.0f} kB before the last. "
            "Wanted: no growth."
        )


def main() -> None:
    parts = {part.__name__: part for part in (alone, batches, million)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    names = parser.parse_args().parts or parts
    warnings.simplefilter("ignore", bd.DataWarning)
    X, y, folds = real_set("hydraulic")
    model, rows = bd.CTBNClassifier().fit(*by_folds(X, y, folds)[0][:3]), X.to_frame()
    # Compile the kernels before anything is timed.
    seconds_each(model.monitor(), [rows[:1], rows[1:2], rows[2:BATCH]])
    for name in names:
        parts[name](model, rows)


if __name__ == "__main__":
    main()

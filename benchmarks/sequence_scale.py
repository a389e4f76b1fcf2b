"""Larger data: `tenfold` (the default) and `wide` (200 features, 20 labels)."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl
from harness import timed
from sequence_speed import fit
from table3 import run_command, table3, write_parts

import bayesdial as bd


def tenfold() -> None:
    large = table3(40_000)
    small = large.filter(pl.col("id") < 4000).rechunk()
    # More rows let BIC afford more parents. The cap shows the growth for like work.
    for learner, cap in (("ctpc", None), ("hc-bic", None), ("hc-bic", 2)):
        work = partial(fit, learner=learner, max_parents=cap)
        (short, few), (long, many) = timed(partial(work, small), 5), timed(partial(work, large))
        print(
            f"{learner}, max_parents={cap}: "
            f"{small.height:,} rows in {short:.2f} s ({few.n_families_:,} families), "
            f"{large.height:,} in {long:.2f} s ({many.n_families_:,} families): "
            f"{long / short:.1f} times the time; target at most 11",
            flush=True,
        )


def wide() -> None:
    model, rows = bd.random_model(200, 6, 20, 3, random_state=0), 0
    with tempfile.TemporaryDirectory() as scratch:
        # With so many features, 600 sequences have as many rows as Table 3 size.
        for batch in range(6):
            table = model.sample_table(100, 20, batch).with_columns(pl.col("id") + 100 * batch)
            write_parts(table, Path(scratch), 1, f"batch{batch}")
            rows += table.height
        seconds, peak = run_command(
            "fit", scratch, "--labels", ",".join(model.labels_), "--learner", "mb-ctpc"
        )
    print(f"mb-ctpc: 200 features, 20 labels, {rows:,} rows in {seconds:.0f} s, peak memory {peak:.2f} GB")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["tenfold"]:
        {"tenfold": tenfold, "wide": wide}[name]()

"""Peak memory of `bayesdial cluster` on Parquet parts, with the output written, at two sizes.

Give numbers of rows to replace the defaults. Both are past the size at which parts stay on disk.
"""

import sys
import tempfile
from pathlib import Path

import polars as pl
from sklearn.metrics import adjusted_rand_score
from table3 import run_command

from bayesdial.evaluation.experiments.directional_job import simulate

ROWS_A_PART, SIZES = 1_000_000, (6_000_000, 24_000_000)
FLAGS = "--angle y0=radians --angle y1=radians --angle y2=radians -k 3 --family cylindrical"


def main(sizes: list[int]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        parts, output, written = Path(scratch, "parts"), Path(scratch, "clusters.parquet"), 0
        parts.mkdir()
        for rows in sorted(sizes):
            while written < rows:
                table, truth = simulate(min(ROWS_A_PART, rows - written), seed=written)
                table.drop("x4", "x5").write_parquet(parts / f"part-{written}.parquet")
                written += table.height
            seconds, peak = run_command("cluster", parts, *FLAGS.split(), "-o", output)
            found = pl.scan_parquet(output).select("cluster").slice(rows - len(truth)).collect()
            agreement = adjusted_rand_score(truth, found["cluster"])
            print(
                f"{rows:>11,} rows by 6 columns: {seconds:4.0f} s, peak {peak:.2f} GB (target under 1); "
                f"ARI {agreement:.3f} on the last part",
                flush=True,
            )


if __name__ == "__main__":
    main([int(rows) for rows in sys.argv[1:]] or list(SIZES))

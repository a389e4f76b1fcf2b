"""Learning, reading and one EM iteration, beside the last release. It needs a git checkout.

Each version runs in processes of its own, in turn, and only through public names.
"""

import json
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from harness import CURRENT_SOURCE, measure_version, released_source, timed
from table3 import LABELS, table3

import bayesdial as bd

ROUNDS = 2


def write_inputs(folder: Path) -> None:
    table = table3(500)
    table.write_csv(folder / "large.csv")
    (folder / "small").mkdir()
    for (number,), rows in table.filter(pl.col("id") < 200, pl.col("t") < 1).group_by("id"):
        rows.drop("id").write_csv(folder / "small" / f"{number}.csv")


def fastest(work: Callable[[], object]) -> float:
    """The first run may compile, and a shared machine only ever adds time."""
    return min(timed(work, 1)[0] for _ in range(3))


def em_iteration(frame: pl.DataFrame, family: str) -> float:
    """The difference between a long and a short fit of a fixed graph, which leaves the start out."""

    def fit(iterations: int) -> bd.DirectionalMixture:
        graph = {"temp": ["wind_dir"], "wind_speed": ["wind_dir", "temp"], "pressure": ["temp"]}
        settings = {"n_init": 1, "tol": 0, "max_iter": iterations, "n_jobs": 1, "random_state": 0}
        return bd.DirectionalMixture({"wind_dir": 360}, 8, family, structure=graph, **settings).fit(frame)

    more_iterations = fit(25).n_iter_ - fit(5).n_iter_
    return (fastest(lambda: fit(25)) - fastest(lambda: fit(5))) / more_iterations


def measure(folder: Path) -> dict[str, float]:
    X, y = bd.read_sequences(folder / "large.csv", labels=LABELS)
    hours = bd.datasets.airport_weather().select("wind_dir", "wind_speed", "temp", "pressure")
    return {
        "reading one large CSV": fastest(lambda: bd.read_sequences(folder / "large.csv", labels=LABELS)),
        "reading 200 small CSVs": fastest(lambda: bd.read_sequences(folder / "small", labels=LABELS)),
        "learning with ctpc": fastest(lambda: bd.CTBNClassifier("ctpc").fit(X, y)),
        "learning with hc-bic": fastest(lambda: bd.CTBNClassifier("hc-bic").fit(X, y)),
        "learning with auto": fastest(lambda: bd.CTBNClassifier("auto").fit(X, y)),
        "EM iteration, cylindrical": em_iteration(hours.drop_nulls(), "cylindrical"),
        "EM iteration, projected normal": em_iteration(
            hours.drop_nulls().gather_every(3), "projected-normal"
        ),
        "EM iteration, with gaps": em_iteration(hours.gather_every(10), "cylindrical"),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, released_source() as release:
        folder = Path(scratch)
        write_inputs(folder)
        rounds = [
            (measure_version(release, __file__, folder), measure_version(CURRENT_SOURCE, __file__, folder))
            for _ in range(ROUNDS)
        ]
    print(f"{'':32}{'released':>12}{'now':>12}{'ratio':>8}")
    for work in rounds[0][0]:
        released, now = np.median([(old[work], new[work]) for old, new in rounds], axis=0)
        print(f"{work:32}{released * 1e3:9.1f} ms{now * 1e3:9.1f} ms{now / released:8.2f}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        warnings.simplefilter("ignore")
        print(json.dumps(measure(Path(sys.argv[1]))))
    else:
        main()

"""Try each stated limit, and each model on ten times the data, in processes with capped memory and time.

Name some trials to run only those. It needs Linux for the caps.
"""

import os
import resource
import sys
import tempfile
import time
import warnings
from collections.abc import Callable

import numpy as np
import polars as pl
from limit_trials import TRIALS
from table3 import run_python

import bayesdial as bd

CAP_BYTES, CAP_SECONDS = 4 * 2**30, 300
LABELS = ["C1", "C2"]


def sequences(scale: float) -> pl.DataFrame:
    return bd.random_model(5, 3, 2, bridge_density=0.3, random_state=0).sample_table(int(1000 * scale), 10, 0)


def signals(scale: float) -> tuple[bd.Sequences, pl.DataFrame]:
    rng, (cycle, t) = np.random.default_rng(0), np.divmod(np.arange(int(300 * scale) * 100), 100)
    waves = {name: np.sin(t / (5 + cycle % 2)) + rng.normal(size=len(t)) for name in "abc"}
    return bd.read_sequences(pl.DataFrame({"id": cycle, "t": t, "y": cycle % 2, **waves}), labels="y")


def weather(scale: float) -> pl.DataFrame:
    """Three regimes of an angle and two numbers, which last 50 rows each."""
    rng, regime = np.random.default_rng(0), np.arange(int(3000 * scale)) // 50 % 3
    columns = rng.vonmises(2.0 * regime, 3), rng.gamma(3 + 3 * regime), rng.normal(regime)
    return pl.DataFrame(dict(zip(("angle", "speed", "heat"), columns, strict=True)))


def labelled(scale: float) -> tuple[bd.Sequences, pl.DataFrame]:
    return bd.read_sequences(sequences(scale), labels=LABELS)


def in_use(data: tuple[bd.Sequences, pl.DataFrame]) -> None:
    X, y = data
    model = bd.CTBNClassifier("ctpc", n_jobs=1).fit(X[:100], y[:100])
    model.predict_proba_over_time(X)
    model.anomalies(X)
    model.drift(X, y)
    model.adapt(X[100:], y[100:])


ANGLES = {"angle": "radians"}
# What makes the data at some scale, and the work on it.
GROWTH: dict[str, tuple[Callable, Callable]] = {
    "default_on_states": (labelled, lambda data: bd.CTBNClassifier(n_jobs=1).fit(*data)),
    "default_on_signals": (signals, lambda data: bd.CTBNClassifier(n_jobs=1).fit(*data)),
    "beliefs_anomalies_drift": (labelled, in_use),
    "visits": (labelled, lambda data: bd.CTBN(observed="visits", max_parents=1, n_jobs=1).fit(data[0])),
    "types": (labelled, lambda data: bd.CTBNMixture(3, n_jobs=1, random_state=0).fit(data[0])),
    "mixture": (weather, bd.DirectionalMixture(ANGLES, 3, n_jobs=1, random_state=0).fit),
    "regime_model": (weather, bd.RegimeModel(ANGLES, 3, n_jobs=1, random_state=0).fit),
}


def capped(name: str, scale: str = "1") -> None:
    """Print the CPU seconds of one trial, and how it ended."""
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CAP_SECONDS, CAP_SECONDS))
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(record=True) as caught:
        os.chdir(scratch)
        if name in TRIALS:
            work = TRIALS[name]()
        else:
            make, use = GROWTH[name]
            use(make(0.2))  # loads the kernels
            data = make(float(scale))
            work = lambda: use(data)  # noqa: E731
        caught.clear()
        start = time.process_time()
        try:
            work()
            outcome = f"answered: {caught[-1].message if caught else 'no warning'}"
        except bd.DataError as error:
            outcome = f"refused: {error}"
        print(time.process_time() - start, outcome)


def measured(name: str, scale: int = 1) -> tuple[float, float, str]:
    _, peak, output = run_python(__file__, "--capped", name, scale)
    seconds, outcome = output.split(" ", 1)
    return float(seconds), peak, outcome


def main(names: list[str]) -> None:
    for name in names or [*TRIALS, *GROWTH]:
        seconds, peak, outcome = measured(name)
        if name in GROWTH:
            more_seconds, higher_peak, _ = measured(name, 10)
            outcome = f"ten times the data: {more_seconds / seconds:.1f} times the time, {higher_peak:.2f} GB"
        print(f"{name:28}{seconds:6.2f} s{peak:6.2f} GB  {outcome}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--capped"]:
        capped(*sys.argv[2:])
    else:
        main(sys.argv[1:])

"""Whole commands, in CPU time: a warm predict with each kind of model, and the first small fit."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import CURRENT_SOURCE, ROOT, released_source

import bayesdial as bd

SAVED = ROOT / "tests" / "saved_models"
MODELS = ["trends", "anomalies", "types", "mixture", "regimes"]
ROUNDS = 3


def cpu_seconds(*arguments: object, **environment: str) -> float:
    """The user and system time of one run of Python."""
    before = os.times()
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def warm_predictions(folder: Path) -> None:
    commands: dict[str, list[object]] = {"import sklearn.base": ["-c", "import sklearn.base"]}
    for name in MODELS:
        path, data = SAVED / f"{name}-format-2.json", folder / f"{name}.csv"
        model = bd.load(path)
        draw = model.sample_table if hasattr(model, "sample_table") else model.sample
        draw(20, random_state=0).write_csv(data)
        model.score_samples(data)  # compiles most of what the command needs
        commands[f"predict, {model.kind}"] = ["-m", "bayesdial", "predict", path, data]
    commands["--help"] = ["-m", "bayesdial", "--help"]
    # The commands take turns, so that a busy spell hits all alike. The first round may still compile.
    rounds = [[cpu_seconds(*command) for command in commands.values()] for _ in range(ROUNDS)]
    seconds = [statistics.median(runs) for runs in zip(*rounds, strict=True)]
    for work, own in zip(commands, seconds, strict=True):
        target = "  target: at most 1" if work.startswith("predict") else ""
        print(f"{work:<32}{own:6.2f} s{own / seconds[0]:7.2f} of the import{target}")


def compiling_seconds(source: Path, data: Path) -> float:
    """A small fit with no cached kernels, less the same fit with them."""
    with tempfile.TemporaryDirectory() as cache:
        fit = ["-m", "bayesdial", "fit", data, "--labels", "C1,C2"]
        # Python's own bytecode is no part of the comparison.
        cpu_seconds("-m", "compileall", "-q", source)
        cold, warm = (cpu_seconds(*fit, PYTHONPATH=str(source), NUMBA_CACHE_DIR=cache) for _ in range(2))
    work = "small fit, now" if source == CURRENT_SOURCE else "small fit, released"
    print(f"{work:<32}{cold:6.2f} s cold, {warm:.2f} s warm")
    return cold - warm


def first_fit(folder: Path) -> None:
    data = folder / "small.csv"
    bd.random_model(5, 3, 2, random_state=0).sample_table(100, 10, 0).write_csv(data)
    with released_source() as release:
        released, now = compiling_seconds(release, data), compiling_seconds(CURRENT_SOURCE, data)
    work = "first fit less a warm one"
    print(f"{work:<32}{now:6.2f} s{now / released:7.2f} of released    target: at most 0.5")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        warm_predictions(Path(scratch))
        first_fit(Path(scratch))

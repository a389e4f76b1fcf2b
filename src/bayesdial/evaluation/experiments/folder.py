"""The folder of one run: what it was started with, and a file for each finished job."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from bayesdial import __version__
from bayesdial.errors import DataError
from bayesdial.evaluation.experiments.designs import RECIPE, Design, Job, Row
from bayesdial.runtime.atomic import atomic_path


@dataclass(frozen=True, eq=False)
class Results:
    """The finished jobs of a run. `rows` has a row for each data set, learner and fold."""

    design: Design
    seed: int
    rows: pl.DataFrame
    finished: int
    planned: int
    cpu_seconds: float
    full_cpu_seconds: float  # an estimate for the design's own number of data sets


@dataclass(frozen=True)
class Folder:
    path: Path
    design: Design
    seed: int

    def claim(self) -> None:
        """Start a run here, or check that the one here is the same."""
        if (self.path / "run.json").exists():
            self._check()
            return
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            occupied = any(not entry.name.startswith(".") for entry in self.path.iterdir())
        except OSError as error:
            raise DataError(
                f"Cannot use {self.path} as a folder: {error.strerror}. Choose another."
            ) from error
        if occupied:
            raise DataError(f"{self.path} holds other files, which could be overwritten. Name a new folder.")
        _write(self.path / "run.json", self._identity | {"recipe": RECIPE})

    def has(self, job: Job) -> bool:
        return self._file(job).exists()

    def store(self, job: Job, rows: list[Row], cpu_seconds: float) -> None:
        self._file(job).parent.mkdir(exist_ok=True)
        _write(self._file(job), {"cpu_seconds": cpu_seconds, "rows": rows})

    def results(self, datasets: int) -> Results:
        """Collect the finished jobs among each setting's first `datasets`."""
        if (self.path / "run.json").exists():
            self._check()
        planned = self.design.jobs(self.seed, datasets)
        jobs = sorted(filter(self.has, planned), key=lambda job: tuple(job.columns.values()))
        if not jobs:
            raise DataError(f"{self.path} holds no finished data set. Run the experiment first.")
        rows: list[Row] = []
        costs: dict[tuple[Any, ...], list[float]] = {}
        for job in jobs:
            stored = _read(self._file(job), {"cpu_seconds", "rows"}, "Delete it, and run the command again.")
            rows += [job.columns | row for row in stored["rows"]]
            costs.setdefault(tuple(job.setting.values()), []).append(stored["cpu_seconds"])
        seconds_per_job = sum(sum(own) / len(own) for own in costs.values()) / len(costs)
        return Results(
            self.design,
            self.seed,
            pl.DataFrame(rows, infer_schema_length=None),
            len(jobs),
            len(planned),
            sum(map(sum, costs.values())),
            seconds_per_job * len(self.design.settings) * self.design.datasets,
        )

    @property
    def _identity(self) -> dict[str, Any]:
        design = self.design
        return {"experiment": design.name, "seed": self.seed, "quick": design.quick, "version": __version__}

    def _check(self) -> None:
        found = _read(self.path / "run.json", set(self._identity), "Name a new folder.")
        recipe = found.pop("recipe", "capped")
        if found != self._identity:
            flags = f"{found['experiment']} --seed {found['seed']}"
            if found["quick"]:
                flags += " --quick"
            raise DataError(
                f"{self.path} holds another run: 'reproduce {flags}' of bayesdial {found['version']}. "
                "Continue it with those settings and that version, or name a new folder."
            )
        if recipe != RECIPE and self.design.name != "directional":
            raise DataError(
                f"{self.path} holds a run whose graphs were drawn by another recipe, {recipe!r}. "
                "Its results cannot be mixed with new ones: name a new folder."
            )

    def _file(self, job: Job) -> Path:
        return self.path / "jobs" / f"{job.key}.json"


def _write(path: Path, content: dict[str, Any]) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(content) + "\n", encoding="utf-8")


def _read(path: Path, keys: set[str], remedy: str) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        content = None
    if not isinstance(content, dict) or not keys <= content.keys():
        raise DataError(f"{path} is damaged or cannot be read. {remedy}")
    return content

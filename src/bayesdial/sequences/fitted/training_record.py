"""What a fitted model remembers of its training data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

_SHRINKAGE = "shrinkage"


@dataclass(frozen=True)
class TrainingRecord:
    """How the training data was read, how much of it there was, and what learning took.

    Attributes:
        reading: The keywords of `read_sequences` that read more data of the same layout.
        time_unit: The unit of the model's times, or None if they were plain numbers.
        total_weight: The sum of the sequences' weights. Without weights it is `n_sequences`.
        n_tests: The independence tests that learning took.
        n_families: The different parent sets of features that it counted.
        prior_jumps: The setting `alpha` behind the rates: 0 for maximum likelihood, and None for shrinkage.
        features_named: The user chose the features, so other columns of a file are no features.
        group_column: The name of the column that marked related sequences, which is no feature either.
    """

    reading: Mapping[str, Any] = field(default_factory=dict)
    time_unit: str | None = None
    n_sequences: int = 0
    total_weight: float = 0.0
    n_tests: int = 0
    n_families: int = 0
    prior_jumps: float | None = None
    features_named: bool = False
    group_column: str | None = None

    def with_more(self, n_sequences: int, weight: float) -> Self:
        return replace(
            self, n_sequences=self.n_sequences + n_sequences, total_weight=self.total_weight + weight
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "reading": dict(self.reading),
            "time_unit": self.time_unit,
            "sequences": self.n_sequences,
            "total_weight": self.total_weight,
            "tests": self.n_tests,
            "families": self.n_families,
            "prior_jumps": _SHRINKAGE if self.prior_jumps is None else self.prior_jumps,
            "features_named": self.features_named,
            "group_column": self.group_column,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            reading=dict(data["reading"]),
            time_unit=data["time_unit"],
            n_sequences=int(data["sequences"]),
            # Format 1 had no weights.
            total_weight=float(data.get("total_weight", data["sequences"])),
            n_tests=int(data["tests"]),
            n_families=int(data["families"]),
            prior_jumps=_prior_jumps(data),
            # An older file does not say, and a column that was left out on purpose must stay out.
            features_named=bool(data.get("features_named", True)),
            group_column=None if data.get("group_column") is None else str(data["group_column"]),
        )


def _prior_jumps(data: Mapping[str, Any]) -> float | None:
    saved = data["prior_jumps"] if "prior_jumps" in data else _prior_of_format_1(data["settings"])
    if saved == _SHRINKAGE:
        return None
    if not 0 <= float(saved) < math.inf:
        raise ValueError("its prior has an impossible number of jumps")
    return float(saved)


def _prior_of_format_1(settings: Mapping[str, Any]) -> Any:
    """That format kept only the settings that the prior follows from. Its learner is a name or a dict."""
    if settings["estimate"] == "ml":
        return 0
    learner = settings["learner"]
    name = learner.partition(":")[0] if isinstance(learner, str) else learner["class"]
    shrinks = name.strip().lower() == "auto" or _SHRINKAGE in str(learner).lower()
    return _SHRINKAGE if shrinks else settings["alpha"]

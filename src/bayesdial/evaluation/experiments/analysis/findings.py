"""What an analysis yields, as plain text and numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any

NO_VALUE = "n/a"


@dataclass(frozen=True)
class Check:
    """One part of a claim. `holds` is None if there are too few data sets to tell."""

    result: str
    holds: bool | None


@dataclass(frozen=True)
class Claim:
    """A statement of a paper, the rule by which we judge it, and the checks under that rule."""

    statement: str
    rule: str
    checks: Sequence[Check]
    context: str = ""  # further figures, which have no part in the verdict

    @property
    def verdict(self) -> str:
        outcomes = [check.holds for check in self.checks]
        if None in outcomes:
            return "too few data sets"
        if all(outcomes):
            return "reproduced"
        return "partly reproduced" if any(outcomes) else "not reproduced"


@dataclass(frozen=True)
class ResultTable:
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Panel:
    """Lines over numbers, or groups of bars over names."""

    title: str
    x_label: str
    y_label: str
    series: dict[str, dict[Any, float]]


@dataclass(frozen=True)
class Chart:
    name: str  # of its file
    caption: str
    panels: Sequence[Panel]


@dataclass(frozen=True)
class Findings:
    claims: list[Claim]
    tables: list[ResultTable]
    charts: list[Chart]


def shown(value: float | None, form: str = ".3f") -> str:
    return NO_VALUE if value is None or isnan(value) else format(value, form)


def within(name: str, value: float, form: str, low: float, high: float) -> Check:
    """Check that a value lies from `low` to `high`, and show it in the format `form`."""
    return Check(f"{name}: {shown(value, form)}", None if isnan(value) else bool(low <= value <= high))

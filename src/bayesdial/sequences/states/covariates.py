"""Covariates: columns that are given, and that multiply the features' rates."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.sequences.states.encoding import StateEncoding, learn_encoding, learn_states


@dataclass(frozen=True)
class Covariate:
    """How one column becomes terms of a design, all of which are 0 at its baseline.

    A number is one term: its distance from the training `mean`, in units of `scale`. A column of `categories`
    has a term for each but the first, which is 1 in that category.
    """

    name: str
    categories: StateEncoding | None = None
    mean: float = 0.0
    scale: float = 1.0

    @classmethod
    def learn(
        cls,
        column: pl.Series,
        bins: Any = None,
        period: float | None = None,
        weights: np.ndarray | None = None,
    ) -> Self:
        """Numbers stay numbers, unless they are cut into `bins` or sectors, or are a code such as 0 and 1."""
        if bins is not None or period is not None:
            return cls(column.name, learn_encoding(column, bins, period, weights))
        if not column.dtype.is_numeric():
            return cls(column.name, learn_states(column))
        numbers = _numbers(column)
        present = ~np.isnan(numbers)
        distinct = np.unique(numbers[present])
        if len(distinct) < 2 or (len(distinct) == 2 and distinct[1] - distinct[0] == 1):
            return cls(column.name, learn_states(column))
        shares = None if weights is None else weights[present]
        mean = float(np.average(numbers[present], weights=shares))
        return cls(
            column.name, None, mean, math.sqrt(np.average((numbers[present] - mean) ** 2, weights=shares))
        )

    @property
    def n_terms(self) -> int:
        return 1 if self.categories is None else self.categories.size - 1

    @property
    def baseline(self) -> Any:
        """The value at which a network's rates hold as they are."""
        return self.mean if self.categories is None else self.categories.values[0]

    def encode(self, column: pl.Series) -> np.ndarray:
        """The terms [row, term]. A value that has none counts as the baseline, with a warning."""
        if self.categories is None:
            numbers = (_numbers(column) - self.mean) / self.scale
            if np.isnan(numbers).any():
                warn(f"The covariate {self.name!r} has empty cells. Its mean, {self.mean:.4g}, stands in.")
            return np.asarray(np.nan_to_num(numbers)[:, None])
        codes = self.categories.encode(column)
        unseen = np.flatnonzero(codes == self.categories.size)
        if unseen.size:
            warn(
                f"The model never saw the value {column[int(unseen[0])]!r} of the covariate {self.name!r} in "
                f"training. It counts as {self.categories.states[0]!r}."
            )
        return np.asarray(codes[:, None] == np.arange(1, self.categories.size), float)

    def to_dict(self) -> dict[str, Any]:
        categories = None if self.categories is None else self.categories.to_dict()
        return {"name": self.name, "categories": categories, "mean": self.mean, "scale": self.scale}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        categories = None if data["categories"] is None else StateEncoding.from_dict(data["categories"])
        mean, scale = float(data["mean"]), float(data["scale"])
        if not (math.isfinite(mean) and 0 < scale < math.inf):
            raise ValueError("a covariate has an impossible mean or scale")
        return cls(str(data["name"]), categories, mean, scale)


def _numbers(column: pl.Series) -> np.ndarray:
    """A covariate's values [row], with NaN where one is missing."""
    numbers = column.cast(pl.Float64, strict=False)
    wrong = column.filter(column.is_not_null() & (numbers.is_null() | numbers.is_infinite()))
    if len(wrong):
        raise DataError(
            f"The covariate {column.name!r} holds {wrong[0]!r}, which is not a finite number. "
            "Correct that value, or leave its cell empty."
        )
    return numbers.to_numpy()

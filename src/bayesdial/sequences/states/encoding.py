"""How one column's values become numbered states: as they are, in quantile bins, or in sectors."""

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.sequences.states.quantiles import quantile_bins
from bayesdial.tables.columns.angles import angle_values
from bayesdial.tables.origin import CellError
from bayesdial.tables.suspected_codes import code_advice

MOST_STATES = 1000
MOST_WHOLE_NUMBER_STATES = 32
DEFAULT_BINS = 4
DEFAULT_SECTORS = 8
AS_STATES = "states"
MISSING = "(missing)"
# The first rows of a column, which often settle a question without a look at the rest.
_HEAD = 5000
# Differences of larger numbers could overflow.
_LARGEST_BINNED = 1e307

# For one column: a number of bins or sectors, "states", or cut points.
ColumnBins = int | str | Sequence[float] | np.ndarray


@dataclass(frozen=True)
class StateEncoding:
    """The states of one variable. The code `size` stands for a state that training never saw.

    Attributes:
        values: Each state's value, or a typical value of each bin or sector. None is "missing".
        cuts: For binned numbers, the upper end of each bin but the last; a bin includes it.
        period: For an angle, the full turn. The first sector is centred on zero.
    """

    name: str
    values: tuple[Any, ...]
    cuts: tuple[float, ...] | None = None
    period: float | None = None

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def is_cut(self) -> bool:
        """Are the states bins or sectors, and not the values themselves?"""
        return self.cuts is not None or self.period is not None

    @property
    def states(self) -> list[str]:
        """A readable name for each state."""
        present = [value for value in self.values if value is not None]
        if self.period is not None:
            half = self.period / len(present) / 2
            names = [f"{(centre - half) % self.period:.4g} to {centre + half:.4g}" for centre in present]
        elif self.cuts is not None:
            ends = _distinct_spellings(self.cuts)
            inner = [f"{low} to {high}" for low, high in pairwise(ends)]
            names = [f"up to {ends[0]}", *inner, f"over {ends[-1]}"] if ends else ["any value"]
        else:
            names = [str(value) for value in present]
        return [*names, MISSING] if None in self.values else names

    def named(self, codes: np.ndarray) -> pl.Series:
        """For codes [row], the user's own values, or the names of bins and sectors."""
        return pl.Series(self.name, self.states if self.is_cut else self.values).gather(codes)

    def decode(self, codes: np.ndarray) -> pl.Series:
        """Values that encode to these codes [row]."""
        values = pl.Series(self.name, self.values)
        return (values.shrink_dtype() if values.dtype.is_integer() else values).gather(codes)

    def code_of(self, value: Any) -> int:
        """The code of one value or of a state's name; `size` if there is no such state."""
        if isinstance(value, str) and value in self.states:
            return self.states.index(value)
        value = value.item() if isinstance(value, np.generic) else value
        if not self.is_cut:
            return self._codes([value])[0]
        try:
            return int(self.encode(pl.Series(self.name, [value]))[0])
        except DataError:
            return self.size

    def encode(self, column: pl.Series) -> np.ndarray:
        """The code of each value [row]."""
        if self.is_cut:
            return self._encode_numbers(column).astype(self._dtype)
        if _is_plain_integers(column):
            numbers = column.to_numpy()
            low, high = int(numbers.min()), int(numbers.max())
            if high - low <= MOST_STATES and high < 2**63:
                return self._encode_range(numbers, low, high)
        return self._encode_values(column)

    def numbers(self, column: pl.Series) -> np.ndarray:
        """The values [row] of a column that is cut, as floats; NaN is missing."""
        return _numbers(column) if self.period is None else _angles(column, self.period)

    @property
    def _dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint8 if self.size < 256 else np.uint16)

    def _encode_range(self, numbers: np.ndarray, low: int, high: int) -> np.ndarray:
        """The quick way for whole numbers [row] from `low` to `high`: look each up in a short table."""
        values = list(range(low, high + 1))
        codes = self._codes(values)
        if codes != values:
            table = np.array(codes, self._dtype)
            looked_up: np.ndarray = table[np.subtract(numbers, low, dtype=np.intp)]
            return looked_up
        # The numbers are their own codes, and need no copy if they are as narrow.
        if numbers.itemsize == self._dtype.itemsize:
            return numbers.view(self._dtype)
        return numbers.astype(self._dtype)

    def _encode_values(self, column: pl.Series) -> np.ndarray:
        column = _plain(column)
        found = column.drop_nulls().unique()
        missing = self._codes([None])[0]
        if found.is_empty():
            return np.full(len(column), missing, self._dtype)
        codes = self._codes(found.to_list())
        encoded = column.replace_strict(found, codes, default=missing, return_dtype=pl.UInt16)
        return encoded.to_numpy().astype(self._dtype)

    def _codes(self, values: list[Any]) -> list[int]:
        """Match each value exactly, or else by its spelling. One that matches no state is unseen."""
        exact = {(type(value), value): code for code, value in enumerate(self.values)}
        alike = {_spelling(value): code for code, value in enumerate(self.values)}
        return [exact.get((type(value), value), alike.get(_spelling(value), self.size)) for value in values]

    def _encode_numbers(self, column: pl.Series) -> np.ndarray:
        present = self.size - 1 if self.values[-1] is None else self.size
        numbers = self.numbers(column)
        if self.period is not None:
            # The nudge keeps a reading that lies on a border in one sector, whatever its unit.
            codes = np.floor(np.nan_to_num(numbers) / self.period * present + 0.5 + 1e-9) % present
        else:
            codes = np.searchsorted(np.array(self.cuts, float), numbers)
        return np.where(np.isnan(numbers), present, codes)

    def to_dict(self) -> dict[str, Any]:
        values = [_value_to_json(value) for value in self.values]
        return {"name": self.name, "values": values, "cuts": self.cuts, "period": self.period}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        cuts = None if data["cuts"] is None else tuple(map(float, data["cuts"]))
        values = tuple(map(_value_from_json, data["values"]))
        n_present = len(values) - values.count(None)
        if None in values[:-1] or (cuts and n_present != len(cuts) + 1):
            raise ValueError(f"a state of {data['name']!r} has no value")
        return cls(str(data["name"]), values, cuts, data["period"])


def _value_to_json(value: Any) -> Any:
    """JSON has no dates, so one is saved as {"date": text} or {"datetime": text}."""
    return {type(value).__name__: value.isoformat()} if isinstance(value, dt.date) else value


def _value_from_json(saved: Any) -> Any:
    if not isinstance(saved, dict):
        return saved
    if "date" in saved:
        return dt.date.fromisoformat(saved["date"])
    return dt.datetime.fromisoformat(saved["datetime"])


def holds_states(column: pl.Series) -> bool:
    """Is this text, booleans, categories, or a few whole numbers?"""
    return not column.dtype.is_numeric() or few_whole_numbers(column) is not None


def learn_encoding(
    column: pl.Series,
    bins: ColumnBins | None = None,
    period: float | None = None,
    weights: np.ndarray | None = None,
) -> StateEncoding:
    """Choose a column's states: sectors for an angle with a `period`, and quantile bins for numbers.

    With no `bins`, a column that holds states keeps them; with `bins="states"`, any column does. A list of
    numbers gives the cuts themselves.
    With positive `weights` [row], a row counts that many times in the quantiles.
    """
    if isinstance(bins, Sequence | np.ndarray) and not isinstance(bins, str):
        return _bins_at(column, np.atleast_1d(np.array(bins, object)).tolist(), period)
    if bins == AS_STATES:
        return learn_states(column)
    if isinstance(bins, str) or (
        bins is not None and not (isinstance(bins, Integral) and 2 <= bins < MOST_STATES)
    ):
        raise DataError(
            f"bins is {bins!r} for {column.name!r}. Give a count from 2 to {MOST_STATES - 1}, or states, "
            "or a list of cut points."
        )
    if period is not None:
        sectors = bins or DEFAULT_SECTORS
        centres = [period * sector / sectors for sector in range(sectors)]
        missing = [None] if np.isnan(_angles(column, period)).any() else []
        return StateEncoding(column.name, (*centres, *missing), period=period)
    if bins is None and holds_states(column):
        return learn_states(column)
    return _learn_bins(column, bins or DEFAULT_BINS, weights)


def learn_states(column: pl.Series) -> StateEncoding:
    """Make each distinct value a state."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        raise DataError(
            f"The column {column.name!r} holds {column.dtype} values. Give text or numbers, or leave it out."
        )
    found = few_whole_numbers(column) if column.dtype.is_integer() else None
    if found is None:
        distinct = column.unique()
        found = (
            _plain(distinct.sort(nulls_last=True)) if column.dtype == pl.Enum else _sorted_distinct(distinct)
        )
    if len(found) > MOST_STATES:
        raise DataError(
            f"The column {column.name!r} has {len(found):,} different values, and a variable can have "
            f"{MOST_STATES:,} states. Merge the rare values, or leave the column out."
        )
    if found.dtype.is_float() and found.is_infinite().any():
        raise DataError(f"The column {column.name!r} holds an infinite value as a state. Replace it.")
    return StateEncoding(column.name, tuple(found.to_list()))


def _plain(column: pl.Series) -> pl.Series:
    """The column in a type whose values a model file can hold, with NaN as null."""
    if column.dtype.is_float() or column.dtype.is_decimal():
        return column.cast(pl.Float64).fill_nan(None)
    if column.dtype == pl.Duration:
        return column.dt.to_string("polars")
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum, pl.Time, pl.Null) else column


def _sorted_distinct(column: pl.Series) -> pl.Series:
    return _plain(column).unique().sort(nulls_last=True)


def _is_plain_integers(column: pl.Series) -> bool:
    """Are these whole numbers that NumPy can hold, with none missing?"""
    return column.dtype.is_integer() and column.dtype != pl.Int128 and 0 < column.count() == len(column)


def few_whole_numbers(column: pl.Series) -> pl.Series | None:
    """The sorted distinct values of a numeric column that holds states, or None."""
    if _is_plain_integers(column):
        # Codes with no gap are usually all seen early, which spares hashing every row.
        early = np.unique(column.head(_HEAD).to_numpy())
        if len(early) > MOST_WHOLE_NUMBER_STATES:
            return None
        low = int(early[0])
        if column.min() == low and column.max() == low + len(early) - 1:
            return pl.Series(column.name, early)
    found = _sorted_distinct(column.head(_HEAD))
    if len(column) > _HEAD and len(found) <= MOST_WHOLE_NUMBER_STATES + 1:
        found = _sorted_distinct(column.unique())
    present = found.drop_nulls()
    whole = present.dtype.is_integer() or (present.is_finite() & (present == present.round())).all()
    return found if whole and len(present) <= MOST_WHOLE_NUMBER_STATES else None


def _learn_bins(column: pl.Series, bins: int, weights: np.ndarray | None) -> StateEncoding:
    numbers = _numbers(column)
    too_large = np.flatnonzero(np.abs(numbers) > _LARGEST_BINNED)
    if np.isfinite(numbers[too_large]).any():
        raise DataError(
            f"The column {column.name!r} holds numbers beyond {_LARGEST_BINNED:.0e}, which overflow. "
            "If they stand for missing values, declare them with --na (na=); otherwise rescale the column."
        )
    cuts, middles = quantile_bins(numbers, bins, weights)
    missing = [None] if np.isnan(numbers).any() else []
    return StateEncoding(column.name, (*middles, *missing), cuts=tuple(cuts))


def _bins_at(column: pl.Series, given: list[Any], period: float | None) -> StateEncoding:
    """Bins between the user's own cut points."""
    if period is not None:
        raise DataError(f"bins has cut points for the angle {column.name!r}. Give its number of sectors.")
    finite = all(isinstance(cut, Real) and math.isfinite(cut) for cut in given)
    if not (finite and 0 < len(given) < MOST_STATES - 1 and all(a < b for a, b in pairwise(given))):
        raise DataError(
            f"bins is {given!r} for {column.name!r}. Give from 1 to {MOST_STATES - 2} cut points: finite "
            "numbers in rising order."
        )
    numbers, cuts = _numbers(column), np.array(given, float)
    if column.dtype == pl.Float32:
        # In single precision 1.2 is a little over 1.2, and must still fall in the bin that ends there.
        cuts = np.maximum(cuts, cuts.astype(np.float32))
    ordered = np.sort(numbers[np.isfinite(numbers)])
    held = np.split(ordered, np.searchsorted(ordered, cuts, side="right"))
    # A bin's typical value is its median or, if it is empty, any value within it.
    within = [*cuts, cuts[-1] + (abs(cuts[-1]) or 1.0)]
    typical = [
        float(own[len(own) // 2] if len(own) else other) for own, other in zip(held, within, strict=True)
    ]
    missing = [None] if np.isnan(numbers).any() else []
    encoding = StateEncoding(column.name, (*typical, *missing), cuts=tuple(cuts.tolist()))
    empty = [name for name, own in zip(encoding.states, held, strict=False) if not len(own)]
    if empty:
        warn(f"No training value of {column.name!r} lies in these bins: {'; '.join(empty)}. Check the cuts.")
    return encoding


def _numbers(column: pl.Series) -> np.ndarray:
    column = _plain(column) if not column.dtype.is_numeric() else column
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() > column.null_count():
        text = column.filter(numbers.is_null()).drop_nulls()[0]
        raise CellError(
            f"The column {column.name!r} is cut into bins, but holds {text!r}, which is not a number. "
            f"{code_advice(column.name, str(text))} Otherwise correct it.",
            column.name,
            text,
        )
    return numbers.to_numpy()


def _angles(column: pl.Series, period: float) -> np.ndarray:
    numbers = angle_values(column, period, place=None)
    if np.isinf(numbers).any():
        raise DataError(
            f"The angle {column.name!r} holds an infinite value. Correct it, or leave its cell empty."
        )
    return numbers


def _spelling(value: Any) -> Any:
    """A key under which 1, 1.0 and "1" meet, as do True and "true": files do not keep types."""
    if value is None:
        return None
    text = str(value).strip()
    if text.lower() in ("true", "false"):
        return int(text.lower() == "true")
    for parse in (int, float):
        try:
            number = parse(text)
        except ValueError:
            continue
        return number if math.isfinite(number) else text
    return text


def _distinct_spellings(cuts: tuple[float, ...]) -> list[str]:
    """Write the cuts with the fewest digits, from four, that tell them apart."""
    for digits in range(4, 18):
        spellings = [f"{cut:.{digits}g}" for cut in cuts]
        if len(set(spellings)) == len(cuts):
            break
    return spellings

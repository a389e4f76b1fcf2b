"""The cells of live rows as one array of numbers, and that array as the model's states."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.sequences.evidence.linear import TrendEvidence
from bayesdial.sequences.fitted.classifier import FittedClassifier
from bayesdial.sequences.states.covariates import Covariate
from bayesdial.sequences.states.encoding import StateEncoding
from bayesdial.sequences.states.schema import EncodedSequences
from bayesdial.tables.columns.cells import MISSING_MARKS, cleaned
from bayesdial.tables.columns.numbers import nan_as_null
from bayesdial.tables.missing_codes import codes_of, column_without_codes, declared_codes
from bayesdial.tables.table import listing, shown
from bayesdial.tables.timing.keywords import flag

# Floats that came in dicts stay in an array, which is far quicker to make than a series.
Column = pl.Series | np.ndarray


class CellCoder:
    """Turns columns into *cells* [column, row], in which NaN is an empty one.

    A cell holds the number of a feature that is cut, and else the code of its state. The features that
    predictions read come first, and then the covariates' terms.

    Attributes:
        nodes: Those features.
        names: The columns that it needs.
        carries: An empty cell repeats the last value of its sequence.
    """

    def __init__(self, fitted: FittedClassifier, reading: Mapping[str, Any]) -> None:
        schema = fitted.schema
        pieces = [piece for stage in fitted.predictor.stages.values() for piece in stage]
        of_states = [piece.features for piece in pieces if not isinstance(piece, TrendEvidence)]
        self._schema, self._read_as_states = schema, set[int]().union(*of_states)
        self.nodes = sorted(fitted.predictor.features)
        self.features = [schema.features[node] for node in self.nodes]
        self.names = [own.name for own in self.features] + [own.name for own in schema.covariates]
        self.width = len(self.nodes) + schema.n_terms
        self._missing, self._are_visits = reading.get("missing", "carry"), fitted.network.visits is not None
        self.carries = self._missing == "carry"
        codes = declared_codes(reading.get("na"))
        self._codes = {name: codes_of(codes, name, self.names) for name in self.names}

    def cells(self, columns: Mapping[str, Column], count: int) -> tuple[np.ndarray, dict[str, str]]:
        """The cells of `count` rows, and a value that training never saw for each feature that has one.

        Raises:
            DataError: If a row cannot be used.
        """
        cells, unseen = np.empty((self.width, count)), {}
        for place, feature in enumerate(self.features):
            column = columns[feature.name]
            if feature.is_cut and not self._codes[feature.name] and _holds_floats(column):
                cells[place] = column if isinstance(column, np.ndarray) else column.to_numpy()
                continue
            column = self._tidy(column, feature.name, feature)
            if feature.is_cut:
                cells[place] = column.to_numpy() if column.dtype.is_float() else feature.numbers(column)
                continue
            cells[place] = np.where(column.is_null().to_numpy(), np.nan, feature.encode(column))
            for row in np.flatnonzero(cells[place] == feature.size)[:1].tolist():
                unseen[feature.name] = column[row]
        if self._schema.covariates:
            terms = [self._terms(own, columns[own.name]) for own in self._schema.covariates]
            cells[len(self.nodes) :] = np.hstack(terms).T
        if not np.isfinite(cells).all():
            self._check_complete(cells[: len(self.nodes)])
        return cells, unseen

    def _tidy(self, column: Column, name: str, encoding: StateEncoding | None) -> pl.Series:
        """With null for every way to say "missing". Among words, "NA" is one more word."""
        column = as_series(column, name)
        if encoding is not None and encoding.is_cut:
            column = as_plain_numbers(column, (pl.Float64,))
        dtype = column.dtype
        if not dtype.is_float() and (dtype.is_nested() or dtype in (pl.Object, pl.Binary)):
            raise DataError(f"{name!r} holds {shown(column[0])}. Give text or a number.")
        if self._codes[name]:
            column = column_without_codes(column, self._codes[name])
        if dtype == pl.String:
            column = cleaned(column)
            if encoding is None or not any(isinstance(value, str) for value in encoding.values):
                column = column.set(column.str.to_lowercase().is_in(MISSING_MARKS).fill_null(False), None)
        return column if encoding is not None and encoding.is_cut else nan_as_null(column)

    def _terms(self, covariate: Covariate, column: Column) -> np.ndarray:
        """[row, term]."""
        column = self._tidy(column, covariate.name, covariate.categories)
        terms = np.full((len(column), covariate.n_terms), np.nan)
        terms[column.is_not_null().to_numpy()] = covariate.encode(column.drop_nulls())
        return terms

    def _check_complete(self, cells: np.ndarray) -> None:
        def names_of(marked: np.ndarray) -> str:
            return listing([self.names[place] for place in np.flatnonzero(marked.any(axis=1))])

        if infinite := names_of(np.isinf(cells)):
            raise DataError(f"{infinite} is infinite. Correct it, or leave its cell empty.")
        empty = names_of(np.isnan(cells))
        if empty and self._missing == "error":
            raise DataError(
                f"{empty} has no value. Fill it in, or fit with {flag('missing')} carry or state."
            )
        if empty and self._are_visits and self.carries:
            raise DataError(f"{empty} has no value, and a live visit must observe every feature. Fill it in.")

    def encoded(
        self, cells: np.ndarray, times: np.ndarray, offsets: np.ndarray
    ) -> tuple[EncodedSequences, dict[int, np.ndarray]]:
        """The sequences with these cells, and the numbers [row] of each feature."""
        numbers = dict(zip(self.nodes, cells, strict=False))
        states = {node: self.states(node, numbers[node]) for node in self._read_as_states}
        design = self._design(cells[len(self.nodes) :].T) if self._schema.covariates else None
        no_labels = np.zeros((len(offsets) - 1, 0), np.intp)
        return EncodedSequences(states, times, offsets, no_labels, design=design), numbers

    def states(self, node: int, cells: np.ndarray) -> np.ndarray:
        """The codes [row] of one feature's cells [row]."""
        feature = self._schema.features[node]
        if feature.is_cut:
            return feature.encode(pl.Series(feature.name, cells))
        missing = self._missing_states[node]
        return np.where(np.isnan(cells), missing, cells).astype(missing.dtype)

    @cached_property
    def _missing_states(self) -> dict[int, np.ndarray]:
        empty = pl.Series([None], dtype=pl.Float64)
        return {node: self._schema.features[node].encode(empty) for node in self.nodes}

    def _design(self, terms: np.ndarray) -> np.ndarray:
        """Fill the terms [row, term] that are still empty, as a covariate does with an empty cell."""
        design, start = terms.copy(), 0
        for covariate in self._schema.covariates:
            own = design[:, start : start + covariate.n_terms]
            if np.isnan(own).any():
                own[np.isnan(own[:, 0])] = covariate.encode(pl.Series([None], dtype=pl.Float64))
            start += covariate.n_terms
        return design


def as_series(column: Column, name: str) -> pl.Series:
    return pl.Series(name, column) if isinstance(column, np.ndarray) else column


def _holds_floats(column: Column) -> bool:
    return isinstance(column, np.ndarray) or column.dtype.is_float()


def as_plain_numbers(column: pl.Series, dtypes: tuple[type[pl.DataType], ...]) -> pl.Series:
    """Text that is all numbers of one of these types as those numbers, which are far quicker to read."""
    for dtype in dtypes if isinstance(column.dtype, pl.String) else ():
        numbers = column.cast(dtype, strict=False)
        if numbers.null_count() == column.null_count():
            return numbers
    return column

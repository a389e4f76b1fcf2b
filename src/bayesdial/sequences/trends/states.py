"""The trend states of one feature, and its summaries: the share of a window spent in each.

A *view* is the feature's level, or its rise or bend over one scale of time. A trend state is "this view is
above this cut". The summaries are numbered as the cells of an array [view, cut, window].
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.states.encoding import StateEncoding
from bayesdial.sequences.states.schema import find_column
from bayesdial.sequences.trends import kernels
from bayesdial.tables.columns.angles import angle_values

CUT_QUANTILES = np.array([0.02, *np.arange(1, 8) / 8, 0.98])
BAND_QUANTILES = np.array([0.1, 0.5, 0.9])
# The whole, its halves and its quarters, and those shifted by half their width: start and end, in eighths.
_WINDOWS = np.array(
    [(start, start + width) for width in (8, 4, 2) for start in range(0, 8 - width + 1, width // 2)]
)
_MOST_BAND_POINTS = 100
_MOST_POINTS = 2**18


@dataclass(frozen=True)
class Grid:
    """Evenly spaced ages, from a sequence's first row up to the usual length."""

    step: float
    points: int

    @classmethod
    def spanning(cls, length: float, step: float) -> Self:
        step = max(step, length / (_MOST_POINTS - 1))
        return cls(step, math.floor(length / step + kernels.ON_GRID) + 1)

    @property
    def n_views(self) -> int:
        """The level, and two views for each scale from one step up to a quarter of the length."""
        return 1 + 2 * max(1, (self.points // 4).bit_length())

    @cached_property
    def windows(self) -> np.ndarray:
        """Each window's first point and its end [window, 2]."""
        return np.asarray(_WINDOWS * self.points // 8)

    @property
    def band_points(self) -> np.ndarray:
        """The points at which the usual band is kept."""
        return np.linspace(0, self.points - 1, min(self.points, _MOST_BAND_POINTS)).round().astype(int)


class TrendSummary(NamedTuple):
    """What one summary measures, in the user's units. `start` and `end` are ages."""

    kind: str
    scale: float
    cut: float
    start: float
    end: float


@dataclass(frozen=True, eq=False)
class TrendStates:
    """The trend states of the feature `node`.

    Attributes:
        cuts: [view, cut].
        bands: The `BAND_QUANTILES` of the training signals of each class [label state, quantile, band point].
    """

    node: int
    feature: StateEncoding
    grid: Grid
    cuts: np.ndarray
    bands: np.ndarray

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.cuts), len(CUT_QUANTILES), len(_WINDOWS)

    def distinct_columns(self, reach: int) -> np.ndarray:
        """The summaries that differ from each other when no more than `reach` points are seen."""
        windows = self.grid.windows.clip(max=reach)
        distinct = np.zeros(len(windows), bool)
        distinct[np.unique(windows, axis=0, return_index=True)[1]] = True
        distinct &= windows[:, 0] < windows[:, 1]
        new_cut = np.diff(self.cuts, prepend=-np.inf) > 0
        return np.flatnonzero(new_cut[:, :, None] & distinct)

    def shares(self, cases: Cases, columns: np.ndarray) -> np.ndarray:
        """Some summaries [case, column]; NaN where a case has not reached the window, or has no reading."""
        return self.shares_at(cases, self.places_of(columns))

    @staticmethod
    def places_of(columns: np.ndarray) -> np.ndarray:
        """Each summary's trend state, and the first and last border of its window [3, column]."""
        state, window = np.divmod(columns, len(_WINDOWS))
        return np.array([state, *_WINDOWS[window].T])

    def shares_at(self, cases: Cases, places: np.ndarray, kept: kernels.Kept | None = None) -> np.ndarray:
        """`shares`, given the `places_of` the columns and, if the cases have a past, what is `kept` of it."""
        rows = np.ascontiguousarray(cases.data.times), self.values_in(cases), cases.data.offsets
        memory = self.blank_memory(0) if kept is None else kept
        return kernels.window_shares(*rows, memory, self._spacing, self.cuts, cases.ends, places)

    def values_in(self, cases: Cases) -> np.ndarray:
        """The feature's numbers [row]."""
        return readings(self.feature, cases) if cases.numbers is None else cases.numbers[self.node]

    @cached_property
    def _spacing(self) -> kernels.Spacing:
        return self.grid.step, float(self.feature.period or 0), self.grid.points

    def blank_memory(self, count: int, *axes: int) -> kernels.Kept:
        """Room for so many sequences that have had no row. Further `axes` come after that of the slots."""
        shape, points = (count, *axes), self.grid.points
        tracks = np.full((*shape, kernels.HEADER + points), np.nan)
        counts = np.zeros((*shape, kernels.EIGHTHS + 1, self.cuts.size), np.min_scalar_type(points))
        return tracks, counts, np.arange(count)

    def describe(self, column: int) -> TrendSummary:
        view, cut, window = map(int, np.unravel_index(column, self.shape))
        kind = "level" if view == 0 else ("bend", "rise")[view % 2]
        scale = 0 if view == 0 else 2 ** ((view - 1) // 2)
        (first, end), step = self.grid.windows[window].tolist(), self.grid.step
        return TrendSummary(kind, scale * step, float(self.cuts[view, cut]), first * step, (end - 1) * step)

    def to_dict(self) -> dict[str, Any]:
        grid = {"step": self.grid.step, "points": self.grid.points}
        return {"node": self.node, **grid, "cuts": self.cuts, "bands": self.bands}

    @classmethod
    def from_dict(cls, data: dict[str, Any], features: tuple[StateEncoding, ...], label_states: int) -> Self:
        node, grid = range(len(features)).index(data["node"]), Grid(float(data["step"]), int(data["points"]))
        if not (features[node].is_cut and 0 < grid.step < math.inf and 1 < grid.points <= _MOST_POINTS):
            raise ValueError("its trend states do not fit its features")
        cuts = np.array(data["cuts"], float).reshape(grid.n_views, len(CUT_QUANTILES))
        bands = np.array(data["bands"], float).reshape(
            label_states, len(BAND_QUANTILES), len(grid.band_points)
        )
        if not (np.isfinite(cuts).all() and np.isfinite(bands).all()):
            raise ValueError("its trend states hold impossible numbers")
        return cls(node, features[node], grid, cuts, bands)


def readings(feature: StateEncoding, cases: Cases) -> np.ndarray:
    """A feature's numbers [row], with NaN in its gaps."""
    assert cases.frame is not None, "trend states need the cases' numbers"
    column = find_column(cases.frame, feature.name, "feature")
    if feature.period is not None:
        return np.array(angle_values(column, feature.period))
    numeric = column if column.dtype.is_numeric() or column.dtype == pl.Boolean else column.cast(pl.String)
    return numeric.cast(pl.Float64).to_numpy(writable=True)


def signals_of(feature: StateEncoding, grid: Grid, cases: Cases, sequences: np.ndarray) -> np.ndarray:
    """A feature's values [sequence, point] in some sequences."""
    times, values, offsets = np.array(cases.data.times), readings(feature, cases), cases.data.offsets
    spacing, signals = (
        (grid.step, float(feature.period or 0), grid.points),
        np.empty((len(sequences), grid.points)),
    )
    for signal, sequence in zip(signals, sequences, strict=True):
        rows = slice(offsets[sequence], offsets[sequence + 1])
        signal[:] = kernels.on_grid(times[rows], values[rows], spacing)
    return signals

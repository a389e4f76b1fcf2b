"""What is remembered of all features' trend states, for sequences that go on.

The features share two tables, so that a row costs one call of a kernel and not one for each feature.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesdial.sequences.counting.cases import Cases, Memory, MemoryKey
from bayesdial.sequences.trends import kernels
from bayesdial.sequences.trends.states import Grid, TrendStates

TRACKS, _COUNTS = ("trend tracks", -1), ("trend counts", -1)


@dataclass(frozen=True, eq=False)
class TrendTracks:
    """Keeps tracks [slot, signal, track] and counts [slot, signal, border, (view, cut)]; see `kernels`.

    Attributes:
        signals: The trend states of some features, all on one grid.
    """

    signals: tuple[TrendStates, ...]

    @property
    def grid(self) -> Grid:
        return self.signals[0].grid

    def place_of(self, states: TrendStates) -> int:
        return self.signals.index(states)

    def remember(self, cases: Cases) -> dict[MemoryKey, np.ndarray]:
        """Each sequence's tracks and counts. Those that `cases.past` has are brought up to date in place."""
        memory = self.kept_in(cases.past) if cases.past else self._blank_memory(len(cases.data))
        values = np.array([states.values_in(cases) for states in self.signals])
        times, grid = np.ascontiguousarray(cases.data.times), (self.grid.step, self.grid.points)
        kernels.advance(times, values, cases.data.offsets, memory, grid, self._periods, self._cuts)
        return {} if cases.past else {TRACKS: memory[0], _COUNTS: memory[1]}

    def kept_in(self, past: Memory) -> kernels.Kept:
        return past.tables[TRACKS], past.tables[_COUNTS], past.slots

    def of_one(self, states: TrendStates, past: Memory) -> kernels.Kept:
        """One feature's part, as tables in which each signal of each sequence has a slot of its own."""
        tracks, counts, slots = self.kept_in(past)
        own_slots = slots * len(self.signals) + self.place_of(states)
        return tracks.reshape(-1, tracks.shape[2]), counts.reshape(-1, *counts.shape[2:]), own_slots

    @cached_property
    def _periods(self) -> np.ndarray:
        return np.array([states.feature.period or 0 for states in self.signals], float)

    @cached_property
    def _cuts(self) -> np.ndarray:
        return np.array([states.cuts for states in self.signals])

    def _blank_memory(self, count: int) -> kernels.Kept:
        return self.signals[0].blank_memory(count, len(self.signals))

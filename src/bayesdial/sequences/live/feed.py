"""Sort interleaved rows by sequence, leave out the late ones, and fill empty cells."""

from dataclasses import dataclass

import numpy as np

from bayesdial.runtime.compiled import kernel
from bayesdial.sequences.live.intake import LiveBatch
from bayesdial.sequences.live.slots import Slots
from bayesdial.tables.columns.durations import SECONDS_IN
from bayesdial.tables.timing.clock import TIME_KINDS

_KIND, _FIRST_TICK, _ORIGIN = ("kind of time", -1), ("first tick", -1), ("first time", -1)
_TIME, _CELLS = ("last time", -1), ("last cells", -1)
# The place in its batch of a row that an earlier batch brought, or that was made up.
NO_PLACE = -1


@dataclass(frozen=True, eq=False)
class Stretches:
    """A stretch of rows for each of some sequences. If one has earlier rows, it begins with the last of them.

    Attributes:
        keys: [sequence].
        is_new: Whether the stretch begins its sequence [sequence].
        origins: The time at which each sequence began [sequence].
        offsets: Stretch i is the rows from `offsets[i]` up to `offsets[i + 1]`.
        times: In the model's unit [row].
        cells: [column, row].
        places: Where each row stood in its batch [row], or `NO_PLACE`.
    """

    keys: list[str]
    is_new: np.ndarray
    origins: np.ndarray
    offsets: np.ndarray
    times: np.ndarray
    cells: np.ndarray
    places: np.ndarray

    @property
    def lasts(self) -> np.ndarray:
        """Each stretch's last row [sequence]."""
        return np.asarray(self.offsets[1:] - 1)


class Feed:
    """Keeps the last row of each open sequence."""

    def __init__(self, width: int, carries: bool, unit: str | None) -> None:
        whole, number = np.zeros(1, np.int64), np.zeros(1)
        tables = {_KIND: whole, _FIRST_TICK: whole, _ORIGIN: number, _TIME: number}
        self.slots = Slots(tables | {_CELLS: np.zeros((1, width))})
        self._carries = carries
        per_unit = 1.0 if unit is None else SECONDS_IN[unit] * 1e9
        self._ticks_per_unit = np.array([1.0 if "numbers" in kind else per_unit for kind in TIME_KINDS])

    def add(self, batch: LiveBatch) -> tuple[Stretches, dict[int, str]]:
        """The stretches of the open sequences that a batch names, and why it refuses some rows, by place."""
        rows, named = batch.rows, batch.keys
        keys = [key for key in dict.fromkeys(named) if key is not None]
        if batch.faults:
            named = [named[place] for place in rows.places]
            # A bad row opens no sequence.
            with_rows = set(named)
            keys = [key for key in keys if key in with_rows or key in self.slots]
        number_of: dict[str | None, int] = {key: number for number, key in enumerate(keys)}
        owners = np.array([number_of[key] for key in named], np.int64)
        memory, is_new = self.slots.take(keys)
        tables = self.slots.tables
        taken, offsets, times, cells, sources = _arrange(
            (owners, rows.kinds, np.array(rows.times), np.array(rows.ticks), rows.cells),
            (tables[_KIND], tables[_FIRST_TICK], tables[_ORIGIN], tables[_TIME], tables[_CELLS]),
            memory.slots,
            is_new,
            self._ticks_per_unit,
            self._carries,
        )
        faults = {}
        for row in (~taken).nonzero()[0].tolist():
            kind, own = tables[_KIND][memory.slots[owners[row]]], rows.kinds[row]
            faults[int(rows.places[row])] = (
                "It is late: its sequence has had a row with a later time. Send a sequence's rows in order, "
                "or finish it before its id is used again."
                if kind == own
                else f"Its time is among {TIME_KINDS[own]}, but its sequence has {TIME_KINDS[kind]}. "
                "Write all times in one way."
            )
        places = np.append(rows.places, NO_PLACE)[sources]
        return Stretches(keys, is_new, memory[_ORIGIN], offsets, times, cells, places), faults

    def last_rows(self, keys: list[str]) -> Stretches:
        """Stretches of one row, for some open sequences."""
        memory, is_new = self.slots.take(keys)
        offsets, places = np.arange(len(keys) + 1), np.full(len(keys), NO_PLACE)
        return Stretches(
            keys, is_new, memory[_ORIGIN], offsets, memory[_TIME], memory[_CELLS].T.copy(), places
        )


@kernel
def _arrange(
    rows: tuple[np.ndarray, ...],
    kept: tuple[np.ndarray, ...],
    slots: np.ndarray,
    is_new: np.ndarray,
    ticks_per_unit: np.ndarray,
    carries: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Go through the `rows` as they came, and bring what is `kept` of each sequence up to date.

    Returns whether each row was taken [row], and the stretches' offsets, times and cells. Last comes the
    row from which each of their rows came, or -1. `slots` and `is_new` are [sequence].
    """
    owners, kinds, times, ticks, cells = rows
    kept_kinds, first_ticks, origins, last_times, last_cells = kept
    taken, lengths, latest = (
        np.zeros(len(owners), np.bool_),
        np.zeros(len(slots), np.int64),
        np.empty(len(slots)),
    )
    for sequence, slot in enumerate(slots):
        if not is_new[sequence]:
            lengths[sequence], latest[sequence] = 1, last_times[slot]
    for row, sequence in enumerate(owners):
        slot = slots[sequence]
        if lengths[sequence] == 0:
            kept_kinds[slot], first_ticks[slot], origins[slot] = kinds[row], ticks[row], times[row]
            latest[sequence], last_cells[slot] = times[row], np.nan
        times[row] += (ticks[row] - first_ticks[slot]) / ticks_per_unit[kinds[row]]
        if kinds[row] == kept_kinds[slot] and times[row] >= latest[sequence]:
            taken[row], latest[sequence] = True, times[row]
            lengths[sequence] += 1

    offsets = np.zeros(len(slots) + 1, np.int64)
    for sequence, length in enumerate(lengths):
        offsets[sequence + 1] = offsets[sequence] + length
    sources, next_free = np.full(offsets[-1], -1), offsets.copy()
    for row, sequence in enumerate(owners):
        if taken[row]:
            sources[next_free[sequence] + (0 if is_new[sequence] else 1)] = row
            next_free[sequence] += 1

    new_times, new_cells = np.empty(len(sources)), np.empty((len(cells), len(sources)))
    for sequence, slot in enumerate(slots):
        for place in range(offsets[sequence], offsets[sequence + 1]):
            row = sources[place]
            if row >= 0:
                last_times[slot] = times[row]
            new_times[place] = last_times[slot]
            for column in range(len(cells)):
                if row >= 0 and not (carries and np.isnan(cells[column, row])):
                    last_cells[slot, column] = cells[column, row]
                new_cells[column, place] = last_cells[slot, column]
    return taken, offsets, new_times, new_cells, sources

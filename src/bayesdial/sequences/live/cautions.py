"""Warn, once for each kind, of live data that is unlike the training data."""

import numpy as np

from bayesdial.errors import warn
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.counting.contradictions import report_contradictions, restricted_features
from bayesdial.sequences.counting.requests import every_jump
from bayesdial.sequences.fitted.classifier import FittedClassifier
from bayesdial.sequences.inference import unseen
from bayesdial.sequences.live.cells import CellCoder
from bayesdial.sequences.live.feed import Stretches
from bayesdial.sequences.live.intake import LiveBatch
from bayesdial.tables.table import listing, shown

# The share of values outside their training range is judged over this many rows, or a batch if it has more.
_ROWS_FOR_RANGES = 100


class Cautions:
    """The warnings that a prediction gives, for rows that come a few at a time."""

    def __init__(self, fitted: FittedClassifier, coder: CellCoder) -> None:
        self._fitted, self._coder = fitted, coder
        self._given: set[tuple[str, str]] = set()
        bounds = [fitted.ranges.bounds(feature.name) for feature in coder.features]
        self._low, self._high = np.array(bounds).reshape(-1, 2).T[:, :, None]
        self._pending: list[np.ndarray] = []
        # The first batch is judged at once.
        self._rows_to_go = 1
        possible = fitted.network.possible_changes
        # The added row and column are for an unseen state, of which nothing is known.
        self._ruled_out = {
            node: np.pad(every_jump(len(possible[node])) & ~possible[node], (0, 1))
            for node in restricted_features(possible)
            if node in coder.nodes
        }
        self._had_columns: set[str] = set()
        self._were_complete = [place for place, own in enumerate(coder.features) if None not in own.values]
        # The refinement weighs a running sequence's evidence by its number of rows.
        self._counts_rows = len(fitted.predictor.stages) > 2

    def check_batch(self, batch: LiveBatch) -> None:
        new = {name: [value] for name, value in batch.unseen.items() if self._is_first("unseen", name)}
        unseen.report(new, unseen.NO_EVIDENCE)
        if len(batch.rows.places) == 0:
            return
        if len(self._had_columns) < len(self._coder.names):
            self._had_columns |= set(self._coder.names) - set(batch.absent)
            never = [name for name in batch.absent if name not in self._had_columns]
            if never := [name for name in never if self._is_first("absent", name)]:
                warn(f"No row so far has {listing(never)}, which the model needs. Check the names.")
        self._pending.append(batch.rows.cells[: len(self._low)])
        self._rows_to_go -= len(batch.rows.places)
        if self._rows_to_go <= 0:
            self.check_ranges()

    def check_rows(self, stretches: Stretches) -> None:
        """Look for cells that no earlier row could fill, and for rows that came twice."""
        cells, times = stretches.cells, stretches.times
        if (is_empty := np.isnan(cells)).any():
            names = [self._coder.names[place] for place in self._were_complete if is_empty[place].any()]
            new = {name: [None] for name in names if self._is_first("missing", name)}
            unseen.report(new, unseen.NO_EVIDENCE)
        ties = np.flatnonzero(times[1:] == times[:-1]) + 1
        if not (self._counts_rows and len(ties)):
            return
        ties = np.setdiff1d(ties, stretches.offsets)
        is_same = (cells[:, ties] == cells[:, ties - 1]) | (is_empty[:, ties] & is_empty[:, ties - 1])
        repeats = ties[is_same.all(axis=0)]
        if len(repeats) and self._is_first("repeat", ""):
            key = stretches.keys[int(stretches.offsets.searchsorted(repeats[0], "right")) - 1]
            warn(
                f"Some sequences, such as {shown(key)}, have the same row twice, at the same time. Both "
                "count, as in a file, which can make beliefs too confident. Send each row once."
            )

    def check_ranges(self) -> None:
        """Judge the rows that came since the last time."""
        if not self._pending:
            return
        cells, self._pending, self._rows_to_go = np.hstack(self._pending), [], _ROWS_FOR_RANGES
        outside = np.count_nonzero((cells < self._low) | (cells > self._high), axis=1)
        shares = {
            self._coder.names[place]: outside[place] / np.count_nonzero(~np.isnan(cells[place]))
            for place in outside.nonzero()[0]
            if ("range", self._coder.names[place]) not in self._given
        }
        self._given |= {("range", name) for name in self._fitted.ranges.warn_of(shares)}

    def check_course(self, stretches: Stretches, cases: Cases, finished: np.ndarray | bool = False) -> None:
        """Look at the changes and the timing of stretches, as whole `cases`. `finished` is [sequence]."""
        for node, is_ruled_out in self._ruled_out.items():
            codes = self._coder.states(node, stretches.cells[self._coder.nodes.index(node)])
            found = np.append(False, is_ruled_out[codes[:-1], codes[1:]])
            found[stretches.offsets[:-1]] = False
            feature = self._fitted.schema.features[node]
            if found.any() and self._is_first("change", feature.name):
                row = int(found.argmax())
                before, after = (feature.states[code] for code in codes[row - 1 : row + 1])
                key = stretches.keys[int(stretches.offsets.searchsorted(row, "right")) - 1]
                report_contradictions([f"{feature.name!r} goes from {before!r} to {after!r} in {shown(key)}"])
        if self._fitted.timing is None or not stretches.keys:
            return
        times, starts = stretches.times, stretches.offsets[:-1]
        steps = np.empty(len(times))
        steps[1:], steps[starts] = times[1:] - times[:-1], 0.0
        longest_steps = np.maximum.reduceat(steps, starts)
        faults = self._fitted.timing.faults(cases.ages, longest_steps, cases.rows_seen - 1, finished)
        for words, unlike in faults.items():
            if unlike.any() and self._is_first("timing", words):
                key, fault = stretches.keys[unlike.argmax()], words.partition(";")[0]
                warn(
                    f"Some sequences, such as {shown(key)}, {fault}. Beliefs may be confident and wrong. "
                    "Check the unit of time, and cut an endless recording into windows as long as the "
                    "training sequences."
                )

    def _is_first(self, kind: str, subject: str) -> bool:
        is_first = (kind, subject) not in self._given
        self._given.add((kind, subject))
        return is_first

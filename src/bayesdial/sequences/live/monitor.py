"""Follow many sequences while their rows arrive."""

import hashlib
import json
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn, warn_of, warnings_held
from bayesdial.output import OutputChoice, table_output
from bayesdial.sequences.fitted.classifier import FittedClassifier
from bayesdial.sequences.live import windows
from bayesdial.sequences.live.beliefs import Beliefs
from bayesdial.sequences.live.cautions import Cautions
from bayesdial.sequences.live.cells import CellCoder
from bayesdial.sequences.live.feed import NO_PLACE, Feed, Stretches
from bayesdial.sequences.live.intake import UNNAMED, Intake, LiveBatch, keys_of
from bayesdial.sequences.reading.layouts.stream import WINDOW, WindowSpacing
from bayesdial.sequences.results.frames import PredictionColumns
from bayesdial.storage.model_file import damage_reported, read_model, write_model
from bayesdial.tables.columns.cells import exact_integers
from bayesdial.tables.frames import to_frame
from bayesdial.tables.missing_codes import merged_codes
from bayesdial.tables.table import shown
from bayesdial.tables.timing.keywords import flag

# The topic of the warning about rows that are left out.
REJECTED_ROWS = "rejected rows"
_KIND = "Monitor"
_REJECTED = {"row": pl.Int64, "id": pl.String, "reason": pl.String}


class Monitor(OutputChoice):
    """Takes rows of interleaved sequences as they come, and gives each one's current belief.

    `CTBNClassifier.monitor` makes one, and describes the arguments. Use it from one thread at a time.

    Attributes:
        has_windows: It cuts each sequence into windows, and its answers are about those.
        last_id: The id of the last row that it was given, as text.
    """

    def __init__(
        self,
        fitted: FittedClassifier,
        *,
        id: str | None = None,
        time: str | None = None,
        window: Any = None,
        stride: Any = None,
        state: str | os.PathLike[str] | None = None,
        na: Any = None,
        day_first: bool | None = None,
        time_zone: str | None = None,
    ) -> None:
        fitted.warn_if_only_for_finished()
        given = {"day_first": day_first, "time_zone": time_zone}
        reading = {**fitted.training.reading, **{key: own for key, own in given.items() if own is not None}}
        reading["na"] = merged_codes(reading.get("na"), na)
        coder = CellCoder(fitted, reading)
        if window is None:
            window, stride = reading.get("window"), reading.get("stride") if stride is None else stride
        self.has_windows = window is not None and window is not False
        if stride is not None and not self.has_windows:
            raise DataError(f"A stride is the step from one window to the next. Give {flag('window')} too.")
        if "window" in reading and not self.has_windows:
            reading["id"] = WINDOW
        self._fitted, self._intake = fitted, Intake(coder, reading, id, time, self.has_windows)
        self._spacing = None
        if self.has_windows:
            length = self._intake.length(window, "window")
            self._spacing = WindowSpacing(
                length, length if stride is None else self._intake.length(stride, "stride")
            )
        self._feed = Feed(coder.width, coder.carries, fitted.training.time_unit)
        self._beliefs, self._cautions = Beliefs(fitted.predictor, coder), Cautions(fitted, coder)
        self._columns = PredictionColumns(fitted.schema)
        self._rejected: list[tuple[int, str | None, str]] = []
        self.last_id: str | None = None
        if state is not None:
            self._resume(state)

    @property
    def has_ids(self) -> bool:
        """Do rows name their sequence? Those of one endless recording need not."""
        return bool(self._intake.has_ids)

    @property
    def open_ids(self) -> list[str]:
        """The ids of the sequences that have begun and are not finished, as text."""
        return self._feed.slots.keys

    @property
    @table_output
    def rejected(self) -> pl.DataFrame:
        """The rows that the last `update` left out: row (its place there, from 0), id and reason."""
        return pl.DataFrame(self._rejected, _REJECTED, orient="row")

    @table_output
    def update(self, rows: Any, *, every_row: bool = False) -> pl.DataFrame:
        """Take in rows, and return `predict_table` for their sequences, which count as still running.

        `rows` is a frame, a dict of columns, one row as a dict, or a list of such rows. A row that is late or
        cannot be read is left out with a warning, and listed in `rejected`.

        With `every_row`, the answer is the belief after each row that was taken, with its "time" as given.
        With windows, it has the columns "window", "time" and "finished": a line for each window that these
        rows have ended, and one for the oldest window that still runs.
        """
        with warnings_held() as held:
            batch = self._intake.read(rows)
            self.last_id = batch.keys[-1] if batch.keys else self.last_id
            stretches, late = self._feed.add(batch)
            self._report(batch, batch.faults | late)
            self._cautions.check_batch(batch)
            self._cautions.check_rows(stretches)
            if self._spacing is None:
                answer = self._update_sequences(batch, stretches, every_row)
            else:
                answer = self._update_windows(batch, stretches, self._spacing, every_row)
        # Warnings come last, since one may be raised as an error and must not stop the work half way.
        warn_of(held)
        return answer

    @table_output
    def finish(self, id: Any = None) -> pl.DataFrame:
        """End a sequence, or a list of them, or with None all. Return `predict_table` for them.

        They are forgotten, so a later row with the same id begins a new sequence.
        """
        ids = self._ids_to_finish(id)
        keys = [UNNAMED if key is None and not self._intake.has_ids else str(key) for key in keys_of(ids)]
        for key in keys:
            if key not in self._feed.slots:
                raise DataError(
                    f"No sequence {shown(key)} is open: it has had no row, or is finished already."
                )
        if len(set(keys)) < len(keys):
            raise DataError("The ids to finish name a sequence twice. Give each once.")
        with warnings_held() as held:
            last = self._feed.last_rows(keys)
            self._feed.slots.release(keys)
            self._cautions.check_ranges()
            if self._spacing is None:
                answer = self._table([ids], self._end(last, np.ones(len(keys), bool)))
            else:
                answer = self._end_windows(ids, windows.cut(last, self._spacing))
        warn_of(held)
        return answer

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the open sequences as JSON, whole or not at all. `model.monitor(state=path)` goes on."""
        slots = {"feed": self._feed.slots.to_dict(), "beliefs": self._beliefs.slots.to_dict()}
        write_model(path, _KIND, {**self._identity(), "has_ids": self._intake.has_ids, **slots})

    def __repr__(self) -> str:
        return f"Monitor({len(self.open_ids):,} open sequences)"

    def _update_sequences(self, batch: LiveBatch, stretches: Stretches, every_row: bool) -> pl.DataFrame:
        assert batch.ids is not None
        cases = self._beliefs.open(stretches)
        self._cautions.check_course(stretches, cases)
        # If each row is of a sequence of its own, the belief after it is that sequence's latest.
        one_row_each = stretches.keys == batch.keys and not self._rejected
        if one_row_each or not every_row:
            answers = self._beliefs.answers(self._beliefs.move_on(stretches, cases))
            times = [batch.times.alias("time")] if every_row else []
            return self._table([_ids_of(batch, batch.ids, stretches.keys), *times], answers)
        new = np.flatnonzero(stretches.places != NO_PLACE)
        answers, order = self._beliefs.answers(cases.up_to(new)), np.argsort(stretches.places[new])
        self._beliefs.move_on(stretches, cases)
        places = stretches.places[new[order]]
        keys = [batch.ids.gather(places), batch.times.gather(places).alias("time")]
        return self._table(keys, [own[order] for own in answers])

    def _update_windows(
        self, batch: LiveBatch, recordings: Stretches, spacing: WindowSpacing, every_row: bool
    ) -> pl.DataFrame:
        cut = windows.cut(recordings, spacing)
        own, is_closed = cut.stretches, cut.closed_by != NO_PLACE
        rows = cut.leading
        if not every_row:
            rows = rows[np.isin(own.places[rows], recordings.places[recordings.lasts])]
        cases = self._beliefs.open(own)
        self._cautions.check_course(own, cases, is_closed)
        closed, running = cases.up_to(own.lasts[is_closed], finished=True), cases.up_to(rows)
        answers = zip(self._beliefs.answers(closed), self._beliefs.answers(running), strict=True)
        self._beliefs.move_on(own, cases)
        self._beliefs.slots.release(own.keys[window] for window in closed.owners)

        places = np.append(cut.closed_by[is_closed], own.places[rows])
        order = np.argsort(places, kind="stable")
        ids = None if batch.ids is None else batch.ids.gather(places[order])
        chosen, times = np.append(closed.owners, running.owners)[order], batch.times.gather(places[order])
        names = self._window_columns(cut, chosen, ids, times.alias("time"), order < len(closed))
        return self._table(names, [np.concatenate(pair)[order] for pair in answers])

    def _end_windows(self, ids: pl.Series, cut: windows.LiveWindows) -> pl.DataFrame:
        """Answer for each recording's oldest window. The younger ones hold nothing that it lacks."""
        is_oldest = np.diff(cut.recordings, prepend=-1) > 0
        answers, chosen = self._end(cut.stretches, is_oldest), np.flatnonzero(is_oldest)
        own_ids, no_times = ids.gather(cut.recordings[chosen]), pl.Series("time", [None] * len(chosen))
        return self._table(self._window_columns(cut, chosen, own_ids, no_times, is_oldest[chosen]), answers)

    def _window_columns(
        self,
        cut: windows.LiveWindows,
        chosen: np.ndarray,
        ids: pl.Series | None,
        times: pl.Series,
        finished: np.ndarray,
    ) -> list[pl.Series]:
        """What stands before the beliefs on the `chosen` windows, which are named as in `read_sequences`."""
        rest = [times, pl.Series("finished", finished, pl.Boolean)]
        if ids is None or not self._intake.has_ids:
            return [pl.Series(WINDOW, cut.numbers[chosen]), *rest]
        return [ids, pl.Series(WINDOW, [cut.stretches.keys[window] for window in chosen], pl.String), *rest]

    def _end(self, last: Stretches, answered: np.ndarray) -> list[np.ndarray]:
        """Forget some sequences, and give the final answers for those that are marked [sequence]."""
        cases = self._beliefs.open(last)
        self._cautions.check_course(last, cases, answered)
        answers = self._beliefs.answers(cases.up_to(last.lasts[answered], finished=True))
        self._beliefs.slots.release(last.keys)
        return answers

    def _ids_to_finish(self, given: Any) -> pl.Series:
        if given is None:
            ids = exact_integers(pl.Series(self.open_ids, dtype=pl.String))
        else:
            several = isinstance(given, Iterable) and not isinstance(given, str)
            ids = to_frame({"id": list(given) if several else [given]}).to_series()
        return ids.alias(self._intake.id_name)

    def _table(self, keys: list[pl.Series], answers: list[np.ndarray]) -> pl.DataFrame:
        best, probability, *marginals = answers
        return self._columns.frame(keys, best, probability, marginals)

    def _report(self, batch: LiveBatch, faults: dict[int, str]) -> None:
        self._rejected = [(place, batch.keys[place] or None, faults[place]) for place in sorted(faults)]
        if self._rejected:
            place, key, reason = self._rejected[0]
            more = f" So are {len(faults) - 1:,} more rows; see `rejected`." if len(faults) > 1 else ""
            whose = "" if key is None else f", of the sequence {shown(key)},"
            warn(f"Row {place} of this batch{whose} is left out. {reason}{more}", REJECTED_ROWS)

    def _identity(self) -> dict[str, Any]:
        """All that the state depends on. A model's weights are not part of it."""
        fitted, digest = self._fitted, hashlib.sha256()
        trends = {} if fitted.refinement is None else fitted.refinement.trends
        tables = sorted(self._beliefs.slots.tables)
        described = [fitted.schema.to_dict(), fitted.parents, fitted.training.time_unit, tables]
        digest.update(json.dumps(described, sort_keys=True, default=float).encode())
        grids = [[own.grid.step, *own.cuts.ravel()] for _, own in sorted(trends.items())]
        for numbers in (*fitted.network.rates, *fitted.network.tables, *fitted.network.effects, *grids):
            digest.update(np.asarray(numbers, "<f8").tobytes())
        spacing = self._spacing and [self._spacing.length, self._spacing.stride]
        return {"of_model": digest.hexdigest(), "windows": spacing}

    def _resume(self, path: str | os.PathLike[str]) -> None:
        kind, saved = read_model(path)
        if kind != _KIND:
            raise DataError(f"{path} holds a {kind}. Give a file that a monitor's `save` wrote.")
        own = self._identity()
        if saved.get("of_model") != own["of_model"]:
            raise DataError(
                f"{path} is the state of another model. Use that model, or begin without a state."
            )
        if saved.get("windows") != own["windows"]:
            raise DataError(
                f"{path} was saved with other windows. Give the same {flag('window')} and stride."
            )
        with damage_reported(path):
            self._feed.slots.restore(saved["feed"])
            self._beliefs.slots.restore(saved["beliefs"])
            self._intake.has_ids = saved["has_ids"]


def _ids_of(batch: LiveBatch, ids: pl.Series, keys: list[str]) -> pl.Series:
    """The ids of some of a batch's keys, as they were given."""
    if keys == batch.keys:
        return ids
    place_of = {key: place for place, key in enumerate(batch.keys)}
    return ids.gather(np.array([place_of[key] for key in keys], np.int64))

"""The latest sequences of a stream, from which a node that changes is learned again."""

import base64
import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from bayesdial.sequences.data.container import Sequences, offsets_of
from bayesdial.sequences.drift.detection import Batch
from bayesdial.sequences.drift.levels import FEWEST_SEQUENCES
from bayesdial.sequences.states.schema import Schema
from bayesdial.storage.model_file import finite_array

DEFAULT_MEMORY = 2000
MOST_CELLS = 2**24
_MOST_CHANGES = 1000
_FEWEST_REPEATS = 5


class Change(NamedTuple):
    """What `adapt` found in its call number `batch`, counted from 1."""

    batch: int
    node: str
    reason: str


@dataclass(frozen=True, eq=False)
class StreamMemory:
    """What `adapt` keeps between calls. A position counts the sequences that it was given before.

    Attributes:
        recent: The latest sequences, with columns that the model has not taken up too.
        end: The position after the last of them.
        since: For each node that has changed or is new, the position from which its data holds.
        arrivals: For each column that came later, its first position. Earlier rows hold a placeholder.
        next_review: The position at which there will be enough new data to learn again.
        refined: The positions (start, stop) that the refinement was fitted to; `fit` had those below 0.
        refinement_is_stale: Features have changed, come or gone since then.
        changes: The latest ones.
    """

    recent: Batch
    end: int
    refined: tuple[int, int]
    n_batches: int = 1
    since: Mapping[str, int] = field(default_factory=dict)
    arrivals: Mapping[str, int] = field(default_factory=dict)
    next_review: int = 0
    refinement_is_stale: bool = False
    changes: tuple[Change, ...] = ()

    @property
    def first(self) -> int:
        """The position of the oldest sequence that is kept."""
        return self.end - len(self.recent.sequences)

    def start_of(self, names: Iterable[str]) -> int:
        """The first position that is kept and that holds for all these nodes."""
        return max([self.first, *(self.since.get(name, 0) for name in names)])

    def starting_at(self, position: int) -> Batch:
        return self.recent.only(np.arange(position - self.first, len(self.recent.sequences)))

    def extended(self, batch: Batch, count: int) -> Self:
        """With a `batch` that is the last part of `count` new sequences. Its columns replace the old ones."""
        old, end = self.recent, self.end + count
        columns = batch.sequences.features
        new_columns = {name: self.end for name in columns if name not in old.sequences.features}
        return replace(
            self,
            recent=_joined(old, batch) if len(batch.sequences) == count else batch,
            end=end,
            n_batches=self.n_batches + 1,
            arrivals={name: at for name, at in self.arrivals.items() if name in columns} | new_columns,
        )

    def trimmed(self, memory: int) -> Self:
        sequences = self.recent.sequences
        return replace(
            self, recent=self.recent.only(latest(sequences.lengths, sequences.frame.width, memory))
        )

    def noting(self, reasons: Mapping[str, str]) -> Self:
        """With these nodes, and what happened to them, among the `changes`."""
        found = (Change(self.n_batches, node, reason) for node, reason in reasons.items())
        return replace(self, changes=(*self.changes, *found)[-_MOST_CHANGES:])

    def to_dict(self) -> dict[str, Any]:
        recent, rows = self.recent, io.BytesIO()
        recent.sequences.frame.write_parquet(rows, statistics=False)
        return vars(self) | {
            "recent": {
                "rows": base64.b64encode(rows.getvalue()).decode(),
                "times": recent.sequences.times,
                "lengths": recent.sequences.lengths,
                "labels": recent.labels,
                "weights": recent.weights,
                "groups": recent.groups,
            }
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], schema: Schema) -> Self:
        start, stop = map(int, data["refined"])
        stream = cls(
            _saved_batch(data["recent"], schema),
            int(data["end"]),
            (start, stop),
            int(data["n_batches"]),
            {name: int(at) for name, at in data["since"].items()},
            {name: int(at) for name, at in data["arrivals"].items()},
            int(data["next_review"]),
            bool(data["refinement_is_stale"]),
            tuple(Change(int(batch), str(node), str(reason)) for batch, node, reason in data["changes"]),
        )
        if stream.first < 0 or any(
            at >= stream.end for at in (*stream.since.values(), *stream.arrivals.values())
        ):
            raise ValueError("its recent sequences do not fit their positions")
        return stream


def latest(lengths: np.ndarray, n_columns: int, memory: int) -> np.ndarray:
    """The positions of the last sequences that fit in memory, given the `lengths` [sequence] of all."""
    room = np.searchsorted(lengths[::-1].cumsum() * n_columns, MOST_CELLS, "right")
    return np.arange(len(lengths))[-max(FEWEST_SEQUENCES, min(memory, int(room))) :]


def repeats(recent: Batch, batch: Batch) -> np.ndarray:
    """Which sequences of a batch [sequence] are among the `recent` ones, with the same columns and labels.

    Short sequences of few states are often alike by chance. But then the recent ones have twins among
    themselves, so matches count only if there are no twins, and chance would have made several.
    """
    if set(batch.sequences.features) != set(recent.sequences.features):
        return np.zeros(len(batch.sequences), bool)
    old, new = _fingerprints(recent), _fingerprints(batch)
    found = np.isin(new, old)
    has_twins = len(np.unique(old)) < len(old) or len(np.unique(new)) < len(new)
    twins_by_chance = found.mean() * (len(old) - 1) / 2
    return found & (not has_twins and min(found.sum(), twins_by_chance) >= _FEWEST_REPEATS)


def _fingerprints(batch: Batch) -> np.ndarray:
    """A hash [sequence] of the times, the cells and the labels."""
    assert batch.labels is not None
    sequences = batch.sequences
    columns = [sequences.times, *batch.labels.T.repeat(sequences.lengths, axis=1).astype(np.int64)]
    columns += [sequences.frame[name] for name in sorted(sequences.features)]
    rows = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
    return np.add.reduceat(rows.hash_rows().to_numpy(), sequences.offsets[:-1])


def bare_sequences(frame: pl.DataFrame, times: np.ndarray, lengths: np.ndarray) -> Sequences:
    """Sequences that hold nothing of their file, not even their ids."""
    return Sequences(frame, times, offsets_of(lengths), pl.Series("id", np.arange(len(lengths))))


def _joined(old: Batch, new: Batch) -> Batch:
    assert old.labels is not None and new.labels is not None
    before, after = old.sequences, new.sequences
    earlier = [
        before.frame[column.name]
        if column.name in before.features
        else column.new_from_index(0, len(before.times))
        for column in after.frame
    ]
    sequences = bare_sequences(
        pl.concat([pl.DataFrame(earlier), after.frame], how="vertical_relaxed", rechunk=True),
        np.concatenate([before.times, after.times]),
        np.concatenate([before.lengths, after.lengths]),
    )
    groups = np.concatenate([old.groups, new.groups + old.groups.max() + 1])
    return Batch(sequences, np.vstack([old.labels, new.labels]), np.append(old.weights, new.weights), groups)


def _saved_batch(saved: Mapping[str, Any], schema: Schema) -> Batch:
    try:
        frame = pl.read_parquet(io.BytesIO(base64.b64decode(saved["rows"])))
    except pl.exceptions.PolarsError as error:
        raise ValueError("its recent sequences cannot be read") from error
    lengths, groups = (finite_array(saved[key]).astype(np.intp) for key in ("lengths", "groups"))
    labels = finite_array(saved["labels"]).astype(np.intp).reshape(len(lengths), len(schema.labels))
    times, weights = finite_array(saved["times"]), finite_array(saved["weights"])
    sizes_agree = lengths.sum() == len(times) == frame.height and len(lengths) == len(weights) == len(groups)
    in_range = (
        lengths.min() > 0 and weights.min() > 0 and ((labels >= 0) & (labels < schema.label_sizes)).all()
    )
    if not (sizes_agree and in_range and all(feature.name in frame.columns for feature in schema.features)):
        raise ValueError("its recent sequences do not fit its features and labels")
    return Batch(bare_sequences(frame, times, lengths), labels, weights, groups)

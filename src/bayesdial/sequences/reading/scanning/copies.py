"""A batch as the scan read it, kept in a scratch file, so that its Parquet files need no second reading."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from bayesdial.errors import warn
from bayesdial.runtime.scratch import PutAside, ScratchFile, free_scratch_bytes, scratch_folder
from bayesdial.sequences.data.container import Sequences
from bayesdial.tables.origin import Origin

# Copies take at most this share of the free space, which leaves room for the change lists of a fit.
_SHARE_OF_DISK = 0.25
_NUMPY_TYPES = {
    *(pl.Int8, pl.Int16, pl.Int32, pl.Int64),
    *(pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64),
    *(pl.Float32, pl.Float64),
}


class _PackedFrame(NamedTuple):
    """Columns of numbers with no gaps as arrays of the narrowest type, and the `others` as Arrow bytes."""

    schema: pl.Schema
    numbers: dict[str, np.ndarray]
    others: np.ndarray

    @classmethod
    def of(cls, frame: pl.DataFrame) -> Self:
        numbers = {
            column.name: (column.shrink_dtype() if column.dtype.is_integer() else column).to_numpy()
            for column in frame
            if column.dtype.base_type() in _NUMPY_TYPES and not column.has_nulls()
        }
        others = frame[[name for name in frame.columns if name not in numbers]]
        written = others.write_ipc(None, compression="lz4").getvalue() if others.width else b""
        return cls(frame.schema, numbers, np.frombuffer(written, np.uint8))

    def unpacked(self) -> pl.DataFrame:
        columns = pl.read_ipc(self.others.tobytes()).to_dict() if len(self.others) else {}
        columns |= {name: pl.Series(name, own).cast(self.schema[name]) for name, own in self.numbers.items()}
        return pl.DataFrame({name: columns[name] for name in self.schema})


@dataclass(frozen=True, eq=False)
class BatchCopy:
    """What is put aside is the sequences without their frames, then the features and the filled cells."""

    _aside: PutAside[tuple[Sequences, _PackedFrame, _PackedFrame | None]]
    _time_unit: str | None = None
    _ticks_a_unit: int = 1

    @classmethod
    def of(cls, sequences: Sequences, scratch: ScratchFile) -> Self | None:
        """None, with a warning, if there is no room."""
        size = scratch.size + sequences.frame.estimated_size() + sequences.times.nbytes
        if size > _SHARE_OF_DISK * (scratch.size + free_scratch_bytes()):
            warn(
                f"{scratch_folder()} has too little room for a working copy of the data, so some files will "
                "be read several times. To speed that up, set TMPDIR to a folder with more space."
            )
            return None
        bare = replace(sequences, frame=pl.DataFrame(), filled=None, origin=Origin())
        filled = None if sequences.filled is None else _PackedFrame.of(sequences.filled)
        return cls(scratch.put((bare, _PackedFrame.of(sequences.frame), filled)))

    def in_unit(self, unit: str, ticks_a_unit: int) -> Self:
        """For a scan that could choose the unit of time only after it had read every batch."""
        return replace(self, _time_unit=unit, _ticks_a_unit=ticks_a_unit)

    def load(self) -> Sequences:
        bare, frame, filled = self._aside.get()
        if self._time_unit is not None:
            times, reading = bare.times / self._ticks_a_unit, {**bare.reading, "time_unit": self._time_unit}
            bare = replace(bare, times=times, time_unit=self._time_unit, reading=reading)
        return replace(bare, frame=frame.unpacked(), filled=None if filled is None else filled.unpacked())

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """Another process gets no copy, and reads the files."""
        return type(None), ()

"""Arrays with a row for each open sequence, whose rows are used again when sequences end."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bayesdial.sequences.counting.cases import Memory, MemoryKey

# The most cells in one saved array. The model file has a limit.
_CELLS_A_CHUNK = 2**24


class Slots:
    """Gives each key a slot, which is its row in all `tables` [slot, anything].

    `example` has one row of each table, and so gives their shapes and types.
    """

    def __init__(self, example: Mapping[MemoryKey, np.ndarray]) -> None:
        self.tables = {key: np.zeros_like(row) for key, row in example.items()}
        self._slot_of: dict[str, int] = {}
        self._free = [0]

    def __contains__(self, key: str) -> bool:
        return key in self._slot_of

    @property
    def keys(self) -> list[str]:
        return list(self._slot_of)

    def take(self, keys: Sequence[str]) -> tuple[Memory, np.ndarray]:
        """The rows of some distinct keys, and which are new [key]. The caller fills the new ones."""
        slots = np.array([self._slot_of.get(key, -1) for key in keys], np.int64)
        is_new = slots < 0
        for place in is_new.nonzero()[0].tolist():
            if not self._free:
                self._grow()
            slots[place] = self._slot_of[keys[place]] = self._free.pop()
        return Memory(self.tables, slots), is_new

    def release(self, keys: Iterable[str]) -> None:
        self._free += [self._slot_of.pop(key) for key in keys]

    def _grow(self) -> None:
        count = len(self._slot_of)
        more = count // 2 + 1
        for key, table in self.tables.items():
            self.tables[key] = np.concatenate([table, np.zeros((more, *table.shape[1:]), table.dtype)])
        self._free = list(range(count + more - 1, count - 1, -1))

    def to_dict(self) -> dict[str, Any]:
        memory, _ = self.take(self.keys)
        return {"keys": self.keys, "tables": {_name(key): _saved(memory[key]) for key in self.tables}}

    def restore(self, saved: Mapping[str, Any]) -> None:
        """Take in what `to_dict` gave, from slots with the same tables."""
        keys = [str(key) for key in saved["keys"]]
        if len(set(keys)) < len(keys):
            raise ValueError("it has a sequence twice")
        memory, _ = self.take(keys)
        for key, table in self.tables.items():
            cells = _restored(saved["tables"][_name(key)], table.dtype)
            memory[key] = cells.reshape(len(keys), *table.shape[1:])


def _name(key: MemoryKey) -> str:
    return f"{key[0]} {key[1]}"


def _saved(array: np.ndarray) -> list[dict[str, Any]]:
    """JSON has no NaN, and a packed array holds floats, which would round a large whole number."""
    if array.dtype == np.int64:
        return [{"cells": array.ravel().tolist()}]
    chunks = np.array_split(array.ravel(), array.size // _CELLS_A_CHUNK + 1)
    if array.dtype.kind != "f":
        return [{"cells": chunk} for chunk in chunks]
    return [{"cells": np.nan_to_num(chunk), "empty": np.isnan(chunk).astype(np.uint8)} for chunk in chunks]


def _restored(chunks: list[dict[str, Any]], dtype: np.dtype[Any]) -> np.ndarray:
    cells = np.concatenate([np.array(chunk["cells"], dtype) for chunk in chunks])
    if dtype.kind == "f":
        cells[np.concatenate([np.array(chunk["empty"], bool) for chunk in chunks])] = np.nan
    return cells

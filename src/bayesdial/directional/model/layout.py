"""Where each variable sits in an encoded row.

An encoded row is 1, then each variable in turn: a number takes one slot, standardised, and an angle
takes two, its cosine and its sine. A missing value is NaN in its slots.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_LEAST_VARIANCE = 1e-6
_MOST_CONCENTRATION = 1e6


@dataclass(frozen=True, eq=False)
class Layout:
    circular: np.ndarray  # (nodes,) bool
    steps: np.ndarray  # (nodes,) the rounding step in standard deviations or radians; 0 for none

    @property
    def n_nodes(self) -> int:
        return len(self.circular)

    @cached_property
    def width(self) -> int:
        return 1 + self.n_nodes + int(self.circular.sum())

    @cached_property
    def slots(self) -> np.ndarray:
        """Each node's first slot."""
        return np.cumsum(1 + self.circular, dtype=np.int64) - self.circular

    @cached_property
    def linear(self) -> np.ndarray:
        return np.flatnonzero(~self.circular)

    @cached_property
    def angles(self) -> np.ndarray:
        return np.flatnonzero(self.circular)

    @cached_property
    def least_variance(self) -> np.ndarray:
        """At this limit a cluster gains next to nothing by sitting on one rounded value."""
        return np.maximum(self.steps**2 / 4, _LEAST_VARIANCE)

    @cached_property
    def most_concentration(self) -> np.ndarray:
        return 1 / np.maximum(self.steps**2 / 4, 1 / _MOST_CONCENTRATION)

    @cached_property
    def slots_of(self) -> list[list[int]]:
        pairs = zip(self.slots.tolist(), self.circular.tolist(), strict=True)
        return [[slot, slot + 1] if circular else [slot] for slot, circular in pairs]

    def design(self, parents: Iterable[int]) -> list[int]:
        """The slots that a node with these parents is regressed on."""
        slots_of = self.slots_of
        return [0, *(slot for parent in sorted(parents) for slot in slots_of[parent])]

    def designs(self, parent_sets: Sequence[Iterable[int]]) -> tuple[np.ndarray, np.ndarray]:
        """Return several designs as rows padded with zeros, and their lengths."""
        designs = [self.design(parents) for parents in parent_sets]
        sizes = np.array([len(design) for design in designs], dtype=np.int64)
        padded = np.zeros((len(designs), sizes.max(initial=1)), dtype=np.int64)
        for row, design in zip(padded, designs, strict=True):
            row[: len(design)] = design
        return padded, sizes

    def embed(self, values: np.ndarray) -> np.ndarray:
        """Encode (rows, nodes) standardised numbers and radians."""
        rows = np.ones((len(values), self.width))
        rows[:, self.slots[self.linear]] = values[:, self.linear]
        rows[:, self.slots[self.angles]] = np.cos(values[:, self.angles])
        rows[:, self.slots[self.angles] + 1] = np.sin(values[:, self.angles])
        return rows

    def values(self, rows: np.ndarray) -> np.ndarray:
        """Undo `embed`. A mean of encoded rows gives means and mean directions."""
        values = rows[:, self.slots]
        values[:, self.angles] = np.angle(self.resultants(rows))
        return values

    def resultants(self, rows: np.ndarray) -> np.ndarray:
        """Return cos + i sin for each angle: (rows, angles)."""
        slots = self.slots[self.angles]
        return rows[:, slots] + 1j * rows[:, slots + 1]

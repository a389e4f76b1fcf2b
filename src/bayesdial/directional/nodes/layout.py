"""Where each column sits in an encoded row.

An encoded row is a 1, then each column's *slots* in turn. The column's kind decides what they hold: a
number takes one slot, standardised, and an angle takes two, its cosine and its sine. A missing value is
NaN in its slots. A node's *design* is the slots that it is regressed on: the 1, then those of its parents.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from bayesdial.graphs.dag import Parents

if TYPE_CHECKING:
    from bayesdial.directional.nodes.interface import NodeKind

_LEAST_VARIANCE = 1e-6  # of a slot, as a share of the column's `detail` squared
_ROUND_OFF = 1e-13  # the moments cannot tell a smaller variance


def read_only(values: ArrayLike, dtype: DTypeLike | None = None) -> np.ndarray:
    """Return the values as an array that cannot be written to. An array is not copied."""
    view = np.asarray(values, dtype).view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True, slots=True)
class Column:
    """A value, after its kind's `transform`, is `centre + scale * x`.

    Here x is a standardised number, or an angle in radians.
    """

    name: str
    centre: float
    scale: float
    step: float  # of rounding, in the user's units; 0 for none
    period: float | None = None  # None for a number
    signed: bool = False  # angles are reported about zero, as they were given
    calm: str | None = None  # the column whose zero means that this angle is missing
    kind: str | None = None  # the kind of node that was named or inferred; None for the plainest
    na: tuple[str, ...] = ()  # the codes that mean a missing value
    bounds: tuple[float, float] | None = None
    masses: tuple[float, ...] = ()  # values that have a probability of their own
    levels: tuple[str, ...] | tuple[float, ...] = ()  # of a category
    origin: float = 0.0  # a value on the grid of rounded values
    detail: float = 1.0  # the spread of the tightest group of values, in units of x; 1 unless far smaller

    @property
    def has_text_levels(self) -> bool:
        return bool(self.levels) and isinstance(self.levels[0], str)

    @property
    def level_values(self) -> np.ndarray:
        """(levels,) what stands for each level in an array of floats: itself, or for text its position."""
        return (
            np.arange(len(self.levels), dtype=float) if self.has_text_levels else np.array(self.levels, float)
        )

    @property
    def range_in_words(self) -> str:
        """The values that a positive, bounded or category column can hold."""
        if self.levels:
            return f"a category of {len(self.levels)} levels"
        if self.bounds is None:
            return "0 or more" if self.masses else "above 0"
        low, high = self.bounds
        start, end = "from" if low in self.masses else "above", "up to" if high in self.masses else "below"
        return f"{start} {low:g} and {end} {high:g}"

    def on_grid(self, values: np.ndarray) -> np.ndarray:
        """Round values to whole steps from the origin, with no round-off left in their last digits."""
        if not self.step:
            return values
        decimals = 8 - math.floor(math.log10(self.step))
        step = round(self.step, decimals)
        nearest: np.ndarray = np.round(self.origin + step * np.round((values - self.origin) / step), decimals)
        nearest += 0.0  # never -0
        return nearest


@dataclass(frozen=True, eq=False)
class Layout:
    """The columns of a model, one for each node, and their slots."""

    columns: tuple[Column, ...]
    kinds: "tuple[NodeKind, ...]"  # the kind that each node starts with
    wider_kinds: "tuple[NodeKind | None, ...]"  # the kind that the search may give it instead

    @property
    def n_nodes(self) -> int:
        return len(self.columns)

    @cached_property
    def n_slots(self) -> np.ndarray:
        """(nodes,) how many slots each node has."""
        pairs = zip(self.kinds, self.columns, strict=True)
        return read_only([kind.n_slots(column) for kind, column in pairs], np.int64)

    @cached_property
    def width(self) -> int:
        """The length of an encoded row."""
        return 1 + int(self.n_slots.sum())

    @cached_property
    def first_slots(self) -> np.ndarray:
        """(nodes,) where each node's slots begin."""
        return read_only(1 + np.cumsum(self.n_slots) - self.n_slots)

    @cached_property
    def slots_of(self) -> tuple[range, ...]:
        """Each node's slots."""
        pairs = zip(self.first_slots.tolist(), self.n_slots.tolist(), strict=True)
        return tuple(range(first, first + count) for first, count in pairs)

    @cached_property
    def circular(self) -> np.ndarray:
        """(nodes,) true for an angle."""
        return read_only([column.period is not None for column in self.columns], bool)

    @cached_property
    def jointly_gaussian(self) -> np.ndarray:
        """(nodes,) true for the nodes that, given all others, have one multivariate normal distribution."""
        return read_only([kind.jointly_gaussian for kind in self.kinds], bool)

    @cached_property
    def near_gaussian(self) -> np.ndarray:
        """(nodes,) true where the first slot is about its linear predictor plus normal noise."""
        return read_only([kind.near_gaussian for kind in self.kinds], bool)

    @cached_property
    def transformed(self) -> np.ndarray:
        """(nodes,) true where the mean of the slots does not give the mean of the values."""
        return read_only([kind.transformed for kind in self.kinds], bool)

    @cached_property
    def scales(self) -> np.ndarray:
        """(nodes,) each column's scale."""
        return read_only([column.scale for column in self.columns], float)

    @cached_property
    def details(self) -> np.ndarray:
        """(nodes,) each column's detail."""
        return read_only([column.detail for column in self.columns], float)

    @cached_property
    def least_variance(self) -> np.ndarray:
        """(nodes,) the floor at which a cluster gains next to nothing by sitting on one rounded value."""
        pairs = zip(self.kinds, self.columns, strict=True)
        steps = np.array([kind.encoded_step(column) for kind, column in pairs])
        unrounded = np.maximum(_LEAST_VARIANCE * self.details**2, _ROUND_OFF)
        return read_only(np.maximum(steps**2 / 4, unrounded))

    @cached_property
    def most_concentration(self) -> np.ndarray:
        """(nodes,) the same limit, as a cap on an angle's concentration."""
        return read_only(1 / self.least_variance)

    def design(self, parents: Iterable[int]) -> list[int]:
        """The slots that a node with these parents is regressed on."""
        slots_of = self.slots_of
        return [0, *(slot for parent in sorted(parents) for slot in slots_of[parent])]

    def designs(self, parent_sets: Sequence[Collection[int]]) -> tuple[np.ndarray, np.ndarray]:
        """Return several designs as (sets, longest), padded with zeros, and their (sets,) lengths."""
        is_parent = np.zeros((len(parent_sets), self.n_nodes), bool)
        owners = np.repeat(np.arange(len(parent_sets)), [len(parents) for parents in parent_sets])
        is_parent[owners, np.fromiter(chain.from_iterable(parent_sets), np.int64)] = True
        in_design = np.repeat(is_parent, self.n_slots, axis=1)  # the slots after the 1
        counts = in_design.sum(axis=1, dtype=np.int64)
        padded = np.zeros((len(parent_sets), 1 + counts.max(initial=0)), dtype=np.int64)
        padded[:, 1:][np.arange(padded.shape[1] - 1) < counts[:, None]] = 1 + np.nonzero(in_design)[1]
        return padded, 1 + counts


@dataclass(frozen=True, eq=False)
class MixtureNode:
    """One column with its parents."""

    layout: Layout
    index: int
    parents: Parents

    @property
    def column(self) -> Column:
        return self.layout.columns[self.index]

    @cached_property
    def slots(self) -> slice:
        own = self.layout.slots_of[self.index]
        return slice(own.start, own.stop)

    @cached_property
    def design(self) -> np.ndarray:
        return read_only(self.layout.design(self.parents))


@dataclass(frozen=True, eq=False)
class NodeBatch:
    """Nodes that a kind fits or scores in one call, which saves much time on wide tables.

    A batch holds either all of a network's nodes of one kind, or one column with several sets of parents.
    """

    layout: Layout
    indices: np.ndarray  # (batch,)
    parent_sets: tuple[Parents, ...]
    designs: np.ndarray  # (batch, longest) padded with zeros
    sizes: np.ndarray  # (batch,) the designs' lengths

    @classmethod
    def of(cls, layout: Layout, indices: Sequence[int], parent_sets: Sequence[Parents]) -> Self:
        return cls(layout, np.array(indices, np.int64), tuple(parent_sets), *layout.designs(parent_sets))

    @property
    def nodes(self) -> list[MixtureNode]:
        pairs = zip(self.indices.tolist(), self.parent_sets, strict=True)
        return [MixtureNode(self.layout, index, parents) for index, parents in pairs]

    @property
    def first_slots(self) -> np.ndarray:
        slots: np.ndarray = self.layout.first_slots.take(self.indices)
        return slots

    @property
    def n_coefficients(self) -> np.ndarray:
        """(batch,) one for each of a node's own slots and each slot of its design."""
        counts: np.ndarray = self.sizes * self.layout.n_slots[self.indices]
        return counts

    def select(self, kept: np.ndarray) -> Self:
        """Keep the nodes where the (batch,) mask is true."""
        if kept.all():
            return self
        parent_sets = tuple(parents for parents, keep in zip(self.parent_sets, kept, strict=True) if keep)
        return type(self)(self.layout, self.indices[kept], parent_sets, self.designs[kept], self.sizes[kept])

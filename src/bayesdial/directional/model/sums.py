"""The weighted sums over rows that an E-step hands to the M-step."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesdial.directional.model.structure import Structure


@dataclass(frozen=True, eq=False)
class WeightedSums:
    """Sums over encoded rows F with weights w, for each cluster. Those of two blocks of rows add up."""

    moments: np.ndarray  # (clusters, width, width) Σ w F Fᵀ
    by_kind: dict[str, tuple[np.ndarray, ...]]  # each kind's own `statistics`, as (clusters, its nodes, ...)

    @classmethod
    def zeros(cls, structure: Structure, n_clusters: int) -> Self:
        by_kind = {}
        for kind, batch in structure.batches:
            n_nodes, shapes = len(batch.indices), kind.statistic_shapes(batch)
            by_kind[kind.name] = tuple(np.zeros((n_clusters, n_nodes, *shape)) for shape in shapes)
        width = structure.layout.width
        return cls(np.zeros((n_clusters, width, width)), by_kind)

    def __add__(self, other: Self) -> Self:
        by_kind = {
            name: tuple(mine + theirs for mine, theirs in zip(arrays, other.by_kind[name], strict=True))
            for name, arrays in self.by_kind.items()
        }
        return type(self)(self.moments + other.moments, by_kind)

    def add_statistics(
        self, kind: str, cluster: int, position: int, statistics: tuple[np.ndarray, ...]
    ) -> None:
        """Add the statistics of the node at this position in its kind's batch, leaving the padding at 0."""
        for total, own in zip(self.by_kind[kind], statistics, strict=True):
            corner = tuple(slice(length) for length in own.shape)
            total[cluster, position][corner] += own

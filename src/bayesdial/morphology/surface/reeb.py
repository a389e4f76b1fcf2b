"""The multiresolution Reeb graph of a distance on a surface."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayesdial.morphology.surface.groups import connected_groups
from bayesdial.morphology.surface.levels import band_of, in_band_widths, slice_faces
from bayesdial.morphology.surface.mesh import Edges, Mesh, runs, sum_rows

if TYPE_CHECKING:
    import networkx as nx

FINEST_RESOLUTION = 4


@dataclass(frozen=True, eq=False, repr=False)
class ReebGraph:
    """One resolution r of the graph: the surface is cut into 2^r bands, and each piece is a node.

    Attributes:
        bands: each node's band, from 0 at the base. Nodes are ordered by band.
        areas: each node's surface area.
        centres: (nodes, 3), the centroid of each node's surface.
        arcs: (arcs, 2), the lower and the upper of two nodes that touch.
        parents: the node at resolution r - 1 that holds each node; -1 at resolution 0.
    """

    resolution: int
    bands: np.ndarray
    areas: np.ndarray
    centres: np.ndarray
    arcs: np.ndarray
    parents: np.ndarray

    @property
    def branches(self) -> int:
        """How many upward arcs there are beyond one a node."""
        return len(self.arcs) - len(np.unique(self.arcs[:, 0]))

    @property
    def cycles(self) -> int:
        """How many independent cycles the graph has."""
        components = connected_groups(len(self.bands), *self.arcs.T).max() + 1
        return int(len(self.arcs) - len(self.bands) + components)

    def to_networkx(self) -> "nx.DiGraph":
        """Return the graph with arcs that point away from the base, and the node attributes above."""
        import networkx as nx

        graph = nx.DiGraph(resolution=self.resolution)
        attributes = self.bands, self.areas, self.parents, *self.centres.T
        for node, values in enumerate(zip(*(column.tolist() for column in attributes), strict=True)):
            graph.add_node(node, **dict(zip(("band", "area", "parent", "x", "y", "z"), values, strict=True)))
        graph.add_edges_from(self.arcs.tolist())
        return graph

    def __repr__(self) -> str:
        return f"ReebGraph(resolution={self.resolution}, {len(self.bands)} nodes, {len(self.arcs)} arcs)"


def reeb_graphs(mesh: Mesh, edges: Edges, distances: np.ndarray) -> tuple[ReebGraph, ...]:
    """Return the graph at each resolution from 0 to `FINEST_RESOLUTION`."""
    count = 2**FINEST_RESOLUTION
    heights = in_band_widths(distances, count)
    slices = slice_faces(mesh, heights, count)
    first_slice = np.searchsorted(slices.face, np.arange(len(mesh.faces)))
    offsets = first_slice - slices.band[first_slice]

    left, right = edges.shared_sides
    low, high = np.sort(band_of(heights[edges.ends[edges.of_side[left]]], count), axis=1).T
    pair, step = runs(high - low + 1)
    joins = offsets[np.column_stack([left, right])[pair] // 3] + (low[pair] + step)[:, None]
    stacked = np.flatnonzero(slices.face[1:] == slices.face[:-1])

    # A slice without area still needs a place, and its face's centre is near enough.
    rough_centres = mesh.vertices[mesh.faces].mean(axis=1)[slices.face]
    sums = np.column_stack([slices.area, slices.moment, np.ones(len(slices.face)), rough_centres])
    _, bands, arcs, sums = _merged(slices.band, joins, np.column_stack([stacked, stacked + 1]), sums)

    graphs = []
    for resolution in range(FINEST_RESOLUTION, -1, -1):
        within = bands[arcs[:, 0]] // 2 == bands[arcs[:, 1]] // 2
        parents, *coarser = _merged(bands // 2, arcs[within], arcs[~within], sums)
        weighted = np.where(sums[:, :1] > 1e-12 * sums[:, 0].sum(), sums[:, :4], sums[:, 4:])
        parents = parents if resolution else np.full(len(bands), -1)
        graphs.append(
            ReebGraph(resolution, bands, sums[:, 0], weighted[:, 1:] / weighted[:, :1], arcs, parents)
        )
        bands, arcs, sums = coarser
    return tuple(reversed(graphs))


def _merged(
    bands: np.ndarray, joins: np.ndarray, arcs: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Merge joined pieces into nodes. Return each piece's node, and the nodes' bands, arcs and sums."""
    groups = connected_groups(len(bands), *joins.T)
    count = groups.max() + 1
    group_bands = np.empty(count, dtype=np.int64)
    group_bands[groups] = bands
    order = np.argsort(group_bands, kind="stable")
    nodes = np.argsort(order)[groups]
    distinct_arcs = np.column_stack(np.divmod(np.unique(nodes[arcs] @ [count, 1]), count))
    return nodes, group_bands[order], distinct_arcs, sum_rows(nodes, sums)

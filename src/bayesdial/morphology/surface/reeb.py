"""The Reeb graph of a distance on a surface: a skeleton that shows where the shape forks and loops."""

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
        """How often the graph forks: the upward arcs of each node beyond its first."""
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
        for node, (x, y, z) in enumerate(self.centres.tolist()):
            band, area, parent = int(self.bands[node]), float(self.areas[node]), int(self.parents[node])
            graph.add_node(node, band=band, area=area, parent=parent, x=x, y=y, z=z)
        graph.add_edges_from(self.arcs.tolist())
        return graph

    def __repr__(self) -> str:
        return f"ReebGraph(resolution={self.resolution}, {len(self.bands)} nodes, {len(self.arcs)} arcs)"


@dataclass(frozen=True, eq=False)
class _Pieces:
    """Pieces of the surface, each within one band."""

    bands: np.ndarray  # (pieces,)
    arcs: np.ndarray  # (arcs, 2), the lower and the upper of two pieces that touch
    # (pieces, 8): the area and the area times the centroid; the number of slices and the sum of their
    # faces' centres, which place a piece that has no area.
    sums: np.ndarray

    @property
    def areas(self) -> np.ndarray:
        return self.sums[:, 0]

    @property
    def centres(self) -> np.ndarray:
        has_area = self.areas > 1e-12 * self.areas.sum()
        weighted = np.where(has_area[:, None], self.sums[:, :4], self.sums[:, 4:])
        centres: np.ndarray = weighted[:, 1:] / weighted[:, :1]
        return centres


def reeb_graphs(mesh: Mesh, edges: Edges, distances: np.ndarray) -> tuple[ReebGraph, ...]:
    """Return the graph of the vertices' `distances` (n,) at each resolution from 0 to `FINEST_RESOLUTION`."""
    nodes = _finest_nodes(mesh, edges, distances)
    graphs = []
    for resolution in range(FINEST_RESOLUTION, -1, -1):
        # Bands are merged in pairs, and an arc within a pair joins its two nodes.
        coarser_bands = nodes.bands // 2
        within = coarser_bands[nodes.arcs[:, 0]] == coarser_bands[nodes.arcs[:, 1]]
        parents, coarser = _merged(
            _Pieces(coarser_bands, nodes.arcs[~within], nodes.sums), nodes.arcs[within]
        )
        if resolution == 0:
            parents = np.full(len(nodes.bands), -1)
        graphs.append(ReebGraph(resolution, nodes.bands, nodes.areas, nodes.centres, nodes.arcs, parents))
        nodes = coarser
    return tuple(reversed(graphs))


def _finest_nodes(mesh: Mesh, edges: Edges, distances: np.ndarray) -> _Pieces:
    """Slice the faces into bands, and merge the slices that meet within a band."""
    n_bands = 2**FINEST_RESOLUTION
    heights = in_band_widths(distances, n_bands)
    slices = slice_faces(mesh, heights, n_bands)
    # The slice of face f in band b has the number offsets[f] + b.
    first_slice = np.searchsorted(slices.face, np.arange(len(mesh.faces)))
    offsets = first_slice - slices.band[first_slice]

    # Two faces with a common edge meet in every band that the edge passes through.
    left, right = edges.shared_sides
    neighbours = np.column_stack([left, right]) // 3
    end_heights = heights[edges.ends[edges.of_side[left]]]
    lowest, highest = np.sort(band_of(end_heights, n_bands), axis=1).T
    pair, step = runs(highest - lowest + 1)
    joins = offsets[neighbours[pair]] + (lowest[pair] + step)[:, None]

    has_slice_above = np.flatnonzero(slices.face[1:] == slices.face[:-1])
    arcs = np.column_stack([has_slice_above, has_slice_above + 1])
    face_centres = mesh.vertices[mesh.faces].mean(axis=1)[slices.face]
    sums = np.column_stack([slices.area, slices.moment, np.ones(len(slices.face)), face_centres])
    _, nodes = _merged(_Pieces(slices.band, arcs, sums), joins)
    return nodes


def _merged(pieces: _Pieces, joins: np.ndarray) -> tuple[np.ndarray, _Pieces]:
    """Merge the pairs of pieces in `joins` (k, 2). Return each piece's node, and the nodes by band."""
    groups = connected_groups(len(pieces.bands), *joins.T)
    count = groups.max() + 1
    group_bands = np.empty(count, dtype=np.int64)
    group_bands[groups] = pieces.bands
    order = np.argsort(group_bands, kind="stable")
    nodes = np.argsort(order)[groups]
    # The two ends of an arc are packed into one number, to find the distinct arcs quickly.
    distinct_arcs = np.column_stack(np.divmod(np.unique(nodes[pieces.arcs] @ [count, 1]), count))
    return nodes, _Pieces(group_bands[order], distinct_arcs, sum_rows(nodes, pieces.sums))

import itertools

import networkx as nx
import numpy as np
import pytest
import spine_shapes as shapes
from pytest import approx

from bayesdial.morphology import measure_spine
from bayesdial.morphology.surface.mesh import Edges, Mesh
from bayesdial.morphology.surface.reeb import reeb_graphs


def share_below(level, a, b, c):
    if level <= a or level >= c:
        return float(level > a)
    return (
        (level - a) ** 2 / ((b - a) * (c - a)) if level <= b else 1 - (c - level) ** 2 / ((c - a) * (c - b))
    )


def plain_graph(mesh, distances, resolution):
    """Return the arcs and nodes, each node as (band, area), straight from the definition."""
    heights = 2**resolution * distances / distances.max()
    bands = np.minimum(heights.astype(int), 2**resolution - 1)
    joins = nx.Graph()
    for number, face in enumerate(mesh.faces.tolist()):
        for a, b in itertools.combinations(sorted(face), 2):
            for band in range(bands[[a, b]].min(), bands[[a, b]].max() + 1):
                joins.add_edge((number, band), (a, b, band))
    areas, nodes, node_of = mesh.face_areas, [], {}
    for group in nx.connected_components(joins):
        area = 0
        for face, band in (item for item in group if len(item) == 2):
            corners = sorted(heights[mesh.faces[face]])
            area += areas[face] * (share_below(band + 1, *corners) - share_below(band, *corners))
            node_of[face, band] = len(nodes)
        nodes.append((band, round(area, 9)))
    arcs = {(node, node_of[f, b + 1]) for (f, b), node in node_of.items() if (f, b + 1) in node_of}
    return sorted(nodes), sorted((nodes[low], nodes[high]) for low, high in arcs)


@pytest.mark.parametrize("seed", range(3))
def test_every_resolution_agrees_with_the_definition(seed):
    mesh = Mesh(*shapes.lumpy(seed))
    rough = np.abs(mesh.vertices[:, 2] + np.random.default_rng(seed).normal(0, 0.4, len(mesh.vertices)))
    graphs = reeb_graphs(mesh, Edges.of(mesh.faces), rough)
    assert graphs[4].branches > 0
    for resolution, graph in enumerate(graphs):
        nodes = list(zip(graph.bands.tolist(), graph.areas.round(9).tolist(), strict=True))
        arcs = sorted((nodes[low], nodes[high]) for low, high in graph.arcs)
        assert (sorted(nodes), arcs) == plain_graph(mesh, rough, resolution)


def test_children_add_up_to_their_parents():
    graphs = measure_spine(shapes.y_shape()).reeb_graphs
    assert graphs[0].areas == approx([6 * 23 - 2 * 22 - 1]) and graphs[0].parents.tolist() == [-1]
    for coarse, fine in itertools.pairwise(graphs):
        assert np.bincount(fine.parents, fine.areas) == approx(coarse.areas)
        assert (coarse.bands[fine.parents] == fine.bands // 2).all()


def test_nodes_lie_at_the_centres_of_their_bands():
    graph = measure_spine(shapes.without_base(shapes.cylinder(height=15, rings=3))).reeb_graphs[4]
    assert graph.centres == approx(np.array([[0, 0, min(band + 0.5, 15)] for band in range(16)]), abs=0.002)


def test_a_y_is_a_tree_with_two_leaves_in_networkx():
    graph = measure_spine(shapes.y_shape()).reeb_graphs[4].to_networkx()
    leaves = [graph.nodes[node] for node, degree in graph.out_degree if degree == 0]
    assert nx.is_arborescence(graph) and graph.nodes[0]["band"] == 0
    assert sorted(leaf["x"] for leaf in leaves) == approx([-1.5, 2.5], abs=0.5)

import itertools

import numpy as np
import pytest
import spine_shapes as shapes
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import Delaunay

from bayesdial.morphology.surface.geodesic import geodesic_distances
from bayesdial.morphology.surface.groups import connected_groups
from bayesdial.morphology.surface.mesh import Edges, Mesh


def plain_distances(vertices, faces, sources, extra):
    """Build the whole graph, and let SciPy search it."""
    points, inside = list(vertices), {}
    links = set()
    for face in faces.tolist():
        sides = [tuple(sorted(pair)) for pair in itertools.combinations(face, 2)]
        for a, b in sides:
            if (a, b) not in inside:
                inside[a, b] = list(range(len(points), len(points) + extra))
                points += list(np.linspace(vertices[a], vertices[b], extra + 2)[1:-1])
            links |= set(itertools.pairwise([a, *inside[a, b], b]))
            links |= set(itertools.product(inside[a, b], set(face) - {a, b}))
        for one, other in itertools.combinations(sides, 2):
            links |= set(itertools.product(inside[one], inside[other]))
    left, right = np.array(list({tuple(sorted(link)) for link in links}), dtype=np.int32).T
    weights = np.linalg.norm(np.array(points)[left] - np.array(points)[right], axis=1)
    graph = coo_array((np.maximum(weights, 1e-300), (left, right)), shape=(len(points),) * 2)
    starts = [node for pair in sources for node in (*pair, *inside.get(tuple(sorted(pair)), []))]
    return dijkstra(graph, directed=False, indices=starts, min_only=True)[: len(vertices)]


@pytest.mark.parametrize("extra", [0, 1, 5])
@pytest.mark.parametrize(
    "sources", [[(30, 30)], [(j, (j + 1) % 12) for j in range(12)]], ids=["point", "rim"]
)
def test_the_kernel_agrees_with_an_explicit_graph(extra, sources):
    vertices, faces = shapes.without_base(shapes.lumpy())
    vertices[40] = vertices[41]
    found = geodesic_distances(Mesh(vertices, faces), Edges.of(faces), np.array(sources), extra)
    assert found == approx(plain_distances(vertices, faces, sources, extra), abs=1e-12)


def test_distances_in_a_plane_are_a_little_longer_than_straight_lines():
    points = np.vstack([[0.5, 0.5], np.random.default_rng(0).random((1000, 2))])
    faces = Delaunay(points).simplices.astype(np.int64)
    found = geodesic_distances(
        Mesh(np.c_[points, np.zeros(1001)], faces), Edges.of(faces), np.array([[0, 0]])
    )
    exact = np.linalg.norm(points - 0.5, axis=1)
    excess = found[exact > 0.1] / exact[exact > 0.1] - 1
    assert excess.min() > -1e-12 and excess.mean() < 0.01 and excess.max() < 0.03


@given(seed=st.integers(0, 2**32), count=st.integers(1, 300), density=st.floats(0, 1.5))
def test_groups_agree_with_scipy(seed, count, density):
    left, right = np.random.default_rng(seed).integers(0, count, (2, int(density * count)), dtype=np.int32)
    graph = coo_array((np.ones(len(left)), (left, right)), shape=(count, count))
    assert connected_groups(count, left, right).tolist() == connected_components(graph)[1].tolist()

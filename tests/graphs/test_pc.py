import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesdial.graphs.constraints import Constraints
from bayesdial.graphs.dag import topological_order
from bayesdial.graphs.pc import Pattern, find_skeleton, pc
from bayesdial.graphs.separation import interleave_parents, prune_parents


class Oracle:
    """Answers by d-separation in a known graph."""

    def __init__(self, arcs, count):
        self.graph = nx.DiGraph(arcs)
        self.graph.add_nodes_from(range(count))

    def anticipate(self, node, parent_sets):
        pass

    def independent(self, node, other, given):
        return nx.is_d_separator(self.graph, {node}, {other}, set(given))


def arcs_of(graph):
    return {(parent, child) for child, parents in enumerate(graph) for parent in parents}


def equivalence_class(arcs):
    edges = {frozenset(arc) for arc in arcs}
    pairs = itertools.permutations(arcs, 2)
    return edges, {(a, b, c) for (a, c), (b, d) in pairs if c == d and frozenset((a, b)) not in edges}


def random_arcs(seed, count):
    rng = np.random.default_rng(seed)
    return [pair for pair in itertools.combinations(rng.permutation(count).tolist(), 2) if rng.random() < 0.4]


@pytest.mark.parametrize(
    ("arcs", "undirected"),
    [
        pytest.param([(0, 1), (1, 2)], [(0, 1), (1, 2)], id="a chain has no direction"),
        pytest.param([(0, 2), (1, 2), (2, 3)], [], id="rule 1: no new collider"),
        pytest.param([(0, 2), (1, 2), (2, 3), (0, 3)], [], id="rule 2: no cycle"),
        pytest.param([(0, 1), (0, 2), (1, 3), (2, 3), (0, 3)], [(0, 1), (0, 2)], id="rule 3"),
    ],
)
def test_orientation_rules(arcs, undirected):
    constraints = Constraints.from_names("abcd")
    pattern = Pattern(find_skeleton(Oracle(arcs, 4), constraints, range(4)), constraints)
    assert arcs_of(pattern.parents) == set(arcs) - set(undirected)


@given(st.integers(0, 10_000))
def test_pc_finds_a_graph_of_the_true_class(seed):
    arcs = random_arcs(seed, 6)
    found = pc(Oracle(arcs, 6), Constraints.from_names("abcdef"), range(6))
    assert equivalence_class(arcs_of(found)) == equivalence_class(arcs)


@given(st.integers(0, 10_000))
def test_contradictory_tests_still_give_a_legal_graph(seed):
    rng, erratic = np.random.default_rng(seed), Oracle([], 6)
    erratic.independent = lambda *_: rng.random() < 0.15
    constraints = Constraints.from_names("abcdef", required=[("f", "a")], forbidden=[("b", "c")])
    found = pc(erratic, constraints, range(6))
    assert len(topological_order(found)) == 6
    assert 5 in found[0] and 1 not in found[2]


@given(st.integers(0, 10_000), st.sampled_from([prune_parents, interleave_parents]))
def test_parents_of_a_sink_are_found(seed, find):
    oracle = Oracle(random_arcs(seed, 6), 6)
    *others, sink = nx.topological_sort(oracle.graph)
    assert find(oracle, sink, others) == set(oracle.graph.predecessors(sink))


def test_largest_set_and_required_parents_keep_an_ancestor():
    chain = Oracle([(0, 1), (1, 2)], 4)
    assert prune_parents(chain, 2, [0, 1, 3], largest_set=0) == {0, 1}
    assert prune_parents(chain, 2, [0, 1], required=frozenset({3})) == {1, 3}

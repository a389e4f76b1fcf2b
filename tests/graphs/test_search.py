import itertools
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesdial import DataError
from bayesdial.graphs.constraints import Cap, Constraints
from bayesdial.graphs.dag import adjacency, ancestors, components, descent, topological_order
from bayesdial.graphs.search import Strategy, search, search_parents, search_whole


class Scores:
    def __init__(self, value):
        self.value = value

    def local(self, node, parent_sets):
        return [self.value(node, parents) for parents in parent_sets]

    def total(self, graph):
        return sum(self.value(node, parents) for node, parents in enumerate(graph))


def random_scores(seed):
    return Scores(
        lambda node, parents: np.random.default_rng([seed, node, sum(2**p for p in parents)]).normal()
    )


FREE = Constraints.from_names("abcd")
# Only the pair pays, so the way to it leads downhill.
PAIR = Scores(lambda node, parents: 5.0 if parents == {1, 2} else -len(parents) - 0.1 * (3 in parents))


def test_tabu_search_accepts_a_worse_move_where_hill_climbing_stops():
    assert search_parents(PAIR, FREE, 0) == set()
    assert search_parents(PAIR, FREE, 0, Strategy(patience=1, tabu=5)) == {1, 2}


def test_restarts_leave_a_summit():
    assert search_parents(PAIR, FREE, 0, Strategy(restarts=10), rng=np.random.default_rng(0)) == {1, 2}


def test_an_arc_is_reversed():
    values = {(1, frozenset({0})): 1.0, (0, frozenset({1})): 2.0}
    score = Scores(lambda node, parents: values.get((node, parents), -len(parents)))
    start = (frozenset(), frozenset({0}), frozenset(), frozenset())
    assert search(score, FREE, start=start)[:2] == ({1}, set())


def test_ties_go_to_the_lowest_parent():
    assert search_parents(Scores(lambda node, parents: float(len(parents) == 1)), FREE, 0) == {1}


@given(st.integers(0, 10_000), st.sampled_from([Strategy(), Strategy(2, 5), Strategy(restarts=2)]))
def test_result_obeys_the_constraints_and_no_single_change_beats_it(seed, strategy):
    constraints = Constraints.from_names("abcd", required=[("a", "b")], forbidden=[("c", "d")], caps=[Cap(2)])
    score = random_scores(seed)
    graph = search(score, constraints, strategy)
    assert len(topological_order(graph)) == 4
    assert 0 in graph[1] and 2 not in graph[3] and max(map(len, graph)) <= 2
    for parent, child in set(itertools.permutations(range(4), 2)) - {(0, 1), (2, 3)}:
        other = [p ^ {parent} if node == child else p for node, p in enumerate(graph)]
        acyclic = any(
            all(order.index(p) < order.index(n) for n in range(4) for p in other[n])
            for order in itertools.permutations(range(4))
        )
        assert not acyclic or len(other[child]) > 2 or score.total(other) <= score.total(graph)


@given(st.integers(0, 10_000))
def test_whole_graph_search_agrees_when_the_score_does_split(seed):
    score = random_scores(seed)
    assert search_whole(score.total, FREE, acyclic=range(4)) == search(score, FREE)


@settings(max_examples=10)
@given(st.integers(0, 10_000))
def test_a_dense_graph_takes_the_same_path_as_a_search_that_checks_each_move(seed):
    noise, free = random_scores(seed), Constraints.from_names("abcdef")
    score, strategy = Scores(cache(lambda node, p: len(p) + noise.value(node, p))), Strategy(patience=3)
    assert search(score, free, strategy) == search_whole(score.total, free, strategy, acyclic=range(6))


@given(st.lists(st.frozensets(st.integers(0, 7), max_size=2), min_size=8, max_size=8))
def test_descent_finds_every_path(graph):
    for node, above in enumerate(descent(adjacency(graph)).T):
        assert set(np.flatnonzero(above)) == ancestors(graph, graph[node])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"required": [("a", "z")]}, "'z', which is not in the model"),
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "also forbidden"),
        ({"required": [("a", "c"), ("b", "c")], "caps": [Cap(1)]}, "more than the cap"),
        ({"forbidden": ["ab"]}, "not a pair"),
    ],
)
def test_contradictory_constraints_are_refused(arguments, message):
    with pytest.raises(DataError, match=message):
        Constraints.from_names("abc", **arguments)


def test_components_merge_through_shared_members():
    assert components([{4}, {0, 1}, set(), {2, 3}, {1, 2}]) == [{0, 1, 2, 3}, {4}]

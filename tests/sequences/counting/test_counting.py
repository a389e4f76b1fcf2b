from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_sequences import coded_data, row_scan

from bayesdial.sequences.counting import changes, source
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.counting.counters import count_blocks
from bayesdial.sequences.counting.requests import Family, FinishedStays, FirstStates, StepCount
from bayesdial.sequences.states.schema import EncodedSequences

# With 0, the states are kept by row.
CHANGES_A_ROW = st.sampled_from([0, 16])


def any_family(data, sizes, rng):
    node = rng.randrange(len(data.columns))
    return node, frozenset(v for v in range(len(sizes)) if v != node and rng.random() < 0.5)


@settings(max_examples=100)
@given(coded_data(), st.randoms(), st.sampled_from([(7, 500), (2**17, 2**28)]), CHANGES_A_ROW)
def test_change_lists_count_as_the_row_scan_does(case, rng, bounds, most_changes):
    data, sizes = case
    node, parents = any_family(data, sizes, rng)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(changes, "_STRETCH", bounds[0])
        patch.setattr(changes, "LARGEST_BLOCK_BYTES", bounds[1])
        patch.setattr(changes, "_MOST_CHANGES_A_ROW", most_changes)
        counted, steps = count_blocks(changes.change_lists(data, sizes), [Family(node, parents), StepCount()])
    jumps, time = row_scan(data, sizes, node, parents)
    np.testing.assert_array_equal(counted.jumps, jumps)
    # No absolute tolerance: a cell that was never held must have exactly no time.
    np.testing.assert_allclose(counted.time, time, rtol=1e-9, atol=0)
    assert steps == len(data.times) - len(data)


@settings(max_examples=100)
@given(
    coded_data(),
    st.randoms(),
    st.sampled_from([1e-9, 1.0, 1e9]),
    st.sampled_from([500, 2**28]),
    CHANGES_A_ROW,
)
def test_any_weights_count_as_the_row_scan_does(case, rng, scale, block_bytes, most_changes):
    data, sizes = case
    weights = scale * np.array([rng.choice([0, 1, 2, rng.uniform(0.1, 3)]) for _ in range(len(data))])
    data = replace(data, weights=weights)
    node, parents = any_family(data, sizes, rng)
    requests = [Family(node, parents), FirstStates(node, frozenset()), StepCount()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(changes, "LARGEST_BLOCK_BYTES", block_bytes)
        patch.setattr(changes, "_MOST_CHANGES_A_ROW", most_changes)
        counted, firsts, steps = count_blocks(changes.change_lists(data, sizes), requests)
    jumps, time = row_scan(data, sizes, node, parents)
    np.testing.assert_allclose(counted.jumps, jumps, rtol=1e-12, atol=0)
    # No absolute tolerance: a cell that only sequences of weight 0 held must have exactly no time.
    np.testing.assert_allclose(counted.time, time, rtol=1e-8, atol=0)
    first_states = data.columns[node][data.offsets[:-1]]
    np.testing.assert_allclose(firsts[0], [weights[first_states == x].sum() for x in range(sizes[node])])
    assert steps == pytest.approx(weights @ (np.diff(data.offsets) - 1), rel=1e-12, abs=0)


@given(coded_data())
def test_lists_take_new_weights_without_being_built_again(case):
    data, sizes = case
    old, new = np.random.default_rng(0).uniform(0.1, 3, (2, len(data)))
    (block,) = changes.change_lists(replace(data, weights=old), sizes)
    for weights in (new, None):
        (counted,) = count_blocks([block.weighted(weights)], [Family(0, frozenset())])
        jumps, time = row_scan(replace(data, weights=weights), sizes, 0, frozenset())
        np.testing.assert_allclose(counted.jumps, jumps)
        np.testing.assert_allclose(counted.time, time, rtol=1e-8)


def test_lists_of_features_that_change_together_grow_linearly():
    def bytes_for(features):
        rng, rows = np.random.default_rng(0), 400
        columns = dict(enumerate(rng.integers(3, size=(features, rows), dtype=np.uint8)))
        data = EncodedSequences(columns, np.arange(rows) * 1.0, np.array([0, rows]), np.zeros((1, 0), int))
        return sum(block.nbytes for block in changes.change_lists(data, [3] * features))

    assert bytes_for(500) < 11 * bytes_for(50)


@pytest.mark.parametrize(("share_rows", "most_changes"), [(True, 0), (True, 16), (False, 16)])
@pytest.mark.parametrize("size", [3, 300])
def test_long_lists_and_wide_states(size, share_rows, most_changes, monkeypatch):
    monkeypatch.setattr(changes, "_MOST_CHANGES_A_ROW", most_changes)
    rng, rows = np.random.default_rng(0), 6000
    columns = {
        0: rng.integers(size, size=rows).astype(np.uint16),
        1: rng.integers(2, size=rows).astype(np.uint16),
    }
    if not share_rows:
        # One feature changes in even rows, and the other in odd ones.
        columns = {0: columns[0].repeat(2)[:rows], 1: columns[1].repeat(2)[1 : rows + 1]}
    columns = {node: column.astype(np.uint8) if size < 256 else column for node, column in columns.items()}
    data = EncodedSequences(
        columns, rng.random(rows).cumsum(), np.array([0, 2500, rows]), np.array([[0], [1]])
    )
    (counted,) = count_blocks(changes.change_lists(data, [size, 2, 2]), [Family(1, frozenset({0, 2}))])
    jumps, time = row_scan(data, [size, 2, 2], 1, {0, 2})
    np.testing.assert_array_equal(counted.jumps, jumps)
    np.testing.assert_allclose(counted.time, time, rtol=1e-9)


@given(coded_data(most_rows=20), st.randoms())
def test_each_sequence_and_each_of_its_beginnings_counts_as_the_row_scan_does(case, rng):
    data, sizes = case
    node, parents = any_family(data, sizes[: len(data.columns)], rng)
    whole = Cases(data, sizes).statistics(node, parents)
    running = Cases(data, sizes, running=True)
    steps = running.statistics(node, parents)
    for sequence in range(len(data)):
        own = data.between(sequence, sequence + 1)
        cut = rng.randrange(len(own.times))
        beginning = EncodedSequences(own.columns, own.times, np.array([0, cut + 1]), own.labels)
        for index, part in enumerate(["jumps", "time"]):
            expected = row_scan(own, sizes, node, parents)[index].ravel()
            np.testing.assert_allclose(getattr(whole, part).toarray()[sequence], expected)
            so_far = running.totals(getattr(steps, part).toarray())[data.offsets[sequence] + cut]
            np.testing.assert_allclose(so_far, row_scan(beginning, sizes, node, parents)[index].ravel())


@pytest.mark.parametrize("most_changes", [0, 16])
def test_finished_stays_are_those_that_began_and_ended_in_view(most_changes, monkeypatch):
    monkeypatch.setattr(changes, "_MOST_CHANGES_A_ROW", most_changes)
    states = np.array([0, 1, 1, 0, 1, 0, 1, 0], np.uint8)
    data = EncodedSequences(
        {0: states}, np.array([0, 1, 2, 4, 9, 0, 5, 7.0]), np.array([0, 5, 8]), np.zeros((2, 0), int)
    )
    (stays,) = count_blocks(changes.change_lists(data, [2]), [FinishedStays(0, frozenset())])
    np.testing.assert_allclose(stays[:, 0], [[1, 2], [5, 3 + 2], [25, 9 + 4]])


def test_cache_is_bounded_and_keeps_what_was_used_last(monkeypatch):
    class Recorder:
        in_rounds, asked = False, ()

        def count(self, requests):
            self.asked += tuple(request.node for request in requests)
            return requests

    monkeypatch.setattr(source, "CACHE_CELLS", 250)
    monkeypatch.setattr(source, "_MOST_RECENT_FAMILIES", 1)
    counter = Recorder()
    cached = source.StatisticsSource(counter, [2, 2, 2], 1)
    for node in [0, 1, 0, 2, 0, 1]:
        assert cached.get(Family(node, frozenset())).node == node
    assert counter.asked == (0, 1, 2, 1)
    assert cached.families == 3

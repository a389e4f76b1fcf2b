"""Each layout against rows worked out by hand, and all of them against one another."""

import io
import json
import warnings
from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesdial as bd
from bayesdial import DataError, DataWarning

pytestmark = pytest.mark.filterwarnings("error::bayesdial.DataWarning")


def read(text, **keywords):
    return bd.read_sequences(io.StringIO(text.replace(" ", "\n")), **keywords)


def rows(text, **keywords):
    return read(text, **keywords)[0].to_frame().rows()


def statistics(X):
    """The first states, the time in each joint state, and each jump with the state before it."""
    found = []
    for first, stop in pairwise(X.offsets):
        states, counts = X.frame.select("a", "b").cast(pl.Int64).rows()[first:stop], Counter()
        for (before, after), time in zip(pairwise(states), np.diff(X.times[first:stop]), strict=True):
            counts[before] += time
            counts.update((before, i, after[i]) for i in range(2) if before[i] != after[i])
        found.append((states[0], +counts))
    return found


STEPS = 4
STATE = st.tuples(st.integers(0, 2), st.integers(0, 2))


@given(st.lists(st.lists(STATE, min_size=STEPS, max_size=STEPS), min_size=2, max_size=3), st.randoms())
def test_every_layout_gives_the_same_statistics(tmp_path_factory, paths, rng):
    labels = [f"c{i % 2}" for i in range(len(paths))]
    every = [
        {"id": i, "t": t, "a": a, "b": b, "y": labels[i]}
        for i, path in enumerate(paths)
        for t, (a, b) in enumerate(path)
    ]
    long = [row for row in every if not row["t"] or paths[row["id"]][row["t"] - 1] != (row["a"], row["b"])]
    events, spells = [], []
    for i, path in enumerate(paths):
        for k, name in enumerate("ab"):
            starts = [t for t in range(STEPS) if not t or path[t][k] != path[t - 1][k]]
            for start, end in pairwise([*starts, STEPS]):
                shared = {"id": i, "variable": name, "y": labels[i]}
                events.append(shared | {"t": start, "value": path[start][k]})
                spells.append(shared | {"start": start, "end": end, "state": path[start][k]})
    rng.shuffle(spells)
    wide = [
        {"y": label} | {f"{name}{t}": path[t][k] for k, name in enumerate("ab") for t in range(STEPS)}
        for label, path in zip(labels, paths, strict=True)
    ]
    stream = pl.DataFrame(long).with_columns(t=pl.col("t") + STEPS * pl.col("id")).drop("id")
    folder = tmp_path_factory.mktemp("folder")
    for (i,), part in pl.DataFrame(long).partition_by("id", as_dict=True).items():
        part.drop("id").write_csv(folder / f"{i}.csv")

    def from_csv(table, **keywords):
        return bd.read_sequences(io.StringIO(pl.DataFrame(table).write_csv()), labels="y", **keywords)

    expected = []
    for path in paths:
        counts = Counter(path)
        counts.update((x, i, z[i]) for x, z in pairwise(path) for i in range(2) if x[i] != z[i])
        expected.append((path[0], counts))
    for X, y in [
        from_csv(every, end=STEPS),
        from_csv(sorted(long, key=lambda row: row["t"]), end=STEPS),
        bd.read_sequences(folder, labels="y", end=STEPS),
        from_csv(events, end=STEPS),
        from_csv(sorted(events, key=lambda row: row["t"]), end=STEPS),
        from_csv(spells),
        from_csv(wide, steps={name: f"{name}0:{name}{STEPS - 1}" for name in "ab"}, end=STEPS),
        from_csv(stream, window=STEPS, end=STEPS * len(paths)),
        bd.read_sequences(
            np.transpose(paths, (0, 2, 1)), labels={"y": labels}, channels=["a", "b"], end=STEPS
        ),
    ]:
        order = np.argsort(X.ids)
        assert statistics(X[order]) == expected, X.reading["layout"]
        assert y["y"].gather(order).to_list() == labels


def test_long_keeps_ties_in_file_order_and_sequences_may_interleave():
    found = rows("id,t,x b,0,p a,0,q b,1,r b,1,s a,2,p")
    assert found == [("b", 0, "p"), ("b", 1, "r"), ("b", 1, "s"), ("a", 0, "q"), ("a", 2, "p")]


def test_a_repeated_variable_starts_a_new_row():
    in_turn = "id,t,variable,value 1,0,a,p 1,0,b,1 1,1,a,q 1,1,a,r 1,1,b,2 1,2,b, 2,5,b,3"
    assert rows(in_turn) == [(1, 0, "p", 1), (1, 1, "q", 1), (1, 1, "r", 2), (1, 2, "r", 2), (2, 5, None, 3)]
    assert rows(in_turn, missing="state")[3] == (1, 2, "r", None)
    melted = "id,t,variable,value 1,0,a,p 1,1,a,q 1,1,a,r 1,0,b,1 1,1,b,2 1,1,b,3"
    assert rows(melted) == [(1, 0, "p", 1), (1, 1, "q", 2), (1, 1, "r", 3)]
    with pytest.raises(DataError, match=r"line 3\): time runs backwards"):
        read("id,t,variable,value 1,1,a,p 1,0,a,q")


def test_each_variable_has_a_type_of_its_own():
    assert rows("id,t,variable,value 1,0,a,007 1,0,b,1.5 1,0,c,None") == [(1, 0, "007", 1.5, "None")]


def test_a_label_may_be_a_variable():
    X, y = read("id,t,variable,value 1,0,a,0.5 1,1,y,1 2,0,y,0 2,0,a,2", labels="y")
    assert X.features == ["a"] and y["y"].to_list() == [1, 0]


def test_spells_have_gaps_zero_lengths_and_open_ends():
    text = "id,start,end,state 1,6,8,c 1,0,2,a 1,2,2,b 1,4,4,b 2,1,,a"
    expected = [(0, "a"), (2, "b"), (2, "out"), (4, "b"), (4, "out"), (6, "c"), (8, "c")]
    assert rows(text, gap="out") == [(1, *row) for row in expected] + [(2, 1, "a")]
    assert rows("id,start,end,dose 1,0,1,2.5 1,2,3,4", gap="0") == [
        (1, 0, 2.5),
        (1, 1, 0),
        (1, 2, 4),
        (1, 3, 4),
    ]
    with pytest.raises(DataError, match=r"line 2\): the spell ends at 1, before its start at 2"):
        read("id,start,end,state 1,2,1,a")


@given(
    st.lists(
        st.tuples(st.integers(0, 9), st.integers(0, 5)), min_size=1, max_size=6, unique_by=lambda s: s[0]
    )
)
def test_at_every_moment_the_latest_running_spell_shows(spells):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*later start wins")
        X, _ = read("id,start,end,state " + " ".join(f"1,{s},{s + n},s{s}" for s, n in spells))
    assert (X.times[0], X.times[-1]) == (min(s for s, _ in spells), max(s + n for s, n in spells))
    for moment in np.arange(X.times[0], X.times[-1]) + 0.5:
        running = [s for s, n in spells if s < moment < s + n]
        shown = X.frame["state"][int(np.searchsorted(X.times, moment)) - 1]
        assert shown == (f"s{max(running)}" if running else "(gap)")


def test_overlapping_spells_are_warned_of():
    with pytest.warns(DataWarning, match=r"line 3\): this spell overlaps .* later start wins"):
        assert [row[1:] for row in rows("id,start,end,state 1,0,5,a 1,1,2,b")] == [
            (0, "a"), (1, "b"), (2, "a"), (5, "a"),
        ]  # fmt: skip


def test_wide_rows_end_at_their_last_value_and_share_one_type():
    text = "id,Jul,Aug,Sep p,1,,x q,2,1,"
    expected = [("p", 0, "1"), ("p", 1, "1"), ("p", 2, "x"), ("q", 0, "2"), ("q", 1, "1")]
    assert rows(text, steps="jul:sep") == rows(text, steps=["Jul", "Aug", "Sep"]) == expected
    assert len(rows("08:00,08:30,09:00 a,b,c", steps="08:00:09:00")) == 3
    with pytest.raises(DataError, match="second row of sequence 'p'"):
        read("id,a,b p,1,2 p,3,4", steps="a:b")


def test_windows_open_in_the_state_before_and_drop_changing_labels():
    text = "t,x,y 0,a,u 3,b,u 12,c,u 25,a,v 30,b,v 31,a,v"
    with pytest.warns(DataWarning, match="1 of 4 windows are left out, because a label changes"):
        X, y = read(text, window=10, labels="y")
    assert X.to_frame().rows() == [
        *[(0, 0, "a"), (0, 3, "b"), (0, 10, "b")],
        *[(1, 10, "b"), (1, 12, "c"), (1, 20, "c")],
        *[(3, 30, "b"), (3, 31, "a")],
    ]
    assert y["y"].to_list() == ["u", "u", "v"]


def test_windows_of_several_recordings():
    text = "id,time,x p,2024-01-01T00:00,a p,2024-01-01T02:30,b q,2024-01-05T00:10,a"
    X, y = read(text, window="1h", labels="id", time_unit="minutes")
    assert list(X.ids) == ["p:0", "p:1", "p:2", "q:0"] and y["id"].to_list() == list("pppq")
    assert list(X.durations) == [60, 60, 30, 0]
    assert len(read("t,x 0,a 0.1,b 0.2,a 0.3,b", window=0.1)[0].times) == 7
    with pytest.raises(DataError, match="Give it with its unit"):
        read(text, window=60)
    with pytest.raises(DataError, match="more than the limit of 2,000,000 windows"):
        read(text, window="1ms")


def test_panels_may_be_unequal_or_padded():
    unequal = [np.array([[1.0, 2, 3]]), np.array([[4.0]])]
    padded = np.array([[[1, 2, 3]], [[4, np.nan, np.nan]]])
    for panel in (unequal, padded):
        X, y = bd.read_sequences(panel, labels=np.array(["u", "v"]))
        assert X.to_frame(y).rows() == [(0, 0, 1, "u"), (0, 1, 2, "u"), (0, 2, 3, "u"), (1, 0, 4, "v")]
    with pytest.raises(DataError, match="3 rows of labels for 2 sequences"):
        bd.read_sequences(padded, labels=["u", "v", "u"])
    with pytest.raises(DataError, match="Sequence 1 of the panel has the shape"):
        bd.read_sequences([np.zeros((2, 3)), np.zeros((3, 2))])


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        ("id,t,sensor,value 1,0,a,1", "'long' or 'events'"),
        ("id,t,start,end,x 1,0,0,1,a", "'long' or 'spells'"),
        ("t,x 0,a", "'stream'.*'folder'.*'wide'"),
        ("id,m1,m2 1,a,b", "'wide'.*'spells'"),
        ("id,patient,t,x 1,1,0,a 1,1,1,b", "any of 'id', 'patient'"),
    ],
)
def test_auto_names_the_choices(text, choices):
    with pytest.raises(DataError, match=choices):
        read(text)


@pytest.mark.parametrize(
    ("training", "keywords", "new", "expected"),
    [
        ("k,when,x,z,y 1,0,a,1,u", {"id": "k", "time": "when"}, "X,WHEN,K b,3,9", [(9, 3, "b")]),
        (
            "id,t,s,v,y 1,0,x,a,u 1,0,z,1,u",
            {"variable": "s", "value": "v"},
            "id,t,s,v 2,0,z,1",
            [(2, 0, None)],
        ),
        (
            "id,start,end,variable,state,y 1,0,1,x,a,u 1,0,1,z,b,u",
            {},
            "id,start,end,variable,state 2,0,1,z,b",
            [(2, 0, "(gap)"), (2, 1, "(gap)")],
        ),
        ("y,m1,m2 u,a,b", {"steps": "m1:m2", "state": "x"}, "m2,m1 a,b", [(0, 0, "b"), (0, 1, "a")]),
        ("t,x,y 0:00,a,u 0:30,b,u", {"window": "1h"}, "t,x 5:00,a 5:00:30,b", [(0, 0, "a"), (0, 0.5, "b")]),
    ],
)
def test_the_stored_reading_reads_new_data(training, keywords, new, expected):
    stored = json.loads(json.dumps(read(training, labels="y", **keywords)[0].reading)) | {"features": ["x"]}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*has no record of 'x'")
        assert rows(new, **stored) == expected
    assert read(training, **stored)[0].features == ["x"]


def test_a_reading_of_a_folder_takes_one_file_or_a_long_table(tmp_path):
    (tmp_path / "s10.csv").write_text("t,x\n0,a\n1,b\n")
    (tmp_path / "s9.csv").write_text("t,x\n0,b\n")
    (tmp_path / "labels.csv").write_text("file,y\ns10.csv,u\ns9.csv,v\n")
    X, y = bd.read_sequences(tmp_path, label_table=tmp_path / "labels.csv")
    assert list(X.ids) == ["s9", "s10"] and y["y"].to_list() == ["v", "u"]
    assert list(bd.read_sequences(tmp_path / "s10.csv", **X.reading)[0].ids) == ["s10"]
    for name in ("sequence", "cycle"):
        assert list(read(f"{name},t,x 1,0,a 1,1,b 2,0,a", **X.reading)[0].ids) == [1, 2]


def test_a_sequence_may_span_parts(tmp_path):
    (tmp_path / "1.csv").write_text("id,t,x\n7,0,a\n7,1,b\n")
    (tmp_path / "2.csv").write_text("id,t,x\n7,2,a\n8,0,b\n")
    X, _ = bd.read_sequences(tmp_path)
    assert X.reading["layout"] == "long" and list(X.lengths) == [3, 1]


@pytest.mark.parametrize(
    ("path", "keywords", "sequences", "count"),
    [
        ("sepsis/events.csv", {"labels": "infusion"}, 1050, ("True", 796)),
        ("pbcseq/visits.csv", {"labels": "status"}, 312, (2, 140)),
        ("mvad/mvad.csv", {"labels": "male", "steps": "Jul.93:Jun.99"}, 712, ("yes", 370)),
    ],
)
def test_published_files_read_as_they_are(shared, path, keywords, sequences, count):
    X, y = bd.read_sequences(shared / "data" / path, **keywords)
    assert len(X) == sequences and count in y.to_series().value_counts().rows()

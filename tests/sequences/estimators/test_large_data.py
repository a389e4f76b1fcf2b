"""Parquet parts, counting in rounds and Dask give what the table in memory gives."""

import gc
import os
import pickle
import signal
import tempfile
import threading
import time
from collections import Counter
from contextlib import nullcontext
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
from naive_sequences import readings
from polars.testing import assert_frame_equal

import bayesdial as bd
from bayesdial.sequences.counting import training
from bayesdial.sequences.counting.cluster import ClusterCounter
from bayesdial.sequences.counting.counters import LocalCounter
from bayesdial.sequences.data import container
from bayesdial.sequences.reading import on_disk
from bayesdial.sequences.reading.scanning import batches, copies
from bayesdial.sequences.states import survey
from bayesdial.tables.on_disk.parts import ParquetPart

LABELS = ["C1", "C2"]


def write_parts(table, folder, count):
    """Cut by rows, so that sequences go on from one file into the next."""
    for number, part in enumerate(table.iter_slices(table.height // count + 1)):
        part.write_parquet(folder / f"part{number}.parquet")
    return folder


@pytest.fixture(scope="module")
def table():
    return bd.random_model(4, 3, 2, bridge_density=0.4, feature_density=0.3, random_state=0).sample_table(
        200, 10, 0
    )


@pytest.fixture(scope="module")
def parts(table, tmp_path_factory):
    return write_parts(table, tmp_path_factory.mktemp("parts"), 3)


def assert_same_model(found, expected):
    assert found.parents_ == expected.parents_ and found.n_tests_ == expected.n_tests_
    for name in expected.features_:
        assert_frame_equal(found.rates(name), expected.rates(name), rel_tol=1e-10)


@pytest.mark.parametrize(
    "learner", ["auto", "hc-bic", "ctpc", "mb-ctpc:erlang", "hybrid-1", "hiton", "hc-cll-bic"]
)
def test_every_learner_from_lists_in_a_scratch_file(table, parts, learner, monkeypatch):
    expected = bd.CTBNClassifier(learner).fit(*bd.read_sequences(table, labels=LABELS))
    monkeypatch.setattr(training, "HELD_BYTES", 0)
    assert_same_model(bd.CTBNClassifier(learner).fit(*bd.scan_sequences(parts, labels=LABELS)), expected)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("learner", ["hc-bic", "ctpc"])
def test_rounds_serve_many_families_on_no_more_threads_than_asked_for(parts, learner, n_jobs, monkeypatch):
    monkeypatch.setattr(training, "HELD_BYTES", 0)
    data, threads, count = bd.scan_sequences(parts, labels=LABELS), [], LocalCounter.count
    monkeypatch.setattr(
        LocalCounter, "count", lambda *given: threads.append(threading.active_count()) or count(*given)
    )
    before = threading.active_count()
    model = bd.CTBNClassifier(learner, n_jobs=n_jobs).fit(*data)
    assert len(threads) < model.n_families_ / 2
    assert max(threads) - before <= (n_jobs if n_jobs > 1 else 0)


@pytest.fixture
def cells_read(monkeypatch):
    """How many cells have been read from each Parquet file."""
    cells, collect = Counter(), ParquetPart.collect

    def counting(part, query):
        frame = collect(part, query)
        cells[part.file] += frame.height * frame.width
        return frame

    monkeypatch.setattr(ParquetPart, "collect", counting)
    return cells


def test_a_scan_reads_each_file_at_most_twice_and_a_fit_not_at_all(table, parts, cells_read, monkeypatch):
    monkeypatch.setattr(training, "HELD_BYTES", 0)
    monkeypatch.setattr(survey, "SAMPLED_CELLS", 5000)
    monkeypatch.setattr(batches, "HEAD_ROWS", 500)
    monkeypatch.setattr(on_disk, "CELLS_A_PART", 20 * 2000)
    X, y = bd.scan_sequences(parts, labels=LABELS)
    by_the_scan = cells_read.copy()
    assert len(X.parts()) > len(by_the_scan) == 3
    for file, cells in by_the_scan.items():
        assert 1 < cells / (pl.read_parquet(file).height * table.width) < 2
    bd.CTBNClassifier("ctpc").fit(X, y).predict(X)
    assert cells_read == by_the_scan


def test_with_no_room_for_a_copy_or_in_another_process_the_files_are_read_again(table, parts, monkeypatch):
    expected = bd.read_sequences(table, labels=LABELS)[0].to_frame()
    sent = pickle.loads(pickle.dumps(bd.scan_sequences(parts, labels=LABELS)[0]))
    assert_frame_equal(sent.load().to_frame(), expected)
    monkeypatch.setattr(copies, "free_scratch_bytes", lambda: 1000)
    with pytest.warns(bd.DataWarning, match="too little room for a working copy"):
        X, _ = bd.scan_sequences(parts, labels=LABELS)
    assert_frame_equal(X.load().to_frame(), expected)


def test_the_working_copy_keeps_types_gaps_and_dates(tmp_path):
    rows = pl.int_range(60, eager=True)
    table = pl.DataFrame({"id": rows // 20, "time": (rows * 90_000).cast(pl.Datetime("ms"))}).with_columns(
        wide=rows % 3 - 1,
        text=(rows % 2).replace_strict([0, 1], ["a", "b"]),
        level=pl.Series(["low", "high"] * 30, dtype=pl.Enum(["low", "high"])),
        gappy=pl.Series([1.5, None, 2.5] * 20, dtype=pl.Float32),
        on=rows % 4 == 0,
    )
    found, expected = (
        bd.scan_sequences(write_parts(table, tmp_path, 2))[0].load(),
        bd.read_sequences(table)[0],
    )
    assert_frame_equal(found.to_frame(), expected.to_frame(), check_exact=True)
    assert_frame_equal(found.filled, expected.filled)
    assert found.time_unit == expected.time_unit == "minutes"


@pytest.mark.parametrize("failure", [None, MemoryError, KeyboardInterrupt])
def test_scratch_files_are_freed_however_a_fit_ends(parts, failure, tmp_path, monkeypatch):
    files, make = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **how: files.append(make(**how)) or files[-1])
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(training, "HELD_BYTES", 0)
    if failure:
        monkeypatch.setattr(LocalCounter, "count", Mock(side_effect=failure))
    model = bd.CTBNClassifier("ctpc")
    with pytest.raises(failure) if failure else nullcontext():
        model.fit(*bd.scan_sequences(parts, labels=LABELS))
    gc.collect()
    assert [file.closed for file in files] == [True, True] and not list(tmp_path.iterdir())


def test_interleaved_and_oversized_parts_predict_and_evaluate_alike(table, tmp_path, monkeypatch):
    monkeypatch.setattr(on_disk, "CELLS_A_PART", 20 * 8000)
    monkeypatch.setattr(container, "CELLS_A_PART", 28 * 5000)
    mixed = table.with_columns(id=pl.format("s{}", "id")).sort("t", maintain_order=True)
    (X, y), (disk, disk_y) = (
        bd.read_sequences(mixed, labels=LABELS),
        bd.scan_sequences(write_parts(mixed, tmp_path, 2), labels=LABELS),
    )
    assert_frame_equal(disk_y, y)
    assert len(disk.parts()) > 1 and len(X.parts()) > 1
    model, chosen = bd.CTBNClassifier("ctpc").fit(X, y), [150, 3, 3, 77]
    assert_frame_equal(disk[chosen].load().to_frame(), X[chosen].to_frame())
    assert_frame_equal(model.predict_table(disk), model.predict_table(X))
    assert_frame_equal(model.predict_proba_over_time(disk[chosen]), model.predict_proba_over_time(X[chosen]))
    found, expected = (
        bd.evaluate(data, y, "ctpc", folds=2).summary.select(pl.exclude("^.*seconds$")) for data in (disk, X)
    )
    assert_frame_equal(found, expected)


def test_cuts_come_from_a_sample_and_rare_states_are_still_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "SAMPLED_CELLS", 5000)
    X, y = readings()
    table = X.to_frame(y).with_columns(
        alarm=pl.int_range(pl.len()) == 2999, fixed=1, batch=pl.col("id") // 76
    )
    with pytest.warns(bd.DataWarning) as caught:
        model = bd.CTBNClassifier("hc-bic").fit(
            *bd.scan_sequences(write_parts(table, tmp_path, 2), labels=y.columns)
        )
    assert "'fixed'" in str(caught[0].message) and "seeded sample" in str(caught[1].message)
    assert model.states_["alarm"] == ["False", "True"] and "batch" in model.features_
    np.testing.assert_allclose(
        model.network_.schema.features[0].cuts, np.quantile(table["level"], [0.25, 0.5, 0.75]), atol=0.15
    )


def test_errors_name_the_part_and_its_row(table, tmp_path):
    broken = table.with_columns(
        t=pl.when(pl.int_range(pl.len()) == table.height - 1).then(0.0).otherwise("t")
    )
    last_row = table.height - (table.height // 2 + 1)
    with pytest.raises(bd.DataError, match=f"part1.parquet, data row {last_row}: time runs backwards"):
        bd.scan_sequences(write_parts(broken, tmp_path, 2), labels=LABELS)
    (tmp_path / "part1.parquet").write_bytes(b"PAR1 cut short")
    with pytest.raises(bd.DataError, match=r"part1.parquet is damaged"):
        bd.scan_sequences(tmp_path, labels=LABELS)


def test_ctrl_c_stops_all_threads_of_a_round(parts, monkeypatch):
    monkeypatch.setattr(training, "HELD_BYTES", 0)
    data, count, threads = (
        bd.scan_sequences(parts, labels=LABELS),
        LocalCounter.count,
        threading.active_count(),
    )

    def interrupted(self, requests):
        monkeypatch.setattr(LocalCounter, "count", count)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.2)
        return count(self, requests)

    monkeypatch.setattr(LocalCounter, "count", interrupted)
    model = bd.CTBNClassifier("hc-bic")
    with pytest.raises(KeyboardInterrupt):
        model.fit(*data)
    assert threading.active_count() <= threads and not hasattr(model, "network_")


def test_two_dask_workers_agree_also_when_one_is_killed(
    table, parts, dask_client, monkeypatch, cli, tmp_path
):
    memory = bd.read_sequences(table, labels=LABELS)
    address = dask_client.scheduler.address
    flags = "--labels", "C1,C2", "--learner", "ctpc", "--scheduler", address, "-o", tmp_path / "model.json"
    assert cli("fit", parts, *flags).status == 0
    assert_same_model(bd.load(tmp_path / "model.json"), bd.CTBNClassifier("ctpc").fit(*memory))

    count, killed = ClusterCounter.count, []

    def count_then_kill(self, requests):
        answers = count(self, requests)
        if not killed:
            holder = next(iter(dask_client.who_has(self._parts.futures[:1]).values()))[0]
            killed.append(dask_client.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], signal.SIGKILL)
        return answers

    monkeypatch.setattr(ClusterCounter, "count", count_then_kill)
    model = bd.CTBNClassifier("hc-bic").fit(*bd.scan_sequences(parts, labels=LABELS), client=dask_client)
    assert killed
    assert_same_model(model, bd.CTBNClassifier("hc-bic").fit(*memory))


def test_states_and_given_cuts_are_not_said_to_come_from_a_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "SAMPLED_CELLS", 200)
    rows = np.arange(300)
    numbers = {"code": rows % 30 + 0.5, "given": np.sin(rows), "level": np.cos(rows)}
    table = pl.DataFrame({"id": rows // 30, "time": rows % 30, **numbers})
    X, _ = bd.scan_sequences(write_parts(table, tmp_path, 2))
    with pytest.warns(bd.DataWarning, match="The cuts of level come from a seeded sample"):
        bd.CTBN("hc-bic", bins={"code": "states", "given": [0.0]}, n_jobs=1).fit(X)


def test_the_unseen_states_of_all_parts_are_named(table, tmp_path, monkeypatch):
    monkeypatch.setattr(on_disk, "CELLS_A_PART", 20 * 50)
    model = bd.CTBNClassifier("hc-bic", "naive").fit(*bd.read_sequences(table, labels=LABELS))
    ids = table["id"].unique(maintain_order=True)
    for number, state in enumerate([7, 8, 7]):
        own = table.filter(pl.col("id") == ids[number])
        own.with_columns(X1=pl.lit(state).cast(own["X1"].dtype)).write_parquet(tmp_path / f"{number}.parquet")
    with pytest.warns(bd.DataWarning, match="training: 7, 8 in 'X1'"):
        model.predict(bd.scan_sequences(tmp_path, labels=LABELS)[0])

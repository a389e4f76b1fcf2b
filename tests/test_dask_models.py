"""Prediction and the EM models give on Dask what they give on one machine, also when a worker is killed."""

import os
import signal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import bayesdial as bd
from bayesdial.runtime import workers
from bayesdial.sequences.counting import training
from bayesdial.tables.on_disk.parts import ParquetPart

pytestmark = pytest.mark.filterwarnings("ignore::bayesdial.DataWarning")


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster, set_as_default=False) as own:
        yield own


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    table = bd.random_model(2, 3, 1, 2, bridge_density=1.0, random_state=0).sample_table(200, 20, 0)
    for number, part in enumerate(table.iter_slices(table.height // 3 + 1)):
        part.write_parquet(folder / f"part{number}.parquet")
    return folder


@pytest.fixture
def tasks(monkeypatch):
    """The titles of the passes that went to the workers."""
    titles, report, submit = [], workers.progress.report, workers._submit_each
    sent = []
    monkeypatch.setattr(workers, "_submit_each", lambda *given: sent.append(1) or submit(*given))

    def noting(task, done, total):
        if sent and done == 0:
            titles.append(task)
        sent.clear()
        report(task, done, total)

    monkeypatch.setattr(workers.progress, "report", noting)
    return titles


def test_prediction_reads_nothing_here(parts, client, cli, tmp_path, monkeypatch):
    X, y = bd.read_sequences(parts, labels="C1")
    model = bd.CTBNClassifier("hc-bic", bins={"X1": [0.5]}).fit(X, y)
    expected = model.predict_table(X), model.predict_proba_over_time(X), model.score_samples(X)
    model.save(tmp_path / "model.json")
    flags = "--scheduler", client.scheduler.address, "-o", tmp_path / "out.parquet"
    assert cli("predict", tmp_path / "model.json", parts, *flags).status == 0
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), expected[0])

    on_disk, _ = bd.scan_sequences(parts, labels="C1", client=client)
    monkeypatch.setattr(ParquetPart, "collect", lambda *_: pytest.fail("A file was read here."))
    assert_frame_equal(model.predict_table(on_disk, client=client), expected[0])
    assert_frame_equal(model.predict_proba_over_time(on_disk, client=client), expected[1])
    np.testing.assert_allclose(model.score_samples(on_disk, client=client), expected[2])


def test_types_and_unknown_labels(parts, client, tasks, monkeypatch):
    monkeypatch.setattr(training, "SAMPLE_SEQUENCES", 100)
    X, y = bd.scan_sequences(parts, labels="C1")
    some = y.select(pl.when(pl.int_range(pl.len()) % 2 == 0).then("C1"))

    def fits(client):
        types = bd.CTBNMixture(2, n_init=1, random_state=0).fit(X, client=client)
        return types, bd.CTBNClassifier("hc-bic", random_state=0).fit(X, some, client=client)

    for found, expected in zip(fits(client), fits(None), strict=True):
        assert found.parents_ == expected.parents_
        assert_frame_equal(found.rates("X1"), expected.rates("X1"), rel_tol=1e-9)
    assert tasks.count("Counting all sequences") == 2


def test_regimes_agree_also_when_a_worker_is_killed(client, monkeypatch):
    for module in ("training", "source"):
        monkeypatch.setattr(f"bayesdial.directional.regimes.{module}.SAMPLE_ROWS", 500)
    monkeypatch.setattr("bayesdial.chains.hidden._ROWS_A_BATCH", 200)
    rng, rows = np.random.default_rng(0), np.arange(1200)
    x, turn = rng.normal(3 * (rows // 25 % 2)), rng.vonmises(rows // 25 % 2, 2)
    table = pl.DataFrame({"id": rows // 150, "t": rng.exponential(1, 1200).cumsum(), "x": x, "turn": turn})
    table = table.with_columns(x=pl.when(pl.Series(rows % 40 > 0)).then("x"))
    totals, rounds = workers.HeldParts.totals, []

    def kill_after_the_first(self, answer):
        rounds.append(totals(self, answer))
        if len(rounds) == 1:
            holder = next(iter(client.who_has(self.futures[:1]).values()))[0]
            os.kill(client.run(os.getpid, workers=[holder])[holder], signal.SIGKILL)
        return rounds[-1]

    monkeypatch.setattr(workers.HeldParts, "totals", kill_after_the_first)
    settings = {"id": "id", "time": "t", "n_regimes": 2, "n_init": 1, "n_jobs": 1, "random_state": 0}
    found, expected = (
        bd.RegimeModel({"turn": "radians"}, family="independent", max_iter=6, **settings).fit(
            table, client=own
        )
        for own in (client, None)
    )
    assert len(rounds) > 1
    assert_frame_equal(found.rates(), expected.rates(), rel_tol=1e-8)
    np.testing.assert_allclose(found.score_samples(table), expected.score_samples(table), rtol=1e-8)

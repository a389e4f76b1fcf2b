"""Parquet parts and Dask workers must give what the same table gives in memory."""

import gzip
import os
import signal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from mixture_models import ANGLES, assert_same_model, two_winds, with_gaps
from polars.testing import assert_frame_equal

import bayesdial as bd
from bayesdial.directional.learning import on_disk
from bayesdial.runtime.workers import HeldParts

pytestmark = pytest.mark.filterwarnings("ignore::bayesdial.DataWarning")

ROWS, SAMPLE = 1200, 300
FLAGS = ["--angle", "wind=degrees", "-k", "2", "--starts", "1", "--family", "cylindrical"]


@pytest.fixture(autouse=True)
def small_limits(monkeypatch, tmp_path):
    """Make 1,200 rows large: several pieces to a file, of which only the first are held."""
    monkeypatch.chdir(tmp_path)
    for name, value in {
        "tables.on_disk.parts.CELLS_READ_AT_ONCE": 0,
        "tables.on_disk.pieces.CELLS_A_PIECE": 0,
        "tables.on_disk.pieces._FEWEST_ROWS_A_PIECE": 290,
        "directional.learning.on_disk.HELD_BYTES": 25_000,
        "directional.learning.source.SAMPLE_ROWS": SAMPLE,
        "directional.learning.training_data.SAMPLE_ROWS": SAMPLE,
    }.items():
        monkeypatch.setattr(f"bayesdial.{name}", value)


@pytest.fixture
def table():
    frame = two_winds(ROWS)[0]
    frame = frame.with_columns((pl.col("wind") + 6 * pl.col("temp")) % 360, pl.col("speed").round())
    return with_gaps(frame, 0.04).with_columns(station=pl.format("s{}", pl.int_range(ROWS)))


def saved(frame):
    Path("parts").mkdir()
    for number, part in enumerate([frame[:500], frame[500:501], frame[:0], frame[501:]]):
        part.select(part.columns[:: -1 if number == 3 else 1]).write_parquet(f"parts/part{number}.parquet")
    return "parts"


def mixture(family="cylindrical", sizes=2, **settings):
    return bd.DirectionalMixture(ANGLES, sizes, family, n_init=1, random_state=0, **settings)


@pytest.mark.parametrize("family", ["independent", "cylindrical", "projected-normal"])
def test_parts_equal_memory(table, family):
    # Without this, the arcs would run from the angle to the numbers.
    barred = [("wind", name) for name in ("speed", "gust", "temp")] if family == "projected-normal" else []
    with pytest.warns(bd.DataWarning, match="seeded sample of 300 of its 1,200 rows"):
        found = mixture(family, [1, 2], forbidden_arcs=barred).fit(saved(table))
    expected = mixture(family, [1, 2], forbidden_arcs=barred).fit(table)
    assert_same_model(found, expected)
    assert found.family_ == family


@pytest.mark.parametrize("weights", ["whole", "fractions", "few rows"])
def test_weighted_parts_equal_memory(table, weights):
    rng = np.random.default_rng(0)
    weights = {
        "whole": rng.integers(0, 4, ROWS),
        "fractions": rng.uniform(0, 1, ROWS),
        "few rows": np.where(rng.random(ROWS) < 0.2, 2.5, 0),
    }[weights]
    weights[290:501] = 0  # two whole pieces
    table = table.with_columns(table["temp"].clone().scatter(300, np.inf))
    rounding = {"wind": 0, "speed": 1, "gust": 0, "temp": 0}
    found = mixture(rounding=rounding).fit(saved(table), sample_weight=weights)
    assert_same_model(found, mixture(rounding=rounding).fit(table, sample_weight=weights))


def test_parts_are_scored_as_in_memory(table):
    model, parts = mixture().fit(table), saved(table) + "/*.parquet"
    for method in (model.predict, model.predict_proba, model.score_samples, model.score, model.bic):
        np.testing.assert_allclose(method(parts), method(table), rtol=1e-12)
    assert (mixture().fit_predict(parts) == model.predict(table)).all()


def test_parts_no_larger_than_the_sample_need_no_passes(table, monkeypatch):
    monkeypatch.delattr(on_disk.LocalPasses, "expect")
    assert_same_model(mixture().fit(saved(table[:SAMPLE])), mixture().fit(table[:SAMPLE]))


def test_all_numbers_of_clusters_share_a_pass(table, monkeypatch):
    expect, batches = on_disk.LocalPasses.expect, []

    def recorded(self, networks):
        batches.append(len(networks))
        return expect(self, networks)

    monkeypatch.setattr(on_disk.LocalPasses, "expect", recorded)
    mixture(sizes=[1, 2, 3], n_jobs=1).fit(saved(table.drop_nulls()))
    assert batches[0] == 3 and batches == sorted(batches, reverse=True)


def at_row_1000(value, otherwise):
    return pl.when(pl.int_range(ROWS) == 1000).then(pl.lit(value)).otherwise(otherwise)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"temp": at_row_1000(np.inf, "temp")}, "part3.parquet, data row 500: 'temp' is inf"),
        ({"wind": at_row_1000("gale", pl.col("wind").cast(str))}, "'gale' in .*part3.parquet, data row 500"),
        ({"temp": pl.lit(3.0)}, "'temp' is constant"),
    ],
)
def test_a_bad_value_is_named_with_its_file_and_row(table, change, message):
    with pytest.raises(bd.DataError, match=message):
        mixture().fit(saved(table.with_columns(**change)))


def test_values_outside_the_sample_still_count(table):
    rare = pl.when(pl.int_range(ROWS).is_in([1000, 1001])).then(pl.int_range(ROWS) * 1.0)
    frame = table.with_columns(temp=at_row_1000(-999.0, "temp"), flag=at_row_1000(1.0, 0.0), rare=rare)
    with pytest.warns(bd.DataWarning, match="part3.parquet, data row 500: 'temp' is -999"):
        model = mixture(sizes=1, max_iter=2).fit(saved(frame))
    assert list(model.parents_) == ["wind", "speed", "gust", "temp", "flag", "rare"]


def test_workers_need_parquet_files(table):
    with pytest.raises(bd.DataError, match="Save it as Parquet"):
        mixture().fit(table, client=object())


@pytest.mark.parametrize("name", ["out.parquet", "out.arrow", "out.csv", "out.tsv.gz", "-"])
def test_the_output_is_written_piece_by_piece(table, cli, tmp_path, name):
    model = mixture().fit(table)
    model.save("model.json")
    outcome = cli("predict", "model.json", saved(table), "-o", name)
    read = {
        "out.parquet": pl.read_parquet,
        "out.arrow": pl.read_ipc,
        "out.csv": pl.read_csv,
        "out.tsv.gz": lambda path: pl.read_csv(gzip.decompress(path.read_bytes()), separator="\t"),
        "-": lambda _: pl.read_csv(outcome.out.encode()),
    }
    shares = model.predict_proba(table)
    expected = table.with_columns(cluster=shares.argmax(axis=1), probability=shares.max(axis=1))
    assert_frame_equal(read[name](tmp_path / name), expected)


@pytest.mark.parametrize("name", ["out.parquet", "out.csv"])
def test_a_late_error_leaves_the_output_alone(table, cli, tmp_path, name):
    mixture(sizes=1).fit(table).save("model.json")
    (tmp_path / name).write_text("kept")
    parts = saved(table.with_columns(temp=at_row_1000(np.inf, "temp")))
    outcome = cli("predict", "model.json", parts, "-o", name)
    assert outcome.status == 2 and "data row 500" in outcome.err
    assert (tmp_path / name).read_text() == "kept"
    assert {path.name for path in tmp_path.iterdir()} == {"model.json", "parts", name}


def test_the_report_of_parts_says_that_it_plots_a_sample(table, cli, monkeypatch):
    reported = []
    monkeypatch.setattr(
        "bayesdial.cli.commands.cluster.save_report", lambda *given: reported.append(given[-1].frame)
    )
    outcome = cli("cluster", saved(table), *FLAGS, "-o", "out.csv", "--report", "report.html")
    assert SAMPLE <= reported[0].height < 2 * SAMPLE
    assert f"plots a seeded sample of {reported[0].height} rows" in outcome.err


def test_the_output_may_not_replace_a_part(table, cli):
    assert "also an input" in cli("cluster", saved(table), *FLAGS, "-o", "parts/part0.parquet").err


def test_two_dask_workers_agree_also_when_one_is_killed(table, dask_client, monkeypatch, cli):
    parts, flags = saved(table), ["--scheduler", dask_client.scheduler.address, "--model", "model.json"]
    assert cli("cluster", parts, *FLAGS, *flags, "-o", "out.parquet").status == 0
    expected = mixture().fit(table)
    assert_same_model(bd.load("model.json"), expected)
    assert (pl.read_parquet("out.parquet")["cluster"].to_numpy() == expected.predict(table)).all()

    expect, killed, passes = HeldParts.totals, [], []

    def expect_then_kill(self, answer):
        passes.append(expect(self, answer))
        if not killed:
            holder = next(iter(dask_client.who_has(self.futures[:1]).values()))[0]
            killed.append(dask_client.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], signal.SIGKILL)
        return passes[-1]

    monkeypatch.setattr(HeldParts, "totals", expect_then_kill)
    found = mixture().fit(parts, client=dask_client)
    assert killed and len(passes) > 1
    assert_same_model(found, expected)


def test_a_suspected_code_is_named_once_for_all_pieces(table):
    model = mixture(sizes=1).fit(table.drop("station"))
    coded = table.with_columns(temp=pl.when(pl.int_range(ROWS) % 100 == 7).then(-9999).otherwise("temp"))
    with pytest.warns(bd.DataWarning) as caught:
        model.predict(saved(coded))
    assert ["data row 8:" in str(one.message) for one in caught if "--na temp" in str(one.message)] == [True]

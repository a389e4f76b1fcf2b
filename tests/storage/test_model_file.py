import io
import json
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import bayesdial as bd
from bayesdial.runtime.atomic import atomic_path
from bayesdial.storage.model_file import read_model, write_model

SAVED = Path(__file__).parents[1] / "saved_models"


def test_format_1_classifier_opens_whole():
    model, rows = bd.load(SAVED / "classifier-format-1.json"), SAVED / "sequences.csv"
    assert model.refined_
    assert_frame_equal(
        model.predict_table(rows), pl.read_csv(SAVED / "classifier-format-1.csv"), rel_tol=1e-9
    )
    assert model.partial_fit(*model.read(rows, labels=model.labels_)).n_sequences_ == 153


def test_format_1_network_opens_whole():
    model = bd.load(SAVED / "network-format-1.json")
    assert model.learner == bd.Hybrid(1) and model.parents_ == {"door": ["light"], "light": []}
    assert model.rates("light").rows() == [("off", "on", 1 / 2), ("on", "off", 1 / 5)]


def test_a_reformatted_file_opens(tmp_path):
    document = json.loads((SAVED / "network-format-1.json").read_text())
    (tmp_path / "m.json").write_text(json.dumps(document, indent=2, sort_keys=True), encoding="utf-8-sig")
    assert bd.load(tmp_path / "m.json").features_ == ["door", "light"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data.pop("network"), "the entry 'network' is missing"),
        (lambda data: data["network"]["rates"].pop(), "do not fit its graph"),
        (lambda data: data["network"]["tables"][0][0].__setitem__(0, -1), "impossible numbers"),
        (lambda data: data["settings"].update(learner={"class": "os.system"}), "os.system"),
    ],
)
def test_inconsistent_content_is_refused_even_with_a_good_checksum(tmp_path, damage, message):
    kind, data = read_model(SAVED / "network-format-1.json")
    damage(data)
    write_model(tmp_path / "m.json", kind, data)
    with pytest.raises(bd.DataError, match=f"is damaged: .*{message}"):
        bd.load(tmp_path / "m.json")


def test_numpy_settings_and_generators_can_be_saved(tmp_path):
    X, y = bd.random_model(2, 2, 1, random_state=0).sample(10, 5, 0)
    settings = {
        "max_parents": np.int64(1),
        "random_state": np.random.default_rng(0),
        "required_arcs": {("X1", "X2")},
    }
    bd.CTBNClassifier(**settings).fit(X, y).save(tmp_path / "m.json")
    assert bd.load(tmp_path / "m.json").fit(X, y).parents_["X2"] == ["X1"]


def test_an_interrupted_write_leaves_the_old_file_and_no_other(tmp_path):
    target = tmp_path / "out.csv"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(target) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert target.read_text() == "old" and list(tmp_path.iterdir()) == [target]


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with atomic_path(tmp_path / "pipe") as scratch:
        scratch.write_text("whole")
    assert os.read(reader, 10) == b"whole"
    os.close(reader)


def test_large_tables_are_packed_and_come_back_exactly(tmp_path):
    truth = bd.random_model(3, 20, 1, structure={"X1": ["X2", "X3", "C1"]}, random_state=0)
    model = bd.CTBNClassifier("hc-bic", truth.parents_).fit(*truth.sample(20, 5, 0))
    model.save(tmp_path / "m.json")
    assert (tmp_path / "m.json").stat().st_size < model.network_.rates[0].size
    np.testing.assert_equal(bd.load(tmp_path / "m.json").to_dict(), model.to_dict())


def test_format_1_packed_arrays_open():
    rates = bd.load(SAVED / "packed-format-1.json").rates("step")
    assert rates.filter(pl.col("rate") > 0).rows() == [(n, n + 1, 0.5) for n in range(129)]


def test_a_format_2_network_remembers_its_codes_for_a_missing_value():
    model = bd.load(SAVED / "reading-network-format-2.json")
    sequences, _ = model.read(io.StringIO("id,t,door\n1,0,open\n1,1,ERR\n1,2,shut\n"))
    assert model.reading_["na"] == {"door": ["ERR"]}
    assert "ERR" not in sequences.frame["door"].cast(pl.String).to_list()


@pytest.mark.parametrize("path", sorted(SAVED.glob("*-format-2.json")), ids=lambda path: path.stem)
def test_any_array_of_any_model_can_be_packed(path, tmp_path, monkeypatch):
    model = bd.load(path)
    model.save(tmp_path / "plain.json")
    with monkeypatch.context() as patch:
        patch.setattr("bayesdial.storage.model_file.LARGEST_PLAIN_ARRAY", 0)
        model.save(tmp_path / "packed.json")
    bd.load(tmp_path / "packed.json").save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "plain.json").read_text()

import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import bayesdial as bd
from bayesdial.storage.model_file import read_model, write_model
from bayesdial.tables.read import read_table

SAVED = Path(__file__).parents[2] / "saved_models" / "reading-mixture-format-2.json"
VALUES = np.random.default_rng(0).normal(np.repeat([[0.0], [9.0]], 30, axis=0), size=(60, 2)).round(2)
# A separator that is never guessed, and no header.
TEXT = "".join(f"{a}~{b}\n" for a, b in VALUES)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "rows.txt").write_text(TEXT)
    return tmp_path / "rows.txt"


@pytest.fixture(scope="module")
def mixture():
    table = read_table(io.StringIO(TEXT), separator="~", header="none")
    return bd.DirectionalMixture(n_clusters=2, n_init=1, n_jobs=1).fit(table)


def test_new_files_are_read_like_the_training_file(mixture, file):
    for source in (file, [file], io.StringIO(TEXT)):
        assert mixture.score_samples(source) == pytest.approx(mixture.score_samples(VALUES))
    assert mixture.impute(file).to_numpy() == pytest.approx(VALUES)


def test_a_file_as_bayesdial_writes_it_is_read_too(mixture, tmp_path):
    pl.DataFrame(VALUES, ["column_1", "column_2"]).write_csv(tmp_path / "own.csv")
    assert mixture.score_samples(tmp_path / "own.csv") == pytest.approx(mixture.score_samples(VALUES))


def test_the_commands_need_the_flags_only_once(cli, file, tmp_path):
    model, flags = tmp_path / "m.json", ["--separator", "~", "--header", "none"]
    fitted = cli("cluster", file, *flags, "-k", 2, "--model", model, "-o", "-")
    predicted = cli("predict", model, file)
    assert predicted.out == fitted.out and len(predicted.out.splitlines()) == 61
    assert cli("stability", model, file, "--refits", 1).status == 0
    (tmp_path / "other.txt").write_text(TEXT.replace("~", "^"))
    assert cli("predict", model, tmp_path / "other.txt", "--separator", "^").out == fitted.out


def test_a_saved_mixture_remembers_its_layout_and_codes():
    filled = bd.load(SAVED).impute(io.StringIO("0.5~-999\n9.5~M\n"))["column_2"]
    assert filled.to_list() == pytest.approx([0, 9], abs=1)


@pytest.mark.parametrize("reading", [{"header": 0}, {"sheet": "a"}, ["header"]])
def test_an_impossible_layout_is_damage(tmp_path, reading):
    kind, data = read_model(SAVED)
    write_model(tmp_path / "m.json", kind, data | {"reading": reading})
    with pytest.raises(bd.DataError, match="is damaged"):
        bd.load(tmp_path / "m.json")

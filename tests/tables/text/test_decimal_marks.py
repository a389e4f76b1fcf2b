"""Files in one folder may differ in their decimal marks."""

import tempfile
import warnings
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesdial as bd
from bayesdial.tables.read import read_table


def folder_of(folder, *texts):
    for number, text in enumerate(texts):
        Path(folder, f"run{number}.csv").write_text(text)
    return folder


@pytest.mark.parametrize("other", ["t;x\n0;21,5\n1;1.200\n", 't,x\n0,"21,5"\n1,1200\n'])
@pytest.mark.parametrize("first", [True, False])
def test_one_file_with_decimal_commas_does_not_make_thousands_of_the_others(tmp_path, other, first):
    plain = ["t,x\n0,21.370\n1,22.125\n"] * 2
    folder_of(tmp_path, *([other, *plain] if first else [*plain, other]))
    with pytest.warns(bd.DataWarning, match=f"commas in 'run{0 if first else 2}' and only points in"):
        values = read_table(tmp_path).frame["x"].to_list()
    own, others = [21.5, 1200], [21.37, 22.125] * 2
    assert values == (own + others if first else others + own)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.booleans(), st.lists(st.integers(-999_999, 999_999), min_size=1, max_size=3)),
        min_size=2,
        max_size=4,
    )
)
def test_saving_some_files_with_semicolons_and_decimal_commas_changes_no_number(files):
    texts = []
    for german, numbers in files:
        text = "t,x\n" + "".join(f"{row},{number / 1000:.3f}\n" for row, number in enumerate(numbers))
        texts.append(text.replace(",", ";").replace(".", ",") if german else text)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", bd.DataWarning)
        values = read_table(folder_of(folder, *texts)).frame["x"].to_list()
    assert values == [number / 1000 for _, numbers in files for number in numbers]


def test_numbers_among_words_are_respelled_and_lists_of_answers_are_not(tmp_path):
    points = "value,answers\n21.370,1\nopen,2\n"
    folder_of(
        tmp_path, points, 'value,answers\n0.5,"1,2"\nopen,"1,2,3"\n', "value;answers\n21,5;1,2\nshut;3\n"
    )
    with pytest.warns(bd.DataWarning, match="Both are read as decimal marks"):
        frame = read_table(tmp_path).frame
    assert frame["value"].to_list() == ["21.370", "open", "0.5", "open", "21.5", "shut"]
    assert frame["answers"].to_list() == ["1", "2", "1,2", "1,2,3", "1,2", "3"]


def test_points_that_could_separate_thousands_follow_the_other_files_with_a_warning(tmp_path):
    folder_of(tmp_path, "t;x\n0;1.200\n1;950\n", "t;x\n0;21,5\n")
    with pytest.warns(bd.DataWarning, match="only points in 'run0'. A point may be read as separating"):
        assert read_table(tmp_path).frame["x"].to_list() == [1200, 950, 21.5]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "texts",
    [("t;x\n0;1200\n", "t;x\n0;21,5\n"), ('t,x\n0,"1,200"\n', "t,x\n0,21.5\n")],
    ids=["commas", "points"],
)
def test_files_that_agree_get_no_warning(tmp_path, texts):
    assert read_table(folder_of(tmp_path, *texts)).frame["x"].to_list() == [1200, 21.5]


def test_a_doubt_about_a_text_file_after_a_parquet_file_is_kept(tmp_path):
    pl.DataFrame({"t": [0], "x": [1.5]}).write_parquet(tmp_path / "a.parquet")
    folder_of(tmp_path, 't,x\n0,"1,200"\n')
    assert "the comma of '1,200'" in read_table(tmp_path).doubts["x"]

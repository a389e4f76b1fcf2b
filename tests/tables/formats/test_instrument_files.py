"""The files of instruments and other tools. Expected values come from pandas, or are written out."""

import datetime as dt
import gzip
import io
import os
import random
import re
import sys
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import rdata
import xlsxwriter
from polars.testing import assert_frame_equal

import bayesdial as bd
from bayesdial import DataError, DataWarning
from bayesdial.tables.formats import delimited

pytestmark = pytest.mark.filterwarnings("error::bayesdial.DataWarning")

FILES = Path(__file__).parents[1] / "files"
ROUNDS = int(os.environ.get("BAYESDIAL_FUZZ_ROUNDS", 40))
SPACES = {"sep": r"\s+"}
NOAA_CODES = [99, 999, 9999]
# For each file: our keywords, and those with which pandas reads it.
TABLES = {
    "spaces_with_header.txt": ({}, SPACES),
    "ndbc_historical.txt": ({"na": NOAA_CODES}, {**SPACES, "skiprows": [1], "na_values": NOAA_CODES}),
    "rama.xvg": ({}, {**SPACES, "skiprows": 6, "names": ["Phi", "Psi", "column_3"]}),
    "toa5_5_columns.dat": ({}, {"skiprows": [0, 2, 3], "na_values": "NAN"}),
    "toa5_10_columns.dat": ({}, {"skiprows": [0, 2, 3], "na_values": "NAN"}),
    "casas_plain.txt": ({"header": "none"}, {"sep": "\t", "names": ["column_1", "column_2", "column_3"]}),
    "motions_ucr.tsv": ({"header": "none"}, {"sep": "\t", "names": [f"column_{n}" for n in range(1, 10)]}),
}
OWN_PARSERS = {name: own for name, (own, _) in TABLES.items()} | {"claims.xes": {}, "motions.ts": {}}
VARIANTS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "no last line end": lambda text: text.rstrip().encode(),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def read(content, **keywords):
    return bd.read_table(io.BytesIO(content.encode() if isinstance(content, str) else content), **keywords)


@pytest.mark.parametrize("largest_small_file", [2**20, 0])
@pytest.mark.parametrize("name", TABLES)
def test_text_files_read_as_pandas_reads_them_when_told_how(name, largest_small_file, monkeypatch):
    monkeypatch.setattr(delimited, "LARGE_FILE_BYTES", largest_small_file)
    own, theirs = TABLES[name]
    frame, expected = bd.read_table(FILES / name, **own), pd.read_csv(FILES / name, **theirs)
    assert frame.columns == [column.removeprefix("#") for column in expected]
    for column, (_, values) in zip(frame, expected.items(), strict=True):
        found = column.cast(pl.Float64) if values.dtype.kind in "if" else column
        np.testing.assert_array_equal(found.to_numpy(), values.to_numpy())


@pytest.mark.parametrize("name", OWN_PARSERS)
def test_ordinary_variants_read_as_the_clean_file(name):
    text, keywords = (FILES / name).read_text(), OWN_PARSERS[name]
    for variant in VARIANTS.values():
        assert_frame_equal(read(variant(text), **keywords), read(text, **keywords))
    assert_frame_equal(read(text.encode("utf-16"), encoding="utf-16", **keywords), read(text, **keywords))


@pytest.mark.parametrize(
    "content",
    [
        "a b\n1 2.5\n3 4.5\n",
        "  a    b\n  1  2,5\n  3  4,5\n",
        "# made by a, b\n# a b\n1 2.5\n# a pause\n3 4.5\n",
        "#! FIELDS a b\n#! SET min_b -pi\n 1 2.5\n 3 4.5\n",
        "% Run 7\n% a b\n1 2.5\n3 4.5\n",
        'Station one, hourly means\n\n"a" "b"\n1 2.5\n3 4.5\n',
        '@ xaxis label "a"\n@ yaxis label "(nm)"\n@ s0 legend "b"\n1\t2.5\n3\t4.5\n&\n',
        '"TOA5","x"\n"a","b"\n"TS",""\n"","Avg"\n1,2.5\n3,4.5\n',
    ],
)
def test_names_are_found_in_comments_and_below_titles(content):
    assert read(content).to_dict(as_series=False) == {"a": [1, 3], "b": [2.5, 4.5]}


def test_spaces_inside_cells_do_not_separate():
    assert read("time\n2024-01-01 08:00\n2024-01-01 09:00\n").shape == (2, 1)
    assert read("the id,the time\n1,2024-01-01 08:00\n2,2024-01-01 09:00\n").columns == ["the id", "the time"]
    assert read('"x" "site"\n"1" 2.5 "New York"\n"2" 3.5 "Bath"\n')["site"].to_list() == ["New York", "Bath"]


def test_a_file_with_no_header_gets_a_message_that_names_the_flag():
    with pytest.warns(DataWarning, match="--header none"):
        bd.read_table(FILES / "casas_plain.txt")
    with pytest.warns(DataWarning, match="--header none"):
        read("5.1,3.5,setosa\n4.9,3.0,setosa\n")
    for content in ((FILES / "motions_ucr.tsv").read_text(), "3 1\n1 2\n", "1,1,a\n2,3,a\n"):
        with pytest.raises(DataError, match="--header none"):
            read(content)
    assert read("id,2020,2021\na,1,2\n").height == read("0,1,2\n5,3,2\n").height == 1


def test_a_separator_and_a_header_overrule_the_guess(cli, tmp_path):
    assert read("x:y\na,b:c,d\n", separator=":").rows() == [("a,b", "c,d")]
    assert read("x y\nu\tv\n", separator="space").rows() == [("u", "v")]
    assert read("k,v\n\n#3,1\n5,6\n", header=3).to_dicts() == [{"3": 5, "1": 6}]
    for keywords in ({"header": 0}, {"header": 9}, {"header": "first"}, {"separator": "::"}):
        with pytest.raises(DataError, match=f"--{next(iter(keywords))}"):
            read("a,b\n1,2\n", **keywords)
    path, model = FILES / "motions_ucr.tsv", tmp_path / "model.json"
    roles = ["--steps", "column_2:column_9", "--labels", "column_1", "--learner", "hc-bic"]
    assert cli("fit", path, "--header", "none", *roles, "-o", model).status == 0
    assert len(cli("predict", model, path).out.splitlines()) == 21


def test_an_xes_log_is_a_sequence_for_each_trace():
    X, y = bd.read_sequences(FILES / "claims.xes", labels="outcome")
    assert X.ids.tolist() == [f"c{n}" for n in range(6)] and y["outcome"].to_list() == ["paid", "refused"] * 3
    assert X.frame.to_series().to_list() == ["file", "check", "decide"] * 6
    assert X.times[:6].tolist() == [0, 2, 4, 0, 3, 6] and X.time_unit == "hours"


def test_xes_attributes_belong_to_their_own_element():
    event = '<event><int key="cost" value="{}"><int key="cost" value="7"/></int></event>'
    log = f"""<log xmlns="http://www.xes-standard.org/">
        <global scope="event"><int key="g" value="0"/></global>
        <trace>{event.format(1)}{event.format(2)}<float key="cost" value="3.5"/></trace>
        <trace><event><string key="who" value="A &amp; B"/></event></trace></log>"""
    assert read(log).to_dict(as_series=False) == {
        "case:concept:name": ["trace 1", "trace 1", "trace 2"],
        "cost": [1, 2, None],
        "who": [None, None, "A & B"],
        "step": [0, 1, 0],
        "case:cost": [3.5, 3.5, None],
    }


def test_xes_traces_with_one_name_stay_apart_and_entities_are_refused():
    text = (FILES / "claims.xes").read_text()
    with pytest.warns(DataWarning, match="several traces are called 'c0'"):
        assert read(text.replace('"c1"', '"c0"'))["case:concept:name"].n_unique() == 6
    with pytest.raises(DataError, match="entities are not expanded"):
        read(text.replace("<log", '<!DOCTYPE log [<!ENTITY a "b">]><log'))
    with pytest.raises(DataError, match="cut short"):
        read(text[:-30])


def test_a_ts_file_is_a_panel_with_its_labels():
    path = FILES / "motions.ts"
    cases = [line.split(":") for line in path.read_text().partition("@data\n")[2].splitlines()]
    panel = np.array([[channel.split(",") for channel in case[:2]] for case in cases], dtype=float)
    X, y = bd.read_sequences(path, channels=["hip", "knee"])
    assert X.features == ["hip", "knee"] and X.lengths.tolist() == [8] * 20
    np.testing.assert_array_equal(X.frame.to_numpy(), np.concatenate(panel, axis=1).T)
    assert y["label"].to_list() == [case[2] for case in cases]
    again, no_labels = bd.CTBNClassifier(learner="hc-bic").fit(X, y).read(path)
    assert again.frame.equals(X.frame) and no_labels is None


def test_ts_gaps_lengths_and_time_stamps():
    head = "@problemName p\n@classLabel true 1 2\n"
    assert read(head + "@data\n1,?,3:4,5:1\n6,NaN:7,?:2\n").rows() == [
        (0, 0, 1, 4, 1),
        (0, 1, None, 5, 1),
        (0, 2, 3, None, 1),
        (1, 0, 6, 7, 2),
    ]
    stamped = head + "@timeStamps true\n@data\n(2024-01-01 08:30:00,1):(2024-01-01 08:00:00,2):1\n"
    assert read(stamped).rows() == [
        (0, "2024-01-01 08:00:00", None, 2, 1),
        (0, "2024-01-01 08:30:00", 1, None, 1),
    ]
    with pytest.raises(DataError, match=r"line 5 .* cut short"):
        read(head + "@data\n1,2:1\n3,4")


def test_the_real_ts_files_have_their_published_sizes(shared):
    X, y = bd.read_sequences(shared / "data" / "signals" / "JapaneseVowels_TRAIN.ts")
    assert (X.shape, X.lengths.min(), X.lengths.max(), y["label"].n_unique()) == ((270, 12), 7, 26, 9)


@pytest.mark.parametrize("name", ["visits.dta", "visits.rda"])
def test_stata_and_r_files_hold_the_table_of_the_csv_file(name):
    frame = bd.read_table(FILES / name).with_columns(pl.col("state").cast(pl.String))
    assert_frame_equal(frame, pl.read_csv(FILES / "absorbing.csv"))


@pytest.mark.parametrize("write", ["write_sav", "write_dta", "write_xport", "write_por"])
def test_spss_stata_and_sas_keep_gaps_and_dates(write, tmp_path):
    days = [dt.date(2024, 1, 31), dt.date(2024, 2, 1)]
    frame = pd.DataFrame({"ID": [1.0, 2.0], "X": [1.5, None], "WORD": ["a", ""], "DAY": days})
    getattr(pyreadstat, write)(frame, tmp_path / "table")
    assert bd.read_table(tmp_path / "table").rows() == [(1, 1.5, "a", days[0]), (2, None, None, days[1])]


def test_value_labels_are_shown_if_every_value_has_one(tmp_path):
    labels = {"sex": {1: "man", 2: "woman"}, "age": {1: "infant"}}
    frame = pd.DataFrame({"sex": [2, 1, None], "age": [1, 40, 50]})
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels)
    assert bd.read_table(tmp_path / "a.sav").rows() == [("woman", 1), ("man", 40), (None, 50)]


def test_r_files_hold_one_frame_or_several(tmp_path):
    one, other = (
        pd.DataFrame({"x": [1.5, 2]}, index=pd.Index(["a", "b"], dtype=object)),
        pd.DataFrame({"y": [1, 2]}),
    )
    rdata.write_rds(tmp_path / "a.rds", one)
    assert bd.read_table(tmp_path / "a.rds").rows() == [("a", 1.5), ("b", 2)]
    rdata.write_rda(tmp_path / "a.rda", {"one": one, "other": other})
    assert bd.read_table(tmp_path / "a.rda", sheet="other").columns == ["y"]
    with pytest.warns(DataWarning, match="--sheet"):
        bd.read_table(tmp_path / "a.rda")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ImportError, match=r"\[formats\]"):
        bd.read_table(FILES / "visits.dta")


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ((FILES / "motions.arff").read_bytes(), "ARFF.*loadarff"),
        ((FILES / "spine.wrl").read_bytes(), "VRML.*MeshLab"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"SQLite format 3\0", "SQLite"),
        (b'<?xml version="1.0"?><rows/>', "XML"),
    ],
    ids=range(5),
)
def test_other_formats_are_refused_by_name(content, name):
    with pytest.raises(DataError, match=name):
        read(content)


def test_a_panel_with_swapped_axes_is_pointed_out():
    with pytest.warns(DataWarning, match="axes may be swapped"):
        bd.read_sequences(FILES / "panel_time_by_channel.npy")
    assert bd.read_sequences(np.load(FILES / "panel_time_by_channel.npy").transpose(0, 2, 1))[0].shape[1] == 2


@pytest.mark.parametrize("dimension", [b"", b'<dimension ref="A1:B2"/>'])
def test_a_stray_cell_is_refused_whatever_the_sheet_says_of_its_size(dimension):
    written, changed = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(written) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", 1, 2])
        sheet.write("XFD1048576", 3)
    with zipfile.ZipFile(written) as old, zipfile.ZipFile(changed, "w") as new:
        for member in old.namelist():
            new.writestr(member, re.sub(rb"<dimension [^>]*>", dimension, old.read(member)))
    with pytest.raises(DataError, match="XFD1048576"):
        read(changed.getvalue())


@pytest.mark.parametrize("name", OWN_PARSERS)
def test_damaged_files_give_a_table_or_a_data_error(name):
    pieces = [
        b"",
        b"\n",
        b" ",
        b'"',
        b"#",
        b"@",
        b"&",
        b":",
        b",",
        b"(",
        b"<",
        b"\xff",
        b"\0",
        b"?",
        b"9" * 30,
    ]
    whole, rng, n_read = (FILES / name).read_bytes(), random.Random(name), 0
    for _ in range(ROUNDS):
        data = bytearray(whole[: rng.choice([len(whole), len(whole), rng.randrange(400)])])
        for _ in range(rng.randrange(4)):
            at = rng.randrange(min(len(data), 400) + 1)
            data[at : at + rng.choice([0, 1, 30])] = rng.choice([*pieces, rng.randbytes(2)])
        forced = rng.choice([{}, {}, {}, {"header": "none"}, {"header": 2}, {"separator": " "}])
        try:
            with warnings.catch_warnings(action="ignore", category=DataWarning):
                n_read += read(bytes(data), **OWN_PARSERS[name] | forced).height > 0
        except DataError:
            pass
        except BaseException as error:
            error.add_note(f"{forced} {bytes(data)!r}")
            raise
    assert 0 < n_read < ROUNDS


def test_a_time_may_be_spread_from_the_year_to_the_minute():
    keywords = {"time": "YY,MM,DD,hh,mm", "layout": "folder", "na": NOAA_CODES}
    X, _ = bd.read_sequences(FILES / "ndbc_historical.txt", **keywords)
    assert X.times.tolist() == list(range(48)) and X.time_unit == "hours"
    assert X.features == ["WDIR", "WSPD", "WVHT", "PRES", "ATMP"]


def test_a_sheet_takes_a_header_too():
    written = io.BytesIO()
    pl.DataFrame({"a": ["x", "u"], "b": ["y", "v"]}).write_excel(written)
    assert read(written.getvalue(), header=2).to_dicts() == [{"x": "u", "y": "v"}]
    assert read(written.getvalue(), header="none").shape == (3, 2)


def test_a_file_that_crashes_its_library_is_refused():
    # Two of its bytes were changed, and ReadStat then ends in a segmentation fault.
    with pytest.raises(DataError, match=r"damaged\.sav is damaged"):
        bd.read_table(FILES / "damaged.sav")
    with pytest.raises(DataError, match=r"cut short \((?!its reader crashed)"):
        bd.read_table(io.BytesIO((FILES / "visits.dta").read_bytes()[:200]))


def test_a_loggers_record_number_is_not_clustered():
    model = bd.DirectionalMixture(n_clusters=1, n_init=1)
    with pytest.warns(DataWarning, match="Not clustered.*'RECORD'"):
        model.fit(FILES / "toa5_5_columns.dat")
    assert model.fitted_.encoding.names == ("WS_ms", "WindDir", "AirTC")
    measured = {"record": np.random.default_rng(0).integers(100, 900, 50)}
    assert model.fit(measured).fitted_.encoding.names == ("record",)

"""Whatever the input, reading gives sound sequences or a DataError."""

import gzip
import io
import json
import os
import random

import numpy as np
import polars as pl
import pytest

import bayesdial as bd
from bayesdial.sequences.reading.usable import unusable_features
from bayesdial.tables.columns.angles import angle_values
from bayesdial.tables.read import read_table

pytestmark = pytest.mark.filterwarnings("ignore::bayesdial.DataWarning")

ROUNDS = int(os.environ.get("BAYESDIAL_FUZZ_ROUNDS", 50))
SAMPLES = {
    "long": ("id,t,x,z,y\n1,0,a,1.5,u\n1,1.5,b,,u\n2,0,a,3,v\n2,4,c,-2,v\n", {}),
    "dates": (
        'id;date;x;stop;y\nA;13/01/2024 08:00;"a";;u\nA;14/01/2024 09:30;b;20/01/2024;u\n'
        "B;02/02/2024;1,5;;v\n",
        {"end": "stop"},
    ),
    "zones": (
        "id\ttime\tx\ty\n1\t2024-10-27 02:30\ta\tu\n1\t2024-10-27 02:10\tb\tu\n2\t2024-10-27T01:00Z\ta\tv\n",
        {"time_zone": "Europe/Madrid"},
    ),
    "events": ("id,t,variable,value,y\n1,0,p,3,u\n1,0,q,a,u\n1,0,p,4,\n2,1,q,b,v\n2,2,p,,v\n", {}),
    "spells": ("id,start,end,variable,state,y\n1,0,5,p,a,u\n1,2,3,p,b,u\n1,1,,q,1,u\n2,4,4,p,a,v\n", {}),
    "one variable": ("id,start,end,state,y\n1,2024-01-01,2024-01-09,a,u\n2,2024-01-03,,b,v\n", {}),
    "wide": ("id,y,m1,m2,m3\n1,u,a,b,\n2,v,1,2,3\n", {"steps": "m1:m3"}),
    "stream": ("t,x,y\n0:00:00,a,u\n0:40:00,b,u\n1:00:00,a,v\n3:10:00,a,\n", {"window": "1h"}),
}
CELLS = [
    *(
        "",
        " ",
        "NA",
        "None",
        "nan",
        "inf",
        "-inf",
        "1e308",
        "-1e308",
        "1e999",
        "-0",
        "007",
        "1,234",
        "1.234,5",
    ),
    *(
        "9" * 19,
        "-" + "9" * 18,
        "9" * 40,
        "true",
        "FALSE",
        "(3)",
        "3-",
        "١٢",
        "１２",
        "é",
        "'=1",
        "#N/A",
        "Total",
    ),
    *(
        "2024-02-30",
        "0000-01-01",
        "9999-12-31 23:59:60",
        "1/2/03",
        "20240131",
        "31 Jan 2024",
        "2024-01-01T25:00",
    ),
    *(
        "12:30 pm",
        "P1DT2H",
        "99999999999999999 days",
        "id",
        "t",
        "y",
        "x",
        "X",
        "^.*$",
        "*",
        "(kg)",
        "NNE",
        "0",
        "5",
    ),
]
BYTES = [
    b'"',
    b'""',
    b",",
    b";",
    b"\t",
    b"\n",
    b"\r",
    b"\n\n",
    b"\0",
    b"\xff",
    b"\xef\xbb\xbf",
    b" ",
    b"sep=;\n",
]


def mutated(text, rng):
    separator = next(letter for letter in "\t;," if letter in text)
    rows = [line.split(separator) for line in text.splitlines()]
    for _ in range(rng.randrange(4)):
        row, column, cell = rng.choice(rows), rng.randrange(len(rows[0])), rng.choice(CELLS)
        for target in rows[1:] if rng.random() < 0.25 else [row]:
            target[column] = cell
    if rng.random() < 0.2:
        rows = rows[:1] + rng.choices(rows, k=rng.randrange(5))
    if rng.random() < 0.2:
        lost = rng.randrange(len(rows[0]))
        rows = [row[:lost] + row[lost + 1 :] for row in rows]
    data = bytearray("\n".join(map(separator.join, rows)).encode())
    for _ in range(rng.choice([0, 0, 0, 1, 3])):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.choice([0, 0, 1, 8])] = rng.choice([*BYTES, b"", rng.randbytes(2)])
    return bytes(data)


def check_sound(X, y):
    assert X.times.dtype == np.float64 and np.isfinite(X.times).all()
    assert X.offsets[0] == 0 and X.offsets[-1] == len(X.times) == X.frame.height
    assert (X.lengths > 0).all() and len(X.id_column) == len(X) == X.id_column.n_unique()
    assert set(np.flatnonzero(X.times[1:] < X.times[:-1]) + 1) <= set(X.offsets)
    assert y.height == len(X) and not y["y"].null_count()
    json.dumps(X.reading, allow_nan=False)
    unusable_features(X)


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_files_give_sequences_or_a_data_error(name):
    text, keywords = SAMPLES[name]
    rng, read = random.Random(name), 0
    for _ in range(ROUNDS):
        data = mutated(text, rng)
        try:
            check_sound(*bd.read_sequences(io.BytesIO(data), labels="y", **keywords))
            read += 1
        except bd.DataError:
            pass
        except BaseException as error:
            error.add_note(repr(data))
            raise
    assert 0 < read < ROUNDS


def test_damaged_binary_files_give_a_table_or_a_data_error():
    frame, rng = pl.DataFrame({"a": [1, 2, 3], "b": ["x", "y", None]}), random.Random(0)
    parquet, workbook = io.BytesIO(), io.BytesIO()
    frame.write_parquet(parquet)
    frame.write_excel(workbook)
    text = frame.write_csv()
    for whole in (
        parquet.getvalue(),
        workbook.getvalue(),
        gzip.compress(text.encode()),
        text.encode("utf-16"),
    ):
        assert read_table(io.BytesIO(whole)).frame.equals(frame)
        for _ in range(ROUNDS // 6):
            at = rng.randrange(len(whole))
            data = whole[:at] + rng.choice([b"", rng.randbytes(1) + whole[at + 1 :]])
            try:
                assert read_table(io.BytesIO(data)).frame.height
            except bd.DataError:
                continue


@pytest.mark.parametrize("cell", CELLS)
def test_any_cell_is_an_angle_or_a_data_error(cell):
    try:
        assert angle_values(pl.Series("a", [cell, "90"]), 360)[1] == 90
    except bd.DataError as error:
        assert "data row 1" in str(error)

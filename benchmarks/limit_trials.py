"""Input just past each stated limit. A trial prepares it in the current folder, and returns the work."""

import gzip
import io
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import xlsxwriter

import bayesdial as bd
from bayesdial.tables.text.arriving import ArrivingRows
from bayesdial.tables.workbook import write_workbook

TRIALS = {}


def trial(function):
    TRIALS[function.__name__] = function
    return function


def rows(count, length=10, **states):
    """Sequences of `length` rows, whose features have so many states, in random order."""
    rng, row = np.random.default_rng(0), np.arange(count)
    features = {name: rng.permutation(row % size).astype(str) for name, size in states.items()}
    return pl.DataFrame({"id": row // length, "t": row % length * 1.0, **features})


def numbers(count, width):
    return pl.DataFrame(np.random.default_rng(0).normal(size=(count, width)))


def chain(features, labels=0):
    """A network in which the last feature descends from all others, and the first row of one sequence."""
    graph = {f"X{node + 1}": [f"X{node}"] for node in range(1, features)}
    model = bd.random_model(features, 2, labels, structure=graph, random_state=0)
    table = model.sample_table(100, 5, 0)
    return bd.CTBN(structure=graph).fit(table), table.drop("id", "t").row(0, named=True)


@trial
def columns():
    Path("a.csv").write_text("\n".join(",".join(f"{row}{n}" for n in range(20_001)) for row in "x12"))
    return lambda: bd.read_table("a.csv")


@trial
def variables_in_events():
    events = rows(20_001, variable=20_001, value=2)
    return lambda: bd.read_sequences(events, variable="variable", value="value")


@trial
def characters_in_a_cell():
    Path("a.csv").write_text(f"a,b\n1,{'x' * 100_001}\n")
    return lambda: bd.read_table("a.csv")


@trial
def cells_from_events():
    events = rows(251_000, variable=1000, value=2)
    return lambda: bd.read_sequences(events, variable="variable", value="value")


@trial
def windows():
    stream = pl.DataFrame({"t": [0, 2_000_001], "x": [0, 1]})
    return lambda: bd.read_sequences(stream, window=1)


@trial
def window_to_stride():
    return lambda: bd.read_sequences(rows(10, x=2).drop("id"), window=10_001, stride=1)


@trial
def characters_in_a_live_line():
    lines = io.BytesIO(b"x\n" + b"1" * (2**20 + 1) + b"\n")
    return lambda: list(ArrivingRows(lines, lambda _, fault: warnings.warn(fault, stacklevel=1)))


@trial
def empty_live_windows():
    monitor = (
        bd.CTBNClassifier().fit(*bd.random_model(1, 2, 1, random_state=0).sample(9, 5, 0)).monitor(window=1)
    )
    return lambda: monitor.update({"id": [0, 0], "t": [0, 1003], "X1": [0, 1]})


@trial
def range_of_a_sheet():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "x")
        sheet.write(50_000, 999, 1)
    return lambda: bd.read_table("a.xlsx")


@trial
def packing_ratio():
    Path("a.csv.gz").write_bytes(gzip.compress(b"1\n" * (2**25 + 2**20)))
    return lambda: bd.read_table("a.csv.gz")


@trial
def unpacked_size():
    # Members of a gzip file may follow each other. This one packs about 200 times.
    member = gzip.compress(b"1\n" * 2**19 + np.random.default_rng(0).bytes(2000).hex().encode())
    Path("a.csv.gz").write_bytes(member * 2049)
    return lambda: bd.read_table("a.csv.gz")


@trial
def rows_of_a_workbook():
    return lambda: write_workbook([numbers(2**20, 1)], io.BytesIO())


@trial
def states():
    return lambda: bd.CTBN().fit(rows(5000, x=1001, y=2))


@trial
def cells_of_a_table():
    return lambda: bd.CTBN(structure={"x": ["y"]}).fit(rows(5000, x=1000, y=17))


@trial
def cells_over_linked_labels():
    y = rows(200, **{f"C{number}": 2 for number in range(25)}).drop("id", "t")
    # No table is large, but every pair of labels is linked through a feature.
    pairs = {f"{a}{b}": [a, b] for a in y.columns for b in y.columns if a < b}
    X = bd.read_sequences(rows(400, 2, **dict.fromkeys(pairs, 2)))[0]
    return lambda: bd.CTBNClassifier("hc-bic", structure=pairs).fit(X, y).predict(X)


@trial
def cells_of_evidence():
    X, y = bd.random_model(4, 2, 18, 2, random_state=0).sample(513, 5, 0)
    return lambda: bd.CTBNClassifier(structure="naive").fit(X, y)


@trial
def longest_sequence():
    return lambda: bd.CTBN().fit(rows(100, x=2).with_columns(pl.col("t") * 2e149))


@trial
def shortest_sequence():
    return lambda: bd.CTBN().fit(rows(100, x=2).with_columns(pl.col("t") * 1e-151))


@trial
def binned_number():
    return lambda: bd.CTBN().fit(rows(100).with_columns(x=np.linspace(0, 2e307, 100)))


@trial
def covariance_with_visits():
    return lambda: bd.CTBN(observed="visits").fit(rows(5000, x=46))


@trial
def groups_with_covariates():
    table = rows(73_000, x=32).with_columns(age=np.linspace(0, 1, 73_000))
    return lambda: bd.CTBN(covariates=["age"]).fit(table)


@trial
def exact_forecast():
    model, start = chain(13)
    return lambda: model.forecast(start, [1], features=["X13"])


@trial
def exact_time_until():
    model, start = chain(13)
    return lambda: model.time_until(start, {"X13": 1 - start["X13"]})


@trial
def exact_next_jump():
    model, _ = chain(14)
    return lambda: model.next_jump({"X1": 0})


@trial
def bands_on_a_forecast():
    model, start = chain(11)
    return lambda: model.forecast(start, [1], features=["X11"], level=0.95)


@trial
def sampled_rows():
    # Each of these features jumps between one and three times in a unit of time.
    return lambda: bd.random_model(5, 3, 1, random_state=0).sample(1000, 7000, 0)


@trial
def variables_of_a_random_model():
    return lambda: bd.random_model(2001, 2, 1)


@trial
def types_of_sequence():
    return lambda: bd.CTBNMixture(201).fit(rows(5000, x=2))


@trial
def clusters():
    return lambda: bd.DirectionalMixture(n_clusters=201).fit(numbers(1000, 2))


@trial
def columns_of_a_mixture():
    return lambda: bd.DirectionalMixture().fit(numbers(1000, 501))


@trial
def levels_of_a_category():
    table = numbers(1000, 2).with_columns(rows(1000, x=101)["x"])
    return lambda: bd.DirectionalMixture(n_clusters=1, kinds={"x": "category"}).fit(table)


@trial
def regimes():
    return lambda: bd.RegimeModel(n_regimes=51).fit(numbers(1000, 2))


@trial
def bytes_of_a_mesh():
    with Path("a.off").open("wb") as file:
        file.truncate(500 * 10**6 + 1)
    return lambda: bd.morphology.measure_spine("a.off")

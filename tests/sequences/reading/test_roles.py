"""A guessed role is checked."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bayesdial as bd

LOG = pl.DataFrame(
    {
        "event_id": range(500, 532),
        "ticket": [f"T-{row // 4}" for row in range(32)],
        "timestamp": [f"2031-03-14 {3 * (row % 4):02}:00" for row in range(32)],
        "activity": ["open", "work", "wait", "close"] * 8,
    }
)


@pytest.mark.parametrize("name", ["event_id", "id"])
def test_a_column_that_never_repeats_is_not_guessed_as_the_id(name):
    log = LOG.rename({"event_id": name})
    with pytest.raises(bd.DataError, match=rf"'{name}' has another value in every row.*--id.*be 'ticket'"):
        bd.read_sequences(log)
    assert len(bd.read_sequences(log, id="ticket")[0]) == 8
    assert len(bd.read_sequences(log, id=name)[0]) == 32


def test_nor_is_it_in_a_log_of_events():
    with pytest.raises(bd.DataError, match="'event_id' has another value in every row"):
        bd.read_sequences(LOG.rename({"activity": "value"}).with_columns(variable=pl.lit("step")))


@pytest.mark.filterwarnings("error::bayesdial.DataWarning")
def test_a_spell_may_be_a_whole_sequence():
    spells = pl.DataFrame({"id": range(4), "start": 0, "end": [1, 2, 3, 4], "state": list("abab")})
    assert len(bd.read_sequences(spells)[0]) == 4
    with pytest.warns(bd.DataWarning, match="'spell_id' has another value in every row"):
        bd.read_sequences(spells.rename({"id": "spell_id"}))


def test_forms_that_are_no_tables_or_names_are_named():
    with pytest.raises(bd.DataError, match=r"labels has 8 values.*fit\(X, y\)"):
        bd.read_sequences(LOG, id="ticket", labels=np.array(["slow", "fast"] * 4))
    nested = pd.DataFrame({"dim_0": [pd.Series([1.0, 2.0, 3.0]), pd.Series([4.0, 5.0])]})
    with pytest.raises(bd.DataError, match="sktime's nested form"):
        bd.read_sequences(nested)
    assert bd.read_sequences([np.stack(row) for row in nested.to_numpy()])[0].lengths.tolist() == [3, 2]


@pytest.mark.parametrize("index_name", ["ticket", None])
def test_a_series_of_labels_is_joined_by_its_index(index_name):
    labels = pd.Series(range(8), index=[f"T-{n}" for n in range(8)], name="n").rename_axis(index_name)
    _, y = bd.read_sequences(LOG, id="ticket", label_table=labels[::-1])
    assert y.to_dict(as_series=False) == {"n": list(range(8))}
    _, y = bd.read_sequences(np.zeros((8, 1, 3)), labels=labels.to_frame())
    assert y.columns == ["n"]

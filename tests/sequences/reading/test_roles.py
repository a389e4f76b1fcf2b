"""A guessed role is checked."""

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

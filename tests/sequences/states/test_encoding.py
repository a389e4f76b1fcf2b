import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesdial as bd
from bayesdial.sequences.states.encoding import StateEncoding, learn_encoding


@pytest.mark.parametrize(
    ("values", "states"),
    [
        (["b", None, "a"], ["a", "b", "(missing)"]),
        ([True, False], ["False", "True"]),
        ([130, -5, 90], ["-5", "90", "130"]),
        ([2.0, 1.0, np.nan], ["1.0", "2.0", "(missing)"]),
        ([0] * 6000 + [7], ["0", "7"]),
        (list(range(33)), ["up to 8", "8 to 16", "16 to 24", "over 24"]),
        ([0.0] * 20 + [0.5, 1.5, 2.5, 3.5], ["up to 0", "over 0"]),
        ([9.5] * 20 + [0.5, 1.5, 2.5, 3.5], ["up to 3.5", "over 3.5"]),
        (pl.Series(["low", "high"], dtype=pl.Enum(["low", "mid", "high"])), ["low", "high"]),
    ],
)
def test_states_by_kind_of_column(values, states):
    column = pl.Series("x", values)
    encoding = learn_encoding(column)
    assert encoding.states == states
    assert set(encoding.encode(column)) == set(range(len(states)))


def test_bins_include_their_upper_end_and_reach_out_forever():
    encoding = learn_encoding(pl.Series("x", range(33)))
    values = pl.Series([-np.inf, 8, 8.01, 24, 1e9, None], strict=False)
    assert encoding.encode(values).tolist() == [0, 0, 1, 2, 3, 4]
    with pytest.raises(bd.DataError, match="'n/a', which is not a number"):
        encoding.encode(pl.Series("x", ["3", "n/a"]))


def test_north_is_one_sector_in_any_unit():
    degrees = pl.Series("wind", [350.0, 0, 10, 360, 22.5, -90, 180])
    for scale in (1, np.pi / 180, 24 / 360):
        encoding = learn_encoding(degrees * scale, period=360 * scale)
        assert encoding.encode(degrees * scale).tolist() == [0, 0, 0, 0, 1, 6, 4]


@given(
    st.lists(st.floats(-1e6, 1e6) | st.none(), min_size=1), st.integers(2, 9), st.sampled_from([None, 360.0])
)
def test_decoding_and_saving_keep_every_code(values, bins, period):
    encoding = StateEncoding.from_dict(
        learn_encoding(pl.Series("x", values, pl.Float64), bins, period).to_dict()
    )
    codes = np.arange(encoding.size)
    assert encoding.encode(encoding.decode(codes)).tolist() == codes.tolist()
    assert len(set(encoding.states)) == encoding.size


def test_states_are_recognised_when_a_file_changes_their_type():
    assert StateEncoding("x", ("1", "2", "n")).encode(pl.Series([2, 1, 5])).tolist() == [1, 0, 3]
    assert StateEncoding("x", (False, True)).encode(pl.Series(["TRUE", "false"])).tolist() == [1, 0]
    assert StateEncoding("x", (-100, 100)).encode(pl.Series([100, -100], dtype=pl.Int8)).tolist() == [1, 0]


def test_too_many_states_are_refused():
    with pytest.raises(bd.DataError, match="1,001 different values"):
        learn_encoding(pl.Series("code", [f"c{n}" for n in range(1001)]))


def test_cuts_come_from_the_training_sequences_alone():
    table = pl.DataFrame(
        {"id": np.repeat([0, 1], 5), "t": range(10), "x": [0.5, 1.5, 2.5, 3.5, 4.5, *range(90, 95)]},
        strict=False,
    )
    X = bd.read_sequences(table)[0]
    assert bd.CTBN(bins=2).fit(X[:1]).states_["x"] == ["up to 2.5", "over 2.5"]


@pytest.mark.parametrize("trained_on", [pl.Float32, pl.Float64])
def test_single_and_double_precision_fall_in_the_same_bins(trained_on):
    values = pl.Series("x", [0.7, 0.9, 1.1, -0.3])
    encoding = learn_encoding(values.cast(trained_on))
    assert (
        encoding.encode(values).tolist() == encoding.encode(values.cast(pl.Float32)).tolist() == [1, 2, 3, 0]
    )


def test_many_codes_can_be_kept_as_states():
    assert learn_encoding(pl.Series("code", range(40)), "states").values == tuple(range(40))

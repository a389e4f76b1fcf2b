import datetime as dt
import math

import numpy as np
import polars as pl
import pytest

from bayesdial import DataError
from bayesdial.tables.columns.angles import angle_values, period_of


@pytest.mark.parametrize(
    ("cells", "period", "expected"),
    [
        (
            ["N", "nne", "South-West", "NbE", "45°", "calm", None],
            360,
            [0, 22.5, 225, 11.25, 45, np.nan, np.nan],
        ),
        (["E", "W"], math.tau, [math.pi / 2, 3 * math.pi / 2]),
        (["NE", "E"], 180, [45, 90]),
        (["06:30", "6:30 PM", "12 am", "2024-01-31 18:00:00"], 24, [6.5, 18.5, 0, 18]),
        (["06:00", "010"], 360, [90, 10]),
        ([dt.time(6, 30), None], 24, [6.5, np.nan]),
        ([dt.datetime(2024, 1, 1, 18)], 1440, [1080]),
    ],
)
def test_angles_come_in_their_own_unit(cells, period, expected):
    np.testing.assert_allclose(angle_values(pl.Series(cells), period), expected)


def test_what_is_no_angle_is_refused():
    with pytest.raises(DataError, match="'wind' holds 'NNX' in data row 2"):
        angle_values(pl.Series("wind", ["N", "NNX"]), 360)
    with pytest.raises(DataError, match="Give degrees, radians or a period"):
        period_of("-1", "wind")

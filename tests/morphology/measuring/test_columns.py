import math

import polars as pl
import pytest

from bayesdial import DataError
from bayesdial.morphology import feature_kinds, spine_clustering_columns


def test_names_counts_and_the_users_own_columns_are_left_out():
    names = ["file", "height_0", "age", "tilt_polar_0", "tilt_azimuth_0", "orientation_0", "cycles", "volume"]
    assert spine_clustering_columns(names) == (
        ["height_0", "tilt_polar_0", "tilt_azimuth_0", "orientation_0", "volume"],
        {"tilt_azimuth_0": "radians", "orientation_0": math.pi},
    )
    assert feature_kinds(names)["cycles"] == "count"


@pytest.mark.parametrize(("name", "count"), [("spines", 54), ("somas", 43)])
def test_the_published_tables_have_twelve_angles(name, count, shared):
    with (shared / f"data/{name}/{name}.csv").open() as file:
        columns, angles = spine_clustering_columns(file.readline().strip().split(","))
    assert len(columns) == count
    assert list(angles) == [*(f"theta_{k}" for k in range(2, 8)), *(f"inst_Phi_{k}" for k in range(1, 7))]


def test_angles_that_are_always_zero_are_left_out_of_a_frame():
    frame = pl.DataFrame(
        {
            "height_0": [1e-7, 2e-7],
            "tilt_polar_0": [0, 1e-16],
            "tilt_azimuth_0": 0,
            "orientation_0": [0, 0.1],
        },
        strict=False,
    )
    for table in (frame, frame.to_pandas(), frame.to_arrow()):
        assert spine_clustering_columns(table) == (["height_0", "orientation_0"], {"orientation_0": math.pi})


def test_another_table_is_refused():
    with pytest.raises(DataError, match="not a table of spine features"):
        spine_clustering_columns(["length", "volume", "theta_1"])

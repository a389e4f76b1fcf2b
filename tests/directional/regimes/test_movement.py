"""Steps and turns, on figures whose answers are known."""

import numpy as np
import polars as pl
import pytest

import bayesdial as bd

pytestmark = pytest.mark.filterwarnings("error::bayesdial.DataWarning")
NAN, DEGREE = np.nan, 6371.0088 * np.pi / 180


def check(table, steps, turns):
    assert table["step"].to_numpy() == pytest.approx(steps, nan_ok=True)
    assert table["angle"].to_numpy() == pytest.approx(turns, nan_ok=True, abs=1e-9)


def test_on_a_map_with_a_halt_and_a_gap():
    walk = pl.DataFrame({"x": [0, 3, 3, 5, 5, 5, None, 9, 8], "y": [0, 0, 4, 4, 4, 5, 1, 9, 9]})
    steps, turns = [3, 4, 2, 0, 1, NAN, NAN, 1, NAN], [NAN, np.pi / 2, -np.pi / 2, *[NAN] * 6]
    check(bd.steps_and_turns(walk, "x", "y"), steps, turns)


def test_tracks_may_be_interleaved():
    walks = pl.DataFrame({"id": [*"ababab"], "t": [0, 0, 2, 4, 4, 5], "x": [0, 9, 1, 7, 0, 4], "y": 0})
    found = bd.steps_and_turns(walks, "x", "y", id="id", time="t", speed=True)
    check(found, [1, 2, 1, 3, NAN, NAN], [NAN, NAN, np.pi, 0, NAN, NAN])
    assert found["speed"].to_list() == [0.5, 0.5, 0.5, 3, None, None]
    with pytest.warns(bd.DataWarning, match="Ask for the speed"):
        bd.steps_and_turns(walks, "x", "y", id="id", time="t")


def test_on_the_globe_across_the_date_line():
    walk = pl.DataFrame({"lon": [179, -179, -179, -179], "lat": [0.0, 0, 1, 1 + 1e-7]})
    steps = DEGREE * np.array([2, 1, 1e-7, NAN])
    check(bd.steps_and_turns(walk, longitude="lon", latitude="lat"), steps, [NAN, np.pi / 2, 0, NAN])


def test_a_great_circle_does_not_turn():
    along, tilt = np.radians([10, 50, 120]), np.radians(60)
    longitude = np.arctan2(np.sin(along) * np.cos(tilt), np.cos(along))
    walk = pl.DataFrame(
        {"a": np.degrees(longitude), "b": np.degrees(np.arcsin(np.sin(along) * np.sin(tilt)))}
    )
    check(
        bd.steps_and_turns(walk, longitude="a", latitude="b"), [40 * DEGREE, 70 * DEGREE, NAN], [NAN, 0, NAN]
    )


def test_mistaken_coordinates_are_noticed():
    walk = pl.DataFrame({"lon": [100, 101], "lat": [5, 6]})
    with pytest.raises(bd.DataError, match="row 1: 'lon' is 100, which is no latitude"):
        bd.steps_and_turns(walk, longitude="lat", latitude="lon")
    with pytest.raises(bd.DataError, match="either x and y, or"):
        bd.steps_and_turns(walk, x="lon", latitude="lat")
    with pytest.warns(bd.DataWarning, match="flat map"):
        bd.steps_and_turns(walk, "lon", "lat")


@pytest.mark.parametrize("name", ["ID", "individual-local-identifier"])
def test_a_step_from_one_animal_to_the_next_is_questioned(name):
    walks = pl.DataFrame({name: [*"aaabbb"], "x": [0, 1, 2, 90, 91, 92], "y": 0})
    with pytest.warns(bd.DataWarning, match=f"If '{name}' tells tracks apart"):
        bd.steps_and_turns(walks, "x", "y")


def test_a_repeated_fix_is_no_halt_and_hides_no_turn():
    walk = pl.DataFrame({"t": [0, 1, 1, 2, 2, 3], "x": [0, 3, 3, None, 3, 5], "y": [0, 0, 0, None, 4, 4]})
    with pytest.warns(bd.DataWarning, match="comes twice"):
        found = bd.steps_and_turns(walk, "x", "y", time="t")
    check(found, [3, 4, NAN, NAN, 2, NAN], [NAN, np.pi / 2, NAN, NAN, -np.pi / 2, NAN])


def test_downloads_that_overlap_may_be_joined_as_they_come():
    walk = pl.DataFrame({"t": [0, 1, 2, 3], "x": [0, 1, 3, 6], "y": 0})
    with pytest.warns(bd.DataWarning, match="comes twice|runs backwards"):
        found = bd.steps_and_turns(pl.concat([walk[:3], walk[1:]]), "x", "y", time="t")
    check(found, [1, 2, 3, NAN, NAN, NAN], [NAN, 0, 0, NAN, NAN, NAN])
    with pytest.raises(bd.DataError, match="also runs backwards"):
        bd.steps_and_turns(pl.concat([walk[:3], walk[1:].with_columns(pl.col("x") + 9)]), "x", "y", time="t")


def test_one_long_gap_is_questioned_until_a_row_breaks_the_track():
    walk = pl.DataFrame({"t": [*range(20), 259, 260], "x": range(1, 23), "y": 0})
    with pytest.warns(bd.DataWarning, match="cross a gap of up to 240 times"):
        bd.steps_and_turns(walk, "x", "y", time="t")
    broken = pl.concat([walk, pl.DataFrame({"t": [100]})], how="diagonal").sort("t")
    assert bd.steps_and_turns(broken, "x", "y", time="t")["step"].to_list()[18:] == [1, None, None, 1, None]


def test_a_failed_fix_is_questioned():
    walk = pl.DataFrame({"lon": [12.0, 12.01, 0, 12.02, 12.03], "lat": [50.0, 50, 0, 50, 50]})
    with pytest.warns(bd.DataWarning, match="failed fixes"):
        bd.steps_and_turns(walk, longitude="lon", latitude="lat")
    with pytest.raises(bd.DataError, match="both coordinates"):
        bd.steps_and_turns(walk, longitude="lat", latitude="lat")


def test_positions_that_are_left_in_a_model_are_questioned():
    places = np.random.default_rng(0).normal(size=(60, 2)).cumsum(axis=0)
    moves = bd.steps_and_turns(pl.DataFrame(places, ["Easting", "Northing"]), "Easting", "Northing")
    model = bd.RegimeModel({"angle": "radians"}, 1, max_parents=0)
    with pytest.warns(bd.DataWarning, match="'Easting'.*'Northing' are modelled beside"):
        model.fit(moves)
    model.set_params(columns=["step"]).fit(moves)

import polars as pl

import bayesdial as bd


def test_hours_rise_within_every_airport_day():
    days = bd.datasets.airport_weather().group_by("airport", "date").agg(pl.col("hour").diff().min())
    assert days["hour"].min() == 1
    assert set(days["airport"]) == {"EWR", "JFK", "LGA"}


def test_calm_hours_have_no_direction_and_north_is_kept():
    weather = bd.datasets.airport_weather()
    calm = weather.filter(wind_speed=0)
    assert calm["wind_dir"].null_count() == calm.height > 0
    assert (weather["wind_dir"].min(), weather["wind_dir"].max()) == (10, 360)
    assert weather["wind_speed"].max() < 50


def test_seasons_follow_the_months():
    months = bd.datasets.airport_weather().group_by("season").agg(pl.col("date").dt.month().unique().sort())
    expected = {"winter": [1, 2, 12], "spring": [3, 4, 5], "summer": [6, 7, 8], "autumn": [9, 10, 11]}
    assert dict(months.rows()) == expected

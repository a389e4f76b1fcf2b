"""Whether a mixture's sampled weather and its intervals match a year at JFK, with default settings."""

import warnings

import numpy as np
import polars as pl
from harness import verdict
from mixture_tables import WEATHER_NUMBERS, read
from scipy.stats import ks_2samp

import bayesdial as bd

HOURS_A_WEEK = 168


def fitted(frame):
    mixture = bd.DirectionalMixture({"wind_dir": "degrees"}, calm={"wind_dir": "wind_speed"}, random_state=0)
    return mixture.fit(frame)


def samples(frame):
    drawn = fitted(frame).sample(100_000, 0, rounded=True)
    negative = pl.min_horizontal("wind_speed", "humid", "pressure", "precip") < 0
    impossible = drawn.filter(negative | (pl.col("humid") > 100)).height
    print(f"impossible rows: {impossible} (target 0: {verdict(impossible == 0)})")
    for name in WEATHER_NUMBERS:
        distance = ks_2samp(drawn[name], frame[name].drop_nulls()).statistic
        print(f"{name:10} Kolmogorov-Smirnov {distance:.3f} (target 0.05: {verdict(distance < 0.05)})")
    ours, real = ((table["precip"] == 0).mean() for table in (drawn, frame))
    print(f"dry hours: {ours:.3f} against {real:.3f} (within 0.02: {verdict(abs(ours - real) < 0.02)})")


def intervals(frame):
    held_out = np.arange(frame.height) // HOURS_A_WEEK % 5 == 4
    test = frame.filter(held_out).filter(pl.col("wind_speed") > 0).drop_nulls("wind_dir")
    limits = fitted(frame.filter(~held_out)).conditional(
        "wind_speed", test["wind_dir"].to_frame(), [0.05, 0.95]
    )
    covered = test["wind_speed"].is_between(limits["q0.05"], limits["q0.95"]).mean()
    print(
        f"90% interval of speed covers {covered:.1%} (target 87% to 93%: {verdict(0.87 <= covered <= 0.93)})"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", bd.DataWarning)
    weather = read("jfk_weather").select("wind_dir", *WEATHER_NUMBERS)
    samples(weather)
    intervals(weather)

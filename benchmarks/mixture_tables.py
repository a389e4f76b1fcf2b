"""The real tables that the benchmarks of mixtures share."""

import polars as pl
from harness import reference_folder

WEATHER_NUMBERS = ["wind_speed", "temp", "humid", "pressure", "precip"]


def read(name):
    return pl.read_csv(reference_folder() / "data" / name / f"{name}.csv", infer_schema_length=None)


def shape_table(name):
    frame = read(name).select(pl.selectors.numeric())
    return frame, {c: "radians" for c in frame.columns if c.startswith(("theta_", "inst_Phi_"))}

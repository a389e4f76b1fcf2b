"""Draw sequences.png, angles.png and regimes.png in docs/images from the demo's data."""

import io
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure
from PIL import Image

import bayesdial as bd
from bayesdial import report

IMAGES = Path(__file__).parents[1] / "docs" / "images"
ANGLES = {"wind_dir": "degrees"}


def sequences() -> Figure:
    X, y, dates = bd.datasets.airport_days()
    # The day that is shown is one that the model never saw.
    unseen = (dates.dt.ordinal_day() % 5 == 0).to_numpy()
    model = bd.CTBNClassifier(angles=ANGLES).fit(X[~unseen], y.filter(~unseen), groups=dates.filter(~unseen))
    figure = Figure(figsize=(10.5, 4.6), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[1, 1.05])
    report.plot_graph(model, ax=left)
    left.set_title("What depends on what, and what predictions rest on", fontsize=10)
    day = X[unseen].ids.tolist().index("JFK 2013-07-19")
    report.plot_timeline(model, X[unseen], day, features=["temp", "wind_speed"], ax=right)
    right.set_title("A held-out day at JFK, 19 July 2013", fontsize=10)
    return figure


def angles() -> Figure:
    columns = ["wind_dir", "wind_speed", "temp", "humid", "pressure"]
    hours = bd.datasets.airport_weather().filter(airport="JFK").select(columns).drop_nulls()
    mixture = bd.DirectionalMixture(ANGLES, 6, n_init=4, random_state=0).fit(hours)
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    grid = figure.add_gridspec(1, 3, width_ratios=[1, 0.9, 1.1])
    graph, rose, pair = (figure.add_subplot(grid[place], polar=place == 1) for place in range(3))
    report.plot_graph(mixture, ax=graph)
    graph.set_title("What depends on what, within a cluster", fontsize=10)
    report.plot_rose(mixture, "wind_dir", hours, ax=rose)
    report.plot_pair(mixture, "wind_dir", "temp", hours, ax=pair)
    pair.get_legend().remove()
    return figure


def regimes() -> Figure:
    spring = bd.datasets.airport_weather().filter(pl.col("airport") != "LGA", pl.col("season") == "spring")
    time = pl.col("date").dt.combine(pl.time("hour")).alias("time")
    weather = spring.select("airport", time, "wind_dir", "humid", "pressure").drop_nulls()
    model = bd.RegimeModel(ANGLES, 3, id="airport", time="time", family="cylindrical").fit(weather)
    figure = Figure(figsize=(11.5, 4), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[2.2, 1])
    report.plot_regimes(model, weather, "JFK", ax=left)
    left.get_legend().remove()
    report.plot_regime_jumps(model, ax=right)
    return figure


def save(figure: Figure, name: str) -> None:
    """Save with a palette, which makes the file much smaller."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=140, bbox_inches="tight", pad_inches=0.12)
    Image.open(buffer).convert("RGB").quantize(
        256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE
    ).save(IMAGES / name, optimize=True)


if __name__ == "__main__":
    save(sequences(), "sequences.png")
    save(angles(), "angles.png")
    save(regimes(), "regimes.png")

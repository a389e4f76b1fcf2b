"""The second part of `bayesdial demo`: weather regimes at JFK."""

import polars as pl

from bayesdial.cli.io.terminal import progress_bars, show, show_table
from bayesdial.datasets import airport_weather
from bayesdial.directional.estimators.mixture import DirectionalMixture
from bayesdial.evaluation.gaussian_baseline import gaussian_mixture_score

_COLUMNS = ["wind_dir", "wind_speed", "temp", "humid", "pressure"]
_REGIMES, _STARTS = 6, 2


def show_weather_regimes() -> tuple[DirectionalMixture, pl.DataFrame]:
    """Print the regimes and a held-out comparison. Return the model and the rows it was fitted to."""
    hours = airport_weather().filter(airport="JFK")
    complete = hours.drop_nulls(_COLUMNS)
    # Hours of one day are much alike, so whole days are held out.
    held_out = pl.col("date").dt.ordinal_day() % 5 == 0
    train, test = complete.filter(~held_out).select(_COLUMNS), complete.filter(held_out).select(_COLUMNS)
    show(f"Which kinds of weather does JFK have? {_REGIMES} regimes, with wind direction as an angle.")
    show(
        f"Every fifth day is held out. {hours.height - complete.height:,} calm or incomplete hours are left "
        "out, as a Gaussian mixture cannot take them.\n"
    )
    with progress_bars():
        model = DirectionalMixture({"wind_dir": "degrees"}, _REGIMES, n_init=_STARTS, random_state=0).fit(
            train
        )
    show(f"{model.summary()}\n")
    scores = {"DirectionalMixture": model.score(test)}
    for name, recut in (("Gaussian mixture", False), ("Gaussian mixture, cut at the rarest wind", True)):
        scores[name], _ = gaussian_mixture_score(train, test, model.periods_, [_REGIMES], _STARTS, recut)
    show(f"Log-likelihood an hour, on {test.height:,} held-out hours (higher is better):")
    show_table(["model", "log-likelihood"], [[name, f"{score:.3f}"] for name, score in scores.items()])
    return model, train

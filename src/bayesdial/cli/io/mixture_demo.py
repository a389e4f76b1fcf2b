"""The second part of `bayesdial demo`: weather regimes at JFK."""

import polars as pl

from bayesdial.cli.io.terminal import progress_bars, show, show_table
from bayesdial.datasets import airport_weather
from bayesdial.directional.estimators.mixture import DirectionalMixture
from bayesdial.directional.estimators.regime_model import RegimeModel
from bayesdial.evaluation.gaussian_baseline import gaussian_mixture_score

_COLUMNS = ["wind_dir", "wind_speed", "temp", "humid", "pressure"]
_REGIMES, _STARTS = 6, 2


def show_weather_regimes() -> tuple[RegimeModel, pl.DataFrame]:
    """Print the regimes and a held-out comparison. Return the model and the rows it was fitted to."""
    hours = airport_weather().filter(airport="JFK")
    complete = hours.drop_nulls(_COLUMNS).with_columns(time=pl.col("date").dt.combine(pl.time("hour")))
    # Hours of one day are much alike, so whole days are held out.
    held_out = pl.col("date").dt.ordinal_day() % 5 == 0
    train, test = (complete.filter(rows).select("time", *_COLUMNS) for rows in (~held_out, held_out))
    show(
        f"Which kinds of weather does JFK have, and for how long? {_REGIMES} regimes, with wind as an angle."
    )
    show(
        f"Every fifth day is held out. {hours.height - complete.height:,} calm or incomplete hours are left "
        "out, as a Gaussian mixture cannot take them.\n"
    )
    train_alone, test_alone = train.drop("time"), test.drop("time")
    with progress_bars():
        model = RegimeModel({"wind_dir": "degrees"}, _REGIMES, time="time", n_init=_STARTS).fit(train)
        mixture = DirectionalMixture({"wind_dir": "degrees"}, _REGIMES, n_init=_STARTS).fit(train_alone)
    show(f"{model.summary()}\n")
    scores = {
        "RegimeModel, given the earlier hours": model.score(test),
        "DirectionalMixture, each hour alone": mixture.score(test_alone),
    }
    for name, recut in (("Gaussian mixture", False), ("Gaussian mixture, cut at the rarest wind", True)):
        scores[name], _ = gaussian_mixture_score(
            train_alone, test_alone, model.periods_, [_REGIMES], _STARTS, recut
        )
    show(f"Log-likelihood an hour, on {test.height:,} held-out hours (higher is better):")
    show_table(["model", "log-likelihood"], [[name, f"{score:.3f}"] for name, score in scores.items()])
    return model, train

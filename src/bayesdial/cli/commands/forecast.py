"""`bayesdial forecast`."""

from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import ModelFile, OutputTable, split_names
from bayesdial.cli.flags.questions import From, Level, Running
from bayesdial.cli.flags.reading import reading_flags, suits_tracks
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.question_input import open_with_rates, start_for
from bayesdial.cli.io.terminal import note
from bayesdial.errors import DataError


@reading_flags
def command(
    model: ModelFile,
    times: Annotated[
        str, typer.Option(metavar="T,T", help="How far ahead, in the model's unit of time, as in 1,5,10.")
    ],
    reading: dict[str, Any],
    data: Running = None,
    given: From = None,
    feature: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Forecast only this feature. Repeatable.")
    ] = None,
    level: Level = None,
    output: OutputTable = None,
) -> None:
    """Give the probability of each state or regime at later times, from given states or from running data."""
    from bayesdial.cli.io.regime_output import open_tracks
    from bayesdial.directional.estimators.regime_model import RegimeModel
    from bayesdial.tables.write import write_table

    try:
        ahead = [float(time) for time in split_names(times) or []]
    except ValueError:
        raise DataError(f"Cannot read --times {times!r}. Give numbers, as in --times 1,5,10.") from None
    estimator = open_with_rates(model)
    if isinstance(estimator, RegimeModel):
        if data is None or given or feature or level or not suits_tracks(reading):
            raise DataError("Regimes go on from the ends of tracks. Give DATA, and no flags for sequences.")
        check_outputs([model, data], output)
        regimes, tracks = open_tracks(estimator, data, reading)
        write_table(regimes.forecast(tracks, ahead), output)
        note(f"Times are in {regimes.fitted_.time_unit_in_words()}.")
        return
    start = start_for(estimator, model, data, given, reading, output)
    write_table(estimator.forecast(start, ahead, features=feature or None, level=level), output)
    if estimator.time_unit_:
        note(f"Times are in {estimator.time_unit_}.")

"""`bayesdial forecast`."""

from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import ModelFile, OutputTable, split_names
from bayesdial.cli.flags.questions import From, Level, Running
from bayesdial.cli.flags.reading import reading_flags, suits_tracks, track_keywords
from bayesdial.cli.io.model_input import open_fitted
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.question_input import KINDS_WITH_RATES, seed_for, start_for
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
    from bayesdial.sequences.fitted import questions
    from bayesdial.tables.timing.keywords import checked_times
    from bayesdial.tables.write import write_table

    try:
        ahead = [float(time) for time in split_names(times) or []]
    except ValueError:
        raise DataError(f"Cannot read --times {times!r}. Give numbers, as in --times 1,5,10.") from None
    saved = open_fitted(model, KINDS_WITH_RATES)
    fitted = saved.fitted
    if saved.kind == "RegimeModel":
        if data is None or given or feature or level or not suits_tracks(reading):
            raise DataError("Regimes go on from the ends of tracks. Give DATA, and no flags for sequences.")
        check_outputs([model, data], output)
        regimes, tracks = fitted.for_tracks(**track_keywords(reading)), open_tracks(fitted, data, reading)
        write_table(regimes.forecast(tracks, checked_times(ahead), n_jobs=-1), output)
        note(f"Times are in {regimes.time_unit_in_words()}.")
        return
    start = start_for(fitted, model, data, given, reading, output)
    write_table(questions.forecast(fitted, start, ahead, feature or None, level, seed_for(saved)), output)
    if fitted.training.time_unit:
        note(f"Times are in {fitted.training.time_unit}.")

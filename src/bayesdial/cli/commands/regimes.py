"""`bayesdial regimes`."""

from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import OutputTable, ReportFile
from bayesdial.cli.flags.reading import file_flags
from bayesdial.cli.flags.table_model import SavedModel, parse_sizes, table_model_flags
from bayesdial.cli.flags.tracks import TrackTable, track_flags
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.report_output import save_report
from bayesdial.cli.io.scheduler import Scheduler, connected
from bayesdial.cli.io.terminal import note, progress_bars, show


@file_flags
@table_model_flags
@track_flags
def command(
    data: TrackTable,
    tracks: dict[str, Any],
    settings: dict[str, Any],
    opening: dict[str, Any],
    regimes: Annotated[
        str | None,
        typer.Option(
            "--regimes", "-k", help="How many: 3, 2,4,8 or a range to choose from.", show_default="1-6"
        ),
    ] = None,
    output: OutputTable = None,
    model: SavedModel = None,
    report: ReportFile = None,
    scheduler: Scheduler = None,
) -> None:
    """Find regimes that persist in time, in tracks of numbers and angles."""
    check_outputs([data], output, [model, report])

    from bayesdial.cli.io.regime_output import write_regimes
    from bayesdial.directional.estimators.regime_model import RegimeModel
    from bayesdial.tables.read import read_table
    from bayesdial.tables.write import is_printed

    estimator = RegimeModel(**tracks, **settings)
    if regimes is not None:
        estimator.set_params(n_regimes=parse_sizes(regimes))
    with progress_bars(), connected(scheduler) as client:
        table = read_table(data, **opening)
        estimator.fit(table, client=client)
    # Without a file for the table, standard output holds the table alone.
    print_summary = note if is_printed(output) else show
    print_summary(str(estimator.summary()))
    if model is not None:
        estimator.save(model)
    write_regimes(estimator.fitted_, data, opening, table, output, estimator.n_jobs)
    if report:
        save_report(report, estimator, data, table)

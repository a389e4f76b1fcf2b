"""The `cluster` command."""

from typing import Annotated, Any

import typer

from bayesdial.cli.flags import options
from bayesdial.cli.flags.reading import ENCODING_HELP, HEADER_HELP, SEPARATOR_HELP
from bayesdial.cli.flags.table_model import SavedModel, parse_sizes, table_model_flags
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.report_output import save_report
from bayesdial.cli.io.scheduler import Scheduler, connected
from bayesdial.cli.io.terminal import note, progress_bars, show
from bayesdial.errors import DataError
from bayesdial.morphology.measuring.columns import ANGLE_TO_Z


@table_model_flags
def command(
    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA", help="A table with a row for each case, its parts, or - for standard input."
        ),
    ],
    settings: dict[str, Any],
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help=options.SHEET_HELP)] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help=ENCODING_HELP)] = None,
    separator: Annotated[str | None, typer.Option(metavar="MARK", help=SEPARATOR_HELP)] = None,
    header: Annotated[str, typer.Option(metavar="LINE", help=HEADER_HELP, show_default=False)] = "auto",
    clusters: Annotated[
        str | None,
        typer.Option(
            "--clusters", "-k", help="How many: 3, 2,4,8 or a range to choose from.", show_default="1-10"
        ),
    ] = None,
    output: options.OutputTable = None,
    model: SavedModel = None,
    report: options.ReportFile = None,
    spines: Annotated[
        bool, typer.Option("--spines", help="Set up the columns and angles of a table of spine features.")
    ] = False,
    all_columns: Annotated[
        bool, typer.Option("--all-columns", help="With --spines: let every feature define the clusters.")
    ] = False,
    groups: options.Groups = None,
    scheduler: Scheduler = None,
) -> None:
    """Cluster the rows of a table with angles, and learn what depends on what."""
    check_outputs([data], output, [model, report])
    if all_columns and (settings["cluster_on"] or not spines):
        raise DataError("--all-columns goes with --spines, and not with --cluster-on. Leave it out.")
    angles, names = settings["angles"] or {}, settings["columns"]

    from bayesdial import morphology
    from bayesdial.cli.io.mixture_output import nearest_in_words, open_table, write_clusters
    from bayesdial.directional.estimators.mixture import DirectionalMixture
    from bayesdial.directional.learning.source import SAMPLE_ROWS
    from bayesdial.tables.on_disk.pieces import TableOnDisk
    from bayesdial.tables.write import is_printed

    mixture = DirectionalMixture(groups=groups, **settings)
    if clusters is not None:
        mixture.set_params(n_clusters=parse_sizes(clusters))
    opening = {"sheet": sheet, "encoding": encoding, "separator": separator, "header": header}
    with progress_bars(), connected(scheduler) as client:
        table = open_table(data, opening, client)
        # The rows that --spines and the report look at.
        if not isinstance(table, TableOnDisk):
            preview = table
        elif spines or report:
            preview = table.sample(SAMPLE_ROWS, settings["random_state"], client)
        else:
            preview = table.header
        if spines:
            # Columns that were named all define the clusters, unless --cluster-on says otherwise.
            usual = morphology.spine_settings(preview, all_columns=all_columns or bool(names))
            if not names and mixture.kinds is None:
                mixture.set_params(kinds=usual["kinds"])
            elif not names and isinstance(mixture.kinds, dict) and isinstance(usual["kinds"], dict):
                mixture.set_params(kinds=usual["kinds"] | mixture.kinds)
            names = [preview.column_name(name) for name in names or usual["columns"]]
            angles = {name: unit for name, unit in usual["angles"].items() if name in names} | angles
            mixture.set_params(cluster_on=mixture.cluster_on or usual["cluster_on"])
        mixture.set_params(angles=angles or None, columns=names).fit(table, client=client)
        if spines and ANGLE_TO_Z in preview.frame.columns:
            morphology.check_angle_to_z(mixture, preview)
    # A table that needs Dask is too large to print unasked.
    written = output is not None or scheduler is None
    # Without a file for the table, standard output holds the table alone.
    print_summary = note if written and is_printed(output) else show
    print_summary(str(mixture.summary()))
    if spines and "file" in preview.frame.columns:
        print_summary(nearest_in_words(morphology.nearest_spines(mixture, preview)))
    if model is not None:
        mixture.save(model)
    if written:
        write_clusters(mixture.fitted_, data, opening, table, output)
    else:
        note("To write each row's cluster, add -o clusters.parquet.")
    if report:
        if isinstance(table, TableOnDisk) and preview.frame.height < table.n_rows:
            note(f"The report plots a seeded sample of {preview.frame.height:,} rows.")
        save_report(report, mixture, data, preview)

"""The `cluster` command."""

import re
from pathlib import Path
from typing import Annotated

import typer

from bayesdial.cli.flags import options
from bayesdial.cli.flags.reading import ENCODING_HELP, HEADER_HELP, NA_HELP, SEPARATOR_HELP, parse_codes
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.report_output import save_report
from bayesdial.cli.io.scheduler import Scheduler, connected
from bayesdial.cli.io.terminal import note, progress_bars, show
from bayesdial.errors import DataError
from bayesdial.morphology.measuring.columns import ANGLE_TO_Z


def command(
    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA", help="A table with a row for each case, its parts, or - for standard input."
        ),
    ],
    angle: options.Angles = None,
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="Columns to cluster beside the angles; by default all measurements."
        ),
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help=options.SHEET_HELP)] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help=ENCODING_HELP)] = None,
    na: Annotated[list[str] | None, typer.Option(metavar="CODE", help=NA_HELP)] = None,
    separator: Annotated[str | None, typer.Option(metavar="MARK", help=SEPARATOR_HELP)] = None,
    header: Annotated[str, typer.Option(metavar="LINE", help=HEADER_HELP, show_default=False)] = "auto",
    clusters: Annotated[
        str | None,
        typer.Option(
            "--clusters", "-k", help="How many: 3, 2,4,8 or a range to choose from.", show_default="1-10"
        ),
    ] = None,
    family: Annotated[str, typer.Option(help="auto, independent, cylindrical or projected-normal.")] = "auto",
    output: options.OutputTable = None,
    model: Annotated[
        Path | None, typer.Option("--model", "--save-model", metavar="FILE", help="Save the model here.")
    ] = None,
    report: options.ReportFile = None,
    spines: Annotated[
        bool, typer.Option("--spines", help="Set up the columns and angles of a table of spine features.")
    ] = False,
    all_columns: Annotated[
        bool, typer.Option("--all-columns", help="With --spines: let every feature define the clusters.")
    ] = False,
    cluster_on: Annotated[
        str | None,
        typer.Option(
            metavar="A,B|auto",
            help="The columns that define the clusters. The others are modelled given them.",
        ),
    ] = None,
    criterion: Annotated[str, typer.Option(help="What chooses among -k: bic, icl or held-out.")] = "bic",
    groups: options.Groups = None,
    calm: Annotated[
        list[str] | None,
        typer.Option(metavar="ANGLE=SPEED", help="The angle is missing where the speed is 0. Repeatable."),
    ] = None,
    rounding: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=STEP", help="A column's rounding step; by default estimated. Repeatable."
        ),
    ] = None,
    kind: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=KIND",
            help="gaussian, positive, category or bounds such as 0:100; by default inferred. Repeatable. "
            "Alone, gaussian stands for all numbers.",
        ),
    ] = None,
    require: options.Required = None,
    forbid: options.Forbidden = None,
    max_parents: Annotated[int | None, typer.Option(min=0, help="The most parents of any node.")] = None,
    starts: Annotated[int, typer.Option(min=1, help="Starting points for each number of clusters.")] = 2,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Cluster the rows of a table with angles, and learn what depends on what."""
    check_outputs([data], output, [model, report])
    if all_columns and (cluster_on or not spines):
        raise DataError("--all-columns goes with --spines, and not with --cluster-on. Leave it out.")
    angles, names = options.parse_angles(angle) or {}, options.split_names(columns)

    from bayesdial import morphology
    from bayesdial.cli.io.mixture_output import nearest_in_words, open_table, write_clusters
    from bayesdial.directional.estimators.mixture import DirectionalMixture
    from bayesdial.directional.learning.source import SAMPLE_ROWS
    from bayesdial.tables.on_disk.pieces import TableOnDisk
    from bayesdial.tables.write import is_printed

    mixture = DirectionalMixture(
        family=family,
        n_init=starts,
        n_jobs=jobs,
        random_state=seed,
        required_arcs=options.parse_arcs(require, "--require"),
        forbidden_arcs=options.parse_arcs(forbid, "--forbid"),
        max_parents=max_parents,
        na=parse_codes(na),
        cluster_on=cluster_on if cluster_on == "auto" else options.split_names(cluster_on),
        criterion=criterion,
        groups=groups,
        kinds=_parse_kinds(kind),
        rounding=_parse_steps(rounding) or None,
        calm=dict(options.parse_pairs(calm, "=", "--calm", "wind_dir=wind_speed")) or None,
    )
    if clusters is not None:
        mixture.set_params(n_clusters=_parse_sizes(clusters))
    opening = {"sheet": sheet, "encoding": encoding, "separator": separator, "header": header}
    with progress_bars(), connected(scheduler) as client:
        table = open_table(data, opening, client)
        # The rows that --spines and the report look at.
        if not isinstance(table, TableOnDisk):
            preview = table
        elif spines or report:
            preview = table.sample(SAMPLE_ROWS, seed, client)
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
        write_clusters(mixture, data, opening, table, output)
    else:
        note("To write each row's cluster, add -o clusters.parquet.")
    if report:
        if isinstance(table, TableOnDisk) and preview.frame.height < table.n_rows:
            note(f"The report plots a seeded sample of {preview.frame.height:,} rows.")
        save_report(report, mixture, data, preview)


def _parse_sizes(text: str) -> list[int]:
    sizes: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,6})\s*(?:(?:[-–:]|\.\.)\s*(\d{1,6})\s*)?", part)
        if not match or not 0 < int(match[1]) <= int(match[2] or match[1]):
            raise DataError(f"Cannot read -k {text!r}. Write it as -k 3, -k 1-10 or -k 2,4,8.")
        sizes += range(int(match[1]), int(match[2] or match[1]) + 1)
    return sizes


def _parse_kinds(texts: list[str] | None) -> dict[str | int, str | tuple[float, float]] | str | None:
    if texts == ["gaussian"]:
        return "gaussian"
    kinds: dict[str | int, str | tuple[float, float]] = {}
    for name, kind in options.parse_pairs(texts, "=", "--kind", "precip=positive"):
        try:
            low, high = map(float, re.split(r"[:,]|\.\.", kind.strip("()")))
            kinds[name] = (low, high)
        except ValueError:
            kinds[name] = kind
    return kinds or None


def _parse_steps(texts: list[str] | None) -> dict[str | int, float]:
    steps: dict[str | int, float] = {}
    for name, step in options.parse_pairs(texts, "=", "--rounding", "wind_dir=10"):
        try:
            steps[name] = float(step)
        except ValueError:
            raise DataError(f"The rounding step of {name!r} is {step!r}. Give a number.") from None
    return steps

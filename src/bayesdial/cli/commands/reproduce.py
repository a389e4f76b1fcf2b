"""`bayesdial reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from bayesdial.cli.flags.options import Jobs, Seed
from bayesdial.cli.io.terminal import note, progress_bars, show


def command(
    experiment: Annotated[
        str, typer.Argument(metavar="EXPERIMENT", help="grid, cardinality, wide, hybrid or directional.")
    ],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FOLDER", help="A new folder, or that of a run to continue."),
    ],
    datasets: Annotated[
        int | None,
        typer.Option(min=1, max=100, help="Data sets for each setting. By default 5, or 10 for directional."),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Run a small version.")] = False,
    report_only: Annotated[
        bool, typer.Option("--report-only", help="Run nothing; report on the data sets finished so far.")
    ] = False,
    seed: Seed = 0,
    jobs: Jobs = -1,
) -> None:
    """Run an experiment of the papers, and set our results beside the published ones."""
    from bayesdial.evaluation.experiments.designs import design_of
    from bayesdial.evaluation.experiments.folder import Folder
    from bayesdial.evaluation.experiments.runner import run
    from bayesdial.report.experiments.reproduction import extent, write_reproduction

    folder = Folder(output, design_of(experiment, quick), seed)
    datasets = datasets or folder.design.datasets
    if not report_only:
        try:
            with progress_bars():
                run(folder, datasets, jobs)
        except KeyboardInterrupt:
            note(
                "Stopped. The same command continues the run; with --report-only it reports what is finished."
            )
            raise
    results = folder.results(datasets)
    findings = write_reproduction(results, output)
    show("\n".join(extent(results)) + "\n")
    for claim in findings.claims:
        show(f"{claim.verdict:18} {claim.statement}")
    show(f"\nThe evidence is in {output / 'index.html'}, beside summary.md and results.csv.")

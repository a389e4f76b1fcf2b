"""`bayesdial stability`."""

from typing import Annotated, Any

import typer

from bayesdial.cli.flags import options
from bayesdial.cli.flags.reading import file_flags
from bayesdial.cli.io.model_input import open_model
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.terminal import note, progress_bars


@file_flags
def command(
    model: options.ModelFile,
    data: Annotated[str, typer.Argument(metavar="DATA", help="A table with the mixture's columns.")],
    opening: dict[str, Any],
    groups: options.Groups = None,
    refits: Annotated[int, typer.Option(min=1, help="How many subsamples to fit.")] = 20,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
    output: options.OutputTable = None,
) -> None:
    """Refit a mixture to subsamples, and say how well each of its clusters comes back."""
    from bayesdial.directional.data.remembered import new_table
    from bayesdial.directional.estimators.mixture import DirectionalMixture
    from bayesdial.tables.write import write_table

    check_outputs([model, data], output)
    mixture = open_model(model, [DirectionalMixture])
    table = new_table(mixture.fitted_.encoding, data, **opening)
    mixture.set_params(n_jobs=jobs)
    with progress_bars():
        overlaps = mixture.stability(table, groups=groups, n_refits=refits, random_state=seed)
    write_table(overlaps, output)
    note("A cluster with a Jaccard overlap of 0.75 or more is stable. Do not trust one under 0.6.")

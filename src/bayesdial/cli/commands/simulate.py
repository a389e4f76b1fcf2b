"""`bayesdial simulate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import OutputTable, Seed, flag_group
from bayesdial.cli.flags.questions import From, parse_start
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.terminal import note
from bayesdial.errors import DataError


def _option(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="Random model")


def _shape(
    features: Annotated[int, _option("The number of features.")] = 10,
    states: Annotated[int, _option("States of each feature.")] = 4,
    labels: Annotated[int, _option("The number of labels; 0 for a plain network.")] = 4,
    label_states: Annotated[int, _option("States of each label.")] = 2,
    class_density: Annotated[float, _option("The share of possible arcs between labels.")] = 0.3,
    bridge_density: Annotated[float, _option("The share of possible arcs from labels to features.")] = 0.1,
    feature_density: Annotated[float, _option("The share of possible arcs between features.")] = 0.1,
    max_parents: Annotated[int, _option("The most parents of any node.")] = 3,
    recipe: Annotated[
        str, _option("How the graph is drawn: 'capped', or 'paper', which drops no arc from a label.")
    ] = "capped",
) -> dict[str, Any]:
    """Return the keywords of `random_model`."""
    return dict(locals())


@flag_group("shape", _shape)
def command(
    shape: dict[str, Any],
    output: OutputTable = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Sample from this saved model, not a random one.")
    ] = None,
    count: Annotated[
        int,
        typer.Option("--sequences", "--rows", "-n", min=1, help="Sequences, or rows of a table."),
    ] = 1000,
    duration: Annotated[
        float | None, typer.Option(help="Each sequence's length; by default 20, or a fitted model's mean.")
    ] = None,
    given: From = None,
    noise: Annotated[
        float, typer.Option(help="The share of labels and jump targets that are drawn uniformly.")
    ] = 0.0,
    time_noise: Annotated[
        float, typer.Option(help="The standard deviation of normal noise on each waiting time.")
    ] = 0.0,
    save_model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the model that made the data.")
    ] = None,
    rounded: Annotated[
        bool, typer.Option("--rounded", help="Round a mixture's rows as its data was.")
    ] = False,
    tracks: Annotated[int, typer.Option(min=1, help="Tracks to draw from a model of regimes.")] = 1,
    seed: Seed = 0,
) -> None:
    """Sample data from a random sequence model, or from any saved model."""
    import numpy as np

    from bayesdial.directional.estimators.regime_model import RegimeModel
    from bayesdial.loading import load
    from bayesdial.sequences.estimators.base import SequenceModel
    from bayesdial.sequences.estimators.random_models import random_model
    from bayesdial.tables.write import write_table

    start = parse_start(given)
    check_outputs([model, start if isinstance(start, str) else None], output, [save_model])
    if given and not model:
        raise DataError("--from names the states of a saved model. Add --model.")
    if model and shape != _shape():
        raise DataError("A saved model has its own shape. Give either --model or a random model's flags.")
    rng = np.random.default_rng(seed)
    source = load(model) if model else random_model(**shape, random_state=rng)
    if tracks > 1 and not isinstance(source, RegimeModel):
        raise DataError("--tracks is for a model of regimes. Leave it out.")
    if isinstance(source, SequenceModel):
        if rounded:
            raise DataError("--rounded is for a mixture. Leave it out.")
        table = source.sample_table(count, duration, rng, start=start, noise=noise, time_noise=time_noise)
    elif given or noise or time_noise:
        flag = "--from" if given else "Noise"
        raise DataError(f"{flag} is for models of sequences, and {model} holds another kind.")
    elif isinstance(source, RegimeModel):
        if duration is not None:
            raise DataError("--duration is for models of sequences. Give a track's number of rows with -n.")
        table = source.sample(count, random_state=seed, n_tracks=tracks, rounded=rounded)
    else:
        table = source.sample(count, random_state=seed, rounded=rounded)
    write_table(table, output)
    if save_model:
        source.save(save_model)
    if output:
        note(f"Wrote {table.height:,} rows to {output}.")

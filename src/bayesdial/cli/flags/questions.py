"""The arguments of the commands that put a question to a saved sequence model."""

from pathlib import Path
from typing import Annotated

import typer

from bayesdial.cli.flags.options import parse_pairs, split_names

Running = Annotated[
    str | None, typer.Argument(metavar="[DATA]", help="Running sequences, each to go on from its end.")
]
From = Annotated[
    list[str] | None,
    typer.Option(
        "--from",
        metavar="NAME=VALUE",
        help="Start here, as in state=well,sex=f; or at the ends of a file's sequences.",
    ),
]
Feature = Annotated[
    str | None, typer.Argument(metavar="[FEATURE]", help="The feature; not needed if the model has only one.")
]
Level = Annotated[float | None, typer.Option(help="Add a band of this level, such as 0.95.")]
IntervalLevel = Annotated[
    float, typer.Option(help="The level of the intervals, which take the graph as given.")
]


def parse_start(given: list[str] | None) -> dict[str, str] | str | None:
    """The values of --from, or the name of its file."""
    if not given:
        return None
    if len(given) == 1 and ("=" not in given[0] or Path(given[0]).exists()):
        return given[0]
    return dict(parse_pairs(split_names(",".join(given)), "=", "--from", "NAME=VALUE"))

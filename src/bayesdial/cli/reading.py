"""The flags of every command that reads sequences."""

from typing import Annotated, Any

import typer

from bayesdial.cli.options import flag_group, split_names


def _keywords(
    labels: Annotated[str | None, typer.Option(help="Label columns, separated by commas.")] = None,
    id: Annotated[str | None, typer.Option(help="The column that tells sequences apart.")] = None,
    time: Annotated[str | None, typer.Option(help="The time column.")] = None,
    features: Annotated[str | None, typer.Option(help="Feature columns; by default all others.")] = None,
) -> dict[str, Any]:
    """Return the keywords of `read_sequences` that the user gave."""
    given = {"labels": split_names(labels), "id": id, "time": time, "features": split_names(features)}
    return {keyword: value for keyword, value in given.items() if value is not None}


reading_flags = flag_group("reading", _keywords)

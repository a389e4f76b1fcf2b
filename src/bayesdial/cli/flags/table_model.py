"""The flags of the network over a table's columns, which `cluster` and `regimes` share."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from bayesdial.cli.flags import options
from bayesdial.cli.flags.reading import NA_HELP, parse_codes
from bayesdial.errors import DataError

SavedModel = Annotated[
    Path | None, typer.Option("--model", "--save-model", metavar="FILE", help="Save the model here.")
]


def _settings(
    angle: options.Angles = None,
    columns: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Columns to model beside the angles; by default all measurements."),
    ] = None,
    na: Annotated[list[str] | None, typer.Option(metavar="CODE", help=NA_HELP)] = None,
    family: Annotated[str, typer.Option(help="auto, independent, cylindrical or projected-normal.")] = "auto",
    cluster_on: Annotated[
        str | None,
        typer.Option(
            metavar="A,B|auto",
            help="The columns that define the clusters or regimes. The others are modelled given them.",
        ),
    ] = None,
    criterion: Annotated[str, typer.Option(help="What chooses among -k: bic, icl or held-out.")] = "bic",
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
    starts: Annotated[int, typer.Option(min=1, help="Starting points for each number in -k.")] = 2,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
) -> dict[str, Any]:
    """Return the settings that `DirectionalMixture` and `RegimeModel` share."""
    return {
        "angles": options.parse_angles(angle),
        "columns": options.split_names(columns),
        "family": family,
        "n_init": starts,
        "n_jobs": jobs,
        "random_state": seed,
        "required_arcs": options.parse_arcs(require, "--require"),
        "forbidden_arcs": options.parse_arcs(forbid, "--forbid"),
        "max_parents": max_parents,
        "na": parse_codes(na),
        "cluster_on": cluster_on if cluster_on == "auto" else options.split_names(cluster_on),
        "criterion": criterion,
        "kinds": _parse_kinds(kind),
        "rounding": _parse_steps(rounding) or None,
        "calm": dict(options.parse_pairs(calm, "=", "--calm", "wind_dir=wind_speed")) or None,
    }


table_model_flags = options.flag_group("settings", _settings)


def parse_sizes(text: str) -> list[int]:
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

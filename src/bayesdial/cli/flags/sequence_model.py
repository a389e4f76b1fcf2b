"""The flags that set up a sequence model."""

import inspect
from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import (
    Angles,
    Forbidden,
    Jobs,
    Required,
    Seed,
    flag_group,
    parse_angles,
    parse_arcs,
    parse_pairs,
    split_names,
)
from bayesdial.errors import DataError

LEARNER_HELP = (
    "auto (the best that we know), hc-bic, hc-aic, hc-bde, hc-cll, tabu-bic, ctpc, mb-ctpc, hiton, hybrid-0, "
    "hybrid-1 and so on. Settings follow a colon, as in hc-bic:restarts=5."
)
_PANEL = "Model"

Finished = Annotated[
    bool,
    typer.Option("--finished/--no-finished", help="The sequences have ended, or they are still running."),
]
Data = Annotated[
    str, typer.Argument(metavar="DATA", help="A table, a folder, a glob, or - for standard input.")
]
BatchSize = Annotated[
    int | None, typer.Option(metavar="N", help="Take N sequences at a time; by default all are one batch.")
]


def _option(help: str, *names: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=_PANEL)


def _settings(
    angle: Angles = None,
    bins: Annotated[
        str, _option("auto, a number of bins, or by column: A=8,B=states,C=1.2:2:3 (cut points).")
    ] = "auto",
    naive: Annotated[
        bool, _option("Every label is a parent of every feature; no other arcs.", "--naive")
    ] = False,
    require: Required = None,
    forbid: Forbidden = None,
    max_parents: Annotated[int | None, _option("The most parents of any node.")] = None,
    max_feature_parents: Annotated[int | None, _option("The most parents that are features.")] = None,
    max_component: Annotated[
        int | None, _option("The most labels that arcs and children may connect.")
    ] = None,
    label_arcs: Annotated[bool, _option("Allow arcs between labels.")] = True,
    initial_state: Annotated[bool, _option("Use first states as evidence.")] = True,
    class_weight: Annotated[
        str | None, _option("balanced, or how many times a class counts: LABEL=VALUE:5,LABEL=VALUE:2.")
    ] = None,
    estimate: Annotated[str, _option("bayes, or ml for maximum likelihood.")] = "bayes",
    alpha: Annotated[float, _option("Prior jumps of a feature.")] = 1.0,
    tau: Annotated[float, _option("Prior time of a feature.")] = 0.001,
    table_alpha: Annotated[float, _option("Prior cases of a label or a first state.")] = 1.0,
    jumps: Annotated[
        list[str] | None, _option("The only jumps of a feature, as in state=1:2,2:1,2:3. Repeatable.")
    ] = None,
    absorbing: Annotated[
        list[str] | None,
        _option("States with no way out: auto (the default), none, or as in state=dead,left. Repeatable."),
    ] = None,
    observed: Annotated[
        str, _option("exact if rows are the times of jumps, or visits if states are seen only now and then.")
    ] = "exact",
    exact: Annotated[
        list[str] | None, _option("With visits, states entered at exact times, as in state=dead. Repeatable.")
    ] = None,
    covariates: Annotated[str | None, _option("Columns that are given and multiply the rates: A,B.")] = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
) -> dict[str, Any]:
    """Return the keywords of `CTBNClassifier`."""
    return {
        "angles": parse_angles(angle),
        "bins": _parse_bins(bins),
        "structure": "naive" if naive else None,
        "required_arcs": parse_arcs(require, "--require"),
        "forbidden_arcs": parse_arcs(forbid, "--forbid"),
        "max_parents": max_parents,
        "max_feature_parents": max_feature_parents,
        "max_component": max_component,
        "label_arcs": label_arcs,
        "initial_state": initial_state,
        "class_weight": _parse_class_weight(class_weight),
        "estimate": estimate,
        "alpha": alpha,
        "tau": tau,
        "table_alpha": table_alpha,
        "jumps": _parse_jumps(jumps),
        "absorbing": _parse_absorbing(absorbing),
        "observed": observed,
        "exact": parse_states(exact, "--exact") or None,
        "covariates": split_names(covariates),
        "random_state": seed,
        "n_jobs": jobs,
    }


def _parse_bins(text: str) -> int | str | dict[str, int | str | list[float]]:
    try:
        if "=" not in text:
            return text if text == "auto" else int(text)
        pairs = parse_pairs(split_names(text), "=", "--bins", "COLUMN=8")
        return {column: _column_bins(bins) for column, bins in pairs}
    except ValueError:
        raise DataError(
            f"Cannot read --bins {text!r}. Give auto, a whole number, COLUMN=8, or cuts as COLUMN=1.2:2:3."
        ) from None


def _column_bins(text: str) -> int | str | list[float]:
    """A whole number is a count, so a single whole cut point is written with a colon after it."""
    if ":" in text or "." in text:
        return [float(cut) for cut in text.removesuffix(":").split(":")]
    return text if text == "states" else int(text)


def _parse_class_weight(text: str | None) -> str | dict[str, Any] | None:
    if text is None or text == "balanced":
        return text
    weights: dict[str, Any] = {}
    try:
        for label, rule in parse_pairs(split_names(text), "=", "--class-weight", "LABEL=VALUE:5"):
            if rule == "balanced":
                weights[label] = rule
            else:
                value, weight = rule.rsplit(":", 1)
                weights.setdefault(label, {})[value] = float(weight)
    except (TypeError, ValueError):
        raise DataError(
            f"Cannot read --class-weight {text!r}. Give balanced, LABEL=balanced, or LABEL=VALUE:5."
        ) from None
    return weights


def parse_states(
    texts: list[str] | None, flag: str, form: str = "FEATURE=STATE,STATE"
) -> dict[str, list[str]]:
    """Parse the values of a repeatable flag, each of the form "feature=a,b"."""
    states: dict[str, list[str]] = {}
    for feature, listed in parse_pairs(texts, "=", flag, form):
        states.setdefault(feature, []).extend(split_names(listed) or [])
    return states


def _parse_jumps(texts: list[str] | None) -> dict[str, list[tuple[str, str]]] | None:
    """Parse "feature=a:b,b:c". States that hold a colon themselves are joined by an arrow."""
    form = "FEATURE=FROM:TO,FROM:TO"
    return {
        feature: [parse_pairs([jump], "->" if "->" in jump else ":", "--jumps", form)[0] for jump in jumps]
        for feature, jumps in parse_states(texts, "--jumps", form).items()
    } or None


def _parse_absorbing(texts: list[str] | None) -> str | dict[str, list[str]] | None:
    if texts == ["none"]:
        return None
    return "auto" if not texts or texts == ["auto"] else parse_states(texts, "--absorbing")


def parse_label_values(texts: list[str] | None, flag: str) -> dict[str, str] | None:
    """Parse the values of a repeatable flag, each of the form "a=1" or "a=1,b=2"."""
    pairs = [pair for text in texts or [] for pair in split_names(text) or []]
    return dict(parse_pairs(pairs, "=", flag, "LABEL=VALUE")) or None


def _types_settings(**flags: Any) -> dict[str, Any]:
    """Return the keywords of `CTBNMixture`."""
    return {name: value for name, value in _settings(**flags).items() if name in _OF_TYPES.values()}


# The classifier's flags that a mixture has too, with their keywords.
_OF_TYPES = {
    "angle": "angles",
    "bins": "bins",
    "naive": "structure",
    "require": "required_arcs",
    "forbid": "forbidden_arcs",
    "max_parents": "max_parents",
    "initial_state": "initial_state",
    "jumps": "jumps",
    "absorbing": "absorbing",
    "seed": "random_state",
    "jobs": "n_jobs",
}
_types_settings.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [inspect.signature(_settings).parameters[flag] for flag in _OF_TYPES]
)

model_flags = flag_group("settings", _settings)
types_flags = flag_group("settings", _types_settings)

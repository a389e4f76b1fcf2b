"""How each covariate multiplies a feature's rates, and what the rates mean if there are any."""

from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtri

from bayesdial.chains.information import UNSETTLED
from bayesdial.errors import DataError
from bayesdial.sequences.model.network import SequenceNetwork
from bayesdial.sequences.model.uncertainty import tails
from bayesdial.sequences.states.covariates import Covariate


def ratios_frame(network: SequenceNetwork, node: int, level: float) -> pl.DataFrame:
    """The columns covariate, value, from, to, ratio, lower, upper and settled."""
    covariates, feature = network.schema.covariates, network.schema.features[node]
    if not covariates:
        raise DataError("This model has no covariates, and so no ratios. Name some in covariates, and refit.")
    effects, errors = network.effects[node], network.covariances[node].effect_errors()
    terms, sources, targets = cells = np.nonzero(np.broadcast_to(network.allowed[node], effects.shape))
    owner = np.repeat(np.arange(len(covariates)), [covariate.n_terms for covariate in covariates])[terms]
    scales = np.array([covariate.scale for covariate in covariates])[owner]
    logs, margins = effects[cells] / scales, ndtri(tails(level)[1]) * errors[cells] / scales
    with np.errstate(over="ignore"):
        ratios = {"ratio": np.exp(logs), "lower": np.exp(logs - margins), "upper": np.exp(logs + margins)}
    return pl.DataFrame(
        {
            "covariate": pl.Series([covariate.name for covariate in covariates]).gather(owner),
            "value": _values_of_terms(covariates).gather(terms),
            "from": feature.named(sources),
            "to": feature.named(targets),
            **ratios,
            "settled": errors[cells] < UNSETTLED,
        }
    )


def observation_notes(network: SequenceNetwork) -> list[str]:
    """Sentences on what a reader of the rates must know about visits and covariates."""
    schema, notes = network.schema, []
    if network.visits is not None:
        notes.append("States were seen at visits, and the rates allow for unseen jumps between them.")
        moving = {node for node in schema.feature_nodes if network.allowed[node].any()}
        if any(network.graph[node] & moving for node in moving):
            notes.append("Parents are held at their states of the earlier visit, which is an approximation.")
    if schema.covariates:
        baselines = [
            f"{c.name} = {f'{c.mean:.4g}' if c.categories is None else c.categories.states[0]}"
            for c in schema.covariates
        ]
        notes.append(f"Rates and stays are those at {', '.join(baselines)}; the rate ratios give the others.")
    return notes


def _values_of_terms(covariates: tuple[Covariate, ...]) -> pl.Series:
    """Each term's category, or null for a number: the user's own values, or text if their types differ."""
    values: list[Any] = []
    names: list[str | None] = []
    for covariate in covariates:
        categories = covariate.categories
        if categories is None:
            values.append(None)
            names.append(None)
        else:
            names += categories.states[1:]
            by_name = categories.is_cut or None in categories.values
            values += categories.states[1:] if by_name else categories.values[1:]
    types = {type(value) for value in values if value is not None}
    return pl.Series(values) if len(types) == 1 else pl.Series(names, dtype=pl.String)

"""The report's section on the future: states and their rates, forecasts, and the covariates' ratios."""

from bayesdial.report.page.blocks import Section, picture
from bayesdial.report.sequences.forecast import plot_forecast
from bayesdial.report.sequences.ratios import plot_rate_ratios
from bayesdial.report.sequences.states import MOST_STATES, plot_states
from bayesdial.sequences.data.container import SequenceData
from bayesdial.sequences.estimators.base import SequenceModel
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.forecasting.joint import ancestors

_MOST_FEATURES = 2
# A report should be quick, so it has bands only for a small joint chain.
_MOST_STATES_WITH_BANDS = 64
# More arrows than this are no longer a picture.
_MOST_ARROWS = 20


def outlook(model: SequenceModel, X: SequenceData | None) -> Section:
    fitted, pictures = model.fitted_, []
    for node in _leading_features(fitted):
        name = fitted.features[node]
        if fitted.schema.sizes[node] <= MOST_STATES and fitted.network.allowed[node].sum() <= _MOST_ARROWS:
            pictures.append(picture(f"The states of {name}", plot_states, model, name))
        level = 0.95 if fitted.counts and _joint_states(fitted, node) <= _MOST_STATES_WITH_BANDS else None
        start = (
            {covariate.name: covariate.baseline for covariate in fitted.schema.covariates}
            if X is None
            else None
        )
        pictures.append(
            picture(f"Forecast of {name}", plot_forecast, model, name, X, start=start, level=level)
        )
        if fitted.schema.n_terms:
            pictures.append(picture(f"Rate ratios of {name}", plot_rate_ratios, model, name))
    introduction = "Where a feature can go, and the share of sequences that the model expects in each state. "
    if X is not None:
        introduction += (
            "Dots are the shares in the data. Where they leave the lines, the rates change with time or "
            "differ between sequences in a way that the model does not know. "
        )
        if fitted.network.visits is not None:
            introduction += "A change is seen only at the next visit, so the dots run somewhat late. "
    return Section(
        "States and forecasts", introduction + "Bands and intervals take the graph as given.", pictures
    )


def _leading_features(fitted: FittedCTBN) -> list[int]:
    """Of the features that move: first those that can end somewhere, then those with a small joint chain."""
    network = fitted.network
    moving = [node for node in fitted.schema.feature_nodes if network.rates[node].any()]
    moving.sort(key=lambda node: (not network.absorbing_states(node).any(), _joint_states(fitted, node)))
    # A feature with many states makes a large and crowded picture, so only the first may have them.
    others = [node for node in moving[1:] if fitted.schema.sizes[node] <= MOST_STATES]
    return [*moving[:1], *others][:_MOST_FEATURES]


def _joint_states(fitted: FittedCTBN, node: int) -> int:
    members = ancestors(fitted.network, [node])
    return fitted.schema.configurations(set(members).union(*(fitted.network.graph[own] for own in members)))

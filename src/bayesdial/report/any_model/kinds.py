"""How each kind of model is shown. A new kind brings three functions, and a row in `_PRESENTERS`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

import polars as pl

from bayesdial.directional.estimators.mixture import DirectionalMixture
from bayesdial.directional.estimators.regime_model import RegimeModel
from bayesdial.report.checks import require_fitted
from bayesdial.report.graph.diagram import Diagram
from bayesdial.report.mixtures.chapter import mixture_chapter, mixture_overview
from bayesdial.report.mixtures.diagram import mixture_diagram
from bayesdial.report.page.blocks import Chapter, Overview, ReportInputs
from bayesdial.report.regimes.chapter import regime_chapter, regime_diagram, regime_overview
from bayesdial.report.sequences.chapter import sequence_chapter, sequence_overview
from bayesdial.report.sequences.diagram import sequence_diagram
from bayesdial.report.types.chapter import types_chapter, types_overview
from bayesdial.sequences.estimators.base import SequenceModel
from bayesdial.sequences.estimators.mixture import CTBNMixture

Model: TypeAlias = SequenceModel | DirectionalMixture | RegimeModel
Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Presenter(Generic[Kind]):
    """The functions that show one kind of model: as a graph, in a notebook, and in a report."""

    diagram: Callable[[Kind, pl.DataFrame | None], Diagram]
    overview: Callable[[Kind, Diagram], Overview]
    chapter: Callable[[Kind, ReportInputs], Chapter]


_PRESENTERS: dict[type, Presenter[Any]] = {
    SequenceModel: Presenter(sequence_diagram, sequence_overview, sequence_chapter),
    CTBNMixture: Presenter(sequence_diagram, types_overview, types_chapter),
    DirectionalMixture: Presenter(mixture_diagram, mixture_overview, mixture_chapter),
    RegimeModel: Presenter(regime_diagram, regime_overview, regime_chapter),
}


def presenter_of(model: Model) -> Presenter[Any]:
    """The row of the model's own class or else of its nearest base class. The model must be fitted."""
    require_fitted(model)
    return next(_PRESENTERS[kind] for kind in type(model).__mro__ if kind in _PRESENTERS)


def diagram_of(model: Model, strength: pl.DataFrame | None = None) -> Diagram:
    """Any fitted model's graph. `strength` is a result of its `arc_strength`."""
    return presenter_of(model).diagram(model, strength)

"""Plots, graph export and the HTML report. Each plot draws on its `ax`, if given, and returns the figure."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayesdial.report.accuracy import plot_calibration as plot_calibration
    from bayesdial.report.accuracy import plot_confusion as plot_confusion
    from bayesdial.report.accuracy import plot_learners as plot_learners
    from bayesdial.report.clusters import plot_pair as plot_pair
    from bayesdial.report.clusters import plot_rose as plot_rose
    from bayesdial.report.explanation import plot_explanation as plot_explanation
    from bayesdial.report.export import to_dot as to_dot
    from bayesdial.report.export import to_networkx as to_networkx
    from bayesdial.report.export import write_graph as write_graph
    from bayesdial.report.graph_plot import plot_graph as plot_graph
    from bayesdial.report.html.document import write_report as write_report
    from bayesdial.report.meshes import plot_spine as plot_spine
    from bayesdial.report.meshes import plot_typical_spines as plot_typical_spines
    from bayesdial.report.rates import plot_rates as plot_rates
    from bayesdial.report.results import evaluation_table as evaluation_table
    from bayesdial.report.selection import plot_bic as plot_bic
    from bayesdial.report.selection import plot_divergences as plot_divergences
    from bayesdial.report.timeline import plot_timeline as plot_timeline

# Names load on first use, so that one family's plots do not import the other family.
_HOMES = {
    "plot_calibration": "accuracy",
    "plot_confusion": "accuracy",
    "plot_learners": "accuracy",
    "plot_pair": "clusters",
    "plot_rose": "clusters",
    "plot_explanation": "explanation",
    "evaluation_table": "results",
    "to_dot": "export",
    "to_networkx": "export",
    "write_graph": "export",
    "plot_graph": "graph_plot",
    "write_report": "html.document",
    "plot_spine": "meshes",
    "plot_typical_spines": "meshes",
    "plot_rates": "rates",
    "plot_bic": "selection",
    "plot_divergences": "selection",
    "plot_timeline": "timeline",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(_HOMES)

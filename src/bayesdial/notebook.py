"""How models show themselves in a notebook."""

from collections.abc import Callable
from typing import Any

from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from bayesdial.output import OutputChoice


def is_fitted(model: object) -> bool:
    """Is this a fitted model of ours?"""
    if not isinstance(model, DisplayedEstimator):
        return False
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


class DisplayedEstimator(OutputChoice, BaseEstimator):
    """A fitted model shows its graph and a summary. An unfitted one shows its settings."""

    @property
    def _repr_html_(self) -> Callable[[], str]:
        return self._graph_html if self._shows_graph() else super()._repr_html_

    def _repr_mimebundle_(self, **keywords: Any) -> dict[str, str]:
        if self._shows_graph():
            return {"text/plain": repr(self), "text/html": self._graph_html()}
        return dict(super()._repr_mimebundle_(**keywords))

    def _shows_graph(self) -> bool:
        return is_fitted(self) and get_config()["display"] == "diagram"

    def _graph_html(self) -> str:
        from bayesdial.report.any_model.document import notebook_html

        return notebook_html(self)

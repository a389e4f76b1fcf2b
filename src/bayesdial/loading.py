"""Open a saved model of any family."""

import inspect
import os
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, get_args

from bayesdial.errors import DataError
from bayesdial.storage.model_file import damage_reported, read_model

if TYPE_CHECKING:
    from bayesdial.directional.estimators.mixture import DirectionalMixture
    from bayesdial.directional.estimators.regime_model import RegimeModel
    from bayesdial.sequences.estimators.classifier import CTBNClassifier
    from bayesdial.sequences.estimators.ctbn import CTBN
    from bayesdial.sequences.estimators.mixture import CTBNMixture

# A file chooses among these classes and nothing else, so loading never runs its code.
_MODULE_OF_KIND = {
    "CTBN": "bayesdial.sequences.estimators.ctbn",
    "CTBNClassifier": "bayesdial.sequences.estimators.classifier",
    "CTBNMixture": "bayesdial.sequences.estimators.mixture",
    "DirectionalMixture": "bayesdial.directional.estimators.mixture",
    "RegimeModel": "bayesdial.directional.estimators.regime_model",
}


def load(
    path: str | os.PathLike[str],
) -> "CTBNClassifier | CTBN | CTBNMixture | DirectionalMixture | RegimeModel":
    """Return the fitted model, of any kind, that `save` wrote."""
    kind, data = read_model(path)
    if kind == "Monitor":
        raise DataError(f"{path} is a monitor's state. Give it as --state (state=), beside its model.")
    with damage_reported(path):
        if kind not in _MODULE_OF_KIND:
            raise ValueError(f"it holds a model of the unknown kind {kind!r}")
        estimator = getattr(import_module(_MODULE_OF_KIND[kind]), kind)
        model: CTBNClassifier | CTBN | CTBNMixture | DirectionalMixture | RegimeModel = estimator.from_dict(
            data
        )
        _check_numbers(estimator, model.get_params(deep=False))
    return model


def _check_numbers(estimator: type, settings: Mapping[str, Any]) -> None:
    """Refuse a null for a setting that is a number, or for the period of an angle."""
    for name, parameter in inspect.signature(estimator).parameters.items():
        is_number = type(parameter.default) in (int, float, range)
        values = settings[name] if isinstance(settings[name], list) else [settings[name]]
        if is_number and None in values and type(None) not in get_args(parameter.annotation):
            raise ValueError(f"its setting {name} has no value")
    if isinstance(settings["angles"], Mapping) and None in settings["angles"].values():
        raise ValueError("one of its angles has no unit")

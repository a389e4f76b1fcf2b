"""Open a saved model of any family."""

import inspect
import os
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from bayesdial.errors import DataError
from bayesdial.storage.model_file import damage_reported, read_model
from bayesdial.tables.missing_codes import declared_codes

if TYPE_CHECKING:
    from bayesdial.directional.estimators.mixture import DirectionalMixture
    from bayesdial.directional.estimators.regime_model import RegimeModel
    from bayesdial.sequences.estimators.classifier import CTBNClassifier
    from bayesdial.sequences.estimators.ctbn import CTBN
    from bayesdial.sequences.estimators.mixture import CTBNMixture


class _Kind(NamedTuple):
    """Where the classes of one kind of model live. The estimator has the kind's own name."""

    estimator_module: str
    fitted_module: str
    fitted_class: str


# A file chooses among these classes and nothing else, so loading never runs its code.
_KINDS = {
    "CTBN": _Kind("sequences.estimators.ctbn", "sequences.fitted.ctbn", "FittedCTBN"),
    "CTBNClassifier": _Kind(
        "sequences.estimators.classifier", "sequences.fitted.classifier", "FittedClassifier"
    ),
    "CTBNMixture": _Kind("sequences.estimators.mixture", "sequences.fitted.mixture", "FittedTypes"),
    "DirectionalMixture": _Kind(
        "directional.estimators.mixture", "directional.results.fitted", "FittedMixture"
    ),
    "RegimeModel": _Kind(
        "directional.estimators.regime_model", "directional.regimes.fitted", "FittedRegimes"
    ),
}


class SavedModel(NamedTuple):
    """A model file without its estimator: the estimator's name, its fitted value and its plain settings."""

    kind: str
    fitted: Any
    settings: Mapping[str, Any]


def load(
    path: str | os.PathLike[str],
) -> "CTBNClassifier | CTBN | CTBNMixture | DirectionalMixture | RegimeModel":
    """Return the fitted model, of any kind, that `save` wrote."""
    kind, data = _read(path)
    estimator = getattr(import_module(f"bayesdial.{_KINDS[kind].estimator_module}"), kind)
    with damage_reported(path):
        model: CTBNClassifier | CTBN | CTBNMixture | DirectionalMixture | RegimeModel = estimator.from_dict(
            data
        )
        _check_numbers(estimator, model.get_params(deep=False))
    return model


def load_fitted(path: str | os.PathLike[str]) -> SavedModel:
    """Open a model that need not learn again. This is far quicker, since it imports no scikit-learn."""
    kind, data = _read(path)
    _, module, name = _KINDS[kind]
    fitted_class = getattr(import_module(f"bayesdial.{module}"), name)
    with damage_reported(path):
        return SavedModel(kind, fitted_class.from_dict(data), dict(data["settings"]))


def _read(path: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    kind, data = read_model(path)
    if kind == "Monitor":
        raise DataError(f"{path} is a monitor's state. Give it as --state (state=), beside its model.")
    with damage_reported(path):
        if kind not in _KINDS:
            raise ValueError(f"it holds a model of the unknown kind {kind!r}")
    return kind, data


def _check_numbers(estimator: type, settings: Mapping[str, Any]) -> None:
    """Refuse a null for a setting that is a number, for the period of an angle, or for a missing code."""
    for name, parameter in inspect.signature(estimator).parameters.items():
        is_number = type(parameter.default) in (int, float, range)
        values = settings[name] if isinstance(settings[name], list) else [settings[name]]
        if is_number and None in values and type(None) not in get_args(parameter.annotation):
            raise ValueError(f"its setting {name} has no value")
    if isinstance(settings["angles"], Mapping) and None in settings["angles"].values():
        raise ValueError("one of its angles has no unit")
    declared_codes(settings.get("na"))

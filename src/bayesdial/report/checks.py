"""Refuse an object that a plot or a report cannot show."""

from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from bayesdial.errors import DataError
from bayesdial.notebook import DisplayedEstimator


def require_fitted(model: object) -> None:
    """Refuse anything but a fitted model of ours."""
    if not _is_fitted(model):
        raise DataError(
            f"This {type(model).__name__} is not a fitted model. Give a CTBNClassifier, a CTBN or a "
            "DirectionalMixture after fit, or open a saved one with bayesdial.load."
        )


def require_kind(model: object, kind: type, wanted: str) -> None:
    """Refuse anything but a fitted model of this `kind`, which users know by the name `wanted`."""
    require_fitted(model)
    if not isinstance(model, kind):
        raise DataError(f"This plot is not for a {type(model).__name__}. Give a {wanted}.")


def _is_fitted(model: object) -> bool:
    if not isinstance(model, DisplayedEstimator):
        return False
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True

"""Refuse an object that a plot or a report cannot show."""

from bayesdial.errors import DataError
from bayesdial.notebook import is_fitted


def require_fitted(model: object) -> None:
    """Refuse anything but a fitted model of ours."""
    if not is_fitted(model):
        raise DataError(
            f"This {type(model).__name__} is not a fitted model. Give a CTBNClassifier, a CTBN or a "
            "DirectionalMixture after fit, or open a saved one with bayesdial.load."
        )


def require_kind(model: object, kind: type, wanted: str) -> None:
    """Refuse anything but a fitted model of this `kind`, which users know by the name `wanted`."""
    require_fitted(model)
    if not isinstance(model, kind):
        raise DataError(f"This plot is not for a {type(model).__name__}. Give a {wanted}.")

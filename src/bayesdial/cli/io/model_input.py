"""Open the saved model that a command works on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

from bayesdial.errors import DataError

if TYPE_CHECKING:
    from bayesdial.sequences.fitted.classifier import FittedClassifier

Model = TypeVar("Model")


def open_model(path: str, kinds: Sequence[type[Model]]) -> Model:
    """Load a model of one of the `kinds` that the command can use."""
    from bayesdial.loading import load

    model = load(path)
    for kind in kinds:
        if isinstance(model, kind):
            return model
    wanted = " or a ".join(kind.__name__ for kind in kinds)
    raise DataError(f"{path} holds a {type(model).__name__}. This needs a {wanted}.")


def open_fitted_classifier(path: str) -> "FittedClassifier":
    """Load a classifier without its estimator, and so without scikit-learn."""
    from bayesdial.sequences.fitted.classifier import FittedClassifier
    from bayesdial.storage.model_file import damage_reported, read_model

    kind, data = read_model(path)
    if kind != "CTBNClassifier":
        raise DataError(f"{path} holds a {kind}. This needs a CTBNClassifier.")
    with damage_reported(path):
        return FittedClassifier.from_dict(data)

"""Open the saved model that a command works on."""

from collections.abc import Sequence
from typing import TypeVar

from bayesdial.errors import DataError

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

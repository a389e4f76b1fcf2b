"""Open the saved model that a command works on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

from bayesdial.errors import DataError

if TYPE_CHECKING:
    from bayesdial.loading import SavedModel

SEQUENCE_KINDS = ("CTBN", "CTBNClassifier", "CTBNMixture")

Model = TypeVar("Model")


def open_model(path: str, kinds: Sequence[type[Model]]) -> Model:
    """Load an estimator of one of the `kinds` that the command can use."""
    from bayesdial.loading import load

    model = load(path)
    for kind in kinds:
        if isinstance(model, kind):
            return model
    raise _wrong_kind(path, type(model).__name__, [kind.__name__ for kind in kinds])


def open_fitted(path: str, kinds: Sequence[str]) -> "SavedModel":
    """`open_model` without the estimator, whose import takes longer than most commands' work."""
    from bayesdial.loading import load_fitted

    saved = load_fitted(path)
    if saved.kind not in kinds:
        raise _wrong_kind(path, saved.kind, kinds)
    return saved


def _wrong_kind(path: str, kind: str, wanted: Sequence[str]) -> DataError:
    return DataError(f"{path} holds a {kind}. This needs a {' or a '.join(wanted)}.")

"""Give an estimator's tables as polars or as pandas frames, as `set_output` chooses."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import polars as pl

from bayesdial.errors import DataError

Arguments = ParamSpec("Arguments")
Estimator = TypeVar("Estimator", bound="OutputChoice")
Result = TypeVar("Result")

_CHOICES = ("default", "pandas", "polars")


class OutputChoice:
    """scikit-learn's `set_output`, for every method that returns a table."""

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the kind of frame that methods return: "pandas", "polars" or "default". None keeps it."""
        if transform is None:
            return self
        if transform not in _CHOICES:
            raise DataError(f"transform is {transform!r}. Choose one of: {', '.join(_CHOICES)}.")
        # Under this name, scikit-learn's `clone` copies the choice.
        self._sklearn_output_config = {"transform": transform}
        return self


def chosen_output(estimator: OutputChoice) -> str | None:
    """What `set_output` chose, or None if it was never called."""
    choice: str | None = vars(estimator).get("_sklearn_output_config", {}).get("transform")
    return choice


def table_output(
    method: Callable[Concatenate[Estimator, Arguments], Result],
) -> Callable[Concatenate[Estimator, Arguments], Result]:
    """Make a method's polars frames follow `set_output`."""

    @wraps(method)
    def converting(self: Estimator, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Any:
        result = method(self, *arguments, **keywords)
        if chosen_output(self) != "pandas":
            return result
        return tuple(map(as_pandas, result)) if isinstance(result, tuple) else as_pandas(result)

    return converting


def as_pandas(result: Any) -> Any:
    """Convert a polars frame by way of NumPy, so that pyarrow need not be installed. Leave anything else."""
    if not isinstance(result, pl.DataFrame):
        return result
    # pandas is no dependency of ours: whoever asks for its frames has it.
    frame = import_module("pandas").DataFrame({column.name: column.to_numpy() for column in result})
    for name, dtype in result.schema.items():
        if isinstance(dtype, pl.Datetime) and dtype.time_zone:
            frame[name] = frame[name].dt.tz_localize("UTC").dt.tz_convert(dtype.time_zone)
    return frame

"""The decorators for numba kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and cache on disk where a folder is writable.

    Keep a kernel and the kernels it calls in one file: the cache misses edits in other files.
    """
    return _compiled(function, fastmath=False)


def vector_kernel(function: Function) -> Function:
    """A `kernel` that may add in any order and fuse products with sums, as vector instructions need.

    That moves only round-off. Infinities and NaN keep their meaning.
    """
    return _compiled(function, fastmath={"reassoc", "contract"})


def _compiled(function: Function, fastmath: bool | set[str]) -> Function:
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return cast(Function, njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(Function, njit(**options)(function))

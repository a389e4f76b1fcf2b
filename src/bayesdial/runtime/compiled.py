"""The decorators for numba kernels.

A user's first run waits for their compilation. Plain loops over arrays that the caller made compile
quickest. Each NumPy function inside a kernel, and each further level of calls, adds up to a second.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

from bayesdial.runtime import progress

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _CompilingReporter(event.Listener):
    def on_start(self, event: event.Event) -> None:
        progress.report_compiling()

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _CompilingReporter())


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


def inner_kernel(function: Function) -> Function:
    """A kernel that only other kernels may call. It compiles sooner, since Python gets no way into it."""
    return cast(Function, njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def _compiled(function: Function, fastmath: bool | set[str]) -> Function:
    try:
        return cast(Function, njit(cache=True, fastmath=fastmath, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, njit(fastmath=fastmath, **_OPTIONS)(function))

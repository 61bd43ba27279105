"""The project's one way of compiling a loop."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would assume that there is no NaN. With NumPy's error model, a division needs no check for zero.
OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}


class _Announcer(event.Listener):  # type: ignore[misc]
    """Logs once that kernels are being compiled, which explains a slow first run."""

    said = False

    def on_start(self, happening: Any) -> None:
        if not self.said and happening.data["dispatcher"].py_func.__module__.startswith("limpet."):
            self.said = True
            logging.getLogger("limpet").info(
                "Compiling for this machine. This takes some seconds, and is done only once."
            )

    def on_end(self, happening: Any) -> None:
        pass


ANNOUNCER = _Announcer()
event.register("numba:compile", ANNOUNCER)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """What `cache=True` gives, but that a full disk does not stop the run."""

    def save_overload(self, *entry: Any) -> None:
        with suppress(OSError):
            super().save_overload(*entry)


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, and keep the result on disk if any place is writable.

    Kernels check no bounds, so their callers validate. The cache does not notice an edit to a callee in another
    file: keep calls between kernels within one file, and empty `__pycache__` after editing an intrinsic.
    """
    compiled = numba.njit(no_cfunc_wrapper=True, **OPTIONS | options)(function)
    with suppress(RuntimeError):  # no place is writable
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A kernel that is copied into its callers, for one that is so short that passing it arrays would be most of it."""
    return kernel(function, inline="always")

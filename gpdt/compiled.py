"""How gpdt compiles: cached on disk, free of the GIL, and with a word to whoever waits."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import njit
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for kernels. They keep a variable to one type, and a callee from being compiled for each literal.
int64: Any = np.int64
uint64: Any = np.uint64  # as an index, it also saves the test for a negative one


def kernel(function: Function) -> Function:
    """Compile a function. There is no fastmath, so that it rounds as NumPy and the exports do."""
    return njit(cache=True, nogil=True, error_model="numpy")(function)


def lean_kernel(function: Function) -> Function:
    """Compile a function that makes no array and returns none.

    It need not count references, which would cost more than the work itself in the inner loops.
    """
    return njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function)


def inlined(function: Function) -> Function:
    """Mark a lean function that kernels take in whole. Called from Python, it runs as plain Python."""
    return register_jitable(error_model="numpy", _nrt=False, forceinline=True)(function)


class _FirstCompilationNotice(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("gpdt."):
            self.said = True
            print("gpdt: compiling for this machine; later runs use the cache.", file=sys.stderr, flush=True)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstCompilationNotice())

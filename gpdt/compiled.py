"""The decorators that compile gpdt's kernels: cached on disk, and free of the GIL."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import njit
from numba.extending import is_jitted, register_jitable

from gpdt.kernel_cache import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for kernels. They keep a variable to one type, and a callee from being compiled for each literal.
int64: Any = np.int64
uint64: Any = np.uint64  # as an index, it also saves the test for a negative one

# Without "arcp", whose approximate reciprocal differs between makers of processors.
_FAST_MATH = {"reassoc", "contract", "nsz", "nnan", "ninf"}


def _compile(function: Function, **options: Any) -> Function:
    compiled = njit(nogil=True, error_model="numpy", **options)(function)
    if is_jitted(compiled):  # under NUMBA_DISABLE_JIT it is the function itself
        keep_on_disk(compiled)
    return compiled


def kernel(function: Function) -> Function:
    """Compile a function. There is no fastmath, so that it rounds as NumPy and the exports do."""
    return _compile(function)


def lean_kernel(function: Function) -> Function:
    """Compile a function that makes no array and returns none.

    It need not count references, which would cost more than the work itself in the inner loops.
    """
    return _compile(function, _nrt=False)


def inlined(function: Function) -> Function:
    """Mark a lean function that kernels take in whole. Called from Python, it runs as plain Python."""
    return register_jitable(error_model="numpy", _nrt=False, forceinline=True)(function)


def vector_kernel(function: Function) -> Function:
    """Compile a function that may sum in any order, which lets it use SIMD, and meets no NaN or infinity.

    Only the search is compiled so. What a fitted tree answers never depends on it.
    """
    return _compile(function, fastmath=_FAST_MATH)


def helper(function: Function) -> Function:
    """Mark a function that only vector kernels call, which compiles sooner."""
    return register_jitable(error_model="numpy", fastmath=_FAST_MATH, _nrt=True)(function)


def lean_helper(function: Function) -> Function:
    """Mark a helper that makes no array, and so need not count references.

    It is always inlined. Else the process that compiles would call one copy of it and later processes
    another, which sums in another order, and one seed would give two trees.
    """
    return register_jitable(error_model="numpy", fastmath=_FAST_MATH, _nrt=False, forceinline=True)(function)

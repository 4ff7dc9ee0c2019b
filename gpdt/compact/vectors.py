"""Kernels that may sum in any order, which is what lets them use vector instructions.

Only the search is compiled so. What a fitted tree answers never depends on it.
"""

from numba import njit
from numba.extending import register_jitable

from gpdt.compiled import Function

_FREEDOMS = {"reassoc", "contract", "nsz", "arcp", "nnan", "ninf"}


def vector_kernel(function: Function) -> Function:
    return njit(cache=True, nogil=True, error_model="numpy", fastmath=_FREEDOMS)(function)


def helper(function: Function) -> Function:
    """Mark a function that only kernels call, which compiles sooner."""
    return register_jitable(error_model="numpy", fastmath=_FREEDOMS, _nrt=True)(function)


def lean_helper(function: Function) -> Function:
    """Mark a helper that makes no array, and so need not count references.

    It is always inlined. Else the process that compiles would call one copy of it and later processes
    another, which sums in another order, and one seed would give two trees.
    """
    return register_jitable(error_model="numpy", fastmath=_FREEDOMS, _nrt=False, forceinline=True)(function)

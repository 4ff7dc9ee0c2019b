"""Threads for kernels, which release the GIL, and none for BLAS and OpenMP."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from numbers import Integral
from typing import Any

import numba
from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController


@contextmanager
def thread_map(n_jobs: int | None) -> Iterator[Callable[..., Any]]:
    """A `map` over `n_jobs` threads that keeps the order of its results."""
    if not (n_jobs is None or (isinstance(n_jobs, Integral) and n_jobs != 0)):
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    # joblib lowers Numba's limit in its worker processes to their share of the cores.
    n_threads = 1 if n_jobs is None else min(effective_n_jobs(n_jobs), numba.config.NUMBA_NUM_THREADS)
    if n_threads == 1:
        yield map
        return
    pool = ThreadPoolExecutor(n_threads)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def single_threaded() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread, as they sum in another order on more.

    Some limits hold for the whole process. So a block restores only those that it lowered itself: one that
    began during another thread's block would otherwise put back that block's limit, for good.
    """
    libraries = _thread_pools(len(sys.modules))
    threaded = [pool.filepath for pool in libraries.lib_controllers if (pool.num_threads or 1) > 1]
    with libraries.select(filepath=threaded).limit(limits=1):
        yield


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """The loaded libraries. The search takes milliseconds, and only an import brings a new one."""
    return ThreadpoolController()

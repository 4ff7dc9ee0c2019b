"""Threads for kernels, which release the GIL."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numba
from joblib import effective_n_jobs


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

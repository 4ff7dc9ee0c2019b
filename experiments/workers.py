"""Calling functions through joblib, on this machine or on a Dask cluster."""

import pickle
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import cloudpickle
import joblib

from experiments.provenance import LIBRARIES, loose_modules, versions

Answer = TypeVar("Answer")
LEAST_CLUSTER_THREADS = 32


def in_parallel(tasks: Iterable[Callable[[], Answer]], n_jobs: int) -> Iterator[Answer]:
    """The answers as they come. Each task travels as bytes that hold its rows and its code.

    So a worker needs nothing but gpdt, and holds nothing that is lost if it dies.
    """
    parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1, pre_dispatch="4*n_jobs")
    with _shipping_loose_code():
        yield from parallel(joblib.delayed(pickle.loads)(cloudpickle.dumps(_Answer(task))) for task in tasks)


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Send joblib's work to a Dask scheduler."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--scheduler needs Dask; in the checkout, run: pip install '.[dask]'") from None
    with Client(address) as client:
        with _shipping_loose_code():
            ours, workers = versions(), client.run(versions, on_error="return")
        for worker, theirs in workers.items():
            if isinstance(theirs, Exception):
                raise ValueError(f"the worker at {worker} cannot run gpdt: {theirs}")
            if unlike := [f"{name} {theirs[name]}" for name in LIBRARIES if theirs[name] != ours[name]]:
                raise ValueError(f"the worker at {worker} has {', '.join(unlike)}, unlike this machine")
        with joblib.parallel_config("dask", client=client, wait_for_workers_timeout=600) as config:
            # joblib counts the threads once: with one it would keep the work here, and with few it would
            # leave none for workers that join later.
            count = config["backend"].effective_n_jobs
            config["backend"].effective_n_jobs = lambda n_jobs: max(count(n_jobs), LEAST_CLUSTER_THREADS)
            yield


@contextmanager
def _shipping_loose_code() -> Iterator[None]:
    with ExitStack() as stack:
        for module in loose_modules():
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


class _Answer:
    """Unpickles as the task's answer. Dask would send a function of ours by name, which no worker knows."""

    def __init__(self, task: Callable[[], Any]) -> None:
        self.task = task

    def __reduce__(self) -> tuple[Any, ...]:
        return _call, (self.task,)


def _call(task: Callable[[], Any]) -> Any:
    # Unless it is sequential, a forest hands its trees back to the cluster.
    with joblib.parallel_config("sequential"), _heeding_ctrl_c():
        return task()


@contextmanager
def _heeding_ctrl_c() -> Iterator[None]:
    """A fit may swallow Ctrl-C and return the model so far, whose score must not pass for a finished one."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    presses = []

    def note(*press: Any) -> None:
        presses.append(press)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if presses:
            raise KeyboardInterrupt

"""Ctrl-C that is safe around compiled code."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


@contextmanager
def safe_interrupts() -> Iterator[None]:
    """Hold back a Ctrl-C that arrives inside a kernel until the kernel's caller runs again.

    Numba calls Python to wrap a tuple of arrays that a kernel returns, and crashes if that call raises.
    """
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return

    def interrupt(number: int, frame: FrameType | None) -> None:
        if not (frame and frame.f_back and _wraps_a_result(frame)):
            handler(number, frame)
            return
        tracer = sys.gettrace()

        def resume(caller: FrameType, *_: Any) -> None:
            caller.f_trace = None
            sys.settrace(tracer)
            handler(number, caller)

        frame.f_back.f_trace = resume
        sys.settrace(lambda *_: None)  # a frame's own trace function is called only while tracing is on

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _wraps_a_result(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").startswith(("numba.core.serialize", "namedtuple_"))

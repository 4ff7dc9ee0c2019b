"""Ctrl-C that neither crashes compiled code nor gets lost."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType
from typing import Any

# Python that C calls and expects not to raise: LLVM's callbacks, and the wrapping of a kernel's result.
# Loading the cache also sets Numba up, which cannot be taken up again once it was cut short.
_FRAGILE_MODULES = ("llvmlite.binding", "numba.core.serialize", "numba.core.caching", "namedtuple_")


@contextmanager
def safe_interrupts() -> Iterator[None]:
    """Make sure that a Ctrl-C during the block reaches code that expects it, or leaves the block.

    It waits while fragile code runs. Where Python would ignore it, as in a `__del__` or a ctypes callback, it
    is raised again in the caller. If it is swallowed in any other way, it is raised at the end of the block.
    """
    previous, hook = signal.getsignal(signal.SIGINT), sys.unraisablehook
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield
        return
    handler = previous if isinstance(previous, _Handler) else _Handler(previous, hook)
    try:
        sys.unraisablehook = handler.on_unraisable
        signal.signal(signal.SIGINT, handler)
        yield
    except KeyboardInterrupt:
        handler.raised.clear()
        raise
    finally:
        sys.unraisablehook = hook
        signal.signal(signal.SIGINT, previous)
        handler.raise_if_swallowed()


class _Handler:
    """Stands in front of the process's own handler of SIGINT, and keeps track of what that raises."""

    def __init__(self, handler: Callable[..., Any], hook: Callable[[Any], Any]) -> None:
        self.handler, self.hook = handler, hook
        self.raised: list[BaseException] = []

    def __call__(self, number: int, frame: FrameType | None) -> None:
        fragile = [each for each, _ in walk_stack(frame) if _is_fragile(each)] if frame else []
        if fragile and fragile[-1].f_back:
            self._repeat_in(fragile[-1].f_back)
            return
        try:
            self.handler(number, frame)
        except BaseException as error:
            self.raised.append(error)
            raise

    def on_unraisable(self, report: Any) -> None:
        if report.exc_value in self.raised:
            self.raised.remove(report.exc_value)
            self._repeat_in(sys._getframe(1))
        else:
            self.hook(report)

    def raise_if_swallowed(self) -> None:
        raised, self.raised = self.raised, []
        if raised and isinstance(raised[-1], KeyboardInterrupt) and not _was_expected(raised[-1]):
            raise KeyboardInterrupt

    def _repeat_in(self, frame: FrameType) -> None:
        """Handle the signal again as soon as this frame runs on."""
        if (tracer := sys.gettrace()) is _trace_nothing:  # an earlier one is still waiting
            return

        def resume(*_: Any) -> None:
            frame.f_trace = None
            sys.settrace(tracer)
            self(signal.SIGINT, frame)

        frame.f_trace = resume
        sys.settrace(_trace_nothing)  # a frame's own trace function is called only while tracing is on


def _trace_nothing(*_: Any) -> None:
    return None


def _is_fragile(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith(_FRAGILE_MODULES)


def _was_expected(interrupt: BaseException) -> bool:
    """Whether the function that caught it last names it, unlike a bare `except` or C that clears errors."""
    last = interrupt.__traceback__
    return last is not None and "KeyboardInterrupt" in last.tb_frame.f_code.co_names

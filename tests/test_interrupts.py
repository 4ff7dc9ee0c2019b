"""Ctrl-C reaches Python as KeyboardInterrupt wherever it lands, and crashes nothing."""

import ctypes
import signal
import subprocess
import sys
import weakref
from contextlib import suppress

import numba
import pytest

from gpdt.interrupts import safe_interrupts

SCRIPT = """
import collections, os, signal, threading
import numba, numpy as np
from gpdt.interrupts import safe_interrupts

Pair = collections.namedtuple("Pair", "first second")

@numba.njit(nogil=True)
def busy(values):
    for step in range(2_000_000):
        values[step % 2] = np.sin(values[0] + step)
    return Pair(values.copy(), values.copy())

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with none
busy(np.zeros(2))
for _ in range(5):
    try:
        with safe_interrupts():
            threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()
            while True:
                busy(np.zeros(2))
    except KeyboardInterrupt:
        print("caught")
"""


def test_ctrl_c_while_a_kernel_makes_a_tuple_of_arrays():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True, timeout=120) == "caught\n" * 5


@pytest.fixture
def ctrl_c():
    """Presses Ctrl-C. Python handles it at once, in the caller's caller at the latest."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with none
    yield lambda *_: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, previous)


def in_a_finalizer(ctrl_c):
    type("Doomed", (), {"__del__": ctrl_c})()


def in_a_weak_reference(ctrl_c):
    weakref.finalize(set(), ctrl_c)


def in_a_ctypes_callback(ctrl_c):
    ctypes.CFUNCTYPE(None)(ctrl_c)()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("land", [in_a_finalizer, in_a_weak_reference, in_a_ctypes_callback])
def test_ctrl_c_that_python_would_ignore_is_raised_in_the_caller(ctrl_c, land):
    hook, went_on = sys.unraisablehook, False
    with pytest.raises(KeyboardInterrupt), safe_interrupts(), safe_interrupts():
        land(ctrl_c)
        went_on = True
    assert not went_on
    assert (sys.unraisablehook, signal.getsignal(signal.SIGINT)) == (hook, signal.default_int_handler)


def test_ctrl_c_that_a_library_swallows_is_raised_at_the_end(ctrl_c):
    def careless():
        with suppress(BaseException):
            ctrl_c()

    with pytest.raises(KeyboardInterrupt), safe_interrupts():
        careless()


def test_ctrl_c_that_was_expected_is_not_raised_again(ctrl_c):
    outcome = None
    with safe_interrupts(), safe_interrupts():
        try:
            in_a_finalizer(ctrl_c)
            outcome = "finished"
        except KeyboardInterrupt:
            outcome = "stopped"
    assert outcome == "stopped"


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
def test_ctrl_c_in_a_callback_of_llvm_leaves_numba_working(ctrl_c):
    def press_in_callback(frame, event, _):
        if event == "call" and frame.f_code.co_name == "_raw_object_cache_notify":
            sys.setprofile(None)
            signal.getsignal(signal.SIGINT)(signal.SIGINT, frame)

    double = numba.njit(lambda x: 2 * x)
    with pytest.raises(KeyboardInterrupt), safe_interrupts():
        sys.setprofile(press_in_callback)
        double(1)
    assert double(2) == 4

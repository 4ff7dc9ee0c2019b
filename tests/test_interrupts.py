"""A real Ctrl-C inside a kernel reaches Python as KeyboardInterrupt, and crashes nothing."""

import subprocess
import sys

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

"""Compiled kernels on disk, filed under a hash of all that went into them.

Numba watches only a kernel's own file, although callees and constants from other files are compiled into it.
"""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache


def keep_on_disk(dispatcher: Any) -> None:
    """Give a Numba dispatcher its cache, or none where no folder can be written."""
    try:
        dispatcher._cache = _Cache(dispatcher.py_func)
    except RuntimeError:
        dispatcher._cache = _NoCache()


class _Cache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        # In the file's name, since even to open a stale index imports classes that may have moved.
        key = _hash_sources(sys.modules[function.__module__])
        self._cache_file = IndexDataCacheFile(self.cache_path, f"{self._impl.filename_base}-{key}", key)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError):
            if (found := super().load_overload(sig, target_context)) is not None:
                return found
        _say_once("compiling for this machine; later runs use the cache.")
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            _say_once(_NO_FOLDER)


class _NoCache(NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _say_once(_NO_FOLDER)


_NO_FOLDER = (
    "the cache cannot be written, so each run compiles anew. Set NUMBA_CACHE_DIR to a writable folder."
)


@cache
def _say_once(notice: str) -> None:
    print(f"gpdt: {notice}", file=sys.stderr, flush=True)


def _hash_sources(module: ModuleType) -> str:
    return hashlib.sha256("\n".join(_ingredients(module, set())).encode()).hexdigest()[:16]


def _ingredients(module: ModuleType, seen: set[ModuleType]) -> Iterator[str]:
    """A module's source and constants, and those of the modules from which it imports compiled code."""
    seen.add(module)
    package = module.__name__.partition(".")[0]
    yield _hash_file(module)
    for name, value in list(vars(module).items()):
        if name.startswith("__"):
            continue
        yield _spell_constant(value)
        if _home(value).startswith(f"{package}."):
            home = sys.modules[_home(value)]
            if home not in seen and (home is value or _has_compiled_code(home)):
                yield from _ingredients(home, seen)


@cache
def _hash_file(module: Any) -> str:
    return hashlib.sha256(module.__loader__.get_data(module.__file__)).hexdigest()


def _home(value: Any) -> str:
    """The name of the module that a value is, or comes from."""
    return value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None) or ""


def _has_compiled_code(module: ModuleType) -> bool:
    return any(_home(value).startswith(("numba", "gpdt.compiled")) for value in list(vars(module).values()))


def _spell_constant(value: Any) -> str:
    """What Numba would compile in of a global: its value, or the fields of a named tuple."""
    if isinstance(value, tuple):
        return repr([_spell_constant(type(value)), *map(_spell_constant, value)])
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    if isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype):
        return repr(value)
    if isinstance(value, type):
        fields = getattr(value, "_fields", ()), getattr(value, "_field_defaults", ())
        return f"{value.__module__}.{value.__qualname__} {fields}"
    return ""

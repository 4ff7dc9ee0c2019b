"""Randomness by counter: a draw depends on where it is made, not on the draws before it.

A seed is derived from (run, island, generation, slot, alias, call). So a compiled generation and an alias
called from Python make the same draws, and a checkpoint needs no generator's state.
"""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from numba.extending import overload

from gpdt.compiled import inlined, lean_kernel

ALIASES = (
    *("individual", "population", "expr", "select", "mutate", "mutate_subtree", "mutate_point", "mate"),
    *("evaluate", "survive", "post_evolution", "clone", "map"),
)
INDIVIDUAL, POPULATION, EXPR, SELECT, MUTATE, MUTATE_SUBTREE, MUTATE_POINT, MATE = range(8)
WHETHER_TO_MATE = len(ALIASES)  # the one draw that the loop makes itself
WHOLE_GENERATION, SURVIVAL = -1, -2  # the slots of aliases that serve no one child

_MASK = 2**63 - 1


def _product(a: int, b: int) -> int:
    return a * b & _MASK


@overload(_product, jit_options={"forceinline": True})
def _compiled_product(a: int, b: int) -> Callable[[int, int], int]:
    """Numba leaves the overflow of signed integers undefined."""

    def product(a: int, b: int) -> Any:
        return np.int64(np.uint64(a) * np.uint64(b)) & _MASK

    return product


@inlined
def derive(seed: int, counter: int) -> int:
    """SplitMix64's scrambling on 63 bits, where Python's integers and compiled ones agree."""
    bits = seed ^ _product(counter + 2, 0x1E3779B97F4A7C15)
    bits = _product(bits ^ (bits >> 30), 0x3F58476D1CE4E5B9)
    bits = _product(bits ^ (bits >> 27), 0x14D049BB133111EB)
    return bits ^ (bits >> 31)


@inlined
def uniform(seed: int) -> float:
    """The number in [0, 1) that a derived seed stands for."""
    return (seed >> 10) * 2.0**-53


@inlined
def below(seed: int, limit: int) -> int:
    """The whole number in [0, limit) that a derived seed stands for."""
    return ((seed >> 31) * limit) >> 32


@inlined
def alias_seed(slot_seed: int, alias: int, call: int) -> int:
    return derive(slot_seed, (call << 8) + alias)


_slot: ContextVar[tuple[int, int, dict[str, int]] | None] = ContextVar("gpdt_slot", default=None)
_global_random_lock = threading.RLock()


def next_seed(alias: str) -> int:
    """The seed for this call of an alias. Outside `evolve` it comes from `random`."""
    if (current := _slot.get()) is None:
        return random.getrandbits(63)
    generation_seed, slot, calls = current
    calls[alias] = call = calls.get(alias, -1) + 1
    return call_seed(generation_seed, slot, ALIASES.index(alias), call)


@lean_kernel
def call_seed(generation_seed: int, slot: int, alias: int, call: int) -> int:
    return alias_seed(derive(generation_seed, slot), alias, call)


def choose_mates(n_children: int, probability: float, seed: int) -> np.ndarray:
    """Which slots get their child by crossover. Slots 0 and 1 are a pair, and so on."""
    mated = np.zeros(n_children, bool)
    if probability:
        _choose_mates(mated, float(probability), seed)
    return mated


@lean_kernel
def _choose_mates(mated: np.ndarray, probability: float, seed: int) -> None:
    for slot in range(0, len(mated) - 1, 2):
        draw = uniform(alias_seed(derive(seed, slot), WHETHER_TO_MATE, 0))
        mated[slot] = mated[slot + 1] = draw < probability


def first_slots(mated: np.ndarray) -> list[int]:
    """The slots in which an operator is called: each of a mutation, and the first of each pair."""
    return np.flatnonzero(~mated | (np.arange(len(mated)) % 2 == 0)).tolist()


def call_in_slot(generation_seed: int, slot: int, function: Callable[..., Any], *arguments: Any) -> Any:
    """Aliases called inside draw as they do for this slot of the generation, in whichever thread."""
    token = _slot.set((generation_seed, slot, {}))
    try:
        return function(*arguments)
    finally:
        _slot.reset(token)


@contextmanager
def for_aliases(seed: int) -> Iterator[None]:
    """Seed a generation's aliases, and the global generators that DEAP's draw from; then put those back."""
    with _global_random_lock:
        python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
        token = _slot.set((seed, WHOLE_GENERATION, {}))
        try:
            random.seed(seed)
            np.random.seed(seed % 2**32)  # noqa: NPY002
            yield
        finally:
            _slot.reset(token)
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002

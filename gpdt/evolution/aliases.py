"""Calling aliases that users may have replaced: is one still stock, and is what it returned sound?"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from deap import base

from gpdt.evolution.grammar import Individual
from gpdt.evolution.tokens import TOO_DEEP, Forest


def stock_keywords(toolbox: base.Toolbox, alias: str, function: Any) -> dict[str, Any] | None:
    """What `alias` was registered with, if it is this function on this toolbox, and else None."""
    registered = getattr(toolbox, alias)
    if getattr(registered, "func", registered) is not function or len(getattr(registered, "args", ())) > 0:
        return None
    keywords = getattr(registered, "keywords", {})
    return keywords if keywords.get("toolbox", toolbox) is toolbox else None


def is_stock(toolbox: base.Toolbox, **functions: Any) -> bool:
    return all(stock_keywords(toolbox, alias, function) is not None for alias, function in functions.items())


def is_thread_safe(toolbox: base.Toolbox, alias: str) -> bool:
    """With `is_thread_safe = True` a function says that it draws only from `next_seed`."""
    registered = getattr(toolbox, alias)
    return getattr(getattr(registered, "func", registered), "is_thread_safe", False)


def check_tree(toolbox: base.Toolbox, alias: str, tree: Any) -> None:
    toolbox.pset.tokens(tree, f"toolbox.{alias} returned")


def as_individual(toolbox: base.Toolbox, tree: Any) -> Individual:
    """A tree that an alias returned, with the fitness that this toolbox gives."""
    has_fitness = getattr(getattr(tree, "fitness", None), "weights", None) == tuple(toolbox.fitness_weights)
    return tree if has_fitness else Individual(tree, toolbox.fitness_weights)


def checked_forest(
    toolbox: base.Toolbox, aliases: Sequence[str], trees: Sequence[Any]
) -> tuple[Forest, np.ndarray]:
    """The trees that these aliases returned, and the places of those that are too deep."""
    with suppress(TypeError):
        forest = toolbox.pset.forest(trees)
        if (verdicts := forest.verdicts(toolbox.pset.shape)).max() < 0:
            return forest, np.flatnonzero(verdicts == TOO_DEEP)
    for alias, tree in zip(aliases, trees, strict=True):  # one by one, to find whom to blame
        check_tree(toolbox, alias, tree)
    raise TypeError(f"toolbox.{aliases[0]} must return trees as lists of nodes.")


def offspring(alias: str, returned: Any, count: int) -> Any:
    """What a variation returned, which by DEAP's custom is a tuple of trees."""
    is_sequence = isinstance(returned, (tuple, list)) and len(returned) == count
    if not (is_sequence and isinstance(returned[0], list) and isinstance(returned[-1], list)):
        form = "(individual,)" if count == 1 else "(first, second)"
        raise TypeError(f"toolbox.{alias} must return {form}, not {type(returned).__name__}.")
    return returned

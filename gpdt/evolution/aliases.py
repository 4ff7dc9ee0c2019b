"""Calling aliases that users may have replaced: is one still stock, and is what it returned sound?"""

import inspect
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from deap import base, tools

from gpdt.evolution.grammar import Individual
from gpdt.evolution.seeds import ALIASES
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


def check_keywords(toolbox: base.Toolbox) -> None:
    """The compiled path never calls a stock alias, so Python would not notice a misspelt argument."""
    for alias in ALIASES:
        registered: Any = getattr(toolbox, alias, None)
        code = getattr(getattr(registered, "func", None), "__code__", None)
        if code and registered.func.__module__ == "gpdt.evolution.stock":
            known = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            if unknown := [keyword for keyword in registered.keywords if keyword not in known]:
                raise TypeError(f"toolbox.{alias} has no argument {unknown[0]!r}, only {', '.join(known)}.")


def selected(toolbox: base.Toolbox, individuals: list[Individual], count: int) -> Any:
    if getattr(toolbox.select, "func", None) is tools.selTournamentDCD:
        tools.selNSGA2(individuals, len(individuals))  # assigns the crowding distances that it reads
    return toolbox.select(individuals, count)


def surviving(toolbox: base.Toolbox, parents: list[Individual], children: list[Individual]) -> Any:
    """A `survive` of the form `(individuals, k)`, as DEAP's selections are, picks from both generations."""
    if list(inspect.signature(toolbox.survive).parameters)[1:2] == ["k"]:
        return toolbox.survive(parents + children, len(parents))
    return toolbox.survive(parents, children)


def is_thread_safe(toolbox: base.Toolbox, alias: str) -> bool:
    """With `is_thread_safe = True` a function says that it draws only from `next_seed`."""
    registered = getattr(toolbox, alias)
    return getattr(getattr(registered, "func", registered), "is_thread_safe", False)


def check_tree(toolbox: base.Toolbox, alias: str, tree: Any) -> None:
    toolbox.pset.tokens(tree, f"toolbox.{alias} returned")


def as_individual(toolbox: base.Toolbox, tree: Any) -> Individual:
    """A tree that an alias returned, with the fitness that this toolbox gives."""
    weights = getattr(getattr(tree, "fitness", None), "weights", None)
    if weights is not None and tuple(weights) == tuple(toolbox.fitness_weights):
        return tree
    if weights is not None and type(tree) is not Individual:
        raise ValueError(
            f"An alias returned a {type(tree).__name__} with the fitness weights {weights}, but"
            f" toolbox.fitness_weights is {toolbox.fitness_weights}. Set it to match."
        )
    return Individual(tree, toolbox.fitness_weights)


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

"""Calling aliases that users may have replaced: is one still stock, and is what it returned sound?"""

from typing import Any

from deap import base

from gpdt.evolution.grammar import Individual
from gpdt.evolution.tokens import Tokens


def stock_keywords(toolbox: base.Toolbox, alias: str, function: Any) -> dict[str, Any] | None:
    """What `alias` was registered with, if it is this function on this toolbox, and else None."""
    registered = getattr(toolbox, alias)
    if getattr(registered, "func", registered) is not function or getattr(registered, "args", ()):
        return None
    keywords = getattr(registered, "keywords", {})
    return keywords if keywords.get("toolbox", toolbox) is toolbox else None


def is_stock(toolbox: base.Toolbox, **functions: Any) -> bool:
    return all(stock_keywords(toolbox, alias, function) is not None for alias, function in functions.items())


def checked(toolbox: base.Toolbox, alias: str, tree: Any) -> tuple[Individual, Tokens]:
    """A tree that an alias returned, as an individual of this toolbox, with its tokens."""
    tokens = toolbox.pset.tokens(tree, f"toolbox.{alias} returned")
    if getattr(getattr(tree, "fitness", None), "weights", None) != tuple(toolbox.fitness_weights):
        tree = Individual(tree, toolbox.fitness_weights)
    return tree, tokens


def offspring(alias: str, returned: Any, count: int) -> Any:
    """What a variation returned, which by DEAP's custom is a tuple of trees."""
    is_sequence = isinstance(returned, tuple | list) and len(returned) == count
    if not is_sequence or not all(isinstance(tree, list) for tree in returned):
        form = "(individual,)" if count == 1 else "(first, second)"
        raise TypeError(f"toolbox.{alias} must return {form}, not {type(returned).__name__}.")
    return returned

"""Operators that look at the data. They work in any toolbox, and in threads.

In a compact toolbox they learn from its lessons and keep to its budget. In any other they learn from
`toolbox.data`, and let a tree grow to 16 leaves, or stay as large as it is.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from deap import base

from gpdt.compact import moves
from gpdt.compact.search import Search
from gpdt.compact.sketch import Sketch
from gpdt.evolution.grammar import Individual
from gpdt.evolution.hook import emphasised
from gpdt.evolution.seeds import next_seed

Function = TypeVar("Function", bound=Callable[..., Any])

DEFAULT_LEAVES = 16


def _thread_safe(function: Function) -> Function:
    function.is_thread_safe = True  # type: ignore[attr-defined]
    return function


@_thread_safe
def greedy_individual(*, toolbox: base.Toolbox) -> Individual:
    """A tree grown greedily on random shares of the features, then polished and trimmed."""
    return _individual(toolbox, moves.seed(search_of(toolbox), _generator("individual")))


@_thread_safe
def refit_split(individual: Individual, *, toolbox: base.Toolbox) -> tuple[Individual]:
    """Find new lines for a few splits, each on the rows that only one of its sides gets right."""
    return _mutated(moves.refit, individual, toolbox)


@_thread_safe
def regrow_subtree(individual: Individual, *, toolbox: base.Toolbox) -> tuple[Individual]:
    """Grow one subtree anew, greedily."""
    return _mutated(moves.regrow, individual, toolbox)


@_thread_safe
def move_split(individual: Individual, *, toolbox: base.Toolbox) -> tuple[Individual]:
    """Add a split where it earns much and, at the budget, drop one that earns little."""
    return _mutated(moves.move, individual, toolbox)


@_thread_safe
def mate_regions(
    first: Individual, second: Individual, *, toolbox: base.Toolbox
) -> tuple[Individual, Individual]:
    """Each tree hands the rows of one node over to the other tree, and keeps what pays of it."""
    search, sketches = _search_for(toolbox, first, second)
    rng = _generator("mate")
    for child, (host, donor) in ((first, sketches), (second, sketches[::-1])):
        _overwrite(child, toolbox, moves.cross(search, host, donor, rng))
    return first, second


@_thread_safe
def mutate_guided(
    individual: Individual,
    *,
    toolbox: base.Toolbox,
    refit: float = 0.4,
    regrow: float = 0.1,
    move: float = 0.5,
) -> tuple[Individual]:
    """One of `refit_split`, `regrow_subtree` and `move_split`, at these odds."""
    odds = np.array([refit, regrow, move], np.float64)
    if not (np.isfinite(odds).all() and odds.min() >= 0 and odds.any()):
        raise ValueError(f"refit, regrow and move must be at least 0, and not all 0, not {odds.tolist()}.")
    chosen = _generator("mutate").choice(3, p=odds / odds.sum())
    return (refit_split, regrow_subtree, move_split)[chosen](individual, toolbox=toolbox)


def survive_distinct(parents: Sequence[Individual], children: Sequence[Individual]) -> list[Individual]:
    """The fittest of parents and children. Of trees that differ only in their numbers, one goes first."""
    shapes, firsts, repeats = set(), list[Individual](), list[Individual]()
    for tree in sorted(
        [*parents, *children], key=lambda tree: (tree.fitness.wvalues, -len(tree)), reverse=True
    ):
        shape = tuple(sorted(node.name for node in tree))
        (repeats if shape in shapes else firsts).append(tree)
        shapes.add(shape)
    return [*firsts, *repeats][: len(parents)]


def search_of(toolbox: base.Toolbox) -> Search:
    """The toolbox's search, which a plain toolbox gets on first use."""
    if not hasattr(toolbox, "_search"):
        data = emphasised(toolbox.data, toolbox)
        toolbox._search = Search.of(data, toolbox.pset.shape.terms, DEFAULT_LEAVES, np.random.default_rng(0))
    return toolbox._search


def _search_for(toolbox: base.Toolbox, *individuals: Individual) -> tuple[Search, list[Sketch]]:
    search = search_of(toolbox)
    sketches = [search.units.to_sketch(toolbox.to_tree(tree), search.width) for tree in individuals]
    if not search.leaf_cost:
        search = replace(search, max_leaves=max(search.max_leaves, *(sketch.n_leaves for sketch in sketches)))
    return search, sketches


def _mutated(move: moves.Mutation, individual: Individual, toolbox: base.Toolbox) -> tuple[Individual]:
    search, (sketch,) = _search_for(toolbox, individual)
    _overwrite(individual, toolbox, move(search, sketch, _generator("mutate")))
    return (individual,)


def _generator(alias: str) -> np.random.Generator:
    return np.random.default_rng(next_seed(alias))


def _individual(toolbox: base.Toolbox, sketch: Sketch) -> Individual:
    search = search_of(toolbox)
    if sketch.n_leaves > toolbox.pset.shape.max_depth + 1:
        sketch = search.within_depth(sketch, toolbox.pset.shape.max_depth)
    return toolbox.from_tree(search.units.to_tree(sketch, toolbox.data.n_classes))


def _overwrite(individual: Individual, toolbox: base.Toolbox, sketch: Sketch) -> None:
    list.__setitem__(individual, slice(None), _individual(toolbox, sketch))

"""Operators that look at the data: `gpdt.optimize.moves`, on DEAP's individuals.

They work in any toolbox, and in threads. In a compact toolbox they solve `toolbox.problem`. In the stock one
they get rows right, and let a tree grow to 16 leaves, or stay as large as it is.
"""

import numpy as np
from deap import base

from gpdt.gp.guided.operators import apply_crossover, apply_growth, apply_mutation, thread_safe
from gpdt.loop.individual import Individual
from gpdt.optimize import moves, tuning
from gpdt.problem.problem import Problem
from gpdt.trees.tree import Tree


@thread_safe
def greedy_individual(*, toolbox: base.Toolbox) -> Individual:
    """Grow a few trees greedily on random shares of the features, prune them, and refine the best.

    Parameters
    ----------
    toolbox : Toolbox

    Returns
    -------
    Individual
    """
    return apply_growth(moves.grow, toolbox)


@thread_safe
def refit_split(individual: Individual, *, toolbox: base.Toolbox) -> tuple[Individual]:
    """Find new questions for a few splits, each on the rows that lose less on one of its sides (TAO).

    Parameters
    ----------
    individual : Individual
        It is changed in place.
    toolbox : Toolbox

    Returns
    -------
    tuple of one Individual
    """
    return apply_mutation(moves.refit, individual, toolbox)


@thread_safe
def regrow_subtree(individual: Individual, *, toolbox: base.Toolbox) -> tuple[Individual]:
    """Grow one subtree anew, greedily.

    Parameters
    ----------
    individual : Individual
        It is changed in place.
    toolbox : Toolbox

    Returns
    -------
    tuple of one Individual
    """
    return apply_mutation(moves.regrow, individual, toolbox)


@thread_safe
def move_split(individual: Individual, *, toolbox: base.Toolbox) -> tuple[Individual]:
    """Add a split or, given many rows, move one above its parent. At `max_leaves`, a weak split makes room.

    Parameters
    ----------
    individual : Individual
        It is changed in place.
    toolbox : Toolbox

    Returns
    -------
    tuple of one Individual
    """
    return apply_mutation(moves.move, individual, toolbox)


@thread_safe
def mutate_guided(
    individual: Individual,
    *,
    toolbox: base.Toolbox,
    refit: float = tuning.REFIT,
    regrow: float = tuning.REGROW,
    move: float = tuning.MOVE,
) -> tuple[Individual]:
    """Apply one of `refit_split`, `regrow_subtree` and `move_split`.

    Parameters
    ----------
    individual : Individual
        It is changed in place.
    toolbox : Toolbox
    refit, regrow, move : float
        Their odds.

    Returns
    -------
    tuple of one Individual
    """
    return apply_mutation(apply_random_move, individual, toolbox, refit=refit, regrow=regrow, move=move)


@thread_safe
def mate_regions(
    first: Individual, second: Individual, *, toolbox: base.Toolbox
) -> tuple[Individual, Individual]:
    """Let each tree hand the rows of one node over to the other tree, and keep what pays of it.

    Parameters
    ----------
    first, second : Individual
        They are changed in place.
    toolbox : Toolbox

    Returns
    -------
    tuple of two Individuals
    """
    return apply_crossover(moves.cross, first, second, toolbox)


def apply_random_move(
    tree: Tree,
    problem: Problem,
    rng: np.random.Generator,
    refit: float = tuning.REFIT,
    regrow: float = tuning.REGROW,
    move: float = tuning.MOVE,
) -> Tree:
    """`mutate_guided` on a `Tree`."""
    odds = np.array([refit, regrow, move], np.float64)
    if not (np.isfinite(odds).all() and odds.min() >= 0 and odds.any()):
        raise ValueError(f"refit, regrow and move must be at least 0, and not all 0, not {odds.tolist()}.")
    chosen = (moves.refit, moves.regrow, moves.move)[rng.choice(3, p=odds / odds.sum())]
    return chosen(tree, problem, rng)

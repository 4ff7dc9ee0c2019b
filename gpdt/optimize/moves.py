"""What the data-aware operators do. Each returns a tree that keeps the constraints, with its values."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from gpdt.optimize import steps, tuning
from gpdt.optimize.constraints import under_first_splits
from gpdt.optimize.fit import Fit
from gpdt.optimize.leaves import with_leaf_values
from gpdt.optimize.steps import LEAF, fit_of, free_splits
from gpdt.problem.problem import Problem
from gpdt.trees.tree import Tree

REFITTED_SPLITS = 3


def fitness(tree: Tree, problem: Problem) -> float:
    """Minus the mean loss and penalties. Trees that break a constraint come last."""
    known = problem.memo.get("fitness", {}).get(_questions(tree))
    return _fitness(fit_of(tree, problem)) if known is None else known


def _fitness(fit: Fit) -> float:
    cost = fit.cost / fit.problem.total_weight
    return -cost - 1e6 * fit.n_violations * (1 + cost)


def _questions(tree: Tree) -> tuple[bytes, ...]:
    arrays = tree.left, tree.right, tree.features, tree.weights, tree.bias, tree.missing, tree.missing_right
    return tuple(array.tobytes() for array in arrays)


def is_admissible(tree: Tree, problem: Problem) -> bool:
    return not fit_of(tree, problem).n_violations


def with_values(tree: Tree, problem: Problem) -> Tree:
    """The tree in preorder, with the best values for the problem's rows."""
    return with_leaf_values(fit_of(tree, problem))


def grow(problem: Problem, rng: Generator) -> Tree:
    """A tree grown greedily, on random shares of the variables."""
    start = Fit(under_first_splits(LEAF, problem.constraints.first_splits), problem)
    return _settled(steps.grown(start, 0, problem.constraints.max_leaves + tuning.OVERGROWTH, rng), rng)


def refit(tree: Tree, problem: Problem, rng: Generator) -> Tree:
    """New questions for a few splits."""
    return _settled(steps.swept(_admitted(tree, problem), rng, REFITTED_SPLITS), rng)


def regrow(tree: Tree, problem: Problem, rng: Generator) -> Tree:
    """One subtree grown anew."""
    fit = _admitted(tree, problem)
    node = int(rng.choice(splits if len(splits := free_splits(fit)) else fit.nodes))
    stump = Fit(fit.tree.collapsed([node]), problem)
    fit = steps.grown(stump, node, fit.shape.n_leaves[node] + 1, rng)
    # The subtree's first split was chosen blind to those below it, and its parent's to all of them.
    for split in np.intersect1d([node, fit.shape.parents[node]], free_splits(fit))[::-1].tolist():
        fit = steps.refitted(fit, split, rng)
    return _settled(fit, rng)


def move(tree: Tree, problem: Problem, rng: Generator) -> Tree:
    """One more split where it earns much and, at the budget, one less where it earns little."""
    fit = _admitted(tree, problem)
    if len(fit.nodes) >= problem.constraints.max_leaves and rng.random() < 0.5:
        fit = steps.pruned(fit, rng, len(fit.nodes) - 1)
    return _settled(steps.extended(fit, rng), rng)


def cross(host: Tree, donor: Tree, problem: Problem, rng: Generator) -> Tree:
    """The host, with the rows of one node handed over to the donor."""
    fit, given = _admitted(host, problem), fit_of(donor, problem)
    nodes = np.flatnonzero(~fit.shape.is_fixed)
    node = int(rng.choice(nodes[nodes > 0])) if nodes.any() else 0
    # Of the donor, only the leaves that most of those rows reach.
    shares = np.bincount(given.leaves[fit.rows_at(node)], minlength=len(given.nodes))
    is_kept = np.zeros(given.tree.n_nodes, bool)
    is_kept[
        given.nodes[np.argsort(-shares, kind="stable")[: fit.shape.n_leaves[node] + tuning.OVERGROWTH]]
    ] = True
    return _settled(Fit(fit.tree.grafted(node, given.tree.reaching(is_kept)), problem), rng)


def finish(tree: Tree, problem: Problem, rng: Generator, hurried: bool = False) -> Tree:
    """The tree with each split refitted on all the rows, and without the leaves that noise could explain."""
    fit = steps.pruned(_admitted(tree, problem if hurried else problem.on_all_rows()))
    for _ in range(0 if hurried else tuning.LAST_SWEEPS):
        before = fit.cost
        fit = steps.swept(fit, rng, n_zooms=3)
        fit = steps.refined(steps.pruned(fit), rng, 5 * tuning.GRADIENT_STEPS)
        if fit.cost >= (1 - tuning.WORTHWHILE / 5) * before:
            break
    if (proper := problem.loss.proper) is not problem.loss and problem.penalties.leaf:
        judge = replace(fit.problem, loss=proper)  # what another loss gains on noise has no fixed size
        fit = Fit(steps.pruned(Fit(fit.tree, judge)).tree, fit.problem)
    return with_leaf_values(fit)


def _admitted(tree: Tree, problem: Problem) -> Fit:
    """The fit of a tree that other operators may have made, and which may lack the user's first splits."""
    fit, first_splits = fit_of(tree, problem), problem.constraints.first_splits
    if fit.shape.is_fixed.sum() < len(first_splits):
        fit = Fit(under_first_splits(fit.tree, first_splits), problem)
    return fit


def _settled(fit: Fit, rng: Generator) -> Tree:
    fit = steps.refined(steps.pruned(fit, rng), rng)
    fit.problem.remember("fitness", _questions(fit.tree), _fitness(fit), 100)  # the loop will ask for it next
    return with_leaf_values(fit)

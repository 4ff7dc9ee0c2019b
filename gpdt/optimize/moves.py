"""What the data-aware operators do, to trees in the units of `problem.data`.

Each returns a tree that keeps the constraints, with its values.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from gpdt.optimize import steps, tuning
from gpdt.optimize.constraints import put_under_first_splits
from gpdt.optimize.fit import Fit
from gpdt.optimize.merging import merge_alike_leaves
from gpdt.optimize.steps import LEAF, free_splits
from gpdt.optimize.sums import replace_weak_sums
from gpdt.optimize.units import enter_search, leave_search
from gpdt.problem.problem import Problem
from gpdt.trees.tree import Tree

REFITTED_SPLITS = 3


def fitness(tree: Tree, problem: Problem) -> float:
    """Minus the mean loss and penalties. Trees that break a constraint come last."""
    known = problem.memo.get("fitness", {}).get(_questions(tree))
    return _fitness(enter_search(tree, problem)) if known is None else known


def _fitness(fit: Fit) -> float:
    n_conditions = int(fit.structure.depths[fit.nodes].sum())  # rotations would let rules drift longer
    cost = fit.cost + tuning.CONDITION_SHARE * fit.problem.penalties.leaf * n_conditions
    cost /= fit.problem.total_weight
    return -cost - 1e6 * len(fit.violations) * (1 + cost)


def _questions(tree: Tree) -> tuple[bytes, ...]:
    arrays = tree.left, tree.right, tree.features, tree.weights, tree.bias, tree.missing, tree.missing_right
    return tuple(array.tobytes() for array in arrays)


def is_admissible(tree: Tree, problem: Problem) -> bool:
    return not enter_search(tree, problem).violations


def with_values(tree: Tree, problem: Problem) -> Tree:
    """The tree in preorder, with the best values for the problem's rows."""
    return leave_search(enter_search(tree, problem))


def grow(problem: Problem, rng: Generator) -> Tree:
    """The best of a few trees that are grown greedily, on random shares of the variables.

    Later moves seldom replace a tree's first splits, so it pays to try several.
    """
    start = Fit(put_under_first_splits(LEAF, problem.constraints.first_splits), problem)
    n_leaves = problem.constraints.max_leaves + tuning.OVERGROWTH
    n_tries = round(tuning.MOST_TRIES * suited_effort(problem))
    # A lone try must explore at times, or a whole generation would start alike.
    explores = [n_tries == 1 and rng.random() < tuning.EXPLORING_PROBABILITY] + [True] * (n_tries - 1)
    tries = (steps.prune(_grow_at_random(start, 0, n_leaves, rng, each), rng) for each in explores)
    return _settle(max(tries, key=_fitness), rng)


def suited_effort(problem: Problem) -> float:
    """The share of the longest search that a problem repays. It grows with the root of its rows."""
    enough = tuning.ENOUGH_CLASSIFIED_ROWS if problem.data.outcome.has_classes else tuning.ENOUGH_ROWS
    return min(max((len(problem.data) / enough) ** 0.5, tuning.LEAST_EFFORT), 1)


def _grow_at_random(fit: Fit, node: int, n_leaves: int, rng: Generator, explores: bool) -> Fit:
    """The tree with a greedy subtree at a node, whose first split is then refitted to those below it.

    If it `explores`, that split has few variables to choose from.
    """
    first_share = tuning.EXPLORING_VARIABLES if explores else None
    sums = rng.random() < tuning.SUMS_PROBABILITY
    fit = steps.grow_subtree(
        fit, node, n_leaves, rng, share=tuning.GROWTH_VARIABLES, first_share=first_share, sums=sums
    )
    return steps.refit_splits(fit, rng, [node])


def refit(tree: Tree, problem: Problem, rng: Generator) -> Tree:
    """New questions for a few splits."""
    fit = _admit(tree, problem)
    return _settle(steps.refit_splits(fit, rng, steps.draw_splits(fit, REFITTED_SPLITS, rng)), rng, fit)


def regrow(tree: Tree, problem: Problem, rng: Generator) -> Tree:
    """One subtree grown anew, and the split above it refitted."""
    fit = _admit(tree, problem)
    node = int(rng.choice(splits if len(splits := free_splits(fit)) else fit.nodes))
    stump = Fit(fit.tree.collapsed([node]), problem)
    explores = rng.random() < tuning.EXPLORING_PROBABILITY
    grown = _grow_at_random(stump, node, fit.structure.n_leaves[node] + 1, rng, explores)
    return _settle(steps.refit_splits(grown, rng, [fit.structure.parents[node]] if node else []), rng, fit)


def move(tree: Tree, problem: Problem, rng: Generator) -> Tree:
    """A new split, which at the budget replaces a weak one; or, given many rows, one above its parent."""
    original = fit = _admit(tree, problem)
    splits = free_splits(fit)
    nodes = [node for node in splits if node and fit.structure.parents[node] in splits]
    n_rows = max(len(problem.rows.weights), problem.total_weight)  # equal rows are merged into one
    if nodes and n_rows >= tuning.ROTATION_ROWS and rng.random() < tuning.ROTATION_PROBABILITY:
        return _settle(steps.rotate(fit, int(rng.choice(nodes)), rng), rng, original)
    if len(fit.nodes) >= problem.constraints.max_leaves and rng.random() < 0.5:
        fit = steps.prune(fit, rng, len(fit.nodes) - 1)
    return _settle(steps.add_split(fit, rng), rng, original)


def cross(host: Tree, donor: Tree, problem: Problem, rng: Generator) -> Tree:
    """The host, with the rows of one node handed over to the donor."""
    fit, given = _admit(host, problem), enter_search(donor, problem)
    nodes = np.flatnonzero(~fit.structure.is_fixed)
    node = int(rng.choice(nodes[nodes > 0])) if nodes.any() else 0
    # Of the donor, only the leaves that most of those rows reach.
    shares = np.bincount(given.leaves[fit.rows_at(node)], minlength=len(given.nodes))
    is_kept = np.zeros(given.tree.n_nodes, bool)
    is_kept[
        given.nodes[np.argsort(-shares, kind="stable")[: fit.structure.n_leaves[node] + tuning.OVERGROWTH]]
    ] = True
    return _settle(Fit(fit.tree.grafted(node, given.tree.keep_leaves(is_kept)), problem), rng, fit)


def finish(tree: Tree, problem: Problem, rng: Generator, hurried: bool = False) -> Tree:
    """The tree with each split refitted on all the rows, and without the leaves that noise could explain."""
    fit = steps.prune(_admit(tree, problem if hurried else problem.on_all_rows()))
    for _ in range(0 if hurried else tuning.LAST_SWEEPS):
        before = fit.cost
        fit = steps.refit_splits(fit, rng, n_zooms=3)
        fit = steps.refine(steps.prune(fit), rng, tuning.LAST_GRADIENT_STEPS)
        if fit.cost >= (1 - tuning.WORTHWHILE / 5) * before:
            break
    if problem.penalties.leaf:  # only under a proper loss has the gain on noise a known size
        judge = replace(fit.problem, loss=problem.loss.proper)
        fit = Fit(steps.prune_globally(Fit(fit.tree, judge)).tree, fit.problem)
    if problem.real_share < 1:
        fit = merge_alike_leaves(fit if hurried else steps.prune(replace_weak_sums(fit, rng)))
    return leave_search(fit)


def _admit(tree: Tree, problem: Problem) -> Fit:
    """The fit of a tree that other operators may have made, and which may lack the user's first splits."""
    fit = enter_search(tree, problem)
    if fit.violated_at("first_splits"):
        fit = Fit(put_under_first_splits(fit.tree, problem.constraints.first_splits), problem)
    return fit


def _settle(fit: Fit, rng: Generator, original: Fit | None = None) -> Tree:
    """The tree pruned and, unless it is too far behind its `original` to catch up, refined."""
    fit = steps.prune(fit, rng)
    if original is None or fit.cost < (1 + tuning.REFINABLE) * original.cost:
        fit = steps.refine(fit, rng)
    tree = leave_search(fit)
    fit.problem.remember("fitness", _questions(tree), _fitness(fit), 100)  # the loop will ask for it next
    return tree

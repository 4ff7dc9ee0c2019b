"""The steps that moves are made of. Each takes a `Fit` and returns one."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from gpdt.optimize import tuning
from gpdt.optimize.constraints import broken_splits
from gpdt.optimize.cuts import PULL, Goal
from gpdt.optimize.fit import Fit
from gpdt.optimize.gradient import moved_lines
from gpdt.optimize.growth import least_size, propose_split
from gpdt.optimize.splits import Proposal, Stakes, best_question, best_threshold
from gpdt.problem.problem import Problem
from gpdt.trees.tree import Tree

LEAF = Tree.leaf(0, 1)  # the search's trees hold no values


def refitted(fit: Fit, node: int, rng: Generator, n_zooms: int = 2) -> Fit:
    """The tree with a better question at a split, if there is one.

    This is a step of tree alternating optimisation (TAO): with all else fixed, a row counts by how much less
    it loses on one side.
    """
    stakes = _stakes_at(fit, node)
    proposal = best_question(stakes, fit.problem, rng, current=fit.tree.question(node), n_zooms=n_zooms)
    goes_right = fit.leaves.take(stakes.rows) >= fit.lines.leaves[fit.tree.right[node]]
    earned = stakes.stats[PULL] @ goes_right - fit.question_penalties[node]
    if proposal is None or proposal.score <= earned + 1e-6 * fit.cost:
        return fit
    return _improved(fit, fit.tree.with_question(node, proposal.question))


def swept(fit: Fit, rng: Generator, n_splits: int | None = None, n_zooms: int = 2) -> Fit:
    """The tree with every free split refitted, parents first, or with so many random ones."""
    nodes = free_splits(fit) if n_splits is None else np.sort(rng.permutation(free_splits(fit))[:n_splits])
    for node in nodes.tolist():
        fit = refitted(fit, node, rng, n_zooms)
    return fit


def _stakes_at(fit: Fit, node: int) -> Stakes:
    problem, rows, right = fit.problem, fit.rows_at(node), fit.tree.right[node]
    gains, rises = fit.gains_on_the_right(node, rows), 0
    if problem.constraints.monotonic is not None:
        levels = fit.node_levels()[0]
        rises = 1 if levels[right] >= levels[node + 1] else -1
    goal = Goal(False, *(least_size(problem) * int(fit.shape.n_leaves[side]) for side in (node + 1, right)))
    return Stakes(rows, np.array([np.abs(gains), gains, problem.rows.sizes.take(rows)]), goal, rises)


def _improved(fit: Fit, tree: Tree) -> Fit:
    """The fit of a tree of the same shape, if it is better once each leaf has its least size."""
    rival = Fit(tree, fit.problem)
    for _ in range(2):  # good trees often have leaves at that limit, and any change nearby takes a row
        if rival.cost >= fit.cost or not rival.small_leaves.any():
            break
        for node in set(rival.shape.parents[rival.nodes[rival.small_leaves]].tolist()):
            proposal = best_threshold(_stakes_at(rival, node), fit.problem, tree.question(node))
            tree = tree.with_question(node, proposal.question) if proposal else tree
        if tree is rival.tree:
            break
        rival = Fit(tree, fit.problem)
    return rival if rival.beats(fit) else fit


def refined(fit: Fit, rng: Generator, n_steps: int = tuning.GRADIENT_STEPS) -> Fit:
    """The tree after gradient refinement, as often as that helps."""
    for _ in range(tuning.REFINEMENTS):
        if (tree := moved_lines(fit, rng, n_steps)) is None:
            break
        before, fit = fit.cost, _improved(fit, tree)
        if fit.cost >= (1 - tuning.WORTHWHILE) * before:
            break
    return fit


def grown(fit: Fit, node: int, n_leaves: int, rng: Generator, share: float | None = None) -> Fit:
    """The tree with up to so many leaves under a node: the leaf whose split earns most is split next.

    Each split chooses from a random `share` of the variables.
    """
    problem, tree = fit.problem, fit.tree
    first, share = fit.lines.leaves[node], share or tuning.GROWTH_VARIABLES

    def bud(rows: np.ndarray, depth: int) -> tuple[Proposal | None, np.ndarray, int]:
        allowed = rng.permutation(len(problem.variables.features)) < max(
            4, share * len(problem.variables.features)
        )
        is_shallow = depth < problem.constraints.max_depth
        return propose_split(rows, problem, rng, allowed) if is_shallow else None, rows, depth

    buds = [
        bud(fit.rows_at(at), fit.shape.depths[at])
        for at in fit.nodes[first : first + fit.shape.n_leaves[node]]
    ]
    while len(buds) < n_leaves:
        at = int(np.argmax([each.score if each else -np.inf for each, _, _ in buds]))
        proposal, rows, depth = buds[at]
        if proposal is None or proposal.score <= 0:
            break
        tree = tree.with_question(np.flatnonzero(tree.is_leaf)[first + at], proposal.question)
        if len(buds) + 1 == n_leaves:
            break
        goes_right = proposal.goes_right(rows, problem)
        buds[at : at + 1] = bud(rows[~goes_right], depth + 1), bud(rows[goes_right], depth + 1)
    return fit if tree is fit.tree else Fit(tree, problem)


def extended(fit: Fit, rng: Generator, n_tries: int = 2) -> Fit:
    """The tree with one more split, the best of a few tries at leaves that lose much.

    A try may lift the new leaf, to take its rows from a node further up.
    """
    problem, shape = fit.problem, fit.shape
    has_room = (shape.depths[fit.nodes] < problem.constraints.max_depth) & (
        fit.sizes >= 2 * least_size(problem)
    )
    odds = fit.losses.clip(0) * has_room
    tries = []
    for leaf in np.argsort(-odds * rng.exponential(size=len(odds)))[: min(n_tries, np.count_nonzero(odds))]:
        if proposal := propose_split(fit.rows_at(node := int(fit.nodes[leaf])), problem, rng):
            tries.append(split := Fit(fit.tree.with_question(node, proposal.question), problem))
            if rng.random() < tuning.LIFT_PROBABILITY:
                tries += _lifted(fit, split, leaf, rng)
    return min(tries, key=lambda tried: tried.cost, default=fit)


def _lifted(fit: Fit, split: Fit, leaf: int, rng: Generator) -> list[Fit]:
    """`fit` with a new split above `leaf`, for the rows that suit one of its halves in `split`."""
    problem, shape, node = fit.problem, fit.shape, int(fit.nodes[leaf])
    for _ in range(rng.geometric(0.5)):
        parent = shape.parents[node]
        deepest = shape.depths[parent : parent + 2 * shape.n_leaves[parent] - 1].max()
        if not shape.is_fixed[parent] and deepest < problem.constraints.max_depth:
            node = parent
    if fit.tree.left[node] < 0:
        return []
    rows, half = fit.rows_at(node), leaf + int(split.weights[leaf + 1] < split.weights[leaf])
    gains = (
        fit.table[fit.leaves.take(rows), rows] - split.table[half].take(rows)
    ) * problem.rows.weights.take(rows)
    goal = Goal(False, least_size(problem) * int(shape.n_leaves[node]), least_size(problem))
    stakes = Stakes(rows, np.array([np.abs(gains), gains, problem.rows.sizes.take(rows)]), goal, 0)
    if (proposal := best_question(stakes, problem, rng)) is None:
        return []
    above = LEAF.with_question(0, proposal.question).grafted(1, fit.tree.subtree(node))
    return [Fit(fit.tree.grafted(node, above), problem)]


def pruned(fit: Fit, rng: Generator | None = None, n_leaves: int | None = None) -> Fit:
    """The tree within the constraints and `n_leaves`, and without the leaves that do not pay.

    A leaf is dropped by handing its rows to its sibling. With `rng`, not always the cheapest goes.
    """
    problem = fit.problem
    n_leaves = n_leaves or problem.constraints.max_leaves
    while len(fit.nodes) > 1:
        is_free = ~fit.shape.is_fixed[fit.shape.parents[fit.nodes]]
        if len(broken := broken_splits(fit.tree, problem)):
            fit = Fit(fit.tree.collapsed(broken), problem)
        elif (is_empty := fit.small_leaves & (fit.sizes == 0)).any():
            fit = _without(fit, np.flatnonzero(is_empty))
        elif fit.small_leaves.any():
            fit = _without(fit, [np.where(fit.small_leaves, fit.sizes, np.inf).argmin()])
        elif is_free.any():
            costs, is_over = np.where(is_free, fit.dropping_costs(), np.inf), len(fit.nodes) > n_leaves
            if not is_over and costs.min() > 0.5 * problem.penalties.leaf + 1e-7 * fit.cost:
                break
            if rng and is_over and costs.min() > 0:
                costs *= rng.lognormal(size=len(costs))
            smaller = _without(fit, [costs.argmin()])
            if not is_over and smaller.cost > fit.cost * (1 + 1e-7):
                break
            fit = smaller
        else:
            break
    if fit.shape.depths.max() > problem.constraints.max_depth:
        return pruned(Fit(fit.tree.subtree(0, problem.constraints.max_depth), problem), rng, n_leaves)
    return fit


def _without(fit: Fit, leaves: ArrayLike) -> Fit:
    is_kept = np.zeros(fit.tree.n_nodes, bool)
    is_kept[np.delete(fit.nodes, np.asarray(leaves))] = True
    return Fit(fit.tree.reaching(is_kept, keeping=np.flatnonzero(fit.shape.is_fixed)), fit.problem)


def free_splits(fit: Fit) -> np.ndarray:
    """The splits that the search may change."""
    return np.flatnonzero(~fit.tree.is_leaf & ~fit.shape.is_fixed)


def fit_of(tree: Tree, problem: Problem) -> Fit:
    """The fit of any tree: in preorder, and without its values."""
    ones = np.ones((tree.n_nodes, 1))
    bare = Tree(
        tree.left,
        tree.right,
        tree.features,
        tree.weights,
        tree.bias,
        ones,
        ones,
        tree.missing,
        tree.missing_right,
    )
    return Fit(bare if (bare.left[bare.splits] == bare.splits + 1).all() else bare.subtree(0), problem)

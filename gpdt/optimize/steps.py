"""The steps that moves are made of. Each takes a `Fit` and returns one."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gpdt.optimize import tuning
from gpdt.optimize.cuts import GRADIENT, Criterion
from gpdt.optimize.fit import Fit
from gpdt.optimize.gradient import move_lines
from gpdt.optimize.growth import propose_split
from gpdt.optimize.splits import Proposal, SplitStatistics, best_question, best_threshold
from gpdt.problem.problem import Problem
from gpdt.trees.tree import Tree

LEAF = Tree.leaf(0, 1)  # the search's trees hold no values


class _Candidate(NamedTuple):
    """A leaf that may be split next."""

    proposal: Proposal | None
    rows: np.ndarray
    room: int  # the levels of splits that it may have below it


def refit_split(fit: Fit, node: int, rng: Generator, n_zooms: int = 2) -> Fit:
    """The tree with a better question at a split, if there is one.

    This is a step of tree alternating optimisation (TAO): with all else fixed, a row counts by how much less
    it loses on one side.
    """
    statistics = split_statistics(fit, node)
    proposal = best_question(statistics, fit.problem, rng, current=fit.tree.question(node), n_zooms=n_zooms)
    goes_right = fit.leaves.take(statistics.rows) >= fit.lines.leaves[fit.tree.right[node]]
    earned = statistics.stats[GRADIENT] @ goes_right - fit.question_penalties[node]
    if proposal is None or proposal.score <= earned + 10 * fit.problem.tolerance:
        return fit
    return _keep_if_better(fit, fit.tree.with_question(node, proposal.question))


def refit_splits(fit: Fit, rng: Generator, nodes: Container[int] | None = None, n_zooms: int = 2) -> Fit:
    """The tree with its free splits refitted, parents first: all of them, or those among `nodes`."""
    for node in free_splits(fit).tolist():
        if nodes is None or node in nodes:
            fit = refit_split(fit, node, rng, n_zooms)
    return fit


def split_statistics(fit: Fit, node: int) -> SplitStatistics:
    """What another question at a split could earn, with the rest of the tree as it is."""
    problem, rows, right = fit.problem, fit.rows_at(node), fit.tree.right[node]
    gains, rises = fit.gains_on_the_right(node, rows), 0
    if problem.constraints.monotonic is not None:
        levels = fit.node_levels()[0]
        rises = 1 if levels[right] >= levels[node + 1] else -1
    return _weigh_gains(rows, gains, fit.structure.n_leaves[[node + 1, right]].tolist(), rises, problem)


def _weigh_gains(
    rows: np.ndarray, gains: np.ndarray, n_leaves: list[int], rises: int, problem: Problem
) -> SplitStatistics:
    """For a split whose sides must hold so many leaves, where each row gains so much on the right."""
    criterion = Criterion(False, *(problem.constraints.least_size * each for each in n_leaves))
    stats = np.array([np.abs(gains), gains, problem.rows.sizes.take(rows)])
    return SplitStatistics(rows, stats, criterion, rises)


def _keep_if_better(fit: Fit, tree: Tree) -> Fit:
    """The fit of a tree of the same shape, if it is better once each leaf has its least size."""
    rival = Fit(tree, fit.problem)
    for _ in range(2):  # good trees often have leaves at that limit, and any change nearby takes a row
        if rival.cost >= fit.cost or not (small := rival.violated_at("min_samples_leaf")):
            break
        for node in set(rival.structure.parents[small].tolist()):
            proposal = best_threshold(split_statistics(rival, node), fit.problem, tree.question(node))
            tree = tree.with_question(node, proposal.question) if proposal else tree
        if tree is rival.tree:
            break
        rival = Fit(tree, fit.problem)
    return rival if rival.beats(fit) else fit


def refine(fit: Fit, rng: Generator, n_steps: int = tuning.GRADIENT_STEPS) -> Fit:
    """The tree after gradient refinement, as often as that helps."""
    for _ in range(tuning.REFINEMENTS):
        if (tree := move_lines(fit, rng, n_steps)) is None:
            break
        before, fit = fit.cost, _keep_if_better(fit, tree)
        if fit.cost >= (1 - tuning.WORTHWHILE) * before:
            break
    return fit


def grow_subtree(
    fit: Fit,
    node: int,
    n_leaves: int,
    rng: Generator,
    *,
    share: float,
    sums: bool,
    first_share: float | None = None,
) -> Fit:
    """The tree with up to so many leaves under a node: the leaf whose split earns most is split next.

    Each split chooses from a random `share` of the variables, and may be a weighted sum if `sums`. A smaller
    `first_share`, for the leaves that are there at the start, leads to trees that greed would miss.
    """
    problem, tree, first = fit.problem, fit.tree, fit.lines.leaves[node]
    n_variables = len(problem.variables.features)

    def propose(rows: np.ndarray, room: int, share: float = share) -> _Candidate:
        allowed = rng.permutation(n_variables) < max(2, round(share * n_variables))
        return _Candidate(propose_split(rows, problem, rng, allowed, sums) if room > 0 else None, rows, room)

    under = slice(first, first + fit.structure.n_leaves[node])
    leaves = [
        propose(fit.rows_at(at), room, first_share or share)
        for at, room in zip(fit.nodes[under], _room_below(fit)[under], strict=True)
    ]
    while len(leaves) < n_leaves:
        at = int(np.argmax([each.proposal.score if each.proposal else -np.inf for each in leaves]))
        proposal, rows, room = leaves[at]
        if proposal is None or proposal.score <= 0:
            break
        tree = tree.with_question(np.flatnonzero(tree.is_leaf)[first + at], proposal.question)
        if len(leaves) + 1 == n_leaves:
            break
        goes_right = proposal.goes_right(rows, problem)
        leaves[at : at + 1] = (propose(rows.compress(side), room - 1) for side in (~goes_right, goes_right))
    return fit if tree is fit.tree else Fit(tree, problem)


def _room_below(fit: Fit) -> np.ndarray:
    """For each leaf, the levels of splits that it may have below it."""
    room = fit.problem.constraints.max_depth - fit.structure.depths
    return np.where(fit.structure.is_answered, 0, room)[fit.nodes]


def add_split(fit: Fit, rng: Generator, n_tries: int = 2) -> Fit:
    """The tree with one more split, the best of a few tries at leaves that lose much.

    A try may lift the new leaf, to take its rows from a node further up.
    """
    problem = fit.problem
    odds = fit.losses.clip(0) * (_room_below(fit) > 0) * (fit.sizes >= 2 * problem.constraints.least_size)
    tries = []
    for leaf in np.argsort(-odds * rng.exponential(size=len(odds)))[: min(n_tries, np.count_nonzero(odds))]:
        if proposal := propose_split(fit.rows_at(node := int(fit.nodes[leaf])), problem, rng):
            tries.append(split := Fit(fit.tree.with_question(node, proposal.question), problem))
            if rng.random() < tuning.LIFT_PROBABILITY:
                tries += _lift_leaf(fit, split, leaf, rng)
    return min(tries, key=lambda tried: tried.cost, default=fit)


def _lift_leaf(fit: Fit, split: Fit, leaf: int, rng: Generator) -> list[Fit]:
    """`fit` with a new split above `leaf`, for the rows that suit one of its halves in `split`."""
    problem, structure, node = fit.problem, fit.structure, int(fit.nodes[leaf])
    for _ in range(rng.geometric(0.5)):
        parent = structure.parents[node]
        deepest = structure.depths[parent : parent + 2 * structure.n_leaves[parent] - 1].max()
        if not structure.is_fixed[parent] and deepest < problem.constraints.max_depth:
            node = parent
    if fit.tree.left[node] < 0:
        return []
    rows, half = fit.rows_at(node), leaf + int(split.weights[leaf + 1] < split.weights[leaf])
    gains = (
        fit.table[fit.leaves.take(rows), rows] - split.table[half].take(rows)
    ) * problem.rows.weights.take(rows)
    statistics = _weigh_gains(rows, gains, [int(structure.n_leaves[node]), 1], 0, problem)
    if (proposal := best_question(statistics, problem, rng)) is None:
        return []
    above = LEAF.with_question(0, proposal.question).grafted(1, fit.tree.subtree(node))
    return [Fit(fit.tree.grafted(node, above), problem)]


def rotate(fit: Fit, node: int, rng: Generator) -> Fit:
    """The tree with a split above its parent, pruned to one leaf more than it had.

    Wherever that question survives, it and its children are refitted.
    """
    question, rotated = fit.tree.question(node), rotate_above(fit.tree, node, fit.structure.parents[node])
    fit = prune(Fit(rotated, fit.problem), n_leaves=len(fit.nodes) + 1)
    tree = fit.tree  # numbered anew
    places = [at for at in tree.splits if tree.question(at) == question]
    return refit_splits(fit, rng, [*places, *tree.left[places], *tree.right[places]])


def rotate_above(tree: Tree, node: int, parent: int) -> Tree:
    """A tree of the same answers that asks `node` first. Its parent's other branch is on both sides."""
    above, branch = tree.subtree(parent), node - parent
    left, right = (above.grafted(branch, tree.subtree(side[node])) for side in (tree.left, tree.right))
    return tree.grafted(parent, LEAF.with_question(0, tree.question(node)).grafted(2, right).grafted(1, left))


def prune(fit: Fit, rng: Generator | None = None, n_leaves: int | None = None) -> Fit:
    """The tree within the constraints and `n_leaves`, and without the leaves that do not pay.

    A leaf is dropped by handing its rows to its sibling. With `rng`, not always the cheapest goes.
    """
    problem = fit.problem
    n_leaves = n_leaves or problem.constraints.max_leaves
    while len(fit.nodes) > 1:
        is_free = ~fit.structure.is_fixed[fit.structure.parents[fit.nodes]]
        if splits := fit.violated_at("monotonic_cst", "answer"):
            fit = Fit(fit.tree.collapsed(splits), problem)
        elif small := fit.violated_at("min_samples_leaf"):
            sizes = fit.sizes[fit.lines.leaves[small]]
            fit = drop_leaves(fit, np.array(small)[sizes == 0] if sizes.min() == 0 else small[sizes.argmin()])
        elif is_free.any():
            costs, is_over = np.where(is_free, fit.dropping_costs(), np.inf), len(fit.nodes) > n_leaves
            if not is_over and costs.min() > 0.5 * problem.penalties.leaf + problem.tolerance:
                break
            if rng and is_over and costs.min() > 0:
                costs *= rng.lognormal(size=len(costs))
            smaller = drop_leaves(fit, fit.nodes[costs.argmin()])
            if not is_over and smaller.cost > fit.cost + problem.tolerance:
                break
            fit = smaller
        else:
            break
    if fit.violated_at("max_depth"):
        return prune(Fit(fit.tree.subtree(0, problem.constraints.max_depth), problem), rng, n_leaves)
    return fit


def prune_globally(fit: Fit) -> Fit:
    """The best tree on the way down to one leaf. Leaves that each pay may yet not pay together."""
    best = fit = prune(fit)
    while fit.losses.sum() < best.cost and len(fit.nodes) > 1 + len(fit.problem.constraints.first_splits):
        fit = prune(fit, n_leaves=len(fit.nodes) - 1)
        best = fit if fit.beats(best) else best
    return best


def drop_leaves(fit: Fit, nodes: np.ndarray | int) -> Fit:
    """The tree without the leaves at these nodes, whose rows go to their siblings."""
    is_kept = fit.tree.is_leaf
    is_kept[nodes] = False
    return Fit(fit.tree.keep_leaves(is_kept, keeping=np.flatnonzero(fit.structure.is_fixed)), fit.problem)


def free_splits(fit: Fit) -> np.ndarray:
    """The splits that the search may change."""
    return np.flatnonzero(~fit.tree.is_leaf & ~fit.structure.is_fixed)


def draw_splits(fit: Fit, n_splits: int, rng: Generator) -> list[int]:
    """So many of the free splits, at random."""
    return rng.permutation(free_splits(fit))[:n_splits].tolist()

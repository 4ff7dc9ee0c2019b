"""Pruning to the exact minimum of Φ = P_train + R(λ), the stability paper's criterion."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpdt.checks import check_has_classes, check_number
from gpdt.problem.dataset import Dataset
from gpdt.trees.tree import Tree

TIE = 1e-12  # sums that differ by less than this share of the total weight differ only by rounding


class _Pruning(NamedTuple):
    """One way to prune a subtree."""

    correct: float  # c, the weight of the rows that it classifies rightly
    penalty: float  # s, the sum of their exp(-ρ²/λ²)
    n_leaves: int
    leaves: Any  # a node, or a pair of such, so that joining two copies nothing


def regularizer(tree: Tree, data: Dataset, prune_lambda: float) -> float:
    """Compute R(λ), the mean of exp(-ρ²/λ²) over the correctly classified rows.

    ρ is a row's least distance to a split on its path, with every feature at unit variance.

    Parameters
    ----------
    tree : Tree
    data : Dataset
        The training rows, in the tree's units.
    prune_lambda : float
        λ: the distance from a split, in standard deviations, within which a row counts as unstable.

    Returns
    -------
    float
        From 0 to 1.
    """
    correct, penalties = _as_leaves(tree.recounted(data), data, [prune_lambda])
    total = correct[tree.is_leaf].sum()
    return float(penalties[0, tree.is_leaf].sum() / total) if total else 0.0


def prune_stability(tree: Tree, data: Dataset, prune_lambda: float) -> Tree:
    """Find the pruning of least training error plus R(λ), and among equals the one of fewest leaves.

    Parameters
    ----------
    tree : Tree
    data : Dataset
        The training rows, in the tree's units.
    prune_lambda : float
        λ: the distance from a split, in standard deviations, within which a row counts as unstable.

    Returns
    -------
    Tree
        With the counts of `data`. Leaves keep their classes, and a pruned split answers with its majority.
    """
    return prune_for_each(tree, data, [prune_lambda])[0]


def prune_for_each(tree: Tree, data: Dataset, lambdas: Sequence[float]) -> list[Tree]:
    """The best pruning at each λ, from one pass over the rows."""
    tree = tree.recounted(data)
    correct, penalties = _as_leaves(tree, data, lambdas)
    return [tree.collapsed(_best_leaves(tree, correct, penalty)) for penalty in penalties]


def _as_leaves(tree: Tree, data: Dataset, lambdas: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """Each node's c if it were a leaf, and its s at each λ."""
    check_has_classes(data)
    for prune_lambda in lambdas:
        check_number("prune_lambda", prune_lambda, 0)
    data = tree.extended(data)
    labels, deviations = tree.labels, data.deviations()
    penalties = np.zeros((len(lambdas), tree.n_nodes))
    rho = np.full(len(data), np.inf)  # each row's least distance to a line on its path so far
    for node, rows, scores in tree.partition(data.X):
        norm = math.hypot(*(weight * deviations[feature] for feature, weight in tree.terms(node)))
        if norm > 0:
            rho[rows] = np.minimum(rho[rows], np.abs(scores) / norm)
        for child, side in ((tree.left[node], rows[scores <= 0]), (tree.right[node], rows[scores > 0])):
            hits = side[data.y[side] == labels[child]]
            with np.errstate(all="ignore"):
                closeness = np.exp(-np.square(rho[hits] / np.array(lambdas)[:, None]))
            penalties[:, child] = np.nansum(closeness * data.weights[hits], axis=1)  # 0/0 at λ = 0
    return tree.counts[np.arange(tree.n_nodes), labels], penalties


def _best_leaves(tree: Tree, correct: np.ndarray, penalty: np.ndarray) -> list[int]:
    """Φ = 1 - c/m + s/c is quasi-concave, so it is least at a corner of the lower hull of all (c, s)."""
    total = tree.counts[0].sum()
    lefts, rights = tree.left.tolist(), tree.right.tolist()
    hulls: dict[int, list[_Pruning]] = {}
    for node in reversed(range(tree.n_nodes)):
        prunings = [_Pruning(correct.item(node), penalty.item(node), 1, node)]
        if lefts[node] >= 0:
            prunings = _lower_hull(
                prunings[0], _join(hulls.pop(lefts[node]), hulls.pop(rights[node])), TIE * total
            )
        hulls[node] = prunings

    def phi(pruning: _Pruning) -> float:
        return 1 - pruning.correct / total + pruning.penalty / (pruning.correct or 1)

    least = min(map(phi, hulls[0]))
    best = min((pruning for pruning in hulls[0] if phi(pruning) <= least + TIE), key=lambda p: p.n_leaves)
    leaves, waiting = [], [best.leaves]
    while waiting:
        if isinstance(entry := waiting.pop(), tuple):
            waiting += entry
        else:
            leaves.append(entry)
    return leaves


def _join(left: list[_Pruning], right: list[_Pruning]) -> list[_Pruning]:
    """The hull of all sums of one pruning from each side: the two hulls' edges, merged by slope."""
    joined, i, j = [], 0, 0
    while i < len(left) and j < len(right):
        a, b = left[i], right[j]
        joined.append(
            _Pruning(
                a.correct + b.correct, a.penalty + b.penalty, a.n_leaves + b.n_leaves, (a.leaves, b.leaves)
            )
        )
        if j + 1 == len(right) or (i + 1 < len(left) and _slope(a, left[i + 1]) <= _slope(b, right[j + 1])):
            i += 1
        else:
            j += 1
    return joined


def _lower_hull(collapsed: _Pruning, kept: list[_Pruning], tie: float) -> list[_Pruning]:
    """The corners that no other pruning beats in both c and s, by rising c. The single leaf wins ties."""
    rivals = [p for p in kept if p.correct > collapsed.correct + tie or p.penalty < collapsed.penalty - tie]
    hull: list[_Pruning] = []
    for pruning in sorted([collapsed, *rivals], key=lambda p: (p.correct, p.penalty)):
        if hull and pruning.correct == hull[-1].correct:
            continue
        while hull and pruning.penalty <= hull[-1].penalty:
            hull.pop()
        while len(hull) > 1 and _slope(hull[-2], hull[-1]) >= _slope(hull[-1], pruning):
            hull.pop()
        hull.append(pruning)
    return hull


def _slope(a: _Pruning, b: _Pruning) -> float:
    return (b.penalty - a.penalty) / (b.correct - a.correct)

"""The stability paper's rivals that only turn splits into leaves: REP, MEP, CVP and PEP."""

import numpy as np
from scipy.special import entr

from gpdt.checks import check_has_classes
from gpdt.problem.dataset import Dataset
from gpdt.pruning.stability import TIE
from gpdt.trees.simplify import drop_unreached
from gpdt.trees.tree import Tree

PRIOR_ROWS = 2.0 ** np.arange(-1, 11)  # the values of MEP's m, in rows of typical weight


def prune_rep(tree: Tree, data: Dataset, pruning_data: Dataset) -> Tree:
    """Reduced-error pruning: the smallest pruning with the fewest errors on `pruning_data`.

    Parameters
    ----------
    tree : Tree
    data : Dataset
        The training rows, in the tree's units.
    pruning_data : Dataset
        Other rows in the same units.

    Returns
    -------
    Tree
        Its counts and probabilities are those of `data`, and each leaf answers with its majority class.
    """
    tree = with_majorities(tree, data)
    return _cheapest(tree, _errors(tree, tree.count(pruning_data)))


def prune_mep(tree: Tree, data: Dataset, pruning_data: Dataset) -> Tree:
    """Minimum-error pruning: the least expected error by the m-estimate, with m chosen on `pruning_data`.

    Parameters
    ----------
    tree : Tree
    data : Dataset
        The training rows, in the tree's units.
    pruning_data : Dataset
        Other rows in the same units.

    Returns
    -------
    Tree
        Its counts and probabilities are those of `data`, and each leaf answers with its majority class.
    """
    tree = with_majorities(tree, data)
    prunings = (
        _cheapest(tree, _expected_errors(tree.counts, m)) for m in PRIOR_ROWS * np.median(data.weights)
    )
    return min(prunings, key=lambda pruned: (-round(pruned.accuracy(pruning_data), 12), pruned.n_leaves))


def prune_cvp(tree: Tree, data: Dataset, pruning_data: Dataset) -> Tree:
    """Critical-value pruning: a subtree goes unless one of its splits gains more information than a value.

    That value is the highest of those that make the fewest errors on `pruning_data`.

    Parameters
    ----------
    tree : Tree
    data : Dataset
        The training rows, in the tree's units.
    pruning_data : Dataset
        Other rows in the same units.

    Returns
    -------
    Tree
        Its counts and probabilities are those of `data`, and each leaf answers with its majority class.
    """
    tree = with_majorities(tree, data)
    splits, sizes = tree.splits, tree.counts.sum(axis=1)
    gains = _decreases(tree, sizes * entr(tree.counts / sizes[:, None]).sum(axis=1)) / sizes[splits]
    strongest = np.full(tree.n_nodes, -np.inf)
    for node, gain in zip(splits[::-1], gains[::-1].round(12), strict=True):
        strongest[node] = max(gain, strongest[tree.left[node]], strongest[tree.right[node]])
    # As the critical value falls, the splits come back level by level, each with the errors that it saves.
    levels = np.unique(-strongest[splits], return_inverse=True)[1]
    savings = _decreases(tree, _errors(tree, tree.count(pruning_data)))
    saved = np.append(0, np.bincount(levels, savings).cumsum())
    n_levels = np.argmax(saved >= saved.max() - TIE * sizes[0])
    return tree.collapsed(splits[levels >= n_levels])


def prune_pep(tree: Tree, data: Dataset) -> Tree:
    """Pessimistic pruning: at half an error a leaf, a subtree must beat one leaf by a standard error.

    Parameters
    ----------
    tree : Tree
    data : Dataset
        The training rows, in the tree's units.

    Returns
    -------
    Tree
        Its counts and probabilities are those of `data`, and each leaf answers with its majority class.
    """
    tree = with_majorities(tree, data)
    sizes, as_leaf = tree.counts.sum(axis=1), _errors(tree, tree.counts) + 0.5
    as_subtree = as_leaf.copy()
    for node in tree.splits[::-1]:
        as_subtree[node] = as_subtree[tree.left[node]] + as_subtree[tree.right[node]]
    standard_errors = np.sqrt(as_subtree * np.maximum(sizes - as_subtree, 0) / sizes)
    return tree.collapsed(np.flatnonzero(as_leaf <= as_subtree + standard_errors))


def with_majorities(tree: Tree, data: Dataset) -> Tree:
    """The tree as these pruners assume it: rows reach every node, and each answers with its majority."""
    check_has_classes(data)
    return drop_unreached(tree, data).recounted(data, relabel=True)


def _errors(tree: Tree, counts: np.ndarray) -> np.ndarray:
    """The weight of the counted rows that each node would get wrong as a leaf."""
    return counts.sum(axis=1) - counts[np.arange(tree.n_nodes), tree.labels]


def _expected_errors(counts: np.ndarray, m: float) -> np.ndarray:
    """n times min_i (n - n_i + (1 - p_i) m) / (n + m), so that the children's weighted value is a sum."""
    sizes, priors = counts.sum(axis=1), counts[0] / counts[0].sum()
    return sizes * (1 - (counts + priors * m).max(axis=1) / (sizes + m))


def _decreases(tree: Tree, values: np.ndarray) -> np.ndarray:
    """Each split's value less its two children's."""
    return (values - values[tree.left] - values[tree.right])[tree.splits]


def _cheapest(tree: Tree, leaf_costs: np.ndarray) -> Tree:
    """The smallest pruning whose leaves cost the least in all."""
    costs, tie = leaf_costs.copy(), TIE * tree.counts[0].sum()
    for node in tree.splits[::-1]:
        costs[node] = min(costs[node], costs[tree.left[node]] + costs[tree.right[node]])
    return tree.collapsed(np.flatnonzero(leaf_costs <= costs + tie))

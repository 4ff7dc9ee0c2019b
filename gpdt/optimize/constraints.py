"""What the constraints say of a tree's shape and splits. `Fit.n_violations` adds the sizes of the leaves."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpdt.optimize.monotonic import split_directions
from gpdt.problem.constraints import FirstSplit
from gpdt.problem.problem import Problem
from gpdt.trees.tree import Tree


class Shape(NamedTuple):
    """For each node of a tree. The root is its own parent and sibling."""

    parents: np.ndarray
    siblings: np.ndarray
    depths: np.ndarray
    n_leaves: np.ndarray
    is_fixed: np.ndarray  # whether it is one of the user's first splits

    @classmethod
    def of(cls, tree: Tree, problem: Problem) -> Shape:
        left, right = tree.left.tolist(), tree.right.tolist()
        parents, siblings, depths, n_leaves = ([start] * len(left) for start in (0, 0, 0, 1))
        for node in (splits := tree.splits.tolist()):
            first, second = left[node], right[node]
            parents[first] = parents[second] = node
            siblings[first], siblings[second] = second, first
            depths[first] = depths[second] = depths[node] + 1
        for node in reversed(splits):
            n_leaves[node] = n_leaves[left[node]] + n_leaves[right[node]]
        is_fixed = np.zeros(len(left), bool)
        is_fixed[fixed_nodes(tree, problem.constraints.first_splits)] = True
        return cls(np.array(parents), np.array(siblings), np.array(depths), np.array(n_leaves), is_fixed)


def fixed_nodes(tree: Tree, first_splits: tuple[FirstSplit, ...]) -> list[int]:
    """The nodes that ask the user's first splits, as far as the tree starts with them."""
    nodes, node = [], 0
    for question, yes_is_right in first_splits:
        if tree.left[node] < 0 or tree.question(node) != question:
            break
        nodes.append(node)
        node = int(tree.left[node] if yes_is_right else tree.right[node])
    return nodes


def under_first_splits(tree: Tree, first_splits: tuple[FirstSplit, ...]) -> Tree:
    """The user's splits, with a leaf for each yes, and this tree for the rows that say no to all."""
    leaf = tree.subtree(0, max_depth=0)
    for question, yes_is_right in reversed(first_splits):
        tree = leaf.with_question(0, question).grafted(1 if yes_is_right else 2, tree)
    return tree


def broken_splits(tree: Tree, problem: Problem) -> np.ndarray:
    """The splits that no monotonic tree can have, as their terms pull in both directions."""
    if (monotonic := problem.constraints.monotonic) is None:
        return np.empty(0, np.int64)
    return np.flatnonzero(np.isnan(split_directions(tree, monotonic)))

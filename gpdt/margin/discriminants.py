"""A tree's linear discriminants, and the rows and classes that each of them separates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpdt.checks import check_has_classes
from gpdt.problem.dataset import Dataset
from gpdt.trees.tree import Tree


class Discriminant(NamedTuple):
    """One split: `weights · x[features] + bias > 0` sends a row right.

    Parameters
    ----------
    node : int
    features : tuple of int
    weights : tuple of float
    bias : float
    class_pairs : list of (int, int)
        What it separates: each class of a leaf on its left, with each other class of a leaf on its right.
    """

    node: int
    features: tuple[int, ...]
    weights: tuple[float, ...]
    bias: float
    class_pairs: list[tuple[int, int]]


class Rows(NamedTuple):
    """The rows that reach a split, by class, and within a class in order along the line."""

    points: np.ndarray  # (the split's features, rows)
    along: np.ndarray  # each row's place on an axis that runs along the line as it first was
    weights: np.ndarray
    correct_if_left: np.ndarray  # whether the tree gets the row right if it goes that way
    correct_if_right: np.ndarray
    class_starts: np.ndarray  # class c is rows class_starts[c] to class_starts[c + 1]
    class_totals: np.ndarray
    pairs: np.ndarray  # (pairs, 2)


def discriminants(tree: Tree) -> list[Discriminant]:
    """List a tree's splits as linear discriminants.

    Parameters
    ----------
    tree : Tree

    Returns
    -------
    list of Discriminant
        Each before those below it.
    """
    labels = [{label} for label in tree.labels.tolist()]
    for node in tree.splits[::-1]:
        labels[node] = labels[tree.left[node]] | labels[tree.right[node]]
    found = []
    for node in tree.splits.tolist():
        pairs = [
            (a, b)
            for a in sorted(labels[tree.left[node]])
            for b in sorted(labels[tree.right[node]])
            if a != b
        ]
        terms = dict(tree.terms(node))
        found.append(Discriminant(node, tuple(terms), tuple(terms.values()), tree.bias.item(node), pairs))
    return found


def visit(tree: Tree, data: Dataset) -> Iterator[tuple[Discriminant, np.ndarray, Rows]]:
    """Each split that has something to separate, root first, with its line (weights, then bias) and rows.

    A caller may move the line in place. The splits below then get the rows that the new line sends them.
    Rows that go by the split's side for missing values have no distance to the line, and are left out.
    """
    check_has_classes(data)
    data, reaching = tree.extended(data), {0: np.arange(len(data))}
    for split in discriminants(tree):
        rows, line = reaching.pop(split.node), np.array([*split.weights, split.bias])
        question = tree.question(split.node)
        is_missing = (data.X[np.ix_(rows, np.array(question.missing, np.int64))] > 0).any(axis=1)
        rows, missing = rows[~is_missing], rows[is_missing]
        points = data.X.T[np.ix_(np.array(split.features, np.int64), rows)]
        if split.class_pairs and len(rows) and any(split.weights):
            yield split, line, _rows(tree, split, data, rows, points)
        goes_right = sum(line[:-1, None] * points, np.zeros(len(rows))) + line[-1] > 0
        sides = [rows[~goes_right], rows[goes_right]]
        sides[question.missing_right] = np.append(sides[question.missing_right], missing)
        reaching[tree.left[split.node]], reaching[tree.right[split.node]] = sides


def _rows(tree: Tree, split: Discriminant, data: Dataset, rows: np.ndarray, points: np.ndarray) -> Rows:
    along = points[0]
    if len(points) > 1:
        angle = np.arctan2(split.weights[1], split.weights[0])
        along = np.cos(angle) * points[1] - np.sin(angle) * points[0]
    order = np.argsort(along)
    order = order[np.argsort(data.y[rows[order]].astype(np.uint16), kind="stable")]
    y, weights = data.y[rows[order]], data.weights[rows[order]]
    left, right = (
        tree.labels[tree._descend(data.X, rows, side[split.node])][order] == y
        for side in (tree.left, tree.right)
    )
    starts = np.searchsorted(y, np.arange(data.n_classes + 1))
    totals = np.bincount(y, weights, data.n_classes)
    pairs = np.array(split.class_pairs)
    return Rows(points.take(order, axis=1), along[order], weights, left, right, starts, totals, pairs)

"""How much each of the user's columns matters to a tree."""

import numpy as np

from gpdt.problem.dataset import deviation
from gpdt.problem.training import Training
from gpdt.trees.tree import Tree


def column_importances(tree: Tree, training: Training, shown: Tree) -> np.ndarray:
    """Each column's share of the fall in Gini impurity, for a tree in scaled units.

    A split's fall is shared among its terms by how much each varies over the rows that reach it.
    A feature that is not in `shown`, the tree after rounding, gets none.
    """
    data = training.data
    counts = tree.count(data)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    impurities = (counts * (1 - shares)).sum(axis=1)
    importances = np.zeros(len(training.encoder.columns))
    for node, rows, _ in tree.partition(data.X):
        fall = impurities[node] - impurities[tree.left[node]] - impurities[tree.right[node]]
        if fall <= 0:
            continue
        terms, weights = [term for term in tree.terms(node) if term[0] in shown.features], data.weights[rows]
        spreads = [abs(weight) * deviation(data.X[rows, feature], weights) for feature, weight in terms]
        for (feature, _), spread in zip(terms, spreads, strict=True):
            importances[training.encoder.features[feature].column] += fall * spread / (sum(spreads) or 1)
    return importances / (importances.sum() or 1)

"""How wide a whole tree's margins are."""

import math

import numpy as np

from gpdt.checks import check_has_classes
from gpdt.margin.discriminants import visit
from gpdt.margin.objective import Scratch, score_rows, split_margin
from gpdt.problem.dataset import Dataset
from gpdt.trees.tree import Tree


def tree_margin(tree: Tree, data: Dataset) -> float:
    """Compute the mean of Eq. 8 over the splits that separate correctly classified rows of two classes.

    Parameters
    ----------
    tree : Tree
    data : Dataset
        The training rows, in the tree's units.

    Returns
    -------
    float
        0 if no split does.
    """
    margins = []
    for _, line, rows in visit(tree, data):
        scratch = Scratch.of(rows)
        score_rows(line, rows, scratch.scores)
        margins.append(split_margin(line, rows, scratch, np.full_like(rows.pairs, -1), True))
    return _mean([margin for margin in margins if not math.isnan(margin)])


def clearance(tree: Tree, data: Dataset) -> float:
    """Compute the geometric margin: the distance from a split to the nearest correctly classified row.

    Parameters
    ----------
    tree : Tree
    data : Dataset
        The training rows, in the tree's units.

    Returns
    -------
    float
        The mean over the splits, or 0 if there are none.
    """
    check_has_classes(data)
    is_correct, clearances = tree.predict(data.X) == data.y, []
    for node, rows, scores in tree.partition(data.X):
        scores = scores[is_correct[rows] & np.isfinite(scores)]  # a missing value has no distance
        if len(scores) and (norm := math.hypot(*tree.weights[node])):
            clearances.append(np.abs(scores).min() / norm)
    return _mean(clearances)


def _mean(values: list[float]) -> float:
    return float(np.mean(values)) if values else 0.0

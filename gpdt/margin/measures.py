"""How wide a whole tree's margins are."""

import math

import numpy as np

from gpdt.margin.discriminants import visit
from gpdt.margin.objective import Scratch, score_rows, split_margin
from gpdt.problem.dataset import Dataset
from gpdt.trees.tree import Tree


def tree_margin(tree: Tree, data: Dataset) -> float:
    """The mean of Eq. 8 over the splits that separate correct rows of two classes, or 0 if none does."""
    margins = []
    for _, line, rows in visit(tree, data):
        scratch = Scratch.of(rows)
        score_rows(line, rows, scratch.scores)
        margins.append(split_margin(line, rows, scratch, np.full_like(rows.pairs, -1), True))
    return _mean([margin for margin in margins if not math.isnan(margin)])


def clearance(tree: Tree, data: Dataset) -> float:
    """The plain margin: the distance from a line to the nearest correct row, as a mean over the splits."""
    is_correct, clearances = tree.predict(data.X) == data.y, []
    for node, rows, scores in tree.partition(data.X):
        if is_correct[rows].any() and (norm := math.hypot(*tree.weights[node])):
            clearances.append(np.abs(scores[is_correct[rows]]).min() / norm)
    return _mean(clearances)


def _mean(values: list[float]) -> float:
    return float(np.mean(values)) if values else 0.0

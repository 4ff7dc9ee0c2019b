"""Choosing λ (stability paper, "The choice of regularization parameter")."""

import math
import warnings
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from gpdt.checks import check_choice, check_has_classes, check_number
from gpdt.problem.dataset import Dataset
from gpdt.pruning.validation import ONE_LEAF_LAMBDA, Learner, validated_lambda
from gpdt.trees.tree import Tree


def check_prune_lambda(prune_lambda: Any) -> None:
    if prune_lambda is None or isinstance(prune_lambda, str):
        check_choice("prune_lambda, if not a number,", prune_lambda, ["validation", "formula", None])
    else:
        check_number("prune_lambda", prune_lambda, 0)


def class_distance(data: Dataset, *, metric: str = "chebyshev") -> float:
    """Compute the paper's x: the mean distance from a class to the nearest other, at unit variance.

    Parameters
    ----------
    data : Dataset
    metric : "chebyshev" or "euclidean"
        By default, two classes are as far apart as their means along the feature that parts them most. The
        Euclidean distance grows with every further feature, and the formula's λ then leaves one leaf.

    Returns
    -------
    float
        0 if fewer than two classes have rows.
    """
    check_choice("metric", metric, ["chebyshev", "euclidean"])
    check_has_classes(data)
    totals, deviations = data.class_totals(), data.deviations()
    if np.count_nonzero(totals) < 2:
        return 0.0
    sums = np.column_stack([np.bincount(data.y, data.weights * x, data.n_classes) for x in data.X.T])
    means = sums[totals > 0] / totals[totals > 0, None] / np.where(np.ptp(data.X, axis=0), deviations, np.inf)
    distances = cdist(means, means, metric)
    np.fill_diagonal(distances, np.inf)
    return float(distances.min(axis=1).mean())


def formula_lambda(data: Dataset) -> float:
    """Compute λ = exp(2.64 x - 7.46), the paper's regression line, where x is `class_distance(data)`.

    Parameters
    ----------
    data : Dataset

    Returns
    -------
    float
        At most 1000, which already leaves one leaf.
    """
    return math.exp(min(2.64 * class_distance(data) - 7.46, math.log(ONE_LEAF_LAMBDA)))


def choose_lambda(
    prune_lambda: float | str | None, learner: Learner, data: Dataset, seed: int
) -> float | None:
    """The number that an estimator's `prune_lambda` stands for."""
    if prune_lambda == "validation":
        return validated_lambda(learner, data, seed)
    if prune_lambda == "formula":
        return formula_lambda(data)
    return None if prune_lambda is None else float(prune_lambda)


def warn_if_collapsed(prune_lambda: float | str | None, chosen: float | None, tree: Tree) -> None:
    """The formula, unlike validation, can prune a good tree to nothing."""
    if prune_lambda == "formula" and chosen and tree.n_leaves == 1 and np.count_nonzero(tree.counts[0]) > 1:
        message = (
            f"prune_lambda='formula' gave λ = {chosen:.3g}, and the tree has one leaf. Try 'validation'."
        )
        warnings.warn(message, stacklevel=6)

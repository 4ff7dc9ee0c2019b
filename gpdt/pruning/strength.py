"""Choosing λ (stability paper, "The choice of regularization parameter")."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from gpdt.checks import check_choice, check_number
from gpdt.data.dataset import Dataset
from gpdt.pruning.stability import prune_for_each
from gpdt.trees.tree import Tree

FIXED_LAMBDA = 0.05  # where nothing can be held out
ONE_LEAF_LAMBDA = 1000.0
CANDIDATES = [float(f"{0.01 * 2 ** (step / 2):.2g}") for step in range(15)]  # 0.01 to 1.3
FOLDS = 5
FEWEST_ROWS = 30
ENOUGH_HELD_OUT = 2000
SIGNAL = 1.0  # standard errors by which a tree must beat a single leaf
DISTANCE_ROWS = 2000


def check_prune_lambda(prune_lambda: Any) -> None:
    if prune_lambda is None or isinstance(prune_lambda, str):
        check_choice("prune_lambda, if not a number,", prune_lambda, ["validation", "formula", None])
    else:
        check_number("prune_lambda", prune_lambda, 0)


def class_distance(data: Dataset) -> float:
    """The paper's x: the mean distance from a class to the nearest other, with features at unit variance.

    Two classes are as far apart as their closest rows. Beyond 2,000 rows, a fixed sample stands in.
    """
    deviations = data.deviations()
    data = data.sample(DISTANCE_ROWS, np.random.default_rng(0))
    rows = data.X[:, deviations > 0] / deviations[deviations > 0]
    classes = np.unique(data.y)
    if len(classes) == 1 or rows.size == 0:
        return 0.0
    return float(np.mean([cdist(rows[data.y == label], rows[data.y != label]).min() for label in classes]))


def formula_lambda(data: Dataset) -> float:
    """λ = exp(2.64 x - 7.46), the paper's regression line."""
    return math.exp(min(2.64 * class_distance(data) - 7.46, math.log(ONE_LEAF_LAMBDA)))


def validated_lambda(learn: Callable[[Dataset, int], Tree], data: Dataset, seed: int) -> float:
    """The λ that does best on rows held out from `learn(rows, fold)`, which returns an unpruned tree.

    One small split is a noisy judge, so the held-out fifth rotates until enough rows have had their say.
    """
    if len(data) < FEWEST_ROWS or np.count_nonzero(data.class_totals()) == 1:
        return FIXED_LAMBDA
    folds = data.folds(FOLDS, np.random.default_rng(seed))
    credits = []  # the weight that each λ earns on each held-out row, with the single leaf last
    for fold in range(min(FOLDS, math.ceil(FOLDS * ENOUGH_HELD_OUT / len(data)))):
        seen, held_out = data.take(folds != fold), data.take(folds == fold)
        trees = prune_for_each(learn(seen, fold), seen, [*CANDIDATES, ONE_LEAF_LAMBDA])
        credits.append([(tree.predict(held_out.X) == held_out.y) * held_out.weights for tree in trees])
    return _best_candidate(np.hstack(credits))


def _best_candidate(credits: np.ndarray) -> float:
    gains = credits[:-1] - credits[-1]
    totals = gains.sum(axis=1)
    smoothed = np.convolve(np.pad(totals, 1, mode="edge"), [0.25, 0.5, 0.25], mode="valid")
    best = np.flatnonzero(smoothed == smoothed.max())[-1]
    has_signal = totals[best] > SIGNAL * np.sqrt(np.square(gains[best]).sum())
    return CANDIDATES[best] if has_signal else ONE_LEAF_LAMBDA


def choose_lambda(
    prune_lambda: float | str | None, learn: Callable[[Dataset, int], Tree], data: Dataset, seed: int
) -> float | None:
    """The number that an estimator's `prune_lambda` stands for."""
    if prune_lambda == "validation":
        return validated_lambda(learn, data, seed)
    if prune_lambda == "formula":
        return formula_lambda(data)
    return None if prune_lambda is None else float(prune_lambda)


def warn_if_collapsed(prune_lambda: float | str | None, chosen: float | None, tree: Tree) -> None:
    """The formula, unlike validation, can prune a good tree to nothing."""
    if prune_lambda == "formula" and tree.n_leaves == 1 and np.count_nonzero(tree.counts[0]) > 1:
        message = (
            f"prune_lambda='formula' gave λ = {chosen:.3g}, and the tree has one leaf. Try 'validation'."
        )
        warnings.warn(message, stacklevel=4)

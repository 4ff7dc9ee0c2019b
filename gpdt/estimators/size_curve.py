"""Accuracy against leaves, on rows that the trees were not fitted to."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, check_cv
from sklearn.utils import _safe_indexing

from gpdt.estimators.compact import CompactTreeClassifier
from gpdt.evolution.control import checked_control
from gpdt.problem.inputs import as_frequencies, as_labels, as_table


def size_curve(
    model: CompactTreeClassifier, X: Any, y: Any, *, cv: Any = 5, sample_weight: Any = None
) -> pd.DataFrame:
    """The `accuracy` and its `standard_error` at each number of `leaves`, from 1 to the model's budget.

    `cv` is a number of shuffled folds or a scikit-learn splitter; each fold costs one fit of a copy of
    `model`. With "prefit", the model's own trees are scored on X and y, which they must not have seen.
    """
    if not isinstance(model, CompactTreeClassifier):
        raise TypeError(f"size_curve takes a CompactTreeClassifier, not {type(model).__name__}.")
    model._check_parameters()
    table = as_table(X)
    labels, weights = as_labels(y, len(table)), as_frequencies(sample_weight, len(table))
    if isinstance(cv, str) and cv == "prefit":
        correct, tested = _correct_weights(model, table, labels, weights), weights.sum()
    else:
        splitter = StratifiedKFold(cv, shuffle=True, random_state=0) if isinstance(cv, int) else check_cv(cv)
        control = replace(checked_control(model.control), checkpoint=None)
        correct, tested = np.zeros(model.max_leaves), 0.0
        for train, test in splitter.split(table, pd.factorize(labels, sort=True)[0]):
            copy = clone(model).set_params(control=control)
            if (
                copy.fit(_safe_indexing(table, train), labels[train], weights[train]).stopped_by_
                == "interrupt"
            ):
                raise KeyboardInterrupt
            correct += _correct_weights(copy, _safe_indexing(table, test), labels[test], weights[test])
            tested += weights[test].sum()
    accuracy = np.minimum(correct / tested, 1)
    error = np.sqrt(accuracy * (1 - accuracy) / min(tested, weights.sum()))
    return pd.DataFrame(
        {"leaves": np.arange(1, model.max_leaves + 1), "accuracy": accuracy, "standard_error": error}
    )


def _correct_weights(
    model: CompactTreeClassifier, X: Any, labels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    sizes = range(1, model.max_leaves + 1)
    return np.array([weights[model.with_leaves(size).predict(X) == labels].sum() for size in sizes])

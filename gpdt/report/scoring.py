"""Cross-validation of our methods and scikit-learn's on the same folds."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import gpdt
from gpdt.export.wording import count_of
from gpdt.problem.training import prepare

MAJORITY = "majority class"
FOREST_ROWS = 20_000  # for each tree, which bounds a forest's time and memory on large data

Folds = list[tuple[np.ndarray, np.ndarray]]


class Score(NamedTuple):
    accuracy: float
    error: float  # the standard error of a share of this many rows
    size: str  # the mean number of leaves; empty for a method without any
    predictions: np.ndarray  # of each row, by the model that did not see it
    curve: pd.DataFrame | None  # accuracy against leaves

    def __str__(self) -> str:
        return f"{self.accuracy:.1%} ± {100 * self.error:.1f}"


class Baseline(BaseEstimator):
    """A scikit-learn classifier on the features that our own methods see."""

    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier

    def fit(self, X: pd.DataFrame, y: pd.Series) -> Self:
        training = prepare(X, y)
        self.encoder_, self.scale_ = training.encoder, training.scale
        # A fold can hold a single class, which logistic regression refuses.
        classifier = self.classifier if y.nunique() > 1 else DummyClassifier()
        self.fitted_ = clone(classifier).fit(self._encode(X), y)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.fitted_.predict(self._encode(X))

    def get_n_leaves(self) -> int:
        trees = getattr(self.fitted_, "estimators_", [self.fitted_])
        return sum(tree.get_n_leaves() for tree in trees if hasattr(tree, "tree_"))

    def _encode(self, X: pd.DataFrame) -> np.ndarray:
        return self.scale_.transform(self.encoder_.transform(X))


def baselines(max_leaves: int, n_rows: int, seed: int) -> dict[str, Any]:
    sample = FOREST_ROWS if n_rows > 2 * FOREST_ROWS else None
    classifiers = {
        f"CART, at most {max_leaves} leaves": DecisionTreeClassifier(
            max_leaf_nodes=max_leaves, random_state=seed
        ),
        "logistic regression": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        "random forest": RandomForestClassifier(max_samples=sample, random_state=seed),
    }
    return {name: Baseline(classifier) for name, classifier in classifiers.items()}


def make_folds(y: pd.Series, n_folds: int, seed: int) -> Folds:
    """Stratified folds, fewer than asked where no class has that many rows."""
    n_folds = min(n_folds, y.value_counts().max())
    if n_folds < 2:
        return []
    with warnings.catch_warnings(action="ignore"):  # a class may be too small to be in every fold
        return list(StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(y, pd.factorize(y)[0]))


def cross_validate(
    methods: Mapping[str, Any], X: pd.DataFrame, y: pd.Series, folds: Folds, on_fit: Callable[[], Any]
) -> dict[str, Score]:
    """The score of each method and, last, that of always answering the commonest class."""
    scores = {name: _score(method, X, y, folds, on_fit) for name, method in methods.items()}
    return scores | {MAJORITY: _score(Baseline(DummyClassifier()), X.iloc[:, :1], y, folds, lambda: None)}


def _score(method: Any, X: pd.DataFrame, y: pd.Series, folds: Folds, on_fit: Callable[[], Any]) -> Score:
    predictions, leaves, curves = y.to_numpy().copy(), [], []
    for train, test in folds:
        with warnings.catch_warnings(
            action="ignore"
        ):  # a fold's remarks are about no model that the user gets
            model = clone(method).fit(X.iloc[train], y.iloc[train])
        if was_interrupted(model):
            raise KeyboardInterrupt
        predictions[test] = model.predict(X.iloc[test])
        leaves.append(model.get_n_leaves())
        if hasattr(model, "smaller_trees_"):  # its smaller trees are scored too, at no further fit
            curves.append(gpdt.size_curve(model, X.iloc[test], y.iloc[test], cv="prefit"))
        on_fit()
    curve = None
    if curves:
        shares = np.average([each["accuracy"] for each in curves], 0, [len(test) for _, test in folds])
        curve = curves[0].assign(accuracy=shares, standard_error=_standard_error(shares, len(y)))
    accuracy = float(np.mean(predictions == y.to_numpy()))
    size = count_of(round(np.mean(leaves)), "leaf", "leaves") if all(leaves) else ""
    return Score(accuracy, _standard_error(accuracy, len(y)), size, predictions, curve)


def was_interrupted(model: Any) -> bool:
    """An evolving fit takes Ctrl-C as "keep the best tree so far", and returns as usual."""
    return getattr(model, "stopped_by_", None) == "interrupt"


def _standard_error(share: Any, n_rows: int) -> Any:
    return np.sqrt(np.maximum(share * (1 - share), 0) / n_rows)

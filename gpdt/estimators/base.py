"""What all four estimators share: everything but learning the tree."""

from __future__ import annotations

import gc
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from gpdt.checks import draw_seed
from gpdt.data.inputs import as_table
from gpdt.data.training import Training, prepare
from gpdt.estimators.state import get_state, set_state
from gpdt.interrupts import safe_interrupts
from gpdt.trees.importance import column_importances
from gpdt.trees.rounding import in_user_units
from gpdt.trees.tree import Tree

LARGE_CELLS = 1_000_000


def presented(tree: Tree, training: Training) -> dict[str, Any]:
    """A learner's tree as a model holds it: in the user's units, and with its importances."""
    shown = in_user_units(tree, training)
    return {"tree": shown, "importances": column_importances(tree, training, shown)}


class TreeClassifier(ClassifierMixin, BaseEstimator):
    """Encodes the table, has `_learn` find a tree, and keeps that tree in the user's units."""

    categorical: Any
    class_weight: Any

    @safe_interrupts()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn a tree. X may have gaps and categorical columns; `sample_weight` holds frequencies."""
        before = dict(vars(self))
        try:
            self._check_parameters()
            seed = draw_seed(getattr(self, "random_state", 0))
            table = as_table(X)
            training = prepare(table, y, sample_weight, self.class_weight, self.categorical)
            validate_data(self, table, skip_check_array=True)
            tree = self._learn(training, seed)
            if training.data.X.size >= LARGE_CELLS:
                gc.collect()  # a toolbox and its aliases are a cycle, which would hold its rows for many fits
            self.classes_, self.encoder_ = training.classes, training.encoder
            self.target_name_ = name if isinstance(name := getattr(y, "name", None), str) else None
            self._hold(presented(tree, training))
        except BaseException:  # a failed fit must not leave half of one model and half of another
            self.__dict__ = before
            raise
        return self

    def apply(self, X: Any) -> np.ndarray:
        """The leaf of `tree_` that each row reaches."""
        encoded = self._encode(X)
        return self.tree_.apply(encoded)

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row."""
        leaves = self.apply(X)
        return self.classes_[self.tree_.labels].take(leaves)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, in the order of `classes_`."""
        leaves = self.apply(X)
        return self.tree_.probabilities.take(leaves, axis=0)

    def get_n_leaves(self) -> int:
        check_is_fitted(self)
        return self.tree_.n_leaves

    def get_depth(self) -> int:
        check_is_fitted(self)
        return self.tree_.depth

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return get_state(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        set_state(self, state)

    def _repr_html_inner(self) -> str:
        """A notebook shows a fitted classifier as its tree, and any other as scikit-learn's diagram."""
        if not hasattr(self, "tree_"):
            return super()._repr_html_inner()
        from gpdt.plots.tree import tree_as_html  # late, so that a fit does not pay for matplotlib

        return tree_as_html(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return {"text/plain": repr(self)} | (
            {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {}
        )

    def _check_parameters(self) -> None:
        """Raise ValueError, naming the parameter, before any work is done."""

    def _learn(self, training: Training, seed: int) -> Tree:
        """A tree over `training.data`, with its probabilities."""
        raise NotImplementedError

    def _hold(self, entry: dict[str, Any]) -> None:
        self.tree_: Tree = entry["tree"]
        self.feature_importances_: np.ndarray = entry["importances"]

    def _encode(self, X: Any) -> np.ndarray:
        """The features that `tree_` reads, in the user's units."""
        check_is_fitted(self)
        table = as_table(X)
        validate_data(self, table, reset=False, skip_check_array=True)
        used = self.tree_.features
        return self.encoder_.transform(table, np.unique(used[used >= 0]))

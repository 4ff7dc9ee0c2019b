"""What exports and plots need of a fitted estimator."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from gpdt.problem.encoding import Encoder
from gpdt.problem.features import Column, Feature
from gpdt.trees.tree import Tree


@dataclass(frozen=True)
class Model:
    tree: Tree
    encoder: Encoder
    classes: list[Any]
    target: str | None

    @classmethod
    def of(cls, estimator: Any) -> Model:
        if isinstance(estimator, BaseEstimator):
            check_is_fitted(estimator)
        if not hasattr(estimator, "encoder_"):
            raise TypeError(
                f"Expected a fitted gpdt classifier, not {type(estimator).__name__}."
                " Of a Pipeline pass the last step, and of a search its best_estimator_."
            )
        # Dates have no plain value that every export can write.
        labels = (
            list(estimator.classes_) if estimator.classes_.dtype.kind in "mM" else estimator.classes_.tolist()
        )
        classes = [label if isinstance(label, str | int | float) else str(label) for label in labels]
        return cls(estimator.tree_, estimator.encoder_, classes, estimator.target_name_)

    def terms(self, node: int) -> list[tuple[Feature, float]]:
        return [(self.encoder.features[feature], weight) for feature, weight in self.tree.terms(node)]

    def threshold(self, node: int) -> float:
        """A row goes right where the sum of the terms exceeds this."""
        return 0.0 - float(self.tree.bias[node])

    def column(self, feature: Feature) -> Column:
        return self.encoder.columns[feature.column]

    def label(self, node: int) -> Any:
        return self.classes[self.tree.probabilities[node].argmax()]

    def children(self, node: int) -> list[tuple[int, bool]]:
        """Each child, and whether it is the right one."""
        if self.tree.left[node] < 0:
            return []
        return [(int(self.tree.left[node]), False), (int(self.tree.right[node]), True)]

    @cached_property
    def feature_numbers(self) -> list[int]:
        """Of the features that the tree reads."""
        return np.unique(self.tree.features[self.tree.features >= 0]).tolist()

    @cached_property
    def features(self) -> list[Feature]:
        return [self.encoder.features[number] for number in self.feature_numbers]

    @property
    def leaves(self) -> list[int]:
        return np.flatnonzero(self.tree.is_leaf).tolist()

    @cached_property
    def rule_numbers(self) -> np.ndarray:
        """The number of each leaf's rule, counted from 1."""
        return np.cumsum(self.tree.is_leaf)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of leaves under each node."""
        sizes = np.ones(self.tree.n_nodes, np.int64)
        for node in self.tree.splits[::-1]:
            sizes[node] = sizes[self.tree.left[node]] + sizes[self.tree.right[node]]
        return sizes

    def path(self, leaf: int) -> list[tuple[int, bool]]:
        """The splits from the root to a leaf, and whether the way goes right at each."""
        steps = []
        while leaf:
            steps.append(self._parents[leaf])
            leaf = steps[-1][0]
        return steps[::-1]

    @cached_property
    def _parents(self) -> dict[int, tuple[int, bool]]:
        return {child: (node, right) for node in self.tree.splits for child, right in self.children(node)}

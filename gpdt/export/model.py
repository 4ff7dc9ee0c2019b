"""The one description of a fitted tree from which all rules, exports and pictures are made."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from gpdt.export.conditions import Condition, Range, Terms, given, merged, sides
from gpdt.problem.dataset import Dataset
from gpdt.problem.encoding import Encoder
from gpdt.problem.features import Column, Feature
from gpdt.problem.inputs import as_frequencies, as_targets
from gpdt.trees.linear import LinearLeaf
from gpdt.trees.tree import Tree


@dataclass(frozen=True)
class Model:
    tree: Tree
    encoder: Encoder
    classes: list[Any]  # empty for a regressor
    target: str | None
    has_class_weights: bool = False

    @classmethod
    def of(cls, estimator: Any) -> Model:
        if isinstance(estimator, BaseEstimator):
            check_is_fitted(estimator)
        if not hasattr(estimator, "encoder_"):
            raise TypeError(
                f"Expected a fitted gpdt model, not {type(estimator).__name__}. Of a Pipeline pass the last"
                " step, of a search its best_estimator_, and of a result of evolve its to_model()."
            )
        found = getattr(estimator, "classes_", np.empty(0))
        # Dates have no plain value that every export can write.
        labels = list(found) if found.dtype.kind in "mM" else found.tolist()
        classes = [label if isinstance(label, str | int | float) else str(label) for label in labels]
        is_weighted = getattr(estimator, "class_weight", None) is not None
        return cls(estimator.tree_, estimator.encoder_, classes, estimator.target_name_, is_weighted)

    # Nodes

    def children(self, node: int) -> list[int]:
        """The left and the right child, or none."""
        return [int(self.tree.left[node]), int(self.tree.right[node])] if self.tree.left[node] >= 0 else []

    @property
    def leaves(self) -> list[int]:
        return np.flatnonzero(self.tree.is_leaf).tolist()

    @cached_property
    def rule_numbers(self) -> np.ndarray:
        """For each node that is a leaf, the number of its rule, counted from 1."""
        return np.cumsum(self.tree.is_leaf)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of leaves under each node."""
        return self.tree.summed_up(self.tree.is_leaf.astype(np.int64))

    @cached_property
    def parents(self) -> dict[int, int]:
        return {child: node for node in self.tree.splits.tolist() for child in self.children(node)}

    def path(self, node: int) -> list[int]:
        """The nodes on the way from the root to this one, without the root."""
        steps = []
        while node:
            steps.append(node)
            node = self.parents[node]
        return steps[::-1]

    # Splits

    def terms(self, node: int) -> Terms:
        return tuple((self.encoder.features[feature], weight) for feature, weight in self.tree.terms(node))

    @cached_property
    def branches(self) -> dict[int, Condition]:
        """For each node but the root, what is true of those of its parent's rows that go there."""
        return {node: given(side, self.rules[self.parents[node]]) for node, side in self._sides.items()}

    @cached_property
    def rules(self) -> dict[int, list[Condition]]:
        """For each node, the merged conditions on the way to it."""
        rules: dict[int, list[Condition]] = {0: []}
        for node, side in self._sides.items():
            rules[node] = merged([*rules[self.parents[node]], side])
        return rules

    @cached_property
    def _sides(self) -> dict[int, Condition]:
        found: dict[int, Condition] = {}
        for node in self.tree.splits.tolist():
            found.update(zip(self.children(node), sides(self.tree.question(node), self.encoder), strict=True))
        return found

    # Leaves

    @cached_property
    def labels(self) -> np.ndarray:
        return self.tree.labels

    def label(self, node: int) -> Any:
        """The class that a node predicts. Under a linear model, that of its mean probabilities."""
        return self.classes[self.labels[node]]

    def shown_class(self, node: int) -> int:
        """The class whose probability is shown: the last of two, and among more the predicted one."""
        return 1 if len(self.classes) == 2 else int(self.labels[node])

    def linear(self, node: int) -> LinearLeaf | None:
        return self.tree.linear[node] if self.tree.linear else None

    # Columns

    def column(self, feature: Feature) -> Column:
        return self.encoder.all_columns[feature.column]

    @cached_property
    def feature_numbers(self) -> list[int]:
        """Of the features that the splits and the leaves read."""
        return self.tree.used_features.tolist()

    @cached_property
    def features(self) -> list[Feature]:
        return [self.encoder.features[number] for number in self.feature_numbers]

    @cached_property
    def used_columns(self) -> list[int]:
        """The places of the table's columns that the tree reads, also through derived ones."""
        return sorted({column for feature in self.features for column in self.encoder.sources(feature)})

    def names_missing(self, place: int) -> bool:
        """Whether the conditions on a column say where its missing values go, or leave that to a note."""
        column = self.encoder.all_columns[place]
        return Feature(place, "missing") in self.encoder.numbers or (column.is_flag and column.median == 0.5)

    def is_either_or(self, place: int) -> bool:
        """Whether a column has two categories, and all else counts as the commoner."""
        is_asked_more = any(feature.column == place for feature in self.encoder.added)
        return self.encoder.all_columns[place].otherwise is not None and not is_asked_more

    @cached_property
    def imputed(self) -> set[int]:
        """The columns whose median some split is read with."""
        return {
            feature.column
            for side in self._sides.values()
            if isinstance(side, Range)
            for feature, _ in side.terms
            if feature.kind == "number"
            and not (feature.column in side.missing and self.names_missing(feature.column))
        }


def encoded_rows(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> Dataset:
    """Labelled rows in the features and the class numbers of a fitted model."""
    encoded = estimator._encode(X)
    weights = as_frequencies(sample_weight, len(encoded))
    classes = getattr(estimator, "classes_", np.empty(0))
    return Dataset(encoded, as_targets(y, len(encoded), classes), weights, len(classes))

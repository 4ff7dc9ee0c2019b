"""Starting a population from trees that were fitted before."""

import warnings
import zlib
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_is_fitted

from gpdt.estimators.base import TreeClassifier
from gpdt.gp.toolbox import Toolbox
from gpdt.loop.individual import Individual
from gpdt.problem.features import Feature
from gpdt.trees.tree import Tree


def seed_with(*models: Any) -> Callable[[Toolbox], None]:
    """A `configure` function that puts these fitted trees in the first generation, beside random ones.

    Each is a scikit-learn `DecisionTreeClassifier`, or a gpdt model such as `gpdt.load` returns.
    """
    for model in models:
        if not isinstance(model, DecisionTreeClassifier | TreeClassifier):
            kind = type(model).__name__
            raise TypeError(f"seed_with takes a DecisionTreeClassifier or a gpdt model, not {kind}.")
        check_is_fitted(model)
    return partial(_plant, models)


def _plant(models: Sequence[Any], toolbox: Toolbox) -> None:
    trees = [_within_depth(_translated(model, toolbox), toolbox.pset.shape.max_depth) for model in models]
    seeds = [toolbox.from_tree(tree) for tree in trees]
    toolbox.register("population", _SeededPopulation(seeds, toolbox.population))


class _SeededPopulation:
    def __init__(self, seeds: list[Individual], fill: Callable[..., Any]) -> None:
        self.seeds, self.fill = seeds, fill
        self.description = f"seeds {zlib.crc32(' '.join(map(str, seeds)).encode()):x}"  # for checkpoints

    def __call__(self, n: int) -> list[Individual]:
        n_random = n - len(self.seeds)
        return [*deepcopy(self.seeds), *(self.fill(n=n_random) if n_random > 0 else [])][:n]


def _translated(model: Any, toolbox: Toolbox) -> Tree:
    """The model's tree over the toolbox's features, units and classes."""
    if isinstance(model, DecisionTreeClassifier):
        tree = _from_scikit_learn(model)
        columns = range(model.n_features_in_)
        features = [Feature(at, "number") for at in columns] + [Feature(at, "missing") for at in columns]
    else:
        tree, features = model.tree_, list(model.encoder_.features)
    indices, weights, bias = np.full_like(tree.features, -1), np.zeros_like(tree.weights), tree.bias.copy()
    for node in tree.splits:
        for place, (index, weight) in enumerate(tree.terms(node)):
            feature = features[index]._replace(column=_column(model, features[index].column, toolbox))
            indices[node, place], slope, offset = _in_toolbox_units(feature, toolbox)
            weights[node, place] = weight * slope
            bias[node] += weight * offset
    largest = np.abs(weights).max(axis=1)
    largest[largest == 0] = 1
    return replace(
        tree,
        features=indices,
        weights=weights / largest[:, None],
        bias=bias / largest,
        probabilities=tree.probabilities @ _class_matches(model, toolbox),
    )


def _from_scikit_learn(model: DecisionTreeClassifier) -> Tree:
    """Its features are the columns, and then the indicators of their gaps."""
    if model.n_outputs_ != 1:
        raise ValueError("seed_with takes trees of one target, but this one has several.")
    tree = model.tree_
    is_split, is_of_gaps = tree.children_left >= 0, np.isinf(tree.threshold)
    features = np.where(is_split, tree.feature + is_of_gaps * model.n_features_in_, -1)[:, None]
    bias, shares = np.where(is_of_gaps, -0.5, -tree.threshold) * is_split, tree.value[:, 0]
    return Tree(tree.children_left, tree.children_right, features, features >= 0, bias, shares, shares)


def _column(model: Any, position: int, toolbox: Toolbox) -> int:
    """The toolbox's column for one of the model's: by label if both have labels, else by position."""
    labels = [column.label for column in toolbox.encoder.columns]
    if isinstance(model, TreeClassifier):
        label = model.encoder_.columns[position].label
    else:
        label = model.feature_names_in_[position] if hasattr(model, "feature_names_in_") else None
    if label is not None and None not in labels:
        if label not in labels:
            raise ValueError(f"A seed reads the column {label!r}, which X lacks.")
        return labels.index(label)
    if model.n_features_in_ != len(labels):
        raise ValueError(f"A seed was fitted to {model.n_features_in_} columns, but X has {len(labels)}.")
    return position


def _in_toolbox_units(feature: Feature, toolbox: Toolbox) -> tuple[int, float, float]:
    """(index, slope, offset), such that the feature is slope * toolbox.data.X[:, index] + offset."""
    known, column = toolbox.encoder.features, toolbox.encoder.columns[feature.column]
    if feature.kind == "number" and column.known and all(isinstance(each, bool) for each in column.known):
        feature = Feature(feature.column, "category", True)
    if (feature.kind == "number") != (column.median is not None) and feature.kind != "missing":
        raise ValueError(
            f"The column {column.name!r} holds numbers in one of a seed and X, and not in the other."
        )
    if feature in known:
        index = known.index(feature)
        return index, 2 * toolbox.scale.half_span[index], 2 * toolbox.scale.half_low[index]
    if feature.kind == "category" and feature.category == column.otherwise:
        index, slope, offset = _in_toolbox_units(feature._replace(category=column.categories[0]), toolbox)
        return index, -slope, 1 - offset
    return 0, 0.0, 0.0  # an indicator of what these rows lack


def _class_matches(model: Any, toolbox: Toolbox) -> np.ndarray:
    known = toolbox.classes.tolist()
    if unknown := [label for label in model.classes_.tolist() if label not in known]:
        raise ValueError(f"A seed has the class {unknown[0]!r}, which is not among the classes {known}.")
    return np.array([[label == other for other in known] for label in model.classes_.tolist()], float)


def _within_depth(tree: Tree, max_depth: int) -> Tree:
    if tree.depth > max_depth:
        warnings.warn(f"A seed of depth {tree.depth} is cut at max_depth={max_depth}.", stacklevel=3)
    return tree.collapsed(np.flatnonzero(tree.depths == max_depth))

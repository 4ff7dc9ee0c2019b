"""The rows that the search learns from, laid out for vector instructions."""

from typing import NamedTuple

import numpy as np

from gpdt.compact.sketch import SPLIT, Sketch, subtree_ends
from gpdt.problem.dataset import Dataset
from gpdt.trees.tree import Tree

FARTHEST = 1e9  # in spreads from the centre; squares of it still fit in float32


class Taught(NamedTuple):
    """Made-up rows, the teacher's probabilities for them, and their share of all the weight."""

    X: np.ndarray
    probabilities: np.ndarray
    share: float


class Lessons(NamedTuple):
    """Rows in random order, so that any stretch of them is a sample."""

    columns: np.ndarray  # (features, rows), float32, in standard units
    gains: np.ndarray  # (classes, rows), float32: what each answer earns on each row; all of it totals 1

    @classmethod
    def of(cls, data: Dataset, units: "Units", rng: np.random.Generator, taught: Taught | None) -> "Lessons":
        columns, gains = units.transform(data.X).T, np.zeros((data.n_classes, len(data)), np.float32)
        gains[data.y, np.arange(len(data))] = data.weights / data.weights.sum()
        if taught:
            made_up = (taught.probabilities.T * (taught.share / len(taught.X))).astype(np.float32)
            columns = np.hstack([columns, units.transform(taught.X).T])
            gains = np.hstack([gains * np.float32(1 - taught.share), made_up])
        order = rng.permutation(gains.shape[1])
        return cls(columns.take(order, axis=1), gains.take(order, axis=1))


class Units(NamedTuple):
    """Standard units. One wild value squeezes a [0, 1] feature past what float32 can tell apart."""

    centres: np.ndarray
    spreads: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> "Units":
        centres = np.median(X, axis=0)
        offsets = (np.abs(column - centre) for column, centre in zip(X.T, centres, strict=True))
        spreads = [np.median(offset[offset > 0]) if offset.any() else 1.0 for offset in offsets]
        return cls(centres, np.maximum(spreads, 1e-280))

    def transform(self, X: np.ndarray) -> np.ndarray:
        standard = np.empty(X.shape, np.float32, order="F")
        for feature, column in enumerate(X.T):
            scaled = (column - self.centres[feature]) / self.spreads[feature]
            standard[:, feature] = scaled.clip(-FARTHEST, FARTHEST)
        return standard

    def to_sketch(self, tree: Tree, width: int) -> Sketch:
        order = prefix_order(tree)
        features, coefficients = np.full((len(order), width), -1), np.zeros((len(order), width + 1))
        used, weights = tree.features[order, :width], tree.weights[order, :width]
        features[:, : used.shape[1]] = used
        coefficients[:, : used.shape[1]] = weights * self.spreads[used]
        coefficients[:, -1] = tree.bias[order] + (weights * self.centres[used]).sum(axis=1)
        largest = np.abs(coefficients).max(axis=1, keepdims=True)
        coefficients /= np.where(largest > 0, largest, 1)
        return Sketch(np.where(tree.is_leaf, tree.labels, SPLIT)[order], features, coefficients)

    def to_tree(self, sketch: Sketch, n_classes: int) -> Tree:
        """Its leaves are sure, and count nothing."""
        splits = sketch.splits
        left, right = np.full((2, len(sketch.labels)), -1)
        left[splits], right[splits] = subtree_ends(sketch.labels)[splits + 1], splits + 1
        weights = sketch.coefficients[:, :-1] / self.spreads[sketch.features]
        bias = sketch.coefficients[:, -1] - (weights * self.centres[sketch.features]).sum(axis=1)
        labels = sketch.labels[:, None]
        probabilities = np.where(labels == SPLIT, 1 / n_classes, labels == np.arange(n_classes))
        return Tree(left, right, sketch.features, weights, bias, probabilities, 0 * probabilities)


def prefix_order(tree: Tree) -> np.ndarray:
    """The tree's nodes in the order of its sketch."""
    order, waiting = [], [0]
    left, right = tree.left.tolist(), tree.right.tolist()
    while waiting:
        order.append(node := waiting.pop())
        if left[node] >= 0:
            waiting += [left[node], right[node]]
    return np.array(order)

"""A decision tree with linear splits, as flat arrays."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import ArrayLike

from gpdt.data.dataset import Dataset
from gpdt.trees import routing

Terms = Sequence[tuple[int, float]]


@dataclass(frozen=True, eq=False)
class Tree:
    """Node 0 is the root, and children come after their parent. Nothing changes a tree in place.

    A row goes right where `sum(weights * x[features]) + bias > 0`, and left otherwise.
    Build one by hand with `Tree.leaf` and `Tree.split`.
    """

    left: np.ndarray  # (nodes,); -1 at a leaf
    right: np.ndarray  # (nodes,); -1 at a leaf
    features: np.ndarray  # (nodes, terms); -1 after a split's last term
    weights: np.ndarray  # (nodes, terms)
    bias: np.ndarray  # (nodes,)
    probabilities: np.ndarray  # (nodes, classes); a node answers with its most probable class
    counts: np.ndarray  # (nodes, classes); the weight of the training rows that reach the node

    def __post_init__(self) -> None:
        for field in fields(self):  # one type and layout, so that each kernel compiles once
            dtype = np.int64 if field.name in ("left", "right", "features") else np.float64
            object.__setattr__(self, field.name, np.array(getattr(self, field.name), dtype, order="C"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and all(
            np.array_equal(getattr(self, field.name), getattr(other, field.name)) for field in fields(self)
        )

    def __repr__(self) -> str:
        return f"<Tree of {self.n_leaves} leaves, depth {self.depth}>"

    @classmethod
    def leaf(cls, label: int, n_classes: int) -> Tree:
        none, certain = np.array([-1]), np.array([np.arange(n_classes) == label])
        return cls(none, none, np.array([none]), np.zeros((1, 1)), np.zeros(1), certain, 0 * certain)

    @classmethod
    def split(cls, terms: Terms, bias: float, left: Tree, right: Tree) -> Tree:
        """The tree that asks `terms`, pairs of (feature, weight), and hands on to `left` or `right`."""
        size = 1 + left.n_nodes + right.n_nodes
        width = max(len(terms), left.features.shape[1], right.features.shape[1])
        lefts, rights = np.full(size, 1), np.full(size, 1 + left.n_nodes)
        features, weights = np.full((size, width), -1), np.zeros((size, width))
        for place, (feature, weight) in enumerate(terms):
            features[0, place], weights[0, place] = feature, weight
        for start, part in ((1, left), (1 + left.n_nodes, right)):
            nodes, used = slice(start, start + part.n_nodes), slice(part.features.shape[1])
            lefts[nodes] = np.where(part.is_leaf, -1, part.left + start)
            rights[nodes] = np.where(part.is_leaf, -1, part.right + start)
            features[nodes, used], weights[nodes, used] = part.features, part.weights
        blend = (left.probabilities[0] + right.probabilities[0]) / 2
        probabilities = np.vstack([blend, left.probabilities, right.probabilities])
        counts = np.vstack([left.counts[0] + right.counts[0], left.counts, right.counts])
        return cls(
            lefts, rights, features, weights, np.r_[bias, left.bias, right.bias], probabilities, counts
        )

    @property
    def n_nodes(self) -> int:
        return len(self.left)

    @property
    def n_leaves(self) -> int:
        return int(self.is_leaf.sum())

    @property
    def is_leaf(self) -> np.ndarray:
        return self.left < 0

    @property
    def splits(self) -> np.ndarray:
        """The nodes that are not leaves, each before its children."""
        return np.flatnonzero(self.left >= 0)

    @property
    def labels(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    @property
    def depths(self) -> np.ndarray:
        depths = np.zeros(self.n_nodes, np.int64)
        for node in self.splits:
            depths[[self.left[node], self.right[node]]] = depths[node] + 1
        return depths

    @property
    def depth(self) -> int:
        return int(self.depths.max())

    def terms(self, node: int) -> list[tuple[int, float]]:
        """A split's (feature, weight) pairs."""
        pairs = zip(self.features[node].tolist(), self.weights[node].tolist(), strict=True)
        return [(feature, weight) for feature, weight in pairs if feature >= 0]

    def apply(self, X: ArrayLike) -> np.ndarray:
        """The leaf that each row of encoded features reaches."""
        X = self._checked(X)
        return self._descend(X, np.arange(len(X)), 0)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class number of each row of encoded features."""
        return self.labels[self.apply(X)]

    def accuracy(self, data: Dataset) -> float:
        return float(np.average(self.predict(data.X) == data.y, weights=data.weights))

    def scores(self, node: int, X: ArrayLike, rows: np.ndarray) -> np.ndarray:
        """w·x + bias of one split, for these rows of X."""
        return routing.project(self._checked(X), rows, self.features, self.weights, node) + self.bias[node]

    def partition(self, X: ArrayLike) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each split, parents first, with the rows of X that reach it and their scores."""
        X = self._checked(X)
        waiting = [(0, np.arange(len(X)))]
        while waiting:
            node, rows = waiting.pop()
            if self.left[node] >= 0:
                scores = routing.project(X, rows, self.features, self.weights, node) + self.bias[node]
                yield node, rows, scores
                waiting += [
                    (int(self.right[node]), rows[scores > 0]),
                    (int(self.left[node]), rows[scores <= 0]),
                ]

    def count(self, data: Dataset) -> np.ndarray:
        """The weight of each class at each node."""
        cells = self.apply(data.X) * data.n_classes + data.y
        counts = np.bincount(cells, data.weights, self.n_nodes * data.n_classes).reshape(self.n_nodes, -1)
        for node in self.splits[::-1]:
            counts[node] = counts[self.left[node]] + counts[self.right[node]]
        return counts

    def recounted(self, data: Dataset, *, relabel: bool = False) -> Tree:
        """The same splits, with counts and probabilities from `data`.

        Leaves keep their labels unless `relabel` is set. Splits answer with their majority class.
        """
        counts = self.count(data)
        keeps_label = (self.is_leaf & (not relabel)) | ~counts.any(axis=1)
        labels = np.where(keeps_label, self.labels, counts.argmax(axis=1))
        return replace(self, probabilities=estimate_probabilities(counts, labels), counts=counts)

    def collapsed(self, nodes: Iterable[int]) -> Tree:
        """The tree with these nodes turned into leaves."""
        left, right, nodes = self.left.copy(), self.right.copy(), list(nodes)
        left[nodes] = right[nodes] = -1
        return self.rewired(left, right)

    def rewired(self, left: np.ndarray, right: np.ndarray, root: int = 0) -> Tree:
        """The nodes that `root` reaches through these children, numbered anew in preorder."""
        kept, waiting = [], [root]
        while waiting:
            kept.append(node := waiting.pop())
            if left[node] >= 0:
                waiting += [right[node], left[node]]
        numbers = np.full(self.n_nodes + 1, -1)  # the spare last entry maps -1 to itself
        numbers[kept] = np.arange(len(kept))
        is_split = left[kept] >= 0
        return Tree(
            numbers[left[kept]],
            numbers[right[kept]],
            np.where(is_split[:, None], self.features[kept], -1),
            np.where(is_split[:, None], self.weights[kept], 0),
            np.where(is_split, self.bias[kept], 0),
            self.probabilities[kept],
            self.counts[kept],
        )

    def _descend(self, X: np.ndarray, rows: np.ndarray, start: int) -> np.ndarray:
        """The leaves that these rows reach from a node."""
        children = np.where(self.is_leaf, np.arange(self.n_nodes), [self.left, self.right]).T.copy()
        nodes = np.full(len(rows), start)
        routing.descend(X, rows, children, self.features, self.weights, self.bias, nodes)
        return nodes

    def _checked(self, X: ArrayLike) -> np.ndarray:
        X = np.asarray(X)
        X = (
            X if X.dtype == np.float32 else X.astype(np.float64, copy=False)
        )  # the kernels widen float32 exactly
        if X.ndim != 2 or X.shape[1] <= max(self.features.max(), 0):
            raise ValueError(f"X has shape {X.shape}, but the tree reads feature {self.features.max()}.")
        return X


def estimate_probabilities(counts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each node's class shares, smoothed by one more row spread evenly, with its label as the likeliest."""
    smoothed = counts + 1 / counts.shape[1]
    overruled = np.flatnonzero(smoothed.argmax(axis=1) != labels)
    smoothed[overruled, labels[overruled]] = 1.001 * smoothed[overruled].max(axis=1)
    return smoothed / smoothed.sum(axis=1, keepdims=True)

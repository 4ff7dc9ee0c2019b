"""The search's working form of a tree: nodes in prefix order, so that a subtree is a slice."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpdt.compiled import kernel

SPLIT = -1  # the label of a node that is no leaf


class Line(NamedTuple):
    """A split's test, `weights · x[features] + bias > 0`."""

    features: np.ndarray  # (terms,); -1 after the last term
    coefficients: np.ndarray  # (terms + 1,), with the bias last


class Sketch(NamedTuple):
    """A split is followed by the subtree for the rows that pass its test, then by that for the others."""

    labels: np.ndarray  # (nodes,)
    features: np.ndarray  # (nodes, terms)
    coefficients: np.ndarray  # (nodes, terms + 1)

    @classmethod
    def leaf(cls, label: int, width: int) -> Sketch:
        return cls(np.array([label]), np.full((1, width), -1), np.zeros((1, width + 1)))

    @classmethod
    def split(cls, line: Line, passed: Sketch, failed: Sketch) -> Sketch:
        head = np.array([SPLIT]), line.features[None], line.coefficients[None]
        return cls(*map(np.concatenate, zip(head, passed, failed, strict=True)))

    @property
    def n_leaves(self) -> int:
        return (len(self.labels) + 1) // 2

    @property
    def splits(self) -> np.ndarray:
        return (self.labels == SPLIT).nonzero()[0]

    def line(self, node: int) -> Line:
        return Line(self.features[node], self.coefficients[node])

    def subtree(self, node: int) -> Sketch:
        end = subtree_ends(self.labels)[node]
        return Sketch(*(array[node:end] for array in self))

    def grafted(self, node: int, subtree: Sketch) -> Sketch:
        """The tree with `subtree` in place of all that hangs from `node`."""
        end = subtree_ends(self.labels)[node]
        return Sketch(
            *(np.concatenate((old[:node], new, old[end:])) for old, new in zip(self, subtree, strict=True))
        )

    def with_line(self, node: int, line: Line) -> Sketch:
        features, coefficients = self.features.copy(), self.coefficients.copy()
        features[node], coefficients[node] = line
        return Sketch(self.labels, features, coefficients)


@kernel
def subtree_ends(labels: np.ndarray) -> np.ndarray:
    """Where each node's subtree ends. So a split's second child is `ends[node + 1]`."""
    ends = np.empty(len(labels), np.int64)
    for node in range(len(labels) - 1, -1, -1):
        ends[node] = ends[ends[node + 1]] if labels[node] == SPLIT else node + 1
    return ends

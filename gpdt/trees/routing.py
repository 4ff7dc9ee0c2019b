"""The one expression that sends a row left or right. Every export computes it in the same order."""

import numpy as np

from gpdt.compiled import inlined, kernel, lean_kernel

_BATCH = 256


@inlined
def _weighted_sum(X: np.ndarray, row: int, features: np.ndarray, weights: np.ndarray, node: int) -> float:
    total = 0.0
    for term in range(features.shape[1]):
        if features[node, term] >= 0:
            total += weights[node, term] * X[row, features[node, term]]
    return total


@kernel
def project(
    X: np.ndarray, rows: np.ndarray, features: np.ndarray, weights: np.ndarray, node: int
) -> np.ndarray:
    """w·x of one split, for these rows."""
    sums = np.empty(len(rows))
    for place in range(len(rows)):
        sums[place] = _weighted_sum(X, rows[place], features, weights, node)
    return sums


@lean_kernel
def descend(
    X: np.ndarray,
    rows: np.ndarray,
    children: np.ndarray,
    features: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    nodes: np.ndarray,
) -> None:
    """Move each row's entry in `nodes` down to its leaf. A leaf is its own child.

    A batch of rows goes down a level at a time, so the processor has no branch to guess.
    """
    for start in range(0, len(rows), _BATCH):
        moved = True
        while moved:
            moved = False
            for place in range(start, min(start + _BATCH, len(rows))):
                node = nodes[place]
                goes_right = _weighted_sum(X, rows[place], features, weights, node) + bias[node] > 0
                nodes[place] = children[node, np.int64(goes_right)]
                moved |= nodes[place] != node

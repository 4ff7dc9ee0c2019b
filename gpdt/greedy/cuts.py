"""The cut of most information gain along each feature, in float64."""

import math
from typing import NamedTuple

import numpy as np

from gpdt.compiled import kernel, lean_kernel

TIE = 1e-9  # bits; gains that differ by less differ only by rounding, and the first of them wins


class Cuts(NamedTuple):
    """The best cut along each feature."""

    gains: np.ndarray  # in bits a row; -inf where the feature has no cut
    n_below: np.ndarray  # the rows below the cut
    weight_below: np.ndarray
    n_candidates: np.ndarray  # the cuts that it was chosen from


@lean_kernel
def _xlogx(weight: float) -> float:
    return weight * math.log2(weight) if weight > 0 else 0.0


@kernel
def best_cuts(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray, orders: np.ndarray, totals: np.ndarray, least: float
) -> Cuts:
    """Sweep each feature's sorted rows, `orders[feature]`, for a cut with a weight of `least` on each side.

    The entropy of n rows is n log n - Σ n_i log n_i bits. A row that crosses the cut changes only its own
    class's terms, so the number of classes costs nothing.
    """
    n_features, n_rows = orders.shape
    cuts = Cuts(
        np.full(n_features, -np.inf),
        np.zeros(n_features, np.int64),
        np.zeros(n_features),
        np.zeros(n_features),
    )
    total, below, terms = totals.sum(), np.empty_like(totals), np.empty_like(totals)
    for feature in range(n_features):
        for label in range(len(totals)):
            below[label], terms[label] = 0.0, _xlogx(totals[label])
        weight_below = change = 0.0
        for place in range(1, n_rows):
            row, label = orders[feature, place - 1], y[orders[feature, place - 1]]
            below[label] += weights[row]
            weight_below += weights[row]
            term = _xlogx(below[label]) + _xlogx(totals[label] - below[label])
            change += term - terms[label]
            terms[label] = term
            is_narrow = min(weight_below, total - weight_below) < least - TIE * total
            if is_narrow or X[row, feature] == X[orders[feature, place], feature]:
                continue
            cuts.n_candidates[feature] += 1
            gain = (_xlogx(total) - _xlogx(weight_below) - _xlogx(total - weight_below) + change) / total
            if gain > cuts.gains[feature] + TIE:
                cuts.gains[feature], cuts.n_below[feature] = gain, place
                cuts.weight_below[feature] = weight_below
    return cuts


def first_best(scores: np.ndarray) -> int | None:
    """The feature of the highest score, or None if all are -inf."""
    best = scores.max()
    return int(np.argmax(scores >= best - TIE)) if best > -np.inf else None

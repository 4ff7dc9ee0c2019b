"""One grower, and the two rules by which it picks a split: information gain, and C4.5's."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import entr

from gpdt.greedy.cuts import TIE, Cuts, best_cuts, first_best
from gpdt.problem.dataset import Dataset
from gpdt.trees.tree import Tree, estimate_probabilities


def grow_full(data: Dataset) -> Tree:
    """Split by information gain until each leaf has one class, or rows that no feature tells apart."""
    return _grow(data, least_side=lambda total: 0.0, score=lambda cuts, total: cuts.gains)


def grow_c45(data: Dataset) -> Tree:
    """C4.5's tree before pruning. A side needs a tenth of the average class there, within 2 to 25 rows."""
    return _grow(data, lambda total: min(max(total / data.n_classes / 10, 2.0), 25.0), _gain_ratios)


def _gain_ratios(cuts: Cuts, total: float) -> np.ndarray:
    """Gain over the entropy of the split itself, for the features of at least average gain."""
    gains = cuts.gains - np.log2(np.maximum(cuts.n_candidates, 1)) / total  # the price of naming the cut
    useful = gains > TIE
    ratios = np.full(len(gains), -np.inf)
    if useful.any():
        useful &= gains >= gains[useful].mean() - 1e-3
        share = cuts.weight_below[useful] / total
        ratios[useful] = gains[useful] / (entr(share) + entr(1 - share))
    return ratios


def _grow(
    data: Dataset, least_side: Callable[[float], float], score: Callable[[Cuts, float], np.ndarray]
) -> Tree:
    """Each feature is sorted once, and a split hands every order on to its children."""
    counts = [data.class_totals()]
    splits: dict[int, tuple[int, int, float]] = {}  # node: its left child, feature and threshold
    is_above = np.zeros(len(data), bool)
    waiting = [(0, np.argsort(data.X.T, axis=1, kind="stable"))]
    while waiting:
        node, orders = waiting.pop()
        if np.count_nonzero(counts[node]) < 2:
            continue
        total = counts[node].sum()
        cuts = best_cuts(data.X, data.y, data.weights, orders, counts[node], least_side(total))
        if (feature := first_best(score(cuts, total))) is None:
            continue
        below, above = np.split(orders[feature], [cuts.n_below[feature]])
        splits[node] = len(counts), feature, _between(data.X[below[-1], feature], data.X[above[0], feature])
        is_above[below], is_above[above] = False, True
        sides = is_above[orders]
        for rows, side in ((below, ~sides), (above, sides)):
            waiting.append((len(counts), orders[side].reshape(len(orders), -1)))
            counts.append(np.bincount(data.y[rows], data.weights[rows], data.n_classes))
    return _as_tree(splits, np.array(counts))


def _between(low: float, high: float) -> float:
    """A hair above halfway, so that another row that lies halfway goes left however it was rounded."""
    return min(low + (high - low) * (0.5 + 1e-9), math.nextafter(high, low))


def _as_tree(splits: dict[int, tuple[int, int, float]], counts: np.ndarray) -> Tree:
    left, features, bias = np.full(len(counts), -1), np.full((len(counts), 1), -1), np.zeros(len(counts))
    for node, (child, feature, threshold) in splits.items():
        left[node], features[node], bias[node] = child, feature, -threshold
    probabilities = estimate_probabilities(counts, counts.argmax(axis=1))
    return Tree(left, np.where(left < 0, -1, left + 1), features, features >= 0, bias, probabilities, counts)

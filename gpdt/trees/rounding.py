"""The last step of a fit: splits in the user's units, with as few digits as the rows allow."""

import math
from dataclasses import replace

import numpy as np

from gpdt.data.training import Training
from gpdt.trees import routing
from gpdt.trees.simplify import drop_unreached
from gpdt.trees.tree import Tree

KEPT_MARGIN = 0.9  # of the clearance on each side of a line
WEIGHT_TOLERANCE = 0.02  # few rows may leave room to turn a line, but new rows would notice
FULL_DIGITS = 17


def in_user_units(tree: Tree, training: Training) -> Tree:
    """The tree over unscaled features, with counts of real rows. No training row changes its leaf.

    Each split starts with its strongest numeric term, at a weight of 1 where the magnitudes allow.
    """
    tree = drop_unreached(tree, training.data)
    left, right, bias = tree.left.copy(), tree.right.copy(), tree.bias.copy()
    features, weights = np.full_like(tree.features, -1), np.zeros_like(tree.weights)
    is_number = [feature.kind == "number" for feature in training.encoder.features]
    for node, rows, scores in tree.partition(training.data.X):
        terms = sorted(tree.terms(node), key=lambda term: (not is_number[term[0]], -abs(term[1])))
        used, scaled = np.array([term[0] for term in terms]), np.array([term[1] for term in terms])
        goes_right = scores > 0
        if scaled[0] < 0:
            scaled, goes_right = -scaled, ~goes_right
            left[node], right[node] = right[node], left[node]
        distances = np.abs(scores) / math.hypot(*scaled)
        sides = (rows[~goes_right], rows[goes_right])
        clearances = (distances[~goes_right].min(), distances[goes_right].min())
        short, threshold = _short_line(used, scaled, sides, clearances, training)
        features[node, : len(used)], weights[node, : len(used)], bias[node] = used, short, 0.0 - threshold
    tree = replace(tree, features=features, weights=weights, bias=bias).rewired(left, right)
    return replace(tree, counts=tree.count(training.real))


def _short_line(
    used: np.ndarray,
    scaled: np.ndarray,
    sides: tuple[np.ndarray, np.ndarray],
    clearances: tuple[float, float],
    training: Training,
) -> tuple[np.ndarray, float]:
    """The weights and the threshold of fewest digits that keep both sides' rows and clearances."""
    half_spans = training.scale.half_span[used]
    exact = _unscaled(scaled, half_spans)
    for digits in range(1, FULL_DIGITS + 1):
        weights = np.array([_rounded(weight, digits) for weight in exact])
        if not np.allclose(weights, exact, rtol=WEIGHT_TOLERANCE, atol=0):
            continue
        below, above = (
            routing.project(training.real.X, rows, used[None], weights[None], 0) for rows in sides
        )
        low, high = float(below.max()), float(above.min())
        kept = math.hypot(*(weights * half_spans)) * KEPT_MARGIN
        least, most = low + kept * clearances[0] * 2, high - kept * clearances[1] * 2
        if least <= most and least < high:
            return weights, shortest_between(least, min(most, math.nextafter(high, -math.inf)))
    return weights, low  # the gap is as narrow as float64 itself


def _unscaled(scaled: np.ndarray, half_spans: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        weights = scaled / scaled[0] * (half_spans[0] / half_spans)
        is_representable = np.all((np.abs(weights) > 1e-300) & (np.abs(weights) * half_spans < 1e300))
    return weights if is_representable or len(scaled) == 1 else scaled / np.abs(scaled).max() / half_spans / 2


def shortest_between(least: float, most: float) -> float:
    """The number of fewest significant digits in [least, most], nearest to the middle."""
    middle = least / 2 + most / 2
    candidates = (0.0, *(_rounded(middle, digits) for digits in range(1, FULL_DIGITS + 1)))
    return next((number for number in candidates if least <= number <= most), least)


def _rounded(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")

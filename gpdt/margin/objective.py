"""The size of one split's margin: Eq. 6 to 9 of the margin paper."""

from typing import NamedTuple

import numpy as np

from gpdt.compiled import inlined, int64, lean_kernel, uint64
from gpdt.margin.discriminants import Rows

# Eq. 8 divides by a deviation that is 0 for the very line it seeks. A small epsilon would prize centring
# over clearance.
EPSILON = 0.1
LEFT, RIGHT = 0, 1


class Scratch(NamedTuple):
    scores: np.ndarray  # y(x) of each row
    nearest: np.ndarray  # (classes, sides): the correct row nearest to the line, or -1
    penalties: np.ndarray  # each class's sum of Eq. 9, times ‖w‖
    candidates: np.ndarray

    @classmethod
    def of(cls, rows: Rows) -> "Scratch":
        n_rows, n_classes = len(rows.weights), len(rows.class_totals)
        return cls(
            np.empty(n_rows),
            np.empty((n_classes, 2), np.int64),
            np.empty(n_classes),
            np.empty(n_rows, np.int64),
        )


@inlined
def equation_8(cpd_a: float, cpd_b: float, sv_a: float, sv_b: float, mean_penalty: float) -> float:
    """f = μ_cpd / σ_cpd + sv_A + sv_B - Σ penalty / N."""
    mean, deviation = (cpd_a + cpd_b) / 2, abs(cpd_a - cpd_b) / 2
    return mean / (deviation + EPSILON) + sv_a + sv_b - mean_penalty


@lean_kernel
def score_rows(line: np.ndarray, rows: Rows, scores: np.ndarray) -> None:
    """y(x) = w·x + w0, summed in the order in which the tree sums it."""
    for row in range(len(scores)):
        scores[row] = line[0] * rows.points[0, row]
    for term in range(1, len(rows.points)):
        for row in range(len(scores)):
            scores[row] += line[term] * rows.points[term, row]
    for row in range(len(scores)):
        scores[row] += line[-1]


@lean_kernel
def split_margin(
    line: np.ndarray, rows: Rows, scratch: Scratch, closest: np.ndarray, is_stale: bool
) -> float:
    """The mean of Eq. 8 over the split's class pairs, or NaN if none has correct rows on both sides.

    `scratch.scores` must be those of the line. `closest` holds each class pair's closest two rows, and is
    searched again if it `is_stale`, which it is once a row has changed sides.
    """
    norm = 0.0
    for term in range(len(rows.points)):
        norm += line[term] ** 2
    norm = np.sqrt(norm)  # Eq. 6: a row's distance is |y(x)| / ‖w‖
    _find_support_vectors(rows, scratch)
    scores, total, n_pairs = scratch.scores, 0.0, 0
    for pair in range(len(rows.pairs)):
        a, b = rows.pairs[pair, 0], rows.pairs[pair, 1]
        if scratch.nearest[a, LEFT] < 0 or scratch.nearest[b, RIGHT] < 0:
            continue
        if is_stale:
            _find_closest(rows, scratch, norm, pair, closest)
        cpd_a, cpd_b = -scores[closest[pair, LEFT]] / norm, scores[closest[pair, RIGHT]] / norm
        sv_a, sv_b = -scores[scratch.nearest[a, LEFT]] / norm, scores[scratch.nearest[b, RIGHT]] / norm
        penalty = (scratch.penalties[a] + scratch.penalties[b]) / norm
        total += equation_8(cpd_a, cpd_b, sv_a, sv_b, penalty / (rows.class_totals[a] + rows.class_totals[b]))
        n_pairs += 1
    return total / n_pairs if n_pairs else np.nan


@inlined
def _find_support_vectors(rows: Rows, scratch: Scratch) -> None:
    """Each class's support vectors, and its penalties (Eq. 9): the distances of its misclassified rows."""
    for label in range(len(rows.class_totals)):
        left, right, left_score, right_score, penalty = -1, -1, -np.inf, np.inf, 0.0
        for row in range(uint64(rows.class_starts[label]), uint64(rows.class_starts[label + 1])):
            score = scratch.scores[row]
            on_left = (score <= 0) & rows.correct_if_left[row]
            on_right = (score > 0) & rows.correct_if_right[row]
            penalty += rows.weights[row] * abs(score) * (not (on_left | on_right))
            if on_left & (score > left_score):
                left, left_score = int64(row), score
            if on_right & (score < right_score):
                right, right_score = int64(row), score
        scratch.nearest[label, LEFT], scratch.nearest[label, RIGHT] = left, right
        scratch.penalties[label] = penalty


@inlined
def _find_closest(rows: Rows, scratch: Scratch, norm: float, pair: int, closest: np.ndarray) -> None:
    """The closest two of the correct A rows on the left and the correct B rows on the right.

    Two rows are at least as far apart as their distances to the line add up to, and as their places along
    it. So a sweep along the line need only meet the few rows near it.
    """
    a, b, scores = rows.pairs[pair, 0], rows.pairs[pair, 1], scratch.scores
    support_a, support_b = scratch.nearest[a, LEFT], scratch.nearest[b, RIGHT]
    best_a, best_b = closest[pair, LEFT], closest[pair, RIGHT]
    if best_a < 0 or scores[best_a] > 0 or scores[best_b] <= 0:
        best_a, best_b = support_a, support_b
    best = _distance(rows, best_a, best_b)
    n_candidates = 0
    for row in range(rows.class_starts[b], rows.class_starts[b + 1]):
        scratch.candidates[n_candidates] = row
        is_near = scores[row] - scores[support_a] < best * norm
        n_candidates += rows.correct_if_right[row] & (scores[row] > 0) & is_near
    first = 0
    for row in range(rows.class_starts[a], rows.class_starts[a + 1]):
        is_near = scores[support_b] - scores[row] < best * norm
        if not (rows.correct_if_left[row] & (scores[row] <= 0) & is_near):
            continue
        while first < n_candidates and rows.along[scratch.candidates[first]] < rows.along[row] - best:
            first += 1
        for place in range(first, n_candidates):
            other = scratch.candidates[place]
            if rows.along[other] > rows.along[row] + best or scores[support_b] - scores[row] >= best * norm:
                break
            distance = _distance(rows, row, other)
            if distance < best:
                best, best_a, best_b = distance, row, other
    closest[pair, LEFT], closest[pair, RIGHT] = best_a, best_b


@inlined
def _distance(rows: Rows, first: int, second: int) -> float:
    total = 0.0
    for term in range(len(rows.points)):
        total += (rows.points[term, first] - rows.points[term, second]) ** 2
    return np.sqrt(total)

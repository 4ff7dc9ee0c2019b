"""What moving a line does to the training accuracy, from the few rows that the move can reach."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpdt.compiled import inlined, uint64
from gpdt.margin.discriminants import Rows

SLACK = 1e-12  # far above the rounding of a sum, relative to its terms


class DecidedRows(NamedTuple):
    """The rows that are correct on just one side, in the order of their scores under `line`."""

    line: np.ndarray
    scores: np.ndarray
    points: np.ndarray
    gains: np.ndarray  # in correct weight, if the row goes right and not left
    later_gains: np.ndarray  # the sum of gains[i:]
    box: np.ndarray  # (features, 2): the least and the greatest value
    tie: float

    @classmethod
    def of(cls, line: np.ndarray, rows: Rows) -> DecidedRows:
        chosen = np.flatnonzero(rows.correct_if_left != rows.correct_if_right)
        scores = (line[:-1, None] * rows.points[:, chosen]).sum(axis=0) + line[-1]
        order = np.argsort(scores)
        chosen = chosen[order]
        gains = np.where(rows.correct_if_right[chosen], 1, -1) * rows.weights[chosen]
        box = np.column_stack([rows.points.min(axis=1), rows.points.max(axis=1)])
        points, later_gains = rows.points.take(chosen, axis=1), np.append(gains[::-1].cumsum()[::-1], 0)
        return cls(line.copy(), scores[order], points, gains, later_gains, box, SLACK * np.abs(gains).sum())


@inlined
def correct_weight(line: np.ndarray, decided: DecidedRows) -> float:
    """The weight of correct rows under this line, less a constant."""
    least = most = line[-1] - decided.line[-1]  # the bounds of what any row's score has changed by
    size = abs(line[-1]) + abs(decided.line[-1])
    for term in range(len(decided.box)):
        change, low, high = line[term] - decided.line[term], decided.box[term, 0], decided.box[term, 1]
        least, most = least + min(change * low, change * high), most + max(change * low, change * high)
        size += (abs(line[term]) + abs(decided.line[term])) * max(-low, high)
    first, stop = (
        _n_below(decided.scores, -most - SLACK * size),
        _n_below(decided.scores, SLACK * size - least),
    )
    total = decided.later_gains[stop]
    for row in range(uint64(first), uint64(stop)):
        score = 0.0
        for term in range(len(decided.points)):
            score += line[term] * decided.points[term, row]
        total += decided.gains[row] * (score + line[-1] > 0)
    return total


@inlined
def _n_below(ordered: np.ndarray, value: float) -> int:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle] < value else (low, middle)
    return low

"""A leaf that is a small linear or logistic model."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpdt.problem.links import Link, to_predictions


class LinearLeaf(NamedTuple):
    """`score = clip(intercept + sum(weight * clip(feature, low, high)), *bounds)`, and then the link.

    There is one score for each class under "softmax", and else one in all: the number, its logarithm, or the
    log odds of the second class. Indicators of one column with the same weights are a set of categories.
    """

    link: Link
    features: tuple[int, ...]
    lows: tuple[float, ...]
    highs: tuple[float, ...]
    weights: tuple[tuple[float, ...], ...]  # (scores, features)
    intercepts: tuple[float, ...]
    bounds: tuple[float, float] = (-np.inf, np.inf)

    def outputs(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For these rows of encoded features: a column of numbers, or one of probabilities for each class."""
        scores = np.tile(self.intercepts, (len(rows), 1))
        for term, feature in enumerate(self.features):
            values = X[rows, feature].astype(np.float64).clip(self.lows[term], self.highs[term])
            scores += values[:, None] * [weights[term] for weights in self.weights]
        return to_predictions(self.link, scores.clip(*self.bounds).T).T

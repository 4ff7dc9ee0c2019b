"""A leaf that is a small linear or logistic model."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, softmax

Link = Literal["identity", "log", "logit", "softmax"]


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
        scores = scores.clip(*self.bounds)
        if self.link == "logit":
            return expit(np.hstack([-scores, scores]))
        if self.link == "softmax":
            return softmax(scores, axis=1)
        return np.exp(scores) if self.link == "log" else scores

"""Link functions: between a linear model's scores and its predictions. Rows run along the last axis."""

from typing import Literal

import numpy as np

Link = Literal["identity", "log", "logit", "softmax"]


def to_scores(link: Link, predictions: np.ndarray) -> np.ndarray:
    """One score for each class under "softmax", and else one in all."""
    if link == "logit":
        return np.log(predictions[1:] / predictions[:1])
    return predictions if link == "identity" else np.log(predictions)


def to_predictions(link: Link, scores: np.ndarray) -> np.ndarray:
    if link == "identity":
        return scores
    if link == "log":
        return np.exp(scores)
    scores = np.concatenate([np.zeros_like(scores), scores]) if link == "logit" else scores
    odds = np.exp(scores - scores.max(axis=0))
    return odds / odds.sum(axis=0)

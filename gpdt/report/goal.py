"""What a model was fitted for, which decides how it is scored."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier

from gpdt.problem.losses.costs import checked_costs

SCORES = {  # of each `fitness`
    "auto": "neg_log_loss",
    "log_loss": "neg_log_loss",
    "balanced_accuracy": "balanced_accuracy",
    "absolute_error": "neg_mean_absolute_error",
    "poisson": "neg_mean_poisson_deviance",
}


class Goal(NamedTuple):
    has_classes: bool
    score: str  # what the rivals are tuned for
    costs: np.ndarray | None = None  # what they decide by

    @classmethod
    def of(cls, model: Any, classes: np.ndarray, shares: np.ndarray) -> Goal:
        """For an estimator, fitted or not, on sorted classes with these shares of the rows."""
        fitness = getattr(model, "fitness", "accuracy")
        if not is_classifier(model):
            return cls(False, SCORES.get(fitness, "r2"))
        if not isinstance(fitness, str):
            return cls(True, "neg_cost", checked_costs(fitness, classes, ()))
        if fitness == "balanced_accuracy":
            return cls(True, fitness, (1 - np.eye(len(shares))) / np.where(shares, shares, np.inf)[:, None])
        return cls(True, SCORES.get(fitness, "accuracy"))

    @property
    def scores(self) -> list[str]:
        """Those that are shown."""
        of_numbers = ["r2", "neg_mean_squared_error", "neg_mean_absolute_error"]
        usual = ["accuracy", "roc_auc", "neg_log_loss"] if self.has_classes else of_numbers
        return usual if self.score in usual else [*usual, self.score]

    @property
    def headline(self) -> str:
        """The one score to quote. Few can judge a log loss, so AUC stands in for it."""
        return "roc_auc" if self.score == "neg_log_loss" else self.score

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """From rows of probabilities the class numbers, and from a column of numbers those numbers."""
        if not self.has_classes:
            return outputs[:, 0]
        return outputs.argmax(axis=1) if self.costs is None else (outputs @ self.costs).argmin(axis=1)

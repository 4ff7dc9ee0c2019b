"""Absolute error, whose best value is the median."""

import numpy as np

from gpdt.problem.losses.base import Loss


class AbsoluteError(Loss):
    def losses(self, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        errors = targets[0] - predictions[..., 0, :]
        return np.abs(errors, out=errors)

    def best_values(
        self, targets: np.ndarray, weights: np.ndarray, groups: np.ndarray, n_groups: int
    ) -> np.ndarray:
        return group_quantiles(targets[0], weights, groups, n_groups, 0.5)


def group_quantiles(
    numbers: np.ndarray, weights: np.ndarray, groups: np.ndarray, n_groups: int, share: float
) -> np.ndarray:
    """Each group's weighted quantile, as a column."""
    order = np.argsort(numbers)
    order = order[np.argsort(groups[order], kind="stable")]
    totals = np.bincount(groups, weights, n_groups)
    levels = np.cumsum(totals) - (1 - share) * totals
    places = np.searchsorted(np.cumsum(weights[order], dtype=np.float64), levels)
    return numbers[order[places.clip(max=len(order) - 1)], None].astype(np.float64)

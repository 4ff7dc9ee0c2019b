"""Poisson deviance, for counts, and for rates with their exposures as weights."""

import numpy as np

from gpdt.problem.losses.base import Loss, group_sums

PRIOR_ROWS = 0.1  # at the mean rate, which is 1 in standard units; so no rate is 0


class PoissonDeviance(Loss):
    link = "log"

    def losses(self, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        counts, rates = targets[0], predictions[..., 0, :]
        return 2 * (rates - counts * np.log(rates) + counts * (np.log(np.maximum(counts, 1e-30)) - 1))

    def best_values(
        self, targets: np.ndarray, weights: np.ndarray, groups: np.ndarray, n_groups: int
    ) -> np.ndarray:
        sums, totals = group_sums(targets, weights, groups, n_groups)
        return np.maximum(sums, PRIOR_ROWS) / np.maximum(totals, PRIOR_ROWS)

    def derivatives(self, targets: np.ndarray, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return targets - predictions, np.broadcast_to(predictions, targets.shape)

    def dispersion(
        self, targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray, unit: float
    ) -> float:
        """Pearson's estimate, which is too low where weights are exposures: then up to Poisson's own."""
        statistic = float(((targets - predictions) ** 2 / predictions)[0] @ weights)
        return max(statistic / float(weights.sum()), min(statistic / len(weights), 1 / unit))

    def check_targets(self, y: np.ndarray) -> None:
        if (y < 0).any():
            raise ValueError(
                f"y has {y[y < 0][0]} in row {(y < 0).argmax()}; 'poisson' takes no negative one."
            )
        if not y.any():
            raise ValueError("y is 0 in every row, which leaves 'poisson' no rate to learn.")

"""The default loss for classes: log loss, plus a proper score that weighs the doubtful rows most.

Log loss alone spends leaves on telling 1% from 3%, at some cost in accuracy; accuracy alone ignores risks.
"""

import numpy as np

from gpdt.problem.losses.base import Loss
from gpdt.problem.losses.log_loss import LogLoss

ORDER = 4  # of the pseudospherical score: 2 is the spherical score, and infinity is accuracy
SPHERICAL_WEIGHT = 2.5  # beside log loss at 1; tuned with the constants of optimize/tuning.py


class SphericalLogLoss(LogLoss):
    """The sum of log loss and the pseudospherical score (Gneiting and Raftery, 2007)."""

    def losses(self, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return (targets * _class_losses(predictions, -2)).sum(axis=-2)

    def table(self, targets: np.ndarray, values: np.ndarray) -> np.ndarray:
        return _class_losses(values, -1).astype(targets.dtype) @ targets

    @property
    def proper(self) -> Loss:
        return LogLoss()


def _class_losses(probabilities: np.ndarray, axis: int) -> np.ndarray:
    """The loss if each class is the true one."""
    powers = probabilities ** (ORDER - 1)
    norms = (powers * probabilities).sum(axis=axis, keepdims=True) ** (1 - 1 / ORDER)
    return SPHERICAL_WEIGHT * (1 - powers / norms) - np.log(probabilities + 1e-12)

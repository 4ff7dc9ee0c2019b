"""The losses, by the names that `fitness` takes. A new one is a file here, and a line in a table."""

from typing import Any

import numpy as np

from gpdt.checks import check_choice
from gpdt.problem.losses.absolute_error import AbsoluteError
from gpdt.problem.losses.base import Loss
from gpdt.problem.losses.costs import ExpectedCost, checked_costs
from gpdt.problem.losses.log_loss import LogLoss
from gpdt.problem.losses.poisson import PoissonDeviance
from gpdt.problem.losses.spherical import SphericalLogLoss
from gpdt.problem.losses.squared_error import SquaredError

REGRESSION_LOSSES: dict[str, Loss] = {
    "squared_error": SquaredError(),
    "absolute_error": AbsoluteError(),
    "poisson": PoissonDeviance(),
}
CLASSIFICATION_LOSSES = ["auto", "log_loss", "accuracy", "balanced_accuracy"]


def regression_loss(fitness: Any) -> Loss:
    check_choice("fitness", fitness, list(REGRESSION_LOSSES))
    return REGRESSION_LOSSES[fitness]


def classification_loss(fitness: Any, classes: np.ndarray, totals: np.ndarray) -> Loss:
    """The loss for a name or a matrix of costs. `totals` are the weights of the `classes`."""
    if not (isinstance(fitness, str) and fitness in CLASSIFICATION_LOSSES):
        return ExpectedCost(checked_costs(fitness, classes, CLASSIFICATION_LOSSES), totals)
    errors = 1 - np.eye(len(classes))
    if fitness == "accuracy":
        return ExpectedCost(errors, totals)
    if fitness == "balanced_accuracy":
        return ExpectedCost(errors * totals.mean() / np.where(totals > 0, totals, np.inf)[:, None], totals)
    return LogLoss() if fitness == "log_loss" else SphericalLogLoss()

"""Tweedie's deviances, for targets whose variance is a power of their mean: Poisson's at 1, gamma's at 2."""

from __future__ import annotations

import warnings
from copy import copy

import numpy as np

from gpdt.checks import check_number
from gpdt.problem.losses.base import Loss, TargetUnits, group_sums
from gpdt.problem.outcomes import Observations

PRIOR_ROWS = 0.1  # at the mean, which is 1 in standard units, for a leaf of zeros alone


class Tweedie(Loss):
    """Tweedie's deviance (Jørgensen, 1987), for amounts that are skewed and may be 0. Effects multiply.

    Parameters
    ----------
    power : float
        The variance goes with this power of the mean, from 1 to 3. Below 2 the target may be 0, and 1.5
        suits the cost of claims. 1 is Poisson's deviance, and 2 the gamma deviance.
    """

    name, example, title = "tweedie", "1.5", "Tweedie deviance"
    linear_title = "Tweedie regression"
    link = "log"

    def __init__(self, power: float) -> None:
        check_number("The power of a Tweedie loss", power, 1, 3)
        super().__init__(float(power))
        self.power = float(power)

    def check_targets(self, rows: Observations) -> None:
        y, takes_zero = rows.y, self.power < 2
        if (is_bad := (rows.weights > 0) & (y < 0 if takes_zero else y <= 0)).any():
            advice = "takes no negative one" if takes_zero else "needs it above 0; 'tweedie:1.5' takes zeros"
            raise ValueError(f"y has {y[is_bad][0]} in row {is_bad.argmax()}; '{self}' {advice}.")
        if not y[rows.weights > 0].any():
            raise ValueError(f"y is 0 in every row, which leaves '{self}' no rate to learn.")

    def losses(self, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        y, means = targets[0], predictions[..., 0, :]
        # Twice the integral of (y - t) / t^power, from the mean to y.
        losses = y * (-2 * _integral(means, 1 - self.power))
        losses += 2 * _integral(means, 2 - self.power)
        losses += 2 * self._integrate_to_targets(y)
        return losses

    def _integrate_to_targets(self, y: np.ndarray) -> np.ndarray:
        """The integral of (y - t) / t^power from 1 to y. The zeros, often most rows, share one value."""
        rows = np.nonzero(y > 0)
        at_y = np.maximum(y[rows], 1e-30)
        integrals = np.full(y.shape, -_integral(np.zeros(1, at_y.dtype), 2 - self.power))
        integrals[rows] = y[rows] * _integral(at_y, 1 - self.power) - _integral(at_y, 2 - self.power)
        return integrals

    def derivatives(self, targets: np.ndarray, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The curvature is the expected one, as in Fisher's scoring."""
        factors = predictions ** (1 - self.power)
        return (targets - predictions) * factors, np.broadcast_to(predictions * factors, targets.shape)

    def best_values(
        self, targets: np.ndarray, weights: np.ndarray, groups: np.ndarray, n_groups: int
    ) -> np.ndarray:
        sums, totals = group_sums(targets, weights, groups, n_groups)
        return np.where(sums > 0, sums, PRIOR_ROWS) / np.where(sums > 0, totals, totals + PRIOR_ROWS)


class Gamma(Tweedie):
    name, example, title = "gamma", "", "gamma deviance"
    linear_title = "gamma regression"
    scoring = "neg_mean_gamma_deviance"

    def __init__(self) -> None:
        super().__init__(2)
        self.parameter = ()


class Poisson(Tweedie):
    name, example, title = "poisson", "", "Poisson deviance"
    linear_title = "Poisson regression"
    scoring = "neg_mean_poisson_deviance"

    def __init__(self) -> None:
        super().__init__(1)
        self.parameter = ()
        self.units = TargetUnits()

    def check_targets(self, rows: Observations) -> None:
        super().check_targets(rows)
        if rows.exposure is None and np.ptp(rows.weights[rows.weights > 0]) and self.is_of_counts(rows):
            warnings.warn(
                "A weight counts as so many repeats of a row. If these weights say how long each row was"
                " watched, give them as exposure= (--exposure) instead.",
                stacklevel=2,
            )

    def is_of_counts(self, rows: Observations) -> bool:
        return not (rows.y % 1).any()

    def in_standard_units(self, units: TargetUnits, targets: np.ndarray) -> Poisson:
        loss = copy(self)
        loss.units = units
        return loss

    def dispersion(
        self, targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray, exposures: np.ndarray
    ) -> float:
        """The estimate is too low for few events, and for rates with their exposures as weights.

        It is then raised to Poisson's own, or toward it.
        """
        estimate = super().dispersion(targets, predictions, weights, exposures)
        own = 1 / (self.units.unit * self.units.exposure)
        raised = own if self.units.are_events else estimate * float(np.mean(weights / exposures))
        return max(estimate, min(raised, own))


def _integral(numbers: np.ndarray, exponent: float) -> np.ndarray:
    """Of t^(exponent - 1), from 1 to each number: the transformation of Box and Cox."""
    with np.errstate(divide="ignore"):
        if exponent == 0:
            return np.log(numbers)
        return numbers - 1 if exponent == 1 else np.expm1(exponent * np.log(numbers)) / exponent

"""Losses whose best value is not the mean. All that a search needs is worked out from `losses` alone."""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize_scalar

from gpdt.compiled import lean_kernel
from gpdt.problem.losses.base import Loss, TargetUnits
from gpdt.problem.outcomes.quantity import weighted_quantiles

LEVELS = 256  # the values among which a search chooses
SMOOTHING = 0.01  # in standard units: a kink in the loss is rounded over this distance


class NumericLoss(Loss):
    """A subclass gives `losses`, in the target's units."""

    is_of_means = False
    is_free_of_units = False  # whether the target's unit only scales the loss, and its offset changes nothing

    def in_standard_units(self, units: TargetUnits, targets: np.ndarray) -> Loss:
        return StandardisedLoss(self, units, targets[0])

    def derivatives(self, targets: np.ndarray, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slope, and the curvature of the parabola with that slope which is lowest at the target.

        Newton's method with these is iteratively reweighted least squares.
        """
        below, here, above = self._losses_around(targets, predictions, SMOOTHING)
        gradients = (below - above) / (4 * SMOOTHING)
        curvatures = np.maximum(
            np.abs(gradients) / np.maximum(np.abs(targets - predictions), SMOOTHING),
            (below - 2 * here + above) / (2 * SMOOTHING**2),
        )
        return gradients[None].astype(targets.dtype), (curvatures + 1e-9).astype(targets.dtype)

    def dispersion(
        self, targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray, exposures: np.ndarray
    ) -> float:
        """The curvature is that of the mean loss, over a step that passes a quarter of the targets."""
        errors = np.abs(targets - predictions)[0]
        if not (is_off := errors > 1e-6).any():
            return 0.0
        tenth, quarter = weighted_quantiles(errors[is_off], weights[is_off], np.array([0.1, 0.25]))
        step = float(max(quarter, 1.5 * tenth))  # errors that tie at the step would show no curvature
        below, here, above = self._losses_around(targets, predictions, step)
        curvature = np.abs(below - 2 * here + above) @ weights / (2 * step**2)
        below, _, above = self._losses_around(targets, predictions, step / 100)
        variance = ((below - above) / (4 * step / 100)) ** 2 @ weights
        return float(variance / curvature) if curvature else 0.0

    def typical_loss(self, losses: np.ndarray, weights: np.ndarray) -> float:
        """The mean, with the largest fifth held down, since such a loss may be meant to ignore them."""
        if not (is_off := losses > 0).any():
            return 0.0
        most = 10 * weighted_quantiles(losses[is_off], weights[is_off], 0.8)
        return super().typical_loss(losses.clip(0, most), weights)

    def exact_value(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Brent's method, between the neighbours of the best of some quantiles."""

        def total_loss(value: float) -> float:
            return float(self.losses(targets, np.array([[value]])) @ weights)

        tried = np.unique(weighted_quantiles(targets[0], weights, np.linspace(0, 1, 17)))
        best = int(np.argmin([total_loss(value) for value in tried]))
        low, high = tried[max(best - 1, 0)], tried[min(best + 1, len(tried) - 1)]
        found = minimize_scalar(total_loss, bounds=(low, high), options={"xatol": 1e-6}).x
        return np.array([min(tried[best], found, key=total_loss)])

    def _losses_around(self, targets: np.ndarray, predictions: np.ndarray, step: float) -> np.ndarray:
        """Each row's loss a step below its prediction, at it, and a step above."""
        return self.losses(
            targets.astype(np.float64), predictions + np.array([-step, 0, step])[:, None, None]
        )


class StandardisedLoss(NumericLoss):
    """A numeric loss as a search of these targets sees it.

    The targets are put in bins, so that a group's best value comes from its histogram and one small table.
    """

    def __init__(self, loss: NumericLoss, units: TargetUnits, targets: np.ndarray) -> None:
        super().__init__()
        self.loss, self.units, self.size = loss, units, 1.0
        ordered = np.sort(targets)
        margin = 1e-6 * min(float(ordered[-1] - ordered[0]), 1.0)
        self.range = float(ordered[0]) + margin, float(ordered[-1]) - margin
        distinct = np.unique(ordered)
        if len(distinct) > LEVELS:
            distinct = np.unique(ordered[np.arange(1, LEVELS + 1) * len(ordered) // LEVELS - 1])
        self.edges = np.append(distinct[:-1], np.full(LEVELS - len(distinct) + 1, np.inf)).astype(np.float32)
        bins = np.searchsorted(self.edges, ordered)
        self.levels = np.bincount(bins, ordered) / np.bincount(bins)
        level_losses = self.losses(self.levels[None], self.levels[:, None, None])
        if not loss.is_free_of_units:
            self.size = (
                self.typical_loss(np.abs(level_losses[len(level_losses) // 2]), np.bincount(bins)) or 1
            )
        self.level_losses = np.ascontiguousarray(level_losses.T / self.size)

    def __str__(self) -> str:
        return str(self.loss)

    @property
    def quantile(self) -> float | None:
        return self.loss.quantile

    def in_standard_units(self, units: TargetUnits, targets: np.ndarray) -> Loss:
        return self

    def losses(self, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """Less the loss of a perfect prediction. None past the targets' range is asked of the loss itself."""
        if self.loss.is_free_of_units:
            return self.loss.losses(targets, predictions)
        to_user, exact = self.units.to_user, targets.astype(np.float64)
        inside = predictions.astype(np.float64).clip(*self.range)
        losses = self.loss.losses(y := to_user(exact), to_user(inside))
        losses = losses - self.loss.losses(y, to_user(exact.clip(*self.range)))
        losses /= self.size
        losses += np.abs(predictions - inside)[..., 0, :]
        most = float(np.finfo(targets.dtype).max) / 1e8  # so that they can be summed
        return losses.clip(-most, most, out=losses).astype(targets.dtype, copy=False)

    def derivatives(self, targets: np.ndarray, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.loss.is_free_of_units:
            return self.loss.derivatives(targets, predictions)
        return super().derivatives(targets, predictions)

    def best_values(
        self, targets: np.ndarray, weights: np.ndarray, groups: np.ndarray, n_groups: int
    ) -> np.ndarray:
        histograms = np.zeros((n_groups, len(self.levels)))
        _add_up_levels(targets[0], weights, groups, self.edges, histograms)
        return self.levels[(histograms @ self.level_losses).argmin(axis=1), None]

    def exact_value(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if self.loss.is_free_of_units:
            return self.loss.exact_value(targets, weights)
        return super().exact_value(targets, weights)


@lean_kernel
def _add_up_levels(
    targets: np.ndarray, weights: np.ndarray, groups: np.ndarray, edges: np.ndarray, histograms: np.ndarray
) -> None:
    for row in range(len(groups)):
        level = 0
        for step in (128, 64, 32, 16, 8, 4, 2, 1):
            level += step * (edges[np.uint64(level + step - 1)] < targets[row])
        histograms[groups[row], level] += weights[row]

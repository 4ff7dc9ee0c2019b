"""What the search needs of a loss.

Targets are arrays of shape (outputs, rows): one number for each row, or a probability for each class.
"""

from __future__ import annotations

import numpy as np

from gpdt.compiled import lean_kernel
from gpdt.problem.links import Link


class Loss:
    """A subclass gives `losses`, and `best_values` unless those are means. The rest has defaults."""

    link: Link = "identity"  # of a linear leaf
    is_quadratic = False  # in the score, so that one step of Newton's method is exact
    costs: np.ndarray | None = None  # by which a class is chosen, if it is not the likeliest

    def losses(self, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """Each row's loss, of shape (..., rows), under predictions of shape (..., outputs, rows or 1)."""
        raise NotImplementedError

    def best_values(
        self, targets: np.ndarray, weights: np.ndarray, groups: np.ndarray, n_groups: int
    ) -> np.ndarray:
        """The value of least loss for each group of rows, of shape (groups, outputs)."""
        sums, totals = group_sums(targets, weights, groups, n_groups)
        return sums / np.where(totals > 0, totals, 1)

    def best_value(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """That for all these rows, of shape (outputs,)."""
        return self.best_values(np.ascontiguousarray(targets), weights, np.zeros(len(weights), np.uint16), 1)[
            0
        ]

    def table(self, targets: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Each row's loss under each of the values, of shape (values, rows)."""
        return self.losses(targets, values[:, :, None].astype(targets.dtype))

    def derivatives(self, targets: np.ndarray, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """g and h, such that adding d to a row's score changes its loss by about h d² - 2 g d.

        By default, those of the parabola through the loss that is 0 at the target, as in IRLS.
        """
        errors = targets - predictions
        curvatures = (self.losses(targets, predictions) + 1e-4) / (errors**2 + 1e-4)
        return curvatures * errors, curvatures

    def dispersion(
        self, targets: np.ndarray, predictions: np.ndarray, weights: np.ndarray, unit: float
    ) -> float:
        """The loss that one more parameter saves on pure noise, given a good model's predictions.

        `unit` is the target's standard unit.
        """
        return float(np.average(self.losses(targets, predictions), weights=weights))

    def check_targets(self, y: np.ndarray) -> None:
        """Raise ValueError, naming the row, for a number that this loss cannot take."""

    @property
    def is_of_means(self) -> bool:
        """Whether the best value is the mean, so that a teacher's mean can stand for a row's target."""
        return type(self).best_values is Loss.best_values or self.link != "identity"

    @property
    def proper(self) -> Loss:
        """The loss by which a split is told from noise."""
        return self

    @property
    def description(self) -> str:
        return type(self).__name__


def group_sums(
    targets: np.ndarray, weights: np.ndarray, groups: np.ndarray, n_groups: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's weighted sums of targets, of shape (groups, outputs), and its weight as a column."""
    sums = np.zeros((n_groups, len(targets) + 1))
    _add_up(targets, weights, groups, sums)
    return sums[:, :-1], sums[:, -1:]


@lean_kernel
def _add_up(targets: np.ndarray, weights: np.ndarray, groups: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(groups)):
        group, weight = groups[row], weights[row]
        for output in range(len(targets)):
            sums[group, output] += weight * targets[output, row]
        sums[group, len(targets)] += weight

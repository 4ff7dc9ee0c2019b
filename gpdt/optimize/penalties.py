"""What each part of a tree must save: more than the best of many tries would gain on noise."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpdt.optimize import tuning
from gpdt.problem.problem import Penalties, Problem

LARGEST_PENALTY = 0.3  # of a single leaf's loss, so that a tiny table can afford a split
LEAST_PENALTY = 1e-4  # of the same, so that a tree that is all but exact stops


class Noise(NamedTuple):
    """Of the real rows, under the proper loss."""

    root_loss: float  # the mean loss of a single leaf
    mean_loss: float  # that of a good model
    dispersion: float  # what one more parameter would save by chance

    @classmethod
    def of(cls, problem: Problem, predictions: np.ndarray | None = None) -> Noise:
        """From a good model's predictions for `problem.rows`, or by default from a single leaf's."""
        rows, loss = problem.rows, problem.loss.proper
        root = loss.best_value(rows.targets, rows.weights)[:, None]
        predictions = root if predictions is None else predictions
        root_loss, mean_loss = (
            float(np.average(loss.losses(rows.targets, each), weights=rows.weights))
            for each in (root, predictions)
        )
        return cls(
            root_loss,
            mean_loss,
            loss.dispersion(rows.targets, predictions, rows.weights, problem.target_units.unit),
        )

    @classmethod
    def within_groups(cls, problem: Problem, groups: np.ndarray) -> Noise:
        """Where a good tree puts the rows of `problem.data` in these groups."""
        rows = problem.rows
        leaves = groups[rows.origins].astype(np.uint16)
        values = problem.loss.proper.best_values(rows.targets, rows.weights, leaves, int(leaves.max()) + 1)
        return cls.of(problem, values[leaves].T)


def penalised(problem: Problem, noise: Noise) -> Problem:
    """The problem with its penalties."""
    total = problem.total_weight
    # The real rows' noise moves a leaf by their share, and so gains that share squared.
    chance = noise.dispersion * max(problem.real_share**2, tuning.TEACHER_NOISE)
    extra = max(int(np.count_nonzero(problem.data.class_totals())) - 2, 0)  # a value's further parameters
    is_constant = problem.data.y.min() == problem.data.y.max()

    def penalty(n_parameters: float, share: float) -> float:
        if is_constant:  # any share of a loss of 0 would let rounding errors earn leaves
            return total
        whole = total * noise.root_loss * n_parameters / (tuning.LEAF_NOISE + extra)
        wanted = chance * n_parameters + share * total * noise.mean_loss
        return min(max(wanted, LEAST_PENALTY * whole), LARGEST_PENALTY * whole)

    penalties = Penalties(
        penalty(tuning.LEAF_NOISE + extra, tuning.LEAF_SHARE),
        penalty(tuning.COLUMN_NOISE, tuning.COLUMN_SHARE),
        penalty(tuning.CATEGORY_NOISE, tuning.CATEGORY_SHARE),
        penalty(tuning.COEFFICIENT_NOISE + extra, tuning.COEFFICIENT_SHARE),
        noise.dispersion,
    )
    return replace(problem, penalties=penalties)

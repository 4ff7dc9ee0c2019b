"""Setting a problem's penalties, and whether a teacher has anything to add to its real rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from gpdt.distill.teacher import ENOUGH_ROWS, FEWEST_ROWS, Teacher
from gpdt.optimize import steps, tuning
from gpdt.optimize.constraints import under_first_splits
from gpdt.optimize.fit import Fit
from gpdt.problem.problem import Penalties, Problem
from gpdt.problem.rows import Synthetic
from gpdt.problem.training import Training

LARGEST_PENALTY = 0.3  # of a single leaf's loss, so that a tiny table can afford a split
LEAST_PENALTY = 1e-4  # of the same, so that a tree that is all but exact stops


def distilled(
    make_problem: Callable[..., Problem], training: Training, teacher: Any, rng: Generator
) -> tuple[Problem, Synthetic | None]:
    """The problem with its penalties, and with the teacher's rows, which are returned too, if they help.

    A pilot tree, grown on the real rows alone, measures their noise. Where the default teacher predicts no
    better than it does, the truth is a few plain rules or nothing, and the teacher would only blur that.
    """
    problem, data = make_problem(), training.data
    proper = replace(problem, loss=problem.loss.proper)
    pilot, root_loss = pilot_tree(proper, rng)
    mean_loss, root_loss = (loss / proper.total_weight for loss in (pilot.losses.sum(), root_loss))
    is_default, synthetic = isinstance(teacher, str), None
    if (
        teacher is not None
        and np.ptp(data.y)
        and not (is_default and not FEWEST_ROWS <= len(data) <= ENOUGH_ROWS)
    ):
        fitted = Teacher(teacher, training, problem.loss, rng)
        held_out = fitted.held_out_losses()
        if held_out is None or _beats_pilot(*held_out, pilot):
            share = tuning.SYNTHETIC_WORTH / (tuning.SYNTHETIC_WORTH + data.weights.sum())
            synthetic = Synthetic(*fitted.label_synthetic_rows(tuning.SYNTHETIC_ROWS, rng), share)
            problem = make_problem(synthetic=synthetic)
    return penalised(problem, mean_loss, root_loss), synthetic


def penalised_for(problem: Problem, groups: np.ndarray) -> Problem:
    """The problem with its penalties, where a good tree puts the rows of `data` in these groups."""
    rows, loss, means = problem.rows, problem.loss.proper, []
    for leaves in (groups[rows.origins].astype(np.uint16), np.zeros(len(rows.weights), np.uint16)):
        values = loss.best_values(rows.targets, rows.weights, leaves, int(leaves.max()) + 1)
        means.append(float(np.average(loss.losses(rows.targets, values[leaves].T), weights=rows.weights)))
    return penalised(problem, *means)


def penalised(problem: Problem, mean_loss: float, root_loss: float) -> Problem:
    """The problem with its penalties, given the mean proper loss of a good tree and that of a single leaf."""
    noise, total = problem.loss.dispersion(mean_loss), problem.total_weight
    # The real rows' noise moves a leaf by their share, and so gains that share squared.
    chance, n_scores = (
        noise * problem.real_share**2,
        max(np.count_nonzero(problem.data.class_totals()) - 1, 1),
    )
    extra = n_scores - 1  # the parameters that a value has beyond the first

    def penalty(n_parameters: float, share: float) -> float:
        wanted = chance * n_parameters + share * total * noise * (
            mean_loss / problem.loss.proper.dispersion(mean_loss) if mean_loss else 0
        )
        return float(
            np.clip(
                wanted,
                *(
                    np.array([LEAST_PENALTY, LARGEST_PENALTY])
                    * total
                    * root_loss
                    * n_parameters
                    / (tuning.LEAF_NOISE + extra)
                ),
            )
        )

    penalties = Penalties(
        penalty(tuning.LEAF_NOISE + extra, tuning.LEAF_SHARE),
        penalty(tuning.COLUMN_NOISE, tuning.COLUMN_SHARE),
        penalty(tuning.CATEGORY_NOISE, tuning.CATEGORY_SHARE),
        penalty(tuning.COEFFICIENT_NOISE + extra, tuning.COEFFICIENT_SHARE),
        problem.loss.proper.dispersion(mean_loss),
    )
    return replace(problem, penalties=penalties)


def pilot_tree(problem: Problem, rng: Generator) -> tuple[Fit, float]:
    """A quick tree of what is clear in the real rows, and the loss of a single leaf."""
    root_loss = Fit(steps.LEAF, problem.within(features_per_leaf=0)).losses.sum()
    mean_loss = root_mean = root_loss / problem.total_weight
    tree = under_first_splits(steps.LEAF, problem.constraints.first_splits)
    for _ in range(2):  # the first tree shows how much of the loss is noise
        fit = Fit(tree, problem := penalised(problem, mean_loss, root_mean))
        fit = steps.pruned(steps.grown(fit, 0, problem.constraints.max_leaves, rng, share=1))
        for node in steps.free_splits(fit).tolist():
            fit = steps.refitted(fit, node, rng)
        fit = steps.pruned(steps.polished(fit, rng))
        tree, mean_loss = fit.tree, fit.losses.sum() / problem.total_weight
    return fit, root_loss


def _beats_pilot(rows: np.ndarray, teacher_losses: np.ndarray, pilot: Fit) -> bool:
    """Whether the teacher's held-out loss is below the pilot's own, with what its parameters gained by chance."""
    problem = pilot.problem
    pilot_losses, weights = np.empty(len(problem.data)), problem.data.weights
    pilot_losses[problem.rows.origins] = pilot.table[pilot.leaves, np.arange(len(pilot.leaves))]
    advantage = np.average(pilot_losses[rows] - teacher_losses, weights=weights[rows]) * weights.sum()
    # A split that hardly pays for itself owes most of its gain to chance, and a clear one little.
    penalty, n_leaves = problem.penalties.leaf, len(pilot.nodes)
    doubts = penalty / np.maximum(pilot.dropping_costs() + penalty, penalty) if n_leaves > 1 else 0.0
    optimism = (pilot.cost - pilot.losses.sum()) * (
        tuning.CLEAR_OPTIMISM + tuning.DOUBTFUL_OPTIMISM * np.mean(doubts)
    )
    return bool(advantage + optimism > tuning.TEACHER_MARGIN * problem.penalties.noise)

"""A pilot tree on the real rows: it measures their noise, and shows whether a teacher has anything to add."""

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
from gpdt.optimize.penalties import Noise, penalised
from gpdt.problem.problem import Problem
from gpdt.problem.rows import Synthetic
from gpdt.problem.training import Training

EXACT, DENIAL = 0.05, 0.5  # shares of a single leaf's loss: what exact rules leave, and what denies them


def distilled(
    make_problem: Callable[..., Problem], training: Training, teacher: Any, rng: Generator
) -> tuple[Problem, Synthetic | None]:
    """The problem with its penalties, and with the teacher's rows, which are returned too, if they help.

    Where the default teacher predicts no better than the pilot tree, the truth is a few plain rules or
    nothing, and the teacher would only blur that.
    """
    problem, data, synthetic = make_problem(), training.data, None
    pilot, noise = pilot_tree(replace(problem, loss=problem.loss.proper), rng)
    is_suited = FEWEST_ROWS <= len(data) <= ENOUGH_ROWS or not isinstance(teacher, str)
    if teacher is not None and is_suited and noise.root_loss and data.y.min() < data.y.max():
        fitted = Teacher(teacher, training, problem.loss, rng)
        if _is_worth_following(fitted, pilot, noise):
            worth = tuning.CLASS_WORTH if data.n_classes else tuning.QUANTITY_WORTH
            share = worth / (worth + data.weights.sum())
            synthetic = Synthetic(*fitted.label_synthetic_rows(tuning.SYNTHETIC_ROWS, rng), share)
            problem = make_problem(synthetic=synthetic)
    return penalised(problem, noise), synthetic


def pilot_tree(problem: Problem, rng: Generator) -> tuple[Fit, Noise]:
    """A quick tree of what is clear in the real rows, and the noise that it leaves."""
    tree, noise = under_first_splits(steps.LEAF, problem.constraints.first_splits), Noise.of(problem)
    for _ in range(1 if problem.data.n_classes else 2):  # a quantity's dispersion is known only after a fit
        fit = Fit(tree, penalised(problem, noise))
        fit = steps.pruned(steps.grown(fit, 0, problem.constraints.max_leaves, rng, share=1))
        fit = steps.pruned(steps.refined(steps.swept(fit, rng), rng))
        tree, noise = fit.tree, Noise.of(problem, fit.predictions())
    return fit, noise


def _is_worth_following(teacher: Teacher, pilot: Fit, noise: Noise) -> bool:
    """Whether the default teacher beats a single leaf, and the pilot tree plus its optimism.

    A user's teacher is followed, unless it denies rules that the real rows keep without exception.
    """
    if not teacher.blend and noise.mean_loss > EXACT * noise.root_loss:
        return True
    rows, teacher_losses = teacher.real_losses()
    problem = pilot.problem
    weights, penalties = problem.data.weights, problem.penalties

    def lead_over(predictions: np.ndarray) -> float:
        losses = np.empty(len(problem.data))
        losses[problem.rows.origins] = problem.loss.losses(problem.rows.targets, predictions)
        return np.average(losses[rows] - teacher_losses, weights=weights[rows]) * weights.sum()

    if not teacher.blend:
        return lead_over(pilot.predictions()) > -DENIAL * noise.root_loss * weights.sum()
    # A split that hardly pays for itself owes most of its gain to chance, and a clear one little.
    gains = pilot.dropping_costs().clip(0) + penalties.leaf if len(pilot.nodes) > 1 else np.inf
    share = tuning.CLEAR_OPTIMISM + tuning.DOUBTFUL_OPTIMISM * np.mean(penalties.leaf / gains)
    optimism = share * (pilot.cost - pilot.losses.sum())
    optimism += penalties.coefficient * sum(len(model.regressors) for model in pilot.models) / 2
    if len(pilot.nodes) == 2:  # one exact split leaves nothing to be optimistic about
        optimism = min(optimism, 2 * pilot.losses.sum())
    root = problem.loss.best_value(problem.rows.targets, problem.rows.weights)[:, None]
    return bool(
        lead_over(pilot.predictions()) + optimism > tuning.PILOT_MARGIN * penalties.noise
        and lead_over(root) > tuning.LEAF_MARGIN * penalties.noise
    )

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
        held_out = fitted.held_out_losses()
        if held_out is None or _beats_pilot(*held_out, pilot):
            share = tuning.SYNTHETIC_WORTH / (tuning.SYNTHETIC_WORTH + data.weights.sum())
            synthetic = Synthetic(*fitted.label_synthetic_rows(tuning.SYNTHETIC_ROWS, rng), share)
            problem = make_problem(synthetic=synthetic)
    return penalised(problem, noise), synthetic


def pilot_tree(problem: Problem, rng: Generator) -> tuple[Fit, Noise]:
    """A quick tree of what is clear in the real rows, and the noise that it leaves."""
    tree, noise = under_first_splits(steps.LEAF, problem.constraints.first_splits), Noise.of(problem)
    for _ in range(1 if problem.data.n_classes else 2):  # a quantity's dispersion is known only after a fit
        fit = Fit(tree, penalised(problem, noise))
        fit = steps.pruned(steps.grown(fit, 0, problem.constraints.max_leaves, rng, share=1))
        for node in steps.free_splits(fit).tolist():
            fit = steps.refitted(fit, node, rng)
        fit = steps.pruned(steps.polished(fit, rng))
        tree, noise = fit.tree, Noise.of(problem, fit.predictions())
    return fit, noise


def _beats_pilot(rows: np.ndarray, teacher_losses: np.ndarray, pilot: Fit) -> bool:
    """Whether the teacher's held-out loss is below the pilot's own, plus what that gained by chance."""
    problem = pilot.problem
    pilot_losses, weights = np.empty(len(problem.data)), problem.data.weights
    pilot_losses[problem.rows.origins] = pilot.table[pilot.leaves, np.arange(len(pilot.leaves))]
    advantage = np.average(pilot_losses[rows] - teacher_losses, weights=weights[rows]) * weights.sum()
    # A split that hardly pays for itself owes most of its gain to chance, and a clear one little.
    penalty, n_leaves = problem.penalties.leaf, len(pilot.nodes)
    doubts = penalty / np.maximum(pilot.dropping_costs() + penalty, penalty) if n_leaves > 1 else 0.0
    share = tuning.CLEAR_OPTIMISM + tuning.DOUBTFUL_OPTIMISM * np.mean(doubts)
    optimism = share * (pilot.cost - pilot.losses.sum())
    return bool(advantage + optimism > tuning.TEACHER_MARGIN * problem.penalties.noise)

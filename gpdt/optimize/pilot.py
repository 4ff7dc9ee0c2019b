"""A pilot tree on the real rows: it measures their noise, and shows whether a teacher has anything to add."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from gpdt.distill.teacher import MOST_INFLATION, Teacher, fit_teacher
from gpdt.optimize import steps, tuning
from gpdt.optimize.constraints import put_under_first_splits
from gpdt.optimize.fit import Fit
from gpdt.optimize.penalties import Noise, add_penalties
from gpdt.optimize.penalty_correction import correct_split_penalties
from gpdt.optimize.units import leave_search
from gpdt.problem.constraints import Constraints
from gpdt.problem.losses import Loss
from gpdt.problem.problem import SEARCH_ROWS, Problem
from gpdt.problem.rows import Synthetic
from gpdt.problem.target import Targets
from gpdt.problem.training import Training
from gpdt.trees.tree import Tree

EXACT_SHARE = 0.05  # of a single leaf's loss: rules that leave no more are exact
CONTRARY_SHARE = 0.5  # of the same: a teacher that loses so much more contradicts them
OVERGROWN_NOISE = 0.01  # of a single leaf's, by which a tree is grown too large
SPLIT_PARAMETERS = 3  # as which a split fits the noise


def prepare_problem(
    training: Training,
    loss: Loss,
    constraints: Constraints,
    sizes: np.ndarray,
    teacher: Any,
    rng: Generator,
) -> tuple[Problem, Synthetic | None]:
    """The problem with its penalties, and with the teacher's rows, which are returned too, if they help.

    Where the default teacher predicts no better than the pilot tree, the truth is a few plain rules or
    nothing, and the teacher would only blur that. Neither of the two sees the wild rows.
    """
    make = partial(Problem.of, loss=loss, constraints=constraints, rng=rng, encoder=training.encoder)
    data, targets = training.data, Targets.of(training.data, loss)
    is_tame = ~targets.is_wild
    tame = training if is_tame.all() else training.take(is_tame)
    problem = make(tame.data, sizes=sizes[is_tame], targets=targets.take(is_tame))
    pilot, noise = grow_pilot(replace(problem, loss=problem.loss.proper), rng)
    synthetic = None
    if data.outcome.is_relative:  # its exposures depend on the model
        targets = Targets.of(data, loss, leave_search(pilot).apply(data.X))
        problem = make(tame.data, sizes=sizes[is_tame], targets=targets.take(is_tame))
        pilot = Fit(pilot.tree, add_penalties(problem, noise))
    if noise.root_loss:
        # Unless the loss is one of means, synthetic targets scatter, and so cannot stand in for many rows.
        if_weak = tuning.WEAK_INFLATION if loss.is_of_means else MOST_INFLATION
        most_inflation = _suit_to_effects(noise, if_weak, MOST_INFLATION)
        fitted = fit_teacher(teacher, tame, problem.targets, problem.loss, rng, most_inflation)
        if fitted and (factor := _judge_teacher(fitted, pilot, noise)):
            mean_loss = np.average(fitted.real_losses, weights=problem.targets.rounded_weights)
            explained = np.clip(1 - mean_loss / noise.root_loss, 0.01, 1)
            worth = factor * fitted.sample.teacher_share * tuning.WORTH / explained
            share = worth / (worth + targets.rounded_weights.sum())
            synthetic = Synthetic(*fitted.label_synthetic_rows(tuning.SYNTHETIC_ROWS, rng), share)
    if synthetic or not is_tame.all():
        problem = make(data, sizes=sizes, synthetic=synthetic, targets=targets)
    return penalise_by_pilot(problem, pilot, noise, rng), synthetic


def penalise_by_pilot(problem: Problem, pilot: Fit, noise: Noise, rng: Generator) -> Problem:
    """The problem with penalties, which serve both its own loss and the proper one."""
    loss = problem.loss.match_proper(pilot.predictions(), pilot.problem.rows.weights)
    n_rows = int(_suit_to_effects(noise, tuning.MOST_SEARCH_ROWS, SEARCH_ROWS))
    problem = add_penalties(replace(problem, loss=loss, n_rows=n_rows), noise)
    return problem if problem.real_share < 1 else correct_split_penalties(problem, pilot, rng)


def _suit_to_effects(noise: Noise, if_weak: float, if_strong: float) -> float:
    """A setting between these two. The less a tree explains, the more rows it takes to place a split."""
    explained = 1 - noise.mean_loss / noise.root_loss if noise.root_loss else 1
    return float(np.interp(explained, tuning.WEAK_EFFECTS, (if_weak, if_strong)))


def grow_pilot(problem: Problem, rng: Generator) -> tuple[Fit, Noise]:
    """A quick tree of what is clear in the real rows, and the noise that it leaves."""
    tree, noise = put_under_first_splits(steps.LEAF, problem.constraints.first_splits), Noise.of(problem)
    if not problem.data.outcome.has_classes:
        tree, noise = _measure_noise(tree, noise, problem, rng)
    fit = Fit(tree, add_penalties(problem, noise))
    fit = steps.prune(steps.grow_subtree(fit, 0, problem.constraints.max_leaves, rng, share=1, sums=True))
    fit = steps.prune_globally(steps.refine(steps.refit_splits(fit, rng), rng, tuning.PILOT_GRADIENT_STEPS))
    return fit, Noise.of(problem, fit.leaves, fit.predictions())


def _measure_noise(start: Tree, noise: Noise, problem: Problem, rng: Generator) -> tuple[Tree, Noise]:
    """A number's noise is known only after a fit, so too large a tree is pruned by the noise that it leaves.

    From too small a tree, the effects that are yet to be found would pass for noise.
    """
    small = noise._replace(dispersion=OVERGROWN_NOISE * noise.dispersion)
    fit = Fit(start, add_penalties(problem, small))
    fit = steps.grow_subtree(fit, 0, problem.constraints.max_leaves, rng, share=1, sums=False)
    while True:
        noise, total = Noise.of(problem, fit.leaves, fit.predictions()), problem.total_weight
        freedom = max(total - SPLIT_PARAMETERS * (len(fit.nodes) - 1), total / 20)
        noise = noise._replace(dispersion=noise.dispersion * total / freedom)
        pruned = steps.prune(Fit(fit.tree, add_penalties(problem, noise)))
        if len(pruned.nodes) == len(fit.nodes):
            return fit.tree, noise
        fit = pruned


def _judge_teacher(teacher: Teacher, pilot: Fit, noise: Noise) -> float:
    """The factor on a teacher's worth: 0 if it is not to be followed, above 1 where rows tell little, else 1.

    The default teacher must beat a single leaf, and the pilot tree plus its optimism. A user's teacher is
    followed, unless it contradicts rules that the real rows keep without exception.
    """
    if not teacher.is_default and noise.mean_loss > EXACT_SHARE * noise.root_loss:
        return 1.0
    teacher_losses = teacher.real_losses
    pilot = Fit(pilot.tree, problem := pilot.problem.on_all_rows())
    weights, penalties = problem.targets.rounded_weights, problem.penalties

    def lead_over(predictions: np.ndarray) -> float:
        losses = np.empty(len(problem.data))
        losses[problem.rows.origins] = problem.loss.losses(problem.rows.targets, predictions)
        return float((losses - teacher_losses) @ weights)

    lead = lead_over(pilot.predictions())
    if not teacher.is_default:
        return float(lead > -CONTRARY_SHARE * noise.root_loss * weights.sum())
    # A split that hardly pays for itself owes most of its gain to chance, and a clear one little.
    gains = pilot.dropping_costs().clip(0) + penalties.leaf if len(pilot.nodes) > 1 else np.inf
    share = tuning.CLEAR_OPTIMISM + tuning.DOUBTFUL_OPTIMISM * np.mean(penalties.leaf / gains)
    optimism = share * (pilot.cost - pilot.losses.sum())
    optimism += penalties.coefficient * sum(len(model.regressors) for model in pilot.models) / 2
    if len(pilot.nodes) == 2 or not pilot.question_penalties.any():  # exact, plain rules are no flattery
        optimism = min(optimism, 2 * pilot.losses.sum())
    root = problem.loss.best_value(problem.rows.targets, problem.rows.weights)[:, None]
    margin = tuning.PILOT_MARGIN * penalties.noise
    if lead + optimism <= margin or lead_over(root) <= tuning.LEAF_MARGIN * penalties.noise:
        return 0.0
    # A row tells less where events are rare or amounts skewed: a single leaf then loses less than the
    # dispersion. But a teacher that leads only by the pilot's optimism may be blurring a few plain rules.
    is_clear = lead > margin and problem.loss.is_of_means
    return max(noise.dispersion / noise.root_loss, 1) if is_clear else 1.0

"""Without a teacher, the penalties on leaves and sums are corrected where the rows deny what they assume.

They assume that true effects are few, and that the noise is alike in all rows.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import chdtrc

from gpdt.optimize import steps
from gpdt.optimize.constraints import put_under_first_splits
from gpdt.optimize.fit import Fit
from gpdt.problem.problem import Problem

DENSE_FACTOR = 0.7  # where effects are many
DENSE_COLUMN_FACTOR = 0.5  # lower, since slopes are what a sum follows
CHECKED_DENSE_FACTOR = 0.5  # for both, where held-out rows can raise it again
SLOPE_LEVEL = 0.05  # the chance that noise passes for a slope
TESTED_FEATURES, COMMON_SHARE = 100, 0.05  # for slopes; a category must have this share of the rows
FACTORS = np.array([1.0, 2.0, 4.0, 8.0])  # that are tried on held-out rows
N_FOLDS, FEWEST_ROWS = 5, 50
MARGIN = 0.5  # the standard errors by which a higher factor must beat the lowest


def correct_split_penalties(problem: Problem, pilot: Fit, rng: Generator) -> Problem:
    """The problem, with the penalties on a leaf and a further column that suit the pilot's rows."""
    is_dense = _has_slopes_left(pilot)
    if problem.data.outcome.has_classes:  # log loss knows each row's noise
        return _scale_penalties(problem, DENSE_FACTOR, DENSE_COLUMN_FACTOR) if is_dense else problem
    factor = CHECKED_DENSE_FACTOR if is_dense else 1.0
    factor *= _validate_factor(pilot, _scale_penalties(pilot.problem, factor), rng)
    return _scale_penalties(problem, factor)


def _scale_penalties(problem: Problem, factor: float, column_factor: float | None = None) -> Problem:
    """The same problem, in which a leaf and a further column must save so many times as much."""
    old = problem.penalties
    new = old._replace(leaf=factor * old.leaf, column=(column_factor or factor) * old.column)
    return replace(problem, penalties=new)


def _has_slopes_left(pilot: Fit) -> bool:
    """Whether the residuals go with the features within the leaves, by one score test (Rao, 1948).

    The truth is then more than a few rules, and a doubtful split is likelier real than noise.
    """
    problem, rows = pilot.problem, pilot.problem.rows
    is_common = ~problem.variables.is_indicator | (rows.columns.mean(axis=1) > COMMON_SHARE)
    columns = rows.columns[np.flatnonzero(is_common)[:TESTED_FEATURES]].clip(-4, 4).astype(np.float64)
    members = (pilot.leaves[:, None] == np.arange(len(pilot.nodes))) * rows.weights[:, None]
    columns -= (columns @ members / (members.sum(axis=0) + 1e-30))[:, pilot.leaves]
    residuals = problem.loss.derivatives(rows.targets, pilot.predictions())[0]
    scores = columns * residuals[np.argmax(np.square(residuals) @ rows.weights)]
    covariance = (scores * rows.weights * problem.targets.exposures[rows.origins]) @ scores.T
    solution, _, rank, _ = np.linalg.lstsq(covariance, totals := scores @ rows.weights, rcond=1e-8)
    return bool(rank and chdtrc(rank, solution @ totals) < SLOPE_LEVEL)


def _validate_factor(pilot: Fit, problem: Problem, rng: Generator) -> float:
    """The factor on this problem's penalties, under which greedy trees predict held-out rows best."""
    rows = pilot.problem.rows
    is_full = len(pilot.nodes) == problem.constraints.max_leaves
    is_clear = is_full and pilot.dropping_costs().min() > FACTORS[-1] * problem.penalties.leaf
    if is_clear or len(problem.data) < FEWEST_ROWS:
        return 1.0
    folds = problem.data.folds(N_FOLDS, rng)[rows.origins]
    losses = np.zeros((len(FACTORS), len(folds)))
    for fold in range(N_FOLDS):
        if (is_held_out := folds == fold).any() and not is_held_out.all():
            losses += is_held_out * _score_factors(problem, ~is_held_out, rng)
    changes = losses - losses[0]
    errors = np.sqrt(np.square(changes) @ (rows.weights * problem.targets.exposures[rows.origins]))
    return FACTORS.item(np.argmin(changes @ rows.weights + MARGIN * errors))


def _score_factors(problem: Problem, is_seen: np.ndarray, rng: Generator) -> np.ndarray:
    """Each row's loss, as (factors, rows), in a tree that is grown on the seen rows and pruned by each."""
    rows = problem.rows._replace(weights=problem.rows.weights * is_seen, sizes=problem.rows.sizes * is_seen)
    problem = replace(problem, all_rows=rows, n_rows=len(is_seen))
    fit = Fit(put_under_first_splits(steps.LEAF, problem.constraints.first_splits), problem)
    fit, losses = steps.grow_subtree(fit, 0, problem.constraints.max_leaves, rng, share=1, sums=True), []
    for factor in FACTORS.tolist():
        fit = steps.prune_globally(Fit(fit.tree, _scale_penalties(problem, factor)))
        losses.append(fit.table[fit.leaves, np.arange(len(is_seen))])
    return np.array(losses)

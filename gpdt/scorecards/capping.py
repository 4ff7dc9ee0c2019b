"""Wild targets are capped, and the intercept carries their excess, as actuaries treat large losses.

Otherwise a card would fill with terms that overlap on one such row and cancel on the others.
Predictions are of shape (1, rows), for a problem's `all_rows`.
"""

from dataclasses import replace

import numpy as np

from gpdt.problem.losses.base import TargetUnits
from gpdt.problem.prepared import PreparedProblem
from gpdt.problem.problem import Problem

WILD_NOISE = 16.0  # dispersions that a capped target may lose: under squared error, four standard deviations
SHARES = np.geomspace(1e-12, 1, 250)  # of the way from a prediction to its target


def cap_wild_targets(source: PreparedProblem, predictions: np.ndarray, dispersion: float) -> PreparedProblem:
    """The source, with each wild target no further from its prediction than noise could take it."""
    problem, rows = source.problem, source.problem.all_rows
    targets = rows.targets.copy()
    for row in np.flatnonzero(_is_wild(problem)):
        path = predictions[0, row] + SHARES * (float(targets[0, row]) - predictions[0, row])
        losses = problem.loss.losses(path[None], predictions[:, [row]])
        is_near = losses * problem.targets.exposures[rows.origins[row]] <= WILD_NOISE * dispersion
        if not is_near[-1]:
            targets[0, row] = path[is_near].take(-1) if is_near.any() else path[0]
    return replace(source, problem=replace(problem, all_rows=rows._replace(targets=targets)))


def add_loading(problem: Problem) -> TargetUnits:
    """The units in which a card of real rows' capped targets has the mean of their true ones."""
    rows, units = problem.all_rows, problem.targets.units
    if not _needs_loading(problem):
        return units
    true, capped = (
        float(np.average(each, weights=rows.weights.astype(np.float64)))
        for each in (problem.targets.rounded[0, rows.origins], rows.targets[0])
    )
    if problem.link == "log":
        return units._replace(unit=units.unit * (true / capped))
    return units._replace(offset=units.offset + units.unit * (true - capped))


def remove_loading(problem: Problem, predictions: np.ndarray) -> np.ndarray:
    """A card's predictions, moved to the level of the rows that are not wild."""
    if not _needs_loading(problem):
        return predictions
    rows, weights = problem.all_rows, problem.all_rows.weights * ~_is_wild(problem)
    seen, predicted = (np.average(each[0], weights=weights) for each in (rows.targets, predictions))
    return predictions * (seen / predicted) if problem.link == "log" else predictions + (seen - predicted)


def _needs_loading(problem: Problem) -> bool:
    return problem.loss.is_of_means and bool(problem.targets.is_wild.any())


def _is_wild(problem: Problem) -> np.ndarray:
    """For each of `all_rows`, which may be synthetic."""
    return np.isin(problem.all_rows.origins, np.flatnonzero(problem.targets.is_wild))

"""Wild targets are capped, and the intercept carries their excess, as actuaries treat large losses.

Otherwise a card would fill with terms that overlap on one such row and cancel on the others.
Predictions are of shape (1, rows), for a problem's `all_rows`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpdt.problem.losses.base import TargetUnits
from gpdt.problem.prepared import PreparedProblem
from gpdt.problem.problem import Problem
from gpdt.scorecards.scorecard import Term

WILD_NOISE = 16.0  # dispersions that a capped target may lose: under squared error, four standard deviations
SHARES = np.geomspace(1e-12, 1, 250)  # of the way from a prediction to its target


def cap_wild_targets(source: PreparedProblem, predictions: np.ndarray, dispersion: float) -> PreparedProblem:
    """The source, with each wild target no further from its prediction than noise could take it."""
    problem, rows = source.problem, source.problem.all_rows
    targets, is_wild, quantile = rows.targets.copy(), _is_wild(problem), problem.loss.quantile
    if quantile is not None and np.average(is_wild, weights=rows.weights) > min(quantile, 1 - quantile):
        return source  # the quantile may be one of them
    for row in np.flatnonzero(is_wild):
        path = predictions[0, row] + SHARES * (float(targets[0, row]) - predictions[0, row])
        losses = problem.loss.losses(path[None], predictions[:, [row]])
        is_near = losses * problem.targets.exposures[rows.origins[row]] <= WILD_NOISE * dispersion
        if not is_near[-1]:
            targets[0, row] = path[is_near].take(-1) if is_near.any() else path[0]
    return _replace_targets(source, targets)


def uncap_groups(source: PreparedProblem, terms: Sequence[Term]) -> PreparedProblem:
    """A source of real rows, with their true targets where capped rows are most of a term's.

    Such rows are a group that the card can name. If there is none, the very same source comes back.
    """
    problem, rows = source.problem, source.problem.all_rows
    if not (is_capped := _find_capped(problem)).any():
        return source
    votes = np.where(is_capped, rows.weights, -rows.weights)
    groups = [applies for term in terms if votes @ (applies := term.values(source.X) != 0) > 0]
    if not groups:
        return source
    return _replace_targets(source, np.where(np.any(groups, axis=0), _true_targets(problem), rows.targets))


def list_loaded_targets(problem: Problem) -> np.ndarray:
    """The real targets whose excess the intercept must carry, in the user's units. Only a mean counts it."""
    return problem.data.y[problem.all_rows.origins[_find_capped(problem) & problem.loss.is_of_means]]


def find_loaded_units(problem: Problem) -> TargetUnits:
    """The units in which a card of real rows' capped targets has the mean of their true ones."""
    rows, units = problem.all_rows, problem.targets.units
    if not len(list_loaded_targets(problem)):
        return units
    true, capped = (
        float(np.average(each[0], weights=rows.weights.astype(np.float64)))
        for each in (_true_targets(problem), rows.targets)
    )
    if problem.link == "log":
        return units._replace(unit=units.unit * (true / capped))
    return units._replace(offset=units.offset + units.unit * (true - capped))


def remove_loading(problem: Problem, predictions: np.ndarray) -> np.ndarray:
    """A card's predictions at the level of the rows that are not wild. Other rows may have loaded it."""
    outcome = problem.data.outcome
    if outcome.has_classes or outcome.is_relative or not problem.loss.is_of_means:
        return predictions
    rows, weights = problem.all_rows, problem.all_rows.weights * ~_is_wild(problem)
    seen, predicted = (np.average(each[0], weights=weights) for each in (rows.targets, predictions))
    if problem.link == "log":
        return predictions * (seen / predicted if seen else 1.0)
    return predictions + (seen - predicted)


def _replace_targets(source: PreparedProblem, targets: np.ndarray) -> PreparedProblem:
    rows = source.problem.all_rows._replace(targets=targets)
    return replace(source, problem=replace(source.problem, all_rows=rows))


def _find_capped(problem: Problem) -> np.ndarray:
    """For each of `all_rows`, which must be real."""
    if not problem.targets.is_wild.any():
        return np.zeros(len(problem.all_rows.origins), bool)
    return problem.all_rows.targets[0] != _true_targets(problem)[0]


def _true_targets(problem: Problem) -> np.ndarray:
    return problem.targets.rounded[:, problem.all_rows.origins]


def _is_wild(problem: Problem) -> np.ndarray:
    """For each of `all_rows`, which may be synthetic."""
    return np.isin(problem.all_rows.origins, np.flatnonzero(problem.targets.is_wild))

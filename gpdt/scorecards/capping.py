"""Wild targets are capped, and the intercept carries their excess, as actuaries treat large losses.

Otherwise a card would fill with terms that overlap on one such row and cancel on the others.
Predictions are of shape (1, rows), for a problem's `all_rows`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpdt.problem.losses.base import TargetUnits
from gpdt.problem.outcomes.quantity import weighted_quantiles
from gpdt.problem.prepared import PreparedProblem
from gpdt.problem.problem import Problem
from gpdt.scorecards.points import is_idle
from gpdt.scorecards.scorecard import Scorecard, Term

WILD_NOISE = 16.0  # dispersions that a capped target may lose: under squared error, four standard deviations
STRAY_ROWS = 4  # up to this many wild rows may be errors, and set no quantile
SHARES = np.geomspace(1e-12, 1, 250)  # of the way from a prediction to its target


def cap_wild_targets(source: PreparedProblem, predictions: np.ndarray, dispersion: float) -> PreparedProblem:
    """The source, with wild targets no further from their predictions than noise could take them.

    Those that are a group among all the rows stay as they are.
    """
    problem, rows = source.problem, source.problem.all_rows
    targets, everyone = rows.targets.copy(), np.ones(len(rows.weights), bool)
    for row in np.flatnonzero(_is_wild(problem) & ~_find_groups(problem, rows.targets, [everyone])):
        path = predictions[0, row] + SHARES * (float(targets[0, row]) - predictions[0, row])
        losses = problem.loss.losses(path[None], predictions[:, [row]])
        is_near = losses * problem.targets.exposures[rows.origins[row]] <= WILD_NOISE * dispersion
        if not is_near[-1]:
            targets[0, row] = path[is_near].take(-1) if is_near.any() else path[0]
    return _replace_targets(source, targets)


def uncap_groups(source: PreparedProblem, terms: Sequence[Term]) -> PreparedProblem:
    """A source of real rows, with their true targets where wild rows are a group that a term sets apart."""
    problem, rows = source.problem, source.problem.all_rows
    if not _find_capped(problem).any():
        return source
    true = _true_targets(problem)
    is_group = _find_groups(problem, true, _list_subsets(terms, source.X))
    return _replace_targets(source, np.where(is_group, true, rows.targets)) if is_group.any() else source


def describe_capping(source: PreparedProblem, card: Scorecard) -> list[str]:
    """A warning, if the card follows capped targets. Under a quantile loss, only if it misses a quantile."""
    problem = source.problem
    if not (is_capped := _find_capped(problem)).any():
        return []
    terms = [term for term in card.terms if not is_idle(term, card)]
    if problem.loss.quantile is None:
        is_ignored = _find_capped(uncap_groups(source, terms).problem)
    else:
        true = _true_targets(problem)
        median = weighted_quantiles(true[0], problem.all_rows.weights, 0.5)
        predictions = problem.targets.units.to_standard(card.outputs(source.X).T)
        # A prediction misses a wild value if it stays nearer to the ordinary ones.
        is_missed = is_capped & (np.abs(true - predictions) > np.abs(median - predictions))[0]
        subsets = [np.ones_like(is_capped), *_list_subsets(terms, source.X)]
        is_ignored = _find_tails(problem, true, is_missed, subsets, n_stray=0)
    if not len(wild := problem.data.y[problem.all_rows.origins[is_ignored]]):
        return []
    is_loaded = problem.loss.is_of_means
    fate = "spreads their excess over all rows to keep the mean" if is_loaded else "ignores their excess"
    return [
        f"The target has wild values, such as {wild[np.abs(wild).argmax()]:,.10g}. They earn no term, and"
        f" the card {fate}. Correct them if they are errors, or give them a term of their own if they are"
        " a group."
    ]


def _list_subsets(terms: Sequence[Term], X: np.ndarray) -> list[np.ndarray]:
    """The rows that get points from each term, and those that a plain condition leaves out."""
    subsets = [term.values(X) != 0 for term in terms]
    return subsets + [~subset for term, subset in zip(terms, subsets, strict=True) if not term.slope]


def _find_groups(problem: Problem, targets: np.ndarray, subsets: Sequence[np.ndarray]) -> np.ndarray:
    """The wild rows that are most of a subset of rows, or are too many to be errors and hold its quantile."""
    weights, is_wild = problem.all_rows.weights, _is_wild(problem)
    is_group = _find_tails(problem, targets, is_wild, subsets, STRAY_ROWS)
    for subset in subsets:
        if weights @ (subset & is_wild) > weights @ subset / 2:
            is_group |= subset & is_wild
    return is_group


def _find_tails(
    problem: Problem, targets: np.ndarray, is_far: np.ndarray, subsets: Sequence[np.ndarray], n_stray: int
) -> np.ndarray:
    """Those of the far rows that hold a subset's quantile, if there are more than `n_stray` on its side.

    Their share is by the loss's weights, and their number by the user's.
    """
    weights, is_tail = problem.all_rows.weights, np.zeros_like(is_far)
    if (level := problem.loss.quantile) is None:
        return is_tail
    is_high = targets[0] > weighted_quantiles(targets[0], weights, 0.5)
    for subset in subsets:
        for is_on_side, share in ((is_high, 1 - level), (~is_high, level)):
            tail = subset & is_far & is_on_side
            n_rows = problem.data.weights[problem.all_rows.origins[tail]].sum()
            if weights @ tail > share * (weights @ subset) and n_rows > n_stray:
                is_tail |= tail
    return is_tail


def find_loaded_units(problem: Problem) -> TargetUnits:
    """The units in which a card of real rows' capped targets has the mean of their true ones."""
    rows, units = problem.all_rows, problem.targets.units
    if not (problem.loss.is_of_means and _find_capped(problem).any()):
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
    return predictions * (seen / predicted) if problem.link == "log" else predictions + (seen - predicted)


def predict_constant(problem: Problem) -> np.ndarray:
    """Predictions of the best value for the rows that are not wild."""
    rows = problem.all_rows
    value = problem.loss.best_value(rows.targets, rows.weights * ~_is_wild(problem))
    return np.repeat(value[:, None], len(rows.weights), axis=1)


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

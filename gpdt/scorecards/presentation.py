"""From the search's terms to the card that the user reads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpdt.scorecards.bands import make_terms
from gpdt.scorecards.calibration import Calibration, lay_out
from gpdt.scorecards.monotonic import find_inequalities, make_monotonic
from gpdt.scorecards.points import is_idle, write_points
from gpdt.scorecards.prepared import PreparedCard, calibrate
from gpdt.scorecards.scorecard import Scorecard, Term
from gpdt.scorecards.search.drafts import Draft

SIGNIFICANCE = 2e-3  # at which the real rows dispute a teacher's weight


def present(draft: Draft, prepared: PreparedCard) -> Scorecard:
    """A draft as bands with round points. It keeps no weight that the true, real rows dispute."""
    source, n_fixed, found = prepared.real_source, draft.n_fixed, draft.fitted.weights
    weighted, shift = make_terms(draft.products, found.T[n_fixed:], prepared.real)
    terms = [*prepared.first_terms, *(term for term, _ in weighted)]
    weights = np.column_stack([found[:, :n_fixed], *(each for _, each in weighted)])
    weights[:, 0] += shift
    calibration = calibrate(source, terms, prepared.noise, prepared.requirements.scale)
    columns = lay_out(terms, calibration.X)
    if prepared.has_teacher or source.problem.targets.is_wild.any():  # the draft had other targets
        weights = _refit_disputed(
            weights, columns, find_inequalities(terms, prepared.directions), calibration
        )
    card = write_points(terms, columns, weights, calibration)
    first, own = card.terms[: n_fixed - 1], card.terms[n_fixed - 1 :]
    order = _order_for_print(own, columns[n_fixed:], weights[:, n_fixed:], calibration)
    return replace(card, terms=(*first, *(own[place] for place in order if not is_idle(own[place], card))))


def _refit_disputed(
    weights: np.ndarray, columns: np.ndarray, inequalities: np.ndarray, calibration: Calibration
) -> np.ndarray:
    is_disputed = calibration.find_disputed(columns, weights, SIGNIFICANCE)
    if not is_disputed[1:].any():
        return weights
    weights = calibration.refit(columns, weights, is_disputed)
    return make_monotonic(weights, inequalities, calibration.compute_gram(columns, weights))


def _order_for_print(
    terms: Sequence[Term], columns: np.ndarray, weights: np.ndarray, calibration: Calibration
) -> list[int]:
    """Each column's terms together, and then those on several columns, both with the strongest first."""
    groups: dict[tuple[int, ...], list[int]] = {}
    for place, term in enumerate(terms):
        read = {calibration.encoder.features[feature].column for feature in term.features}
        groups.setdefault(tuple(sorted(read)), []).append(place)

    def rank(read: tuple[int, ...]) -> tuple[bool, float]:
        scores = weights[:, groups[read]].astype(np.float32) @ columns[groups[read], :2000]
        return len(read) > 1, -float(scores.var(axis=1).sum())

    return [place for read in sorted(groups, key=rank) for place in groups[read]]

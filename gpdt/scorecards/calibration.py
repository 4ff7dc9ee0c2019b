"""The real rows' say in a card's weights, and the way between weights and printed points."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import chdtri

from gpdt.problem.encoding import Encoder
from gpdt.problem.losses.base import TargetUnits
from gpdt.scorecards.scorecard import PointScale, Scorecard, Term
from gpdt.scorecards.search.subsets import Pool, choose_subset, enter_terms, make_tables
from gpdt.scorecards.search.weights import (
    Design,
    Objective,
    compute_grams,
    compute_scores,
    fit_weights,
    solve,
)

TOLERANCE = 1e-4  # of the dispersion


def largest_value(term: Term) -> float:
    return (term.slope.high - term.slope.low) / term.slope.step if term.slope else 1.0


def lay_out(terms: Sequence[Term], X: np.ndarray) -> np.ndarray:
    """A column of ones, and each term's values as shares of its largest, as the search lays out its own."""
    columns = np.ones((1 + len(terms), len(X)), np.float32)
    for column, term in zip(columns[1:], terms, strict=True):
        column[:] = term.values(X) / largest_value(term) if term.slope else term.holds(X)
    return columns


@dataclass(frozen=True, eq=False)
class Calibration:
    """Weights are of shape (scores, 1 + terms), in the search's units, for the columns of `lay_out`."""

    X: np.ndarray  # real rows, in the user's units
    objective: Objective
    dispersion: float  # the loss that one parameter saves on their noise
    units: TargetUnits
    encoder: Encoder
    scale: PointScale | None
    costs: tuple[tuple[float, ...], ...] | None

    @property
    def origin(self) -> float:
        """The total that stands for a score of 0."""
        if self.scale:
            return float(self.scale.to_points(np.zeros(())))
        return math.log(self.units.unit) if self.objective.link == "log" else self.units.offset

    @property
    def points_per_score(self) -> float:
        if self.scale:
            return 1 / self.scale.log_odds_per_point
        return 1.0 if self.objective.link == "log" else self.units.unit

    def to_weights(self, card: Scorecard) -> np.ndarray:
        added = card.weights.T * [1, *map(largest_value, card.terms)]
        added[:, 0] -= self.origin
        return added / self.points_per_score

    def refit(self, columns: np.ndarray, weights: np.ndarray, is_free: np.ndarray) -> np.ndarray:
        """The weights, with those that are free moved to the least loss, a little short of it."""
        design, objective = self._around(columns, weights)
        start = np.zeros((len(weights), np.count_nonzero(is_free)))
        changes = fit_weights(objective, design.take(is_free), start, TOLERANCE * self.dispersion).weights
        weights = weights.copy()
        weights[:, is_free] += changes
        return weights

    def find_intercepts(self, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The best ones for the other weights. Under a loss with kinks, Newton's method only comes near."""
        weights = self.refit(columns, weights, np.arange(len(columns)) == 0)
        if self.objective.loss.is_of_means:
            return weights[:, 0]
        loss, targets, scores = self.objective.loss, self.objective.targets, weights @ columns
        reach = float(np.median(np.abs(targets - scores))) + 1e-6
        shift = minimize_scalar(
            lambda shift: loss.losses(targets, scores + shift) @ self.objective.weights,
            bounds=(-reach, reach),
            options={"xatol": 1e-3 * reach},
        ).x
        return weights[:, 0] + shift

    def find_disputed(self, columns: np.ndarray, weights: np.ndarray, significance: float) -> np.ndarray:
        """Which weights the rows disagree with beyond chance: a few, by score tests, or else all together."""
        design, objective = self._around(columns, weights)
        _, gradients, curvatures = objective.expand(np.zeros((len(weights), 1), np.float32))
        grams, sides = compute_grams(columns, curvatures, design.ridges), gradients @ columns.T
        n_terms, freedom = len(columns) - 1, objective.n_free_scores
        penalties = np.full(len(columns), chdtri(freedom, significance) * self.dispersion)
        clashes, is_disputed = np.zeros(grams.shape[1:], bool), np.zeros(len(columns), bool)
        pool = Pool(make_tables(grams, sides), penalties, design.signs, clashes, np.zeros(sides.shape), 1)
        enter_terms(pool, is_disputed.copy(), is_disputed)
        choose_subset(pool, np.zeros(len(columns)), is_disputed)
        left = np.vdot(solve(grams, sides), sides) + pool.tables[:, -1, -1].sum()
        n_left = n_terms + 1 - np.count_nonzero(is_disputed)
        is_all = n_left and left > chdtri(freedom * n_left, significance) * self.dispersion
        return is_disputed | bool(is_all)

    def compute_loss(self, columns: np.ndarray, weights: np.ndarray) -> float:
        return self.objective.expand(compute_scores(weights, columns)).loss

    def compute_gram(self, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """How the loss curves in these weights, for the score in which it curves most."""
        design, objective = self._around(columns, weights)
        curvatures = objective.expand(np.zeros((len(weights), 1), np.float32)).curvatures
        return compute_grams(columns, curvatures[[curvatures.sum(axis=1).argmax()]], design.ridges)[0]

    def _around(self, columns: np.ndarray, weights: np.ndarray) -> tuple[Design, Objective]:
        """The design and the objective of changes to these weights."""
        objective, offsets = self.objective, (weights @ columns).astype(np.float32)
        spreads = np.full(len(columns), objective.prior_spread)
        if objective.link == "identity":  # a term may have to move as far as its own rows are off
            errors = np.abs(objective.targets - offsets)[0] * objective.weights
            spreads = np.maximum(spreads, columns @ errors / (columns @ objective.weights + 1e-30))
        ridges = self.dispersion / (2 * spreads) ** 2
        ridges[0] *= 1e-3
        return Design(columns, ridges, np.zeros(len(columns))), replace(objective, offsets=offsets)

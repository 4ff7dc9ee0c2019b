"""The weights of a card's terms, by Newton's method. They are derived from the rows, and are not genes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpdt.problem.links import Link, to_predictions, to_scores
from gpdt.problem.losses import Loss
from gpdt.scorecards.search import tuning

FARTHEST_LOGARITHM = 30.0
LONGEST_LOG_STEP = 3.0  # of a weight. The way back from an overshoot takes a step for each unit.
LEAST_RIDGE = 1e-6  # of a term's own curvature, so that equal terms leave the equations solvable
SURE = 0.01  # of the mean curvature: a row with less is sure of its class
MOST_STEPS = 30
NEW_CURVATURE = (1, 4, 9, 18)  # the steps that compute it; those between update it as L-BFGS does


class Expansion(NamedTuple):
    """The weighted loss at some scores, to which a change d adds about `h d² - 2 g d` in each row."""

    loss: float
    gradients: np.ndarray  # g, of shape (scores, rows)
    curvatures: np.ndarray  # h


@dataclass(frozen=True, eq=False)
class Objective:
    """The loss of some rows as a function of their scores, which are arrays of shape (scores, rows)."""

    loss: Loss
    link: Link
    targets: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray | None = None  # added to the scores, for terms whose weights are held

    @cached_property
    def constant_scores(self) -> np.ndarray:
        """Those of a card without terms, as a column."""
        value = self.loss.best_value(self.targets, self.weights)[:, None]
        return to_scores(self.link, value).astype(np.float32)

    @property
    def n_free_scores(self) -> int:
        """The free parameters in a term's weights: adding one number to every class's changes nothing."""
        return max(len(self.targets) - 1, 1)

    @cached_property
    def prior_spread(self) -> float:
        """How large a weight may well be. A standard unit suits most rows, and can be tiny for the rest."""
        if self.link != "identity":
            return tuning.PRIOR_SPREADS[self.link]
        mean_distance = float(np.average(np.abs(self.targets[0]), weights=self.weights))
        return max(tuning.PRIOR_SPREADS[self.link], mean_distance)

    @cached_property
    def constant_loss(self) -> float:
        return self.expand(np.repeat(self.constant_scores, len(self.weights), axis=1)).loss

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        if self.offsets is not None:
            scores = scores + self.offsets
        if self.link == "log":
            scores = scores.clip(-FARTHEST_LOGARITHM, FARTHEST_LOGARITHM)
        return to_predictions(self.link, scores)

    def expand(self, scores: np.ndarray) -> Expansion:
        predictions = self.predictions(scores)
        gradients, curvatures = self.loss.derivatives(self.targets, predictions)
        if self.link == "softmax":  # a tighter bound on the Hessian, and exact where two classes compete
            curvatures = predictions * (1 - predictions) + 1e-9
        elif not self.loss.is_of_means:  # rows that lie on a kink would hold every weight where it is
            curvatures = np.minimum(curvatures, np.quantile(curvatures[:, :512], 0.7).astype(np.float32))
        loss = float(self.loss.losses(self.targets, predictions) @ self.weights)
        return Expansion(loss, gradients * self.weights, curvatures * self.weights)


class Design(NamedTuple):
    """Some terms on some rows. A weight w costs `ridge * w²`, and must have the term's sign, if not 0."""

    columns: np.ndarray  # (terms, rows), float32, from 0 to 1
    ridges: np.ndarray
    signs: np.ndarray

    def take(self, terms: np.ndarray) -> Design:
        return Design(*(each[terms] for each in self))

    def join(self, other: Design) -> Design:
        return Design(*map(np.concatenate, zip(self, other, strict=True)))


class Fitted(NamedTuple):
    weights: np.ndarray  # (scores, columns)
    loss: float  # with the ridge
    expansion: Expansion


def compute_scores(weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return weights.astype(np.float32) @ columns


def find_untrimmed(curvatures: np.ndarray) -> np.ndarray:
    """The rows that count toward a curvature: where most are sure of their class, only the others.

    This is the weight trimming of LogitBoost (Friedman, Hastie and Tibshirani, 2000).
    """
    is_untrimmed = curvatures >= SURE * curvatures.mean()
    return is_untrimmed | (2 * np.count_nonzero(is_untrimmed) > len(curvatures))


def compute_grams(columns: np.ndarray, curvatures: np.ndarray, ridges: np.ndarray) -> np.ndarray:
    """For each score, the columns' products weighted by its curvatures, with the ridges on the diagonal."""
    grams = np.empty((len(curvatures), len(columns), len(columns)))
    for gram, own in zip(grams, curvatures, strict=True):
        rows = find_untrimmed(own)
        scaled = columns * np.sqrt(own) if rows.all() else columns.compress(rows, axis=1) * np.sqrt(own[rows])
        gram[:] = scaled @ scaled.T
        gram.flat[:: len(gram) + 1] = gram.diagonal() * (1 + LEAST_RIDGE * len(gram)) + ridges + 1e-30
    return grams


def solve(grams: np.ndarray, sides: np.ndarray) -> np.ndarray:
    return np.linalg.solve(grams, sides[:, :, None])[:, :, 0]


def fit_weights(
    objective: Objective,
    design: Design,
    weights: np.ndarray,
    tolerance: float,
    grams: np.ndarray | None = None,
) -> Fitted:
    """The weights of least loss and ridge that have the right signs, from a start.

    The steps end when one would save less than `tolerance`. `grams` may give the curvature for the first.
    """
    fitted = _descend(objective, design, weights, tolerance, grams)
    is_free = np.ones(len(design.columns), bool)
    while (wrongness := -fitted.weights[0] * design.signs).max() > 0:
        is_free[wrongness.argmax()] = False
        weights = np.zeros_like(weights)
        fewer = _descend(objective, design.take(is_free), fitted.weights[:, is_free], tolerance)
        weights[:, is_free] = fewer.weights
        fitted = fewer._replace(weights=weights)
    return fitted


def _descend(
    objective: Objective,
    design: Design,
    weights: np.ndarray,
    tolerance: float,
    grams: np.ndarray | None = None,
) -> Fitted:
    """Newton's method, with steps halved until they lower the loss."""
    columns, ridges = design.columns, design.ridges

    def evaluate(weights: np.ndarray) -> Fitted:
        expansion = objective.expand(compute_scores(weights, columns))
        return Fitted(weights, expansion.loss + float((weights**2 @ ridges).sum()), expansion)

    def descent(fitted: Fitted) -> np.ndarray:
        return fitted.expansion.gradients @ columns.T - ridges * fitted.weights

    best = evaluate(weights)
    gradient, history = descent(best), list[tuple[np.ndarray, np.ndarray]]()
    for number in range(MOST_STEPS):
        if grams is not None:
            step = _quasi_newton_step(grams, history, gradient)
            if np.vdot(step, gradient) < tolerance:
                break
        if grams is None or number in NEW_CURVATURE:
            grams, history = compute_grams(columns, best.expansion.curvatures, ridges), []
            step = solve(grams, gradient)
        if objective.link == "log":
            step = step / max(np.abs(step).max() / LONGEST_LOG_STEP, 1)
        while not (tried := evaluate(best.weights + step)).loss < best.loss:
            step = step / 2
            if not np.vdot(step, gradient) > tolerance / 2:
                return best
        best, change = tried, gradient - (gradient := descent(tried))
        if np.vdot(step, change) > 0:
            history.append((step, change))
    return best


def _quasi_newton_step(
    grams: np.ndarray, history: list[tuple[np.ndarray, np.ndarray]], gradient: np.ndarray
) -> np.ndarray:
    """The two loops of L-BFGS (Nocedal, 1980), from pairs of a step and the gradient's fall over it."""
    shares = []
    for step, change in reversed(history):
        shares.append(np.vdot(step, gradient) / np.vdot(step, change))
        gradient = gradient - shares[-1] * change
    direction = solve(grams, gradient)
    for (step, change), share in zip(history, reversed(shares), strict=True):
        direction += step * (share - np.vdot(change, direction) / np.vdot(step, change))
    return direction

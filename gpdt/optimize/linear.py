"""Linear and logistic leaves: forward selection, and Newton's method for any loss."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpdt.optimize.regressors import regressors_of
from gpdt.problem.links import to_predictions, to_scores
from gpdt.problem.problem import Problem

FITTED_ROWS = 1536  # of a leaf, while the search lasts
NEWTON_STEPS = 3
RIDGE = 1.0  # in rows, on a regressor of unit variance
REMEMBERED_CELLS = 8_000_000
LONGEST_STEP = 2.5  # of a score, on average, under a link that is not linear


class LinearModel(NamedTuple):
    """A leaf's scores are `coefficients @ [1, *regressors]`."""

    regressors: tuple[int, ...]
    coefficients: np.ndarray  # (scores, 1 + regressors)
    cost: float  # the loss on the leaf's rows, and the penalties

    def columns(self, problem: Problem) -> np.ndarray:
        return regressors_of(problem).columns[list(self.regressors)]

    def predictions(self, columns: np.ndarray, problem: Problem) -> np.ndarray:
        """Of shape (outputs, rows), from the `columns` of this model's regressors."""
        coefficients = self.coefficients.astype(np.float32)
        scores = coefficients[:, 1:] @ columns + coefficients[:, :1]
        return to_predictions(problem.link, scores if problem.link == "identity" else scores.clip(-25, 25))


def linear_table(
    leaves: np.ndarray, n_leaves: int, bounds: np.ndarray | None, problem: Problem
) -> tuple[list[LinearModel], np.ndarray]:
    """Each leaf's model, and each row's loss at each leaf."""
    order = np.argsort(leaves, kind="stable")
    models, table = [], np.empty((n_leaves, len(leaves)), np.float32)
    for leaf, rows in enumerate(np.split(order, np.bincount(leaves, minlength=n_leaves).cumsum()[:-1])):
        models.append(model := fitted_model(rows, problem))
        limits = None if bounds is None or np.isinf(bounds[leaf]).all() else tuple(bounds[leaf].tolist())
        key = model.regressors, model.coefficients.tobytes(), limits
        if (losses := problem.memo.get("losses", {}).get(key)) is None:
            predictions = model.predictions(model.columns(problem), problem)
            if limits:
                predictions[-1] = predictions[-1].clip(*limits)
                predictions[:-1] = 1 - predictions[-1]
            losses = problem.loss.losses(problem.rows.targets, predictions)
            problem.remember("losses", key, losses, REMEMBERED_CELLS // len(leaves))
        table[leaf] = losses
    return models, table


def fitted_model(rows: np.ndarray, problem: Problem) -> LinearModel:
    """The model for a leaf of these rows. It is remembered, as most leaves are also a parent's."""
    key = len(rows), int(regressors_of(problem).keys.take(rows).sum())
    if (model := problem.memo.get("models", {}).get(key)) is None:
        model = select_model(rows, problem, FITTED_ROWS)
        problem.remember("models", key, model, 10_000)
    return model


def select_model(rows: np.ndarray, problem: Problem, n_rows: int, n_steps: int = NEWTON_STEPS) -> LinearModel:
    """Add the regressor of the best score test while one pays, fitting on the first `n_rows` of the rows."""
    rows = rows if len(rows) else np.arange(len(problem.rows.weights))
    candidates, loss, penalty = regressors_of(problem), problem.loss, problem.penalties.coefficient
    total, rows = problem.rows.weights.take(rows).sum(), rows[:n_rows]
    targets, weights = problem.rows.targets.take(rows, axis=1), problem.rows.weights.take(rows)
    weights *= total / weights.sum()
    value = loss.best_value(targets, weights)[:, None]
    predictions = value.astype(np.float32)
    model = LinearModel(
        (), to_scores(problem.link, value), float(loss.losses(targets, predictions) @ weights)
    )
    values = candidates.by_row.take(rows, axis=0)
    values -= (centres := weights @ values / total)
    squares, design = values * values, np.ones((1, len(rows)), np.float32)
    gradients, curvatures = loss.derivatives(targets, predictions)
    for _ in range(min(problem.constraints.features_per_leaf, values.shape[1])):
        masses = weights * np.broadcast_to(curvatures, gradients.shape).mean(axis=0)
        overlaps, gram = (design * masses) @ values, (design * masses) @ design.T
        spreads = masses @ squares
        free = spreads - (overlaps * np.linalg.solve(gram + 1e-9 * np.eye(len(gram)), overlaps)).sum(axis=0)
        slopes = (gradients * weights) @ values
        gains = (slopes**2).sum(axis=0) / (np.abs(free) + 1e-3 * spreads + 1e-3 * masses.mean())
        gains[(slopes[-1] * candidates.directions < 0) | candidates.overlaps(model.regressors)] = 0
        if gains[best := int(gains.argmax())] <= 0.5 * penalty:
            break
        design = np.vstack([design, values[:, best]])
        wider = LinearModel(
            (*model.regressors, best), np.hstack([model.coefficients, 0 * value[: len(slopes)]]), 0.0
        )
        for _ in range(1 if loss.is_quadratic else n_steps):
            wider = _newton_step(wider, design, gradients * weights, curvatures * weights, problem)
            predictions = wider.predictions(design[1:], problem)
            gradients, curvatures = loss.derivatives(targets, predictions)
        cost = float(loss.losses(targets, predictions) @ weights) + penalty * len(wider.regressors)
        if (
            not cost < model.cost
            or (wider.coefficients[-1, 1:] * candidates.directions[list(wider.regressors)] < 0).any()
        ):
            break
        model = wider._replace(cost=cost)
    coefficients = model.coefficients.copy()
    coefficients[:, 0] -= coefficients[:, 1:] @ centres[list(model.regressors)]
    return model._replace(coefficients=coefficients)


def _newton_step(
    model: LinearModel, design: np.ndarray, gradients: np.ndarray, curvatures: np.ndarray, problem: Problem
) -> LinearModel:
    """One step for each score apart, with a ridge on all but the intercept."""
    ridge = np.full(
        len(design), 1e-6 + RIDGE * problem.real_share**2 * (0.1 if problem.data.n_classes else 0.01)
    )
    ridge[0] = 1e-9
    hessians = (design * np.broadcast_to(curvatures, gradients.shape)[:, None]) @ design.T
    slopes = gradients @ design.T - ridge * model.coefficients
    damping = np.diag(ridge) + 1e-6 * hessians * np.eye(len(design))
    step = np.linalg.solve(hessians + damping, slopes[..., None])[..., 0]
    if problem.link != "identity":
        step /= np.maximum(np.sqrt(((step @ design) ** 2).mean(axis=1, keepdims=True)) / LONGEST_STEP, 1)
    return model._replace(coefficients=model.coefficients + step)


def slope_residuals(model: LinearModel, rows: np.ndarray, problem: Problem) -> np.ndarray:
    """What a change of the model's level or of a slope would gain on each row, as (options, rows).

    These are the score functions of model-based recursive partitioning (Zeileis, Hothorn and Hornik, 2008).
    """
    columns = model.columns(problem).take(rows, axis=1)
    targets = problem.rows.targets.take(rows, axis=1)
    gradients, curvatures = problem.loss.derivatives(targets, model.predictions(columns, problem))
    residuals = gradients / np.sqrt(curvatures.mean(axis=1, keepdims=True))
    columns = (columns - columns.mean(axis=1, keepdims=True)) / (columns.std(axis=1, keepdims=True) + 1e-9)
    return np.vstack([residuals, *(residuals * column for column in columns)])

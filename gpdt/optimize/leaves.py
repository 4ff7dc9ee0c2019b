"""The values that a tree's nodes answer with."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gpdt.optimize import tuning
from gpdt.optimize.fit import Fit
from gpdt.optimize.monotonic import clipped, leaf_bounds
from gpdt.problem.problem import Problem
from gpdt.trees.tree import Tree


def with_leaf_values(fit: Fit) -> Tree:
    """The fit's tree with the values by which the search judged it. A split gets its leaves' mean."""
    sums = np.zeros((fit.tree.n_nodes, fit.values.shape[1] + 1))
    sums[fit.nodes] = np.column_stack([fit.values, np.ones(len(fit.nodes))]) * (fit.weights[:, None] + 1e-30)
    sums = fit.tree.summed_up(sums)
    return holding(fit.tree, sums[:, :-1] / sums[:, -1:], fit.problem)


def holding(tree: Tree, values: np.ndarray, problem: Problem) -> Tree:
    """The tree that answers with these values, of shape (nodes, outputs) and in standard units."""
    if problem.data.n_classes:
        return replace(tree, probabilities=values, counts=0 * values, costs=problem.loss.costs, linear=None)
    numbers, ones = problem.target_units.restored(values[:, 0]), np.ones_like(values)
    return replace(tree, probabilities=ones, counts=0 * ones, values=numbers, linear=None)


def estimate_values(tree: Tree, nodes: np.ndarray, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """Each node's value in standard units, and its monotonic bounds. `nodes` holds the leaf of each row.

    A value is shrunk toward its parent's, and is never far from what the real rows allow.
    """
    rows, data = problem.rows, problem.data
    is_real = rows.origins < len(data)
    targets, real_weights = rows.targets, np.zeros(len(nodes), np.float32)
    real_weights[is_real] = data.weights[rows.origins[is_real]]
    if not data.n_classes:  # off the search's grid
        targets = targets.astype(np.float64)
        targets[0, is_real] = problem.target_units.standardised(data.y[rows.origins[is_real]])
    # Synthetic targets have about the right scatter, which is enough for a split but blurs a median.
    all_weights = rows.weights if problem.loss.is_of_means else real_weights
    values, totals = np.empty((tree.n_nodes, len(targets))), np.zeros(tree.n_nodes)
    under = tree.summed_up(np.diag(tree.is_leaf))
    waiting = [(0, 0, np.arange(len(nodes)))]
    while waiting:
        node, parent, here = waiting.pop()
        own, weights = targets.take(here, axis=1), all_weights.take(here)
        totals[node] = weights.sum()
        value = problem.loss.best_value(own, weights) if totals[node] else values[parent]
        if node and totals[node]:
            value = _shrunk(value, values[parent], own, weights, problem)
        if problem.real_share < 1 and tree.left[node] < 0 and (real := real_weights.take(here) > 0).any():
            value = _near_real_rows(value, own[:, real], real_weights[here[real]], problem)
        values[node] = value
        if tree.left[node] >= 0:
            goes_right = under[tree.right[node]].take(nodes.take(here))
            waiting += [
                (tree.left[node], node, here[~goes_right]),
                (tree.right[node], node, here[goes_right]),
            ]
    if (monotonic := problem.constraints.monotonic) is None:
        return values, np.tile([-np.inf, np.inf], (tree.n_nodes, 1))
    bounds = leaf_bounds(tree, monotonic, values[:, -1], totals)
    return clipped(values, bounds), bounds


def _total_losses(
    values: np.ndarray, targets: np.ndarray, weights: np.ndarray, problem: Problem
) -> np.ndarray:
    return (problem.loss.proper.table(targets, values) @ weights).astype(np.float64)


def _shrunk(
    value: np.ndarray, parent: np.ndarray, targets: np.ndarray, weights: np.ndarray, problem: Problem
) -> np.ndarray:
    """Hierarchical shrinkage (Agarwal and others, 2022), by as much as noise could explain of the step."""
    at_parent, at_value = _total_losses(np.array([parent, value]), targets, weights, problem)
    gain, noise = (
        max(at_parent - at_value, 0),
        tuning.SHRINKAGE * problem.penalties.noise * problem.real_share**2,
    )
    return parent + (value - parent) * gain / (gain + noise) if noise else value


def _near_real_rows(
    value: np.ndarray, targets: np.ndarray, weights: np.ndarray, problem: Problem
) -> np.ndarray:
    """The value, moved toward the real rows' own until they no longer reject it (Efron and Morris, 1971)."""
    path = value + np.linspace(0, 1, 33)[:, None] * (problem.loss.best_value(targets, weights) - value)
    losses = _total_losses(path, targets, weights, problem)
    return path[np.argmax(losses - losses[-1] <= tuning.TRUSTED_NOISE * problem.penalties.noise)]

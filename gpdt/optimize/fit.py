"""A tree on a problem's rows: where they go, the best values for its leaves, and what it then loses."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gpdt.optimize import partition
from gpdt.optimize.constraints import Shape, broken_splits
from gpdt.optimize.linear import LinearModel, linear_table
from gpdt.optimize.monotonic import clipped, leaf_bounds
from gpdt.optimize.partition import Lines
from gpdt.optimize.tuning import MISSING_IN_SUM
from gpdt.problem.problem import Problem
from gpdt.trees.tree import Tree


class Fit:
    """`tree` is in preorder, and its own values are ignored. Arrays count its leaves, not its nodes."""

    def __init__(self, tree: Tree, problem: Problem) -> None:
        self.tree, self.problem, rows = tree, problem, problem.rows
        self.lines, self.nodes = Lines.of(tree, problem.units), np.flatnonzero(tree.is_leaf)
        self.destinations = partition.destinations(self.lines, rows.columns)
        self.leaves = self.destinations[0]
        self.values = problem.loss.best_values(rows.targets, rows.weights, self.leaves, len(self.nodes))
        bounds = self._bounds()
        self.models: list[LinearModel] = []
        if problem.constraints.features_per_leaf:
            self.models, self.table = linear_table(self.leaves, len(self.nodes), bounds, problem)
        else:
            self.values = self.values if bounds is None else clipped(self.values, bounds)
            self.table = problem.loss.table(rows.targets, self.values)  # each row's loss at each leaf
        totals = np.zeros((len(self.nodes), 3))
        partition.add_up_leaves(self.leaves, self.table, rows.weights, rows.sizes, totals)
        self.losses, self.weights, self.sizes = totals.T

    @cached_property
    def shape(self) -> Shape:
        return Shape.of(self.tree, self.problem)

    @cached_property
    def question_penalties(self) -> np.ndarray:
        """For each node, what its question costs beyond the plainest."""
        variables, penalties, features = self.problem.variables, self.problem.penalties, self.tree.features
        is_used = features >= 0
        n_indicators = (variables.is_indicator[features] & is_used).sum(axis=1)
        n_columns = ((1 + variables.extra_columns[features]) * is_used).sum(axis=1) - n_indicators
        n_columns += MISSING_IN_SUM * ((self.tree.missing >= 0).any(axis=1) & (is_used.sum(axis=1) > 1))
        extra_columns = np.maximum(n_columns - (n_indicators == 0), 0)
        return penalties.column * extra_columns + penalties.category * np.maximum(n_indicators - 1, 0)

    @cached_property
    def cost(self) -> float:
        """The loss and the penalties."""
        penalties, n_coefficients = self.problem.penalties, sum(len(each.regressors) for each in self.models)
        size = penalties.leaf * (len(self.nodes) - 1) + penalties.coefficient * n_coefficients
        return float(self.losses.sum() + size + self.question_penalties.sum())

    @cached_property
    def small_leaves(self) -> np.ndarray:
        """Whether each leaf has too few real rows. A leaf of the user's own splits may."""
        least = max(self.problem.constraints.min_samples_leaf * (1 - 1e-6), 1e-30)
        return (
            (self.sizes < least)
            & ~self.shape.is_fixed[self.shape.parents[self.nodes]]
            & (len(self.nodes) > 1)
        )

    @cached_property
    def n_violations(self) -> int:
        """How many times the tree breaks a constraint."""
        constraints = self.problem.constraints
        return int(
            max(len(self.nodes) - constraints.max_leaves, 0)
            + np.count_nonzero(self.shape.depths[self.nodes] > constraints.max_depth)
            + np.count_nonzero(self.small_leaves)
            + len(broken_splits(self.tree, self.problem))
            + len(constraints.first_splits)
            - np.count_nonzero(self.shape.is_fixed)
        )

    def beats(self, other: Fit) -> bool:
        return (self.n_violations, self.cost) < (other.n_violations, other.cost * (1 - 1e-7))

    def predictions(self) -> np.ndarray:
        """For each row, as (outputs, rows). Monotonic bounds are not applied to linear leaves."""
        predictions = self.values[self.leaves].T
        for leaf, model in enumerate(self.models):
            rows = np.flatnonzero(self.leaves == leaf)
            predictions[:, rows] = model.predictions(model.columns(self.problem)[:, rows], self.problem)
        return predictions

    def rows_at(self, node: int) -> np.ndarray:
        """The rows that reach a node."""
        first, count = np.uint16(self.lines.leaves[node]), np.uint16(self.shape.n_leaves[node])
        return (self.leaves - first < count).nonzero()[0]  # an earlier leaf wraps around

    def gains_on_the_right(self, node: int, rows: np.ndarray) -> np.ndarray:
        """The weighted loss that each of these rows saves by going right at a split, and not left."""
        gains, left, right = np.empty(len(rows), np.float32), node + 1, self.tree.right[node]
        partition.gain_on_the_right(
            rows, self.destinations[left], self.destinations[right], self.table, gains
        )
        return gains * self.problem.rows.weights.take(rows)

    def dropping_costs(self) -> np.ndarray:
        """About what each leaf saves, less its split's penalties, against handing its rows to its sibling."""
        totals, parents = np.zeros((len(self.nodes), len(self.nodes), 2)), self.shape.parents[self.nodes]
        siblings = self.shape.siblings[self.nodes]
        partition.add_up_moves(self.destinations, siblings, self.table, self.problem.rows.weights, totals)
        # The leaf that takes rows in would move toward them. For two leaves and squared error, this is exact.
        added = (totals[..., 0] * self.weights / (self.weights + totals[..., 1] + 1e-30)).sum(axis=1)
        return added - self.question_penalties[parents] - self.problem.penalties.leaf

    def node_levels(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's mean of its leaves' last outputs, and its weight."""
        sums = np.zeros((self.tree.n_nodes, 2))
        weights = np.bincount(self.leaves, self.problem.rows.weights, len(self.nodes))
        sums[self.nodes] = np.column_stack([weights * self.values[:, -1], weights])
        totals, weights = self.tree.summed_up(sums).T
        return totals / np.where(weights > 0, weights, 1), weights

    def _bounds(self) -> np.ndarray | None:
        if (monotonic := self.problem.constraints.monotonic) is None:
            return None
        return leaf_bounds(self.tree, monotonic, *self.node_levels())[self.nodes]

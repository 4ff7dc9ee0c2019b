"""A tree on a problem's rows: where they go, the best values for its leaves, and what it then loses."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gpdt.optimize import partition
from gpdt.optimize.constraints import Structure, Violation, find_violations
from gpdt.optimize.linear import LinearModel, linear_table
from gpdt.optimize.monotonic import clip_values, leaf_bounds
from gpdt.optimize.partition import Lines
from gpdt.problem.problem import Problem
from gpdt.trees.tree import Tree


class Fit:
    """`tree` is in standard units and in preorder, and its values are ignored. Arrays count its leaves."""

    def __init__(self, tree: Tree, problem: Problem) -> None:
        self.tree, self.problem, rows = tree, problem, problem.rows
        self.lines, self.nodes = Lines.of(tree), np.flatnonzero(tree.is_leaf)
        self.destinations = partition.destinations(self.lines, rows.columns)
        self.leaves = self.destinations[0]
        self.values = problem.loss.best_values(rows.targets, rows.weights, self.leaves, len(self.nodes))
        bounds = self._bounds()
        self.models: list[LinearModel] = []
        if problem.constraints.features_per_leaf:
            self.models, self.table = linear_table(self.leaves, len(self.nodes), bounds, problem)
        else:
            self.values = self.values if bounds is None else clip_values(self.values, bounds)
            self.table = problem.loss.table(rows.targets, self.values)  # each row's loss at each leaf
        totals = np.zeros((len(self.nodes), 3))
        partition.add_up_leaves(self.leaves, self.table, rows.weights, rows.sizes, totals)
        self.losses, self.weights, self.sizes = totals.T

    @cached_property
    def structure(self) -> Structure:
        return Structure.of(self.tree, self.problem.constraints.first_splits)

    @cached_property
    def question_penalties(self) -> np.ndarray:
        """For each node, what its question costs beyond the plainest."""
        penalise, questions = self.problem.question_penalty, self.tree.features.tolist()
        penalties = np.zeros(self.tree.n_nodes)
        for node in self.tree.splits.tolist():
            penalties[node] = penalise([each for each in questions[node] if each >= 0])
        return penalties

    @cached_property
    def cost(self) -> float:
        """The loss and the penalties."""
        penalties, n_coefficients = self.problem.penalties, sum(len(each.regressors) for each in self.models)
        size = penalties.leaf * (len(self.nodes) - 1) + penalties.coefficient * n_coefficients
        return float(self.losses.sum() + size + self.question_penalties.sum())

    @cached_property
    def violations(self) -> list[Violation]:
        return find_violations(self.tree, self.structure, self.sizes, self.problem.constraints)

    def violated_at(self, *parameters: str) -> list[int]:
        """The nodes at which the tree does not keep these parameters."""
        return [place for parameter, place in self.violations if parameter in parameters]

    def beats(self, other: Fit) -> bool:
        ours, theirs = len(self.violations), len(other.violations)
        return (ours, self.cost) < (theirs, other.cost - self.problem.tolerance)

    def predictions(self) -> np.ndarray:
        """For each row, as (outputs, rows). Monotonic bounds are not applied to linear leaves."""
        predictions = self.values[self.leaves].T
        for leaf, model in enumerate(self.models):
            rows = np.flatnonzero(self.leaves == leaf)
            predictions[:, rows] = model.predictions(model.columns(self.problem)[:, rows], self.problem)
        return predictions

    def rows_at(self, node: int) -> np.ndarray:
        """The rows that reach a node."""
        first, count = np.uint16(self.lines.leaves[node]), np.uint16(self.structure.n_leaves[node])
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
        totals, parents = np.zeros((len(self.nodes), len(self.nodes), 2)), self.structure.parents[self.nodes]
        siblings = self.structure.siblings[self.nodes]
        partition.add_up_moves(self.destinations, siblings, self.table, self.problem.rows.weights, totals)
        # The leaf that takes rows in would move toward them. For two leaves and squared error, this is exact.
        added = (totals[..., 0] * self.weights / (self.weights + totals[..., 1] + 1e-30)).sum(axis=1)
        return added - self.question_penalties[parents] - self.problem.penalties.leaf

    def node_levels(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's mean of its leaves' last outputs, or the root's if it has no rows; and its weight."""
        sums = np.zeros((self.tree.n_nodes, 2))
        weights = np.bincount(self.leaves, self.problem.rows.weights, len(self.nodes))
        sums[self.nodes] = np.column_stack([weights * self.values[:, -1], weights])
        totals, weights = self.tree.summed_up(sums).T
        return np.where(weights > 0, totals / (weights + 1e-300), totals[0] / weights[0]), weights

    def _bounds(self) -> np.ndarray | None:
        if (monotonic := self.problem.constraints.monotonic) is None:
            return None
        return leaf_bounds(self.tree, monotonic, *self.node_levels())[self.nodes]

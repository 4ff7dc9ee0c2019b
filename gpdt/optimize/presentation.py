"""From the search's tree to the one that the user reads: rounded splits, and the leaves that those make."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpdt.optimize import tuning
from gpdt.optimize.formulas import linear_leaf
from gpdt.optimize.leaves import estimate_values, holding, with_leaf_values
from gpdt.optimize.monotonic import clipped, leaf_bounds
from gpdt.optimize.rounding import rounded
from gpdt.optimize.steps import fit_of
from gpdt.problem.constraints import FirstSplit
from gpdt.problem.problem import Problem
from gpdt.problem.training import Training
from gpdt.trees.tree import Tree


@dataclass(frozen=True)
class Presenter:
    """`training` has the problem's real rows. `first_splits` are in the user's units."""

    problem: Problem
    training: Training
    synthetic_X: np.ndarray | None = None  # scaled
    first_splits: tuple[FirstSplit, ...] = ()

    @cached_property
    def X(self) -> np.ndarray:
        """The problem's rows in the user's units."""
        X, encoder = self.training.real.X.T, self.training.encoder
        if self.synthetic_X is not None:
            synthetic = self.training.scale.inverse(self.synthetic_X).T
            is_whole = [
                each.kind != "number" or encoder.all_columns[each.column].is_whole
                for each in encoder.features
            ]
            synthetic[is_whole] = synthetic[is_whole].round()
            X = np.hstack([X, synthetic])
        return X.take(self.problem.rows.origins, axis=1).T

    def present(self, tree: Tree) -> Tree:
        """A tree of the search, rounded, and with the values of the rounded tree's leaves."""
        n_parameters = tuning.ROUNDING_NOISE + tuning.ROUNDING_REAL_NOISE * self.problem.real_share**2
        cost = n_parameters * self.problem.penalties.noise
        fit = fit_of(tree, self.problem)
        return self.with_estimates(rounded(fit, self.X, self.training, self.first_splits, cost))

    def present_as_it_is(self, tree: Tree) -> Tree:
        """A tree whose values a user's code has set. It keeps them, and no real row changes its leaf."""
        fit = fit_of(tree, self.problem)
        shown = rounded(fit, self.X, self.training, self.first_splits, None)
        # Rounding may swap a split's sides, so nodes are matched by their rows.
        real, units = self.training.real, self.problem.target_units
        values, bounds = estimate_values(shown, shown.apply(self.X), self.problem)
        given = tree.probabilities if tree.values is None else units.standardised(tree.values)[:, None]
        if given.shape[1] == values.shape[1] and (tree.values is None) == bool(real.n_classes):
            values[shown.apply(real.X)] = given[tree.apply(self.problem.data.X)]
        if (monotonic := self.problem.constraints.monotonic) is not None:
            bounds = leaf_bounds(shown, monotonic, values[:, -1], shown.count(real).sum(axis=1))
            values = clipped(values, bounds)
        return self._holding(shown, values, bounds)

    def has_own_values(self, tree: Tree, searched: Problem) -> bool:
        """Whether a tree in preorder has other values than the search gives it, on either set of rows."""
        stock = (with_leaf_values(fit_of(tree, problem)) for problem in (self.problem, searched))
        return not any(
            np.array_equal(each.probabilities, tree.probabilities)
            and np.array_equal(each.values, tree.values)  # type: ignore[arg-type]
            for each in stock
        )

    def with_estimates(self, tree: Tree) -> Tree:
        """A tree in the user's units, with its leaves estimated from the problem's rows."""
        return self._holding(tree, *estimate_values(tree, tree.apply(self.X), self.problem))

    def _holding(self, tree: Tree, values: np.ndarray, bounds: np.ndarray) -> Tree:
        if self.problem.data.n_classes and not (totals := self.problem.data.class_totals()).all():
            values = values * (totals > 0)
            values /= values.sum(axis=1, keepdims=True)
        tree = holding(tree, values, self.problem)
        if not self.problem.constraints.features_per_leaf:
            return tree
        nodes, scale = tree.apply(self.X), self.training.scale
        models = tuple(
            linear_leaf(np.flatnonzero(nodes == node), bounds[node], self.X, scale, self.problem)
            for node in range(tree.n_nodes)
        )
        return replace(tree, linear=models if any(models) else None)

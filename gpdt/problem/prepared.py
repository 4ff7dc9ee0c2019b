"""A problem, with what it takes to turn a model of it into one in the user's units."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpdt.problem.constraints import FirstSplit
from gpdt.problem.problem import Problem
from gpdt.problem.training import Training


@dataclass(frozen=True, eq=False)
class PreparedProblem:
    """`training` has the problem's real rows, and `first_splits` are in the user's units."""

    problem: Problem
    training: Training
    synthetic_X: np.ndarray | None = None  # in the toolbox's units
    first_splits: tuple[FirstSplit, ...] = ()

    @cached_property
    def on_all_rows(self) -> Problem:
        return self.problem.on_all_rows()

    @cached_property
    def X(self) -> np.ndarray:
        """`problem.all_rows` in the user's units, as (rows, features)."""
        X, encoder = self.training.real.X.T, self.training.encoder
        if self.synthetic_X is not None:
            synthetic = self.training.scale.inverse(self.synthetic_X).T
            is_whole = [
                each.kind != "number" or encoder.all_columns[each.column].is_whole
                for each in encoder.features
            ]
            synthetic[is_whole] = synthetic[is_whole].round()
            X = np.hstack([X, synthetic])
        return X.take(self.problem.all_rows.origins, axis=1).T

    @cached_property
    def sampled_X(self) -> np.ndarray:
        """The same for `problem.rows`."""
        problem = self.problem
        if problem.rows is problem.all_rows:
            return self.X
        if self.synthetic_X is None:
            return self.training.real.X.T.take(problem.rows.origins, axis=1).T
        return self.X.T.take(np.argsort(problem.all_rows.origins)[problem.rows.origins], axis=1).T

"""A tree that fits on a page and predicts nearly as well as a forest."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted

from gpdt.checks import check_integer
from gpdt.estimators.base import TreeClassifier, presented
from gpdt.estimators.evolved import EvolvedEstimator
from gpdt.gp.compact import build_compact_toolbox
from gpdt.gp.toolbox import MAX_TERMS, Toolbox
from gpdt.loop.control import RunControl
from gpdt.problem.constraints import Constraints
from gpdt.problem.losses.log_loss import LogLoss
from gpdt.problem.problem import Penalties, Problem
from gpdt.problem.training import Training
from gpdt.trees.tree import Tree

MAX_LEAVES = 256
HURRIED_ROWS = 200_000  # after Ctrl-C, counting more rows than these in every smaller tree takes too long


class CompactTreeClassifier(TreeClassifier, EvolvedEstimator):
    """A small tree, evolved by operators that look at the data and kept from overfitting by a teacher.

    Parameters
    ----------
    max_leaves : int
        The budget. The tree stops short of it where more leaves gain nothing.
    features_per_split : int
        The most features in a split. A split uses fewer where more gain nothing.
    teacher : "auto", a scikit-learn classifier or None
        What labels made-up rows near the real ones. "auto" blends forests and kernel ridge models.
        A classifier is cloned, and fitted to the encoded training rows.
    population_size : int
    generations : int or None
        None suits the number of rows: 17 for 150, 50 from 4,400, and 35 for 100,000.
    configure, control, warm_start, max_samples, categorical, class_weight, max_time, verbose, random_state
        As in `GPDTClassifier`.
    n_jobs : int or None
        Threads that breed and score trees. The tree does not depend on it.

    Attributes
    ----------
    smaller_trees_ : list of dict
        The best `tree` found at each smaller size, with its `importances`; see `with_leaves`.
    """

    smaller_trees_: list[dict[str, Any]]

    def __init__(
        self,
        *,
        max_leaves: int = 16,
        features_per_split: int = 2,
        teacher: Any = "auto",
        population_size: int = 12,
        generations: int | None = None,
        configure: Callable[[Toolbox], Any] | None = None,
        control: RunControl | None = None,
        warm_start: bool = False,
        max_samples: int | None = 100_000,
        categorical: Iterable[str | int] | None = None,
        class_weight: Any = None,
        max_time: float | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.max_leaves = max_leaves
        self.features_per_split = features_per_split
        self.teacher = teacher
        self.population_size = population_size
        self.generations = generations
        self.configure = configure
        self.control = control
        self.warm_start = warm_start
        self.max_samples = max_samples
        self.categorical = categorical
        self.class_weight = class_weight
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def with_leaves(self, max_leaves: int) -> Self:
        """A fitted copy that holds the best tree found with at most this many leaves. Nothing is refitted."""
        check_is_fitted(self)
        check_integer("max_leaves", max_leaves, 1)
        model = deepcopy(self)
        if max_leaves < self.tree_.n_leaves:
            *model.smaller_trees_, chosen = (
                entry for entry in model.smaller_trees_ if entry["tree"].n_leaves <= max_leaves
            )
            model._hold(chosen)
            model.max_leaves, model.steps_ = max(2, max_leaves), []
        return model

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("max_leaves", self.max_leaves, 2, MAX_LEAVES)
        check_integer("features_per_split", self.features_per_split, 1, MAX_TERMS)
        check_integer("population_size", self.population_size, 2)
        is_model = isinstance(self.teacher, BaseEstimator) and is_classifier(self.teacher)
        if not (
            is_model or self.teacher is None or (isinstance(self.teacher, str) and self.teacher == "auto")
        ):
            raise ValueError(
                f"teacher must be 'auto', a scikit-learn classifier or None, not {self.teacher!r}."
            )

    def _learn(self, training: Training, seed: int) -> Tree:
        started, seed = time.monotonic(), self._run_seed(seed)
        rng, sample = np.random.default_rng(seed), _sampled(training, self.max_samples, seed)
        limits = Constraints(self.max_leaves, self.max_leaves - 1, self.features_per_split)
        problem = Problem.of(sample.data, LogLoss(), limits, rng)
        problem = replace(problem, penalties=Penalties(leaf=5.0, column=2.0))
        toolbox = self._configured(build_compact_toolbox(sample, problem))
        generations = _suited_generations(len(sample.data)) if self.generations is None else self.generations
        tree = self._evolve(toolbox, self.population_size, generations, seed, started).tree
        self.smaller_trees_ = [presented(tree.subtree(0, 0), training)]
        return tree


def _suited_generations(n_rows: int) -> int:
    """More rows repay a longer search, until each generation costs too much."""
    return max(8, round(min(10 + 0.6 * n_rows**0.5, 50, 3.5e6 / n_rows)))


def _sampled(training: Training, n_rows: int | None, seed: int) -> Training:
    """One seed picks the same rows in both units."""
    data, real = (rows.sample(n_rows, np.random.default_rng(seed)) for rows in (training.data, training.real))
    return replace(training, data=data, real=real)

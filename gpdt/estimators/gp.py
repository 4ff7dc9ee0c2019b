"""Both papers in one pipeline."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gpdt.checks import check_integer
from gpdt.estimators.base import TreeClassifier, presented
from gpdt.estimators.evolved import EvolvedEstimator
from gpdt.evolution.control import RunControl, checked_control
from gpdt.evolution.grammar import Individual
from gpdt.evolution.hook import emphasised
from gpdt.evolution.loop import hooked, search
from gpdt.evolution.run import Run
from gpdt.evolution.seeds import derive
from gpdt.evolution.toolbox import SETTINGS, Toolbox, build_toolbox
from gpdt.problem.dataset import Dataset
from gpdt.problem.training import Training
from gpdt.pruning.holdout import class_factors
from gpdt.pruning.strength import check_prune_lambda, choose_lambda, warn_if_collapsed
from gpdt.pruning.validation import FIXED_LAMBDA, Learner
from gpdt.trees.simplify import simplify
from gpdt.trees.tree import Tree


class GPDTClassifier(TreeClassifier, EvolvedEstimator):
    """A tree evolved by genetic programming, widened by a (1+1)-ES, and pruned by R(λ).

    Parameters
    ----------
    population_size, generations, tournament_size : int
        The size of the search.
    subtree_probability : float
        The share of mutations that regrow a subtree. The others replace one node.
    crossover_probability : float
        The share of children that come from crossover and not from mutation.
    init_depth, max_depth : int
        The most decisions on a path, in the first generation and ever.
    features_per_split : int
        The number of terms in a split.
    fitness : "accuracy", "balanced_accuracy", "macro_f1" or a matrix
        A matrix holds the cost of each true class (row) and predicted class (column), as in `classes_`.
    margin_iterations : int
        The steps of the ES; 0 turns it off.
    margin_sigma : float
        The deviation of a step.
    keep_accuracy : bool
        Whether the ES refuses a step that lowers the training accuracy.
    prune_lambda : "validation", "formula", a number or None
        λ, or how to choose it. None prunes nothing.
    configure : function or None
        Called with each new toolbox, to replace its aliases.
    control : RunControl or None
        Callback, patience, checkpoint and islands.
    warm_start : bool
        Whether `fit` goes on from the last fit, up to `generations` in all.
    max_samples : int or None
        The search and the hook see a sample of at most this many distinct rows.
    categorical : list of names or positions, or None
        Columns of numbers to read as categories.
    class_weight : dict, "balanced" or None
    max_time : float or None
        Seconds after which no new generation starts.
    n_jobs : int or None
        Threads that score the population, or with islands, joblib's workers. The tree does not depend on it.
    verbose : int
        Above 0, show a progress bar.
    random_state : int, generator or None

    Attributes
    ----------
    prune_lambda_ : float or None
        The λ that was used.
    front_ : list of dict
        With several objectives, the `fitness`, `tree` and `importances` of each trade-off; see `with_leaves`.
    """

    def __init__(
        self,
        *,
        population_size: int = 1000,
        generations: int = 100,
        tournament_size: int = 12,
        subtree_probability: float = 0.6,
        crossover_probability: float = 0.0,
        init_depth: int = 3,
        max_depth: int = 6,
        features_per_split: int = 2,
        fitness: Any = "accuracy",
        margin_iterations: int = 10_000,
        margin_sigma: float = 0.01,
        keep_accuracy: bool = True,
        prune_lambda: float | str | None = "validation",
        configure: Callable[[Toolbox], Any] | None = None,
        control: RunControl | None = None,
        warm_start: bool = False,
        max_samples: int | None = 250_000,
        categorical: Iterable[str | int] | None = None,
        class_weight: Any = None,
        max_time: float | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.population_size = population_size
        self.generations = generations
        self.tournament_size = tournament_size
        self.subtree_probability = subtree_probability
        self.crossover_probability = crossover_probability
        self.init_depth = init_depth
        self.max_depth = max_depth
        self.features_per_split = features_per_split
        self.fitness = fitness
        self.margin_iterations = margin_iterations
        self.margin_sigma = margin_sigma
        self.keep_accuracy = keep_accuracy
        self.prune_lambda = prune_lambda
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
        """A fitted copy that holds the fittest tree of `front_` with at most this many leaves."""
        check_is_fitted(self)
        if not self.front_:
            raise ValueError("with_leaves needs a front of trees: fit with configure=gpdt.trade_off_size.")
        check_integer("max_leaves", max_leaves, min(entry["tree"].n_leaves for entry in self.front_))
        model = deepcopy(self)
        model._hold(next(entry for entry in model.front_ if entry["tree"].n_leaves <= max_leaves))
        model.steps_ = []  # they tell of another tree
        return model

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_prune_lambda(self.prune_lambda)

    def _learn(self, training: Training, seed: int) -> Tree:
        started, seed = time.monotonic(), self._run_seed(seed)
        toolbox = self._toolbox(training, training.data.sample(self.max_samples, np.random.default_rng(seed)))
        # The search comes before the choice of λ, so that a fit that is stopped has a tree to keep.
        run, stopped_by = self._search(toolbox, self.population_size, self.generations, seed, started)
        try:
            if toolbox.prune_lambda is None:  # else `configure` has set it
                toolbox.prune_lambda = self._choose_lambda(training, toolbox, run, stopped_by, started)
        except (_Stopped, KeyboardInterrupt) as error:
            toolbox.prune_lambda = FIXED_LAMBDA
            stopped_by = str(error) if isinstance(error, _Stopped) else "interrupt"
        self.prune_lambda_ = toolbox.prune_lambda
        tree = self._finish(toolbox, run, stopped_by)
        front = run.front if len(toolbox.fitness_weights) > 1 else []
        self.front_ = [_trade_off(individual, toolbox, training) for individual in front]
        warn_if_collapsed(self.prune_lambda, self.prune_lambda_, tree)
        return tree

    def _toolbox(self, training: Training, data: Dataset) -> Toolbox:
        settings: dict[str, Any] = {name: getattr(self, name) for name in SETTINGS} | {"prune_lambda": None}
        return self._configured(build_toolbox(training, data, **settings))

    def _choose_lambda(
        self, training: Training, toolbox: Toolbox, run: Run, stopped_by: str, started: float
    ) -> Any:
        control = replace(checked_control(self.control), callback=None, patience=None, checkpoint=None)

        def learn(rows: Dataset, fold: int) -> Tree:
            """A whole run like the main one, but on fewer rows and with no pruning."""
            if stopped_by in ("interrupt", "max_time"):
                raise _Stopped(stopped_by)
            trial = self._toolbox(training, rows.reweighted(rows.weights / toolbox.class_emphasis[rows.y]))
            limits = control, self._time_left(started), self.n_jobs, self.verbose
            state, reason = search(
                trial, self.population_size, run.generation, None, *limits, derive(run._seed, fold)
            )
            if reason != "generations":
                raise _Stopped(reason)
            return hooked(trial, state, trial.data)

        factors = class_factors(training) * toolbox.class_emphasis
        learner = Learner(learn, lambda: hooked(toolbox, run, toolbox.data), factors)
        return choose_lambda(self.prune_lambda, learner, emphasised(toolbox.data, toolbox), run._seed)


def _trade_off(individual: Individual, toolbox: Toolbox, training: Training) -> dict[str, Any]:
    tree = simplify(toolbox.to_tree(individual), training.data)
    return {"fitness": list(individual.fitness.values), **presented(tree, training)}


class _Stopped(Exception):
    """Time ran out, or the user gave up, before λ was chosen."""

"""How the compact estimators learn: problem, evolution, smaller trees, and rounding."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gpdt.checks import check_integer
from gpdt.estimators import constraints as limits
from gpdt.estimators.base import Entry
from gpdt.estimators.evolved import warn_if_answers_changed
from gpdt.estimators.guided import GuidedEstimator
from gpdt.estimators.tree_base import TreeEstimator
from gpdt.gp.compact.toolbox import CompactToolbox, build_compact_toolbox
from gpdt.gp.papers.toolbox import MAX_TERMS
from gpdt.loop.hook import HookReport
from gpdt.loop.run import Run
from gpdt.optimize import moves, presentation, tuning
from gpdt.optimize.derived import Primitive
from gpdt.optimize.sizes import find_smaller_trees
from gpdt.optimize.units import enter_search
from gpdt.problem.constraints import Constraints
from gpdt.problem.encoding import Encoder
from gpdt.problem.prepared import PreparedProblem
from gpdt.problem.problem import Problem
from gpdt.problem.training import Training
from gpdt.threads import single_threaded, thread_map
from gpdt.trees.simplify import drop_unreached
from gpdt.trees.tree import Tree

MAX_LEAVES, MAX_LEAF_FEATURES = 256, 20
HURRIED_ROWS = 200_000  # after Ctrl-C, counting more rows than these in every smaller tree takes too long
IMPORTANCE_ROWS = 20_000

Context = tuple[Training, PreparedProblem]  # all the rows, and the problem on a sample of them


class CompactTree(TreeEstimator, GuidedEstimator):
    max_leaves: int
    max_depth: Any
    min_samples_leaf: Any
    features_per_split: int
    features_per_leaf: int
    first_splits: Any
    population_size: int
    generations: int | None

    @property
    def smaller_trees_(self) -> list[Entry]:
        """They are made when they are first asked for, since most fits in a grid or a fold never are."""
        if "smaller_trees_" not in vars(self):
            raise AttributeError("smaller_trees_")
        if callable(found := vars(self)["smaller_trees_"]):
            self.smaller_trees_ = found = found()
        return found

    @smaller_trees_.setter
    def smaller_trees_(self, entries: list[Entry] | Callable[[], list[Entry]]) -> None:
        self.__dict__["smaller_trees_"] = entries

    def with_leaves(self, max_leaves: int) -> Self:
        """Take the best tree found with at most so many leaves. Nothing is refitted.

        Parameters
        ----------
        max_leaves : int
            At least 1, and more than the number of `first_splits`.

        Returns
        -------
        estimator
            A fitted copy.
        """
        check_is_fitted(self)
        check_integer("max_leaves", max_leaves, 1)
        model = deepcopy(self)
        if max_leaves < self.tree_.n_leaves:
            fitting = [entry for entry in model.smaller_trees_ if entry["tree"].n_leaves <= max_leaves]
            if not fitting:
                raise ValueError(
                    f"The model has no tree of max_leaves={max_leaves}: first_splits are never pruned, and an"
                    " edited model has no smaller trees, so call with_leaves before you edit."
                )
            *model.smaller_trees_, chosen = fitting
            model._hold(chosen)
            model.max_leaves, model.steps_ = max(2, max_leaves), []
        return model

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("max_leaves", self.max_leaves, 2, MAX_LEAVES)
        check_integer("features_per_split", self.features_per_split, 1, MAX_TERMS)
        check_integer("features_per_leaf", self.features_per_leaf, 0, MAX_LEAF_FEATURES)
        check_integer("population_size", self.population_size, 2)
        limits.check_limits(self.max_depth, self.min_samples_leaf, self.first_splits, self.max_leaves)

    def _extend_encoder(self, encoder: Encoder) -> Encoder:
        return limits.parse_first_splits(self.first_splits, encoder)[0]

    def _constraints(self, training: Training) -> Constraints:
        return limits.constraints_of(self, training, self._loss(training))

    def _class_sizes(self, training: Training) -> np.ndarray:
        if not limits.is_auto(self.min_samples_leaf):
            return super()._class_sizes(training)
        return limits.rare_class_sizes(training.real, self._constraints(training))

    def _fit(self, training: Training, seed: int) -> None:
        started, seed = time.monotonic(), self._run_seed(seed)
        with single_threaded():
            toolbox, context = self._make_toolbox(training, seed)
            result = self._evolve(toolbox, self.population_size, toolbox.generations, seed, started)
            report = HookReport(result.tree, has_own_values=result.has_own_values)
            try:
                self._keep(report, toolbox, context, result)
            except KeyboardInterrupt:
                self.stopped_by_ = "interrupt"
                self._keep(report, toolbox, context, result)

    def _make_toolbox(self, training: Training, seed: int) -> tuple[CompactToolbox, Context]:
        """A problem's columns are fixed, so it is made again if `configure` adds primitives."""
        limits.check_feasible(self, self._constraints(training), training.real)

        def make(own_primitives: Sequence[Primitive]) -> tuple[CompactToolbox, Context]:
            extended, prepared = context = self._prepare_problem(training, seed, own_primitives)
            toolbox = build_compact_toolbox(
                prepared.training, prepared.problem, self._loss(extended), self._class_sizes(extended)
            )
            toolbox.population_size = self.population_size
            toolbox.generations = (
                _suited_generations(prepared.problem) if self.generations is None else self.generations
            )
            return self._configured(toolbox, context), context

        toolbox, context = make(())
        if toolbox.pset.feature_primitives:
            toolbox, context = make(toolbox.pset.feature_primitives)
        toolbox.pset.is_closed = True
        return toolbox, context

    def _keep(self, report: HookReport, toolbox: CompactToolbox, context: Context, run: Run | None) -> None:
        """Hold a tree and, after a run, the way to the smaller ones."""
        training, prepared = context
        tree, seed = report.phenotype.subtree(0), run._seed if run else 0
        self.encoder_ = training.encoder
        few = prepared.training.sample(IMPORTANCE_ROWS, seed)
        if report.has_own_values:
            tree = drop_unreached(tree, prepared.problem.data)
            shown = replace(presentation.present_as_bred(tree, prepared), costs=tree.costs)
            answers = tree.predict(prepared.problem.data.X), shown.predict(prepared.training.real.X)
            warn_if_answers_changed(*answers, "monotonic_cst, features_per_leaf or an answer in first_splits")
            entries = [self._make_entry(shown.counted(training.real), training, few)]
        else:
            entries = self._present([enter_search(tree, prepared.problem).tree], context, few)
        # On a copy, so that parameters which are set later change nothing.
        find_smaller = partial(self._copy_unfitted()._find_smaller, tree, context, few, seed)
        if not entries:
            entries = find_smaller(tree.n_leaves)[-1:]
        self._hold(entries[0])
        smaller = partial(find_smaller, self.tree_.n_leaves)
        # Until they are asked for, the rows are kept, unless those are more than the search could use.
        is_sampled = len(prepared.training.real) < len(training.real)
        self.smaller_trees_ = [] if not run else smaller() if is_sampled else smaller

    def _find_smaller(
        self, tree: Tree, context: Context, few: Training, seed: int, n_leaves: int
    ) -> list[Entry]:
        """The best tree at each size below `n_leaves`, smallest first."""
        (training, prepared), hurried = context, self.stopped_by_ in ("interrupt", "max_time")
        with single_threaded():
            fit = enter_search(tree, prepared.problem)
            trees = find_smaller_trees(fit, np.random.default_rng(seed), hurried=hurried)
            if self.stopped_by_ == "interrupt" and len(training.real) > HURRIED_ROWS:
                trees = trees[:1]
            by_size = {each["tree"].n_leaves: each for each in reversed(self._present(trees, context, few))}
        return [by_size[size] for size in sorted(by_size) if size < n_leaves]

    def _present(self, trees: list[Tree], context: Context, few: Training) -> list[Entry]:
        """The search's trees in the user's units, with all rows' counts, and importances from a `few`."""
        training, prepared = context
        constraints, sizes = self._constraints(training), self._class_sizes(training)

        def make_entry(tree: Tree) -> Entry | None:
            shown = presentation.present(tree, prepared).counted(training.real)
            # Past `max_samples`, the rows that were left out can prove a leaf too small, however unlikely.
            is_sound = not limits.violations_of(shown, constraints, sizes)
            return self._make_entry(shown, training, few) if is_sound else None

        with thread_map(self.n_jobs) as map_trees:
            return list(filter(None, map_trees(make_entry, trees)))

    def _estimate_leaves(self, tree: Tree, training: Training, kept: np.ndarray) -> Tree:
        with single_threaded():
            prepared = self._prepare_edit(training, tree.apply)
            tree = presentation.estimate_leaves(tree, prepared, kept).counted(training.real)
        constraints = self._constraints(training)
        if limits.is_auto(self.max_depth):  # the fit may have had more rows or leaves, and so more levels
            constraints = constraints._replace(max_depth=max(constraints.max_depth, self.tree_.depth))
        for reason in limits.describe_violations(self, tree, constraints, self._class_sizes(training)):
            warnings.warn(f"The edited tree breaks a constraint: {reason}.", stacklevel=4)
        return tree


def _suited_generations(problem: Problem) -> int:
    suited = tuning.MOST_GENERATIONS * moves.suited_effort(problem)
    return round(suited * (tuning.LINEAR_GENERATIONS if problem.constraints.features_per_leaf else 1))

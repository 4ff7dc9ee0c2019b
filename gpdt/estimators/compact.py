"""The compact estimators as users see them: their parameters. `compact_base` has how they learn."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gpdt.estimators.base import Entry
from gpdt.estimators.compact_base import CompactTree
from gpdt.estimators.constraints import find_policy_leaves
from gpdt.estimators.predictors import Classifier, Regressor, SurvivalModel
from gpdt.gp.papers.toolbox import Toolbox
from gpdt.loop.control import RunControl
from gpdt.problem.dataset import Dataset


class CompactTreeClassifier(Classifier, CompactTree):
    """A small tree of calibrated risks, evolved by operators that look at the data, and taught by a teacher.

    Parameters
    ----------
    max_leaves : int, default=16
        The budget. The tree stops short of it where more leaves gain nothing.
    fitness : {"auto", "log_loss", "accuracy", "balanced_accuracy"} or a matrix, default="auto"
        What the tree is bred for. "auto" is log loss plus a pseudospherical score, which keeps accuracy up.
        A matrix holds the cost of each true class (row) and predicted class (column), as in `classes_` or,
        in a DataFrame, by label. Under costs and balanced accuracy the probabilities stay calibrated, and
        `predict` gives the class of least expected cost.
    max_depth : "auto", int or None, default="auto"
        The most splits on a path. "auto" is 3 more than a balanced tree needs, so 7 at 16 leaves.
        With `teacher=None` and under 2,000 rows, a limit above 6 is one less.
    min_samples_leaf : "auto", int or float, default="auto"
        The least rows in a leaf, or a share of them. "auto" is 1% of the rows, but from 5 to 20. It is less
        in a table of under 30 rows, and more for an extreme quantile. A whole class is always enough.
    features_per_split : int, default=2
        The most numbers in a split's weighted sum. A split uses more than one only where that clearly pays.
    features_per_leaf : int, default=0
        Above 0, a leaf is a logistic model of at most so many features.
    monotonic_cst : dict or array, optional
        For two classes: 1 for a column with which the second class's probability may only rise, -1 for one
        with which it may only fall.
    first_splits : list or dict of str, optional
        Conditions, such as "age < 18", that the tree starts with. Each is asked of the rows that said no to
        those before it. In a dict, a condition's value is a policy: the rows that say yes get that answer,
        and are split no further. A value of None sets no policy.
    primitives : list of {"ratio", "product", "difference", "log"}, optional
        Functions of columns that splits and leaves may use.
    teacher : "auto", a scikit-learn classifier or None, default="auto"
        What labels synthetic rows near the real ones. "auto" stacks forests and ridge models. A classifier is
        cloned and fitted to the encoded rows; a `FrozenEstimator` is given rows like those of X.
    population_size : int, default=4
    generations : int, optional
        By default, as many as suit the number of rows.
    configure, control, warm_start, max_samples, categorical, class_weight, max_time, verbose, random_state
        As in `GPDTClassifier`.
    n_jobs : int, optional
        Threads that breed and score trees. The tree does not depend on it.

    Attributes
    ----------
    smaller_trees_ : list of dict
        The best `tree` found at each smaller size, with its `importances`; see `with_leaves`.
    """

    def __init__(
        self,
        *,
        max_leaves: int = 16,
        fitness: Any = "auto",
        max_depth: int | str | None = "auto",
        min_samples_leaf: float | str = "auto",
        features_per_split: int = 2,
        features_per_leaf: int = 0,
        monotonic_cst: Any = None,
        first_splits: Sequence[str] | Mapping[str, Any] | None = None,
        primitives: Sequence[str] | None = None,
        teacher: Any = "auto",
        population_size: int = 4,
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
        self._keep_parameters(locals())


class CompactTreeRegressor(Regressor, CompactTree):
    """A small tree that predicts a number, learnt as `CompactTreeClassifier` is.

    Parameters
    ----------
    fitness : str, one of `gpdt.losses` or a function, default="squared_error"
        The loss: "squared_error", "absolute_error", "poisson", "gamma", "tweedie:1.5" or "quantile:0.9". A
        function takes arrays `(y, prediction)` in the target's units, and returns each row's loss.
    features_per_leaf : int, default=0
        Above 0, a leaf is a linear model of at most so many features; under a log link, of the logarithm.
    monotonic_cst : dict or array, optional
        1 for a column with which the prediction may only rise, -1 for one with which it may only fall.
    teacher : "auto", a scikit-learn regressor or None, default="auto"
    max_leaves, max_depth, min_samples_leaf, features_per_split, first_splits, primitives
        As in `CompactTreeClassifier`.
    population_size, generations, configure, control, warm_start, max_samples, categorical, max_time
        Likewise.
    n_jobs, verbose, random_state
        Likewise.

    Attributes
    ----------
    smaller_trees_ : list of dict
        The best `tree` found at each smaller size, with its `importances`; see `with_leaves`.
    """

    def __init__(
        self,
        *,
        max_leaves: int = 16,
        fitness: Any = "squared_error",
        max_depth: int | str | None = "auto",
        min_samples_leaf: float | str = "auto",
        features_per_split: int = 2,
        features_per_leaf: int = 0,
        monotonic_cst: Any = None,
        first_splits: Sequence[str] | Mapping[str, Any] | None = None,
        primitives: Sequence[str] | None = None,
        teacher: Any = "auto",
        population_size: int = 4,
        generations: int | None = None,
        configure: Callable[[Toolbox], Any] | None = None,
        control: RunControl | None = None,
        warm_start: bool = False,
        max_samples: int | None = 100_000,
        categorical: Iterable[str | int] | None = None,
        max_time: float | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())


class CompactSurvivalTree(SurvivalModel, CompactTree):
    """A small tree of relative hazards, for censored times to an event.

    Parameters
    ----------
    horizon : float, optional
        The time by which the rules give their risks. By default, about the median time of the events.
    features_per_leaf : int, default=0
        Above 0, a leaf is a linear model of the hazard's logarithm, of at most so many features.
    monotonic_cst : dict or array, optional
        1 for a column with which the hazard may only rise, -1 for one with which it may only fall.
    teacher : "auto", a scikit-learn regressor or None, default="auto"
        A regressor is fitted to relative hazards, with weights.
    max_leaves, max_depth, min_samples_leaf, features_per_split, first_splits, primitives
        As in `CompactTreeClassifier`.
    population_size, generations, configure, control, warm_start, max_samples, categorical, max_time
        Likewise.
    n_jobs, verbose, random_state
        Likewise.

    Attributes
    ----------
    smaller_trees_ : list of dict
        The best `tree` found at each smaller size, with its `importances`; see `with_leaves`.
    """

    def __init__(
        self,
        *,
        max_leaves: int = 16,
        horizon: float | None = None,
        max_depth: int | str | None = "auto",
        min_samples_leaf: float | str = "auto",
        features_per_split: int = 2,
        features_per_leaf: int = 0,
        monotonic_cst: Any = None,
        first_splits: Sequence[str] | Mapping[str, Any] | None = None,
        primitives: Sequence[str] | None = None,
        teacher: Any = "auto",
        population_size: int = 4,
        generations: int | None = None,
        configure: Callable[[Toolbox], Any] | None = None,
        control: RunControl | None = None,
        warm_start: bool = False,
        max_samples: int | None = 100_000,
        categorical: Iterable[str | int] | None = None,
        max_time: float | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def _complete(self, entry: Entry, model: Any, rows: Dataset) -> Entry:
        """A policy's hazard is not that of its rows, which would skew the baseline for all the others."""
        if leaves := find_policy_leaves(self.first_splits, self.encoder_, model):
            others = rows.take(~np.isin(model.apply(rows.X), list(leaves)))
            rows = others if others.y.any() else rows
        return super()._complete(entry, model, rows)

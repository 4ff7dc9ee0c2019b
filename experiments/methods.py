"""The methods that are compared. Each learns from a split's training rows and is scored on its test rows."""

import math
import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import gpdt
from experiments.datasets import DataSet
from experiments.protocols import PHASES, Split

LAMBDAS = {f"lambda={value:.2g}": float(f"{value:.2g}") for value in 0.01 * 2 ** np.arange(-2, 7.5, 0.5)}


class Fold(NamedTuple):
    data: DataSet
    split: Split
    first_split: Split


class Score(NamedTuple):
    accuracy: float  # in %
    leaves: float  # NaN for a model that has none


# Methods that share their work have one learner, which returns a score under each of their names.
Learner = Callable[[Fold], dict[str, Score]]


def margin_phases(fold: Fold) -> dict[str, Score]:
    """GP-MM after 100 generations and after the ES, and GP-ST, which evolves the same run for 10 more."""
    (_, X, y), split = fold.data, fold.split
    toolbox = gpdt.make_toolbox(X.iloc[split.train], y[split.train])
    toolbox.register("post_evolution", gpdt.operators.simplify)
    phase1 = _uninterrupted(gpdt.evolve(toolbox, generations=100, random_state=split.seed))
    phase2 = gpdt.margin.maximize_margins(phase1.tree, toolbox.data, random_state=split.seed)
    longer = _uninterrupted(gpdt.evolve(toolbox, generations=110, start=phase1, random_state=split.seed))
    return _scores(dict(zip(PHASES, (phase1.tree, phase2, longer.tree), strict=True)), toolbox, fold)


def r_tree(fold: Fold) -> dict[str, Score]:
    """The stability paper's R-tree: λ is chosen within the first split's training rows, and kept for all."""
    (_, X, y), first = fold.data, fold.first_split
    chooser = gpdt.PrunedTreeClassifier(random_state=first.seed).fit(X.iloc[first.train], y[first.train])
    return fit_estimator(fold, "r-tree", gpdt.PrunedTreeClassifier(prune_lambda=chooser.prune_lambda_))


def each_lambda(fold: Fold) -> dict[str, Score]:
    """One full tree, pruned at each λ."""
    (_, X, y), split = fold.data, fold.split
    toolbox = gpdt.make_toolbox(X.iloc[split.train], y[split.train])
    data = toolbox.data
    full = gpdt.PrunedTreeClassifier(pruning=None).fit(data.X, data.y, data.weights).tree_
    trees = {name: gpdt.pruning.prune_stability(full, data, value) for name, value in LAMBDAS.items()}
    return _scores(trees, toolbox, fold)


def fit_estimator(fold: Fold, name: str, estimator: Any, encode: bool = False) -> dict[str, Score]:
    """With `encode`, the estimator gets the features that gpdt's learners see: filled in, and in [0, 1]."""
    (_, X, y), split = fold.data, fold.split
    X_train, X_test = X.iloc[split.train], X.iloc[split.test]
    if encode:
        toolbox = gpdt.make_toolbox(X_train, y[split.train])
        X_train, X_test = toolbox.encode(X_train), toolbox.encode(X_test)
    model = clone(estimator)
    unseeded = [
        key for key, value in model.get_params().items() if key.endswith("random_state") and value is None
    ]
    model.set_params(**dict.fromkeys(unseeded, split.seed)).fit(X_train, y[split.train])
    return {name: Score(_accuracy(_uninterrupted(model).predict(X_test), fold), _leaves(model))}


def _uninterrupted(result: Any) -> Any:
    """An evolution that Ctrl-C stops returns its best tree so far, which is no finished fold."""
    if "interrupt" in (getattr(result, "stopped_by", None), getattr(result, "stopped_by_", None)):
        raise KeyboardInterrupt
    return result


def _scores(trees: dict[str, Any], toolbox: Any, fold: Fold) -> dict[str, Score]:
    X_test = toolbox.encode(fold.data.X.iloc[fold.split.test])
    return {
        name: Score(_accuracy(toolbox.classes[tree.predict(X_test)], fold), tree.n_leaves)
        for name, tree in trees.items()
    }


def _accuracy(predicted: np.ndarray, fold: Fold) -> float:
    return float(100 * np.mean(np.ravel(predicted) == fold.data.y[fold.split.test]))


def _leaves(model: Any) -> float:
    model = getattr(model, "best_estimator_", model)
    if hasattr(model, "get_n_leaves"):
        return float(model.get_n_leaves())
    return sum(map(_leaves, getattr(model, "estimators_", []))) or math.nan


def learners(estimators: dict[str, Any], encode: bool = False) -> dict[str, Learner]:
    return {
        name: partial(fit_estimator, name=name, estimator=estimator, encode=encode)
        for name, estimator in estimators.items()
    }


OURS = {
    "gp": gpdt.GPDTClassifier(),
    "compact": gpdt.CompactTreeClassifier(),
    "c45": gpdt.C45Classifier(),
    "r-tree-default": gpdt.PrunedTreeClassifier(),
    "full": gpdt.PrunedTreeClassifier(pruning=None),
    **{name: gpdt.PrunedTreeClassifier(pruning=name) for name in ("rep", "mep", "cvp", "pep", "ebp")},
}
SCIKIT_LEARN = {
    "cart": GridSearchCV(
        DecisionTreeClassifier(),
        {"max_leaf_nodes": [2, 4, 8, 16, 32, 64, 128, 512]},
        cv=KFold(3, shuffle=True, random_state=0),
    ),
    "svm": SVC(kernel="linear"),
    "bayes": GaussianNB(),
    "forest": RandomForestClassifier(200),
}
METHODS: dict[str, Learner] = {
    **dict.fromkeys(PHASES, margin_phases),
    "r-tree": r_tree,
    **learners(OURS),
    **learners(SCIKIT_LEARN, encode=True),
}
SWEEP: dict[str, Learner] = dict.fromkeys(LAMBDAS, each_lambda)


def users_methods(configures: list[str], estimators: list[str]) -> dict[str, Learner]:
    """Learners from the import paths of `configure` functions, and of estimators or what makes one."""
    configured = {path: gpdt.GPDTClassifier(configure=_imported(path)) for path in configures}
    for path, estimator in configured.items():
        if not callable(estimator.configure):
            raise ValueError(f"{path} is not a function")
    return learners(configured) | learners({path: _estimator(path) for path in estimators}, encode=True)


def _estimator(path: str) -> Any:
    found = _imported(path)
    try:
        estimator = clone(found() if callable(found) else found)
    except TypeError as error:
        raise ValueError(f"{path} is not an estimator, and calling it makes none: {error}") from None
    if is_regressor(estimator) or not hasattr(estimator, "predict"):
        raise ValueError(f"{path} is not a classifier")
    return estimator


def _imported(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"cannot import {path} ({error}); write it as module:name") from None

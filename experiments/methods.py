"""The methods that are compared. Each learns from a split's training rows and is scored on its test rows."""

import math
import pkgutil
import time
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
ES_STEPS = 10_000


class Fold(NamedTuple):
    data: DataSet
    split: Split
    first_split: Split


class Score(NamedTuple):
    accuracy: float  # on the test rows, in %
    leaves: float  # NaN for a model that has none
    training_accuracy: float
    fitness: float  # the best of the last generation; NaN for a model that is not evolved
    seconds: float  # of CPU time, to learn


# Methods that share their work have one learner, which returns a score under each of their names.
Learner = Callable[[Fold], dict[str, Score]]


def margin_phases(fold: Fold, population_size: int = 1000, generations: int = 100) -> dict[str, Score]:
    """GP-MM before and after the ES, and GP-ST, which spends the ES's evaluations on more generations."""
    (_, X, y), split = fold.data, fold.split
    toolbox = gpdt.make_toolbox(X.iloc[split.train], y[split.train])
    toolbox.register("post_evolution", gpdt.operators.simplify)
    evolve = partial(gpdt.evolve, toolbox, population_size=population_size, random_state=split.seed)
    first, seconds = _timed(evolve, generations=generations)
    wider, es_seconds = _timed(
        gpdt.margin.maximize_margins, first.tree, toolbox.data, iterations=ES_STEPS, random_state=split.seed
    )
    more = math.ceil(ES_STEPS / population_size)
    longer, more_seconds = _timed(evolve, generations=generations + more, start=first)
    phases = [
        (first.tree, _fitness(first.logbook), seconds),
        (wider, _fitness(first.logbook), seconds + es_seconds),
        (longer.tree, _fitness(longer.logbook), seconds + more_seconds),
    ]
    return _scores(dict(zip(PHASES, phases, strict=True)), toolbox, fold)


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
    full, growing = _timed(gpdt.PrunedTreeClassifier(pruning=None).fit, data.X, data.y, data.weights)
    trees = {}
    for name, value in LAMBDAS.items():
        tree, pruning = _timed(gpdt.pruning.prune_stability, full.tree_, data, value)
        trees[name] = tree, math.nan, growing + pruning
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
    model.set_params(**dict.fromkeys(unseeded, split.seed))
    seconds = _timed(model.fit, X_train, y[split.train])[1]
    test = _accuracy(model.predict(X_test), y[split.test])
    training = _accuracy(model.predict(X_train), y[split.train])
    return {name: Score(test, _leaves(model), training, _fitness(getattr(model, "logbook_", None)), seconds)}


def _timed(learn: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """What `learn` returns, and its CPU time. The best tree so far, after Ctrl-C, is no finished fold."""
    started = time.process_time()
    result = learn(*arguments, **options)
    if "interrupt" in (getattr(result, "stopped_by", None), getattr(result, "stopped_by_", None)):
        raise KeyboardInterrupt
    return result, time.process_time() - started


def _scores(trees: dict[str, tuple[Any, float, float]], toolbox: Any, fold: Fold) -> dict[str, Score]:
    """From each method's tree, fitness and seconds."""
    (_, X, y), split = fold.data, fold.split
    X_test = toolbox.encode(X.iloc[split.test])
    return {
        name: Score(
            _accuracy(toolbox.classes[tree.predict(X_test)], y[split.test]),
            tree.n_leaves,
            100 * tree.accuracy(toolbox.data),
            fitness,
            seconds,
        )
        for name, (tree, fitness, seconds) in trees.items()
    }


def _accuracy(predicted: np.ndarray, y: np.ndarray) -> float:
    return float(100 * np.mean(np.ravel(predicted) == y))


def _fitness(logbook: Any) -> float:
    return float(logbook[-1].get("best", math.nan)) if logbook else math.nan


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


GREEDY = {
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
SWEEP: dict[str, Learner] = dict.fromkeys(LAMBDAS, each_lambda)


def built_in_methods(**budget: Any) -> dict[str, Learner]:
    """Every method by name. Those that evolve take `budget`: their `population_size` and `generations`."""
    evolved = {"gp": gpdt.GPDTClassifier(**budget), "compact": gpdt.CompactTreeClassifier(**budget)}
    return {
        **dict.fromkeys(PHASES, partial(margin_phases, **budget)),
        "r-tree": r_tree,
        **learners(evolved | GREEDY),
        **learners(SCIKIT_LEARN, encode=True),
    }


METHODS = built_in_methods()


def users_methods(configures: list[str], estimators: list[str], **budget: int) -> dict[str, Learner]:
    """Learners from the import paths of `configure` functions, and of estimators or what makes one."""
    configured = {path: gpdt.GPDTClassifier(configure=_imported(path), **budget) for path in configures}
    for path, estimator in configured.items():
        if not callable(estimator.configure):
            raise ValueError(f"{path} is not a function")
    methods = learners(configured)
    for path in estimators:
        estimator = _estimator(path)  # one of gpdt's gets the table as it is, like the method that it varies
        methods |= learners({path: estimator}, encode=not type(estimator).__module__.startswith("gpdt."))
    return methods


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

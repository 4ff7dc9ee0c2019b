"""Compact trees beside their peers and their own ablations, on five folds of each set in a folder.

Each fit is stored at once in the results file. A later run adds to it, and reports on all that it holds.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from accuracy_report import plot, report
from sklearn.datasets import load_digits
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from gpdt import C45Classifier, CompactTreeClassifier, RunControl, operators, read_table, size_curve

REFITS_PER_RESTART = 5  # of three splits each, so about one for each split
KEY = ["set", "method", "seed", "fold"]


class SmoothedCart(DecisionTreeClassifier):
    """CART with one more row of each class in every leaf."""

    def predict_proba(self, X: Any, check_input: bool = True) -> np.ndarray:
        counts = super().predict_proba(X) * self.tree_.n_node_samples[self.apply(X), None] + 1
        return counts / counts.sum(axis=1, keepdims=True)


def cart(max_leaves: int) -> GridSearchCV:
    sizes = [size for size in (2, 3, 4, 6, 8, 12, 16) if size <= max_leaves]
    return GridSearchCV(SmoothedCart(random_state=0), {"max_leaf_nodes": sizes}, cv=3)


def without_refitting(toolbox: Any) -> None:
    toolbox.register("mutate", toolbox.mutate, refit=0)


def with_margin_step(toolbox: Any) -> None:
    toolbox.register("post_evolution", toolbox.post_evolution, margin_iterations=10_000)


def only_restarts(toolbox: Any) -> None:
    def restart(_: Any) -> tuple[Any]:
        tree = toolbox.individual()
        for _ in range(REFITS_PER_RESTART):
            (tree,) = operators.refit_split(tree, toolbox=toolbox)
        return (tree,)

    toolbox.register("mutate", restart)
    toolbox.crossover_probability = 0


def restarts(seconds: float) -> CompactTreeClassifier:
    """New greedy trees, each refitted, until this much processor time has gone."""
    deadline = time.process_time() + seconds
    control = RunControl(callback=lambda _: time.process_time() > deadline)
    return CompactTreeClassifier(
        configure=only_restarts, control=control, population_size=2, generations=10**6
    )


METHODS: dict[str, Callable[[], Any]] = {
    "compact": CompactTreeClassifier,
    "compact_8": lambda: CompactTreeClassifier(max_leaves=8),
    "forest": lambda: RandomForestClassifier(200),
    "boosting": HistGradientBoostingClassifier,
    "c45": C45Classifier,
    "cart_16": lambda: cart(16),
    "cart_8": lambda: cart(8),
    "cart_4": lambda: cart(4),
    "cart_2": lambda: cart(2),
    "no_teacher": lambda: CompactTreeClassifier(teacher=None),
    "no_refit": lambda: CompactTreeClassifier(configure=without_refitting),
    "margin_step": lambda: CompactTreeClassifier(configure=with_margin_step),
    "width_1": lambda: CompactTreeClassifier(features_per_split=1),
    "width_3": lambda: CompactTreeClassifier(features_per_split=3),
    "width_5": lambda: CompactTreeClassifier(features_per_split=5),
}


def measure(
    model: Any, X: pd.DataFrame, y: np.ndarray, train: np.ndarray, test: np.ndarray
) -> dict[str, Any]:
    start, is_compact = time.process_time(), isinstance(model, CompactTreeClassifier)
    model.fit(X.iloc[train], y[train])
    seconds = time.process_time() - start
    if is_compact and model.stopped_by_ == "interrupt":
        raise KeyboardInterrupt
    trees = getattr(model, "estimators_", [getattr(model, "best_estimator_", model)])
    probabilities = pd.DataFrame(model.predict_proba(X.iloc[test]), columns=model.classes_)
    curve = size_curve(model, X.iloc[test], y[test], cv="prefit")["accuracy"] if is_compact else []
    return {
        "rows": len(y),
        "accuracy": 100 * model.score(X.iloc[test], y[test]),
        "log_loss": log_loss(
            y[test], probabilities.reindex(columns=np.unique(y), fill_value=0), labels=np.unique(y)
        ),
        "leaves": sum(tree.get_n_leaves() for tree in trees) if hasattr(trees[0], "get_n_leaves") else np.nan,
        "seconds": seconds,
        "curve": " ".join(f"{100 * share:.3f}" for share in curve),
    }


def run(name: str, X: pd.DataFrame, y: np.ndarray, method: str, seed: int, path: Path) -> None:
    stored = (
        pd.read_csv(path, dtype={"set": str}).set_index(KEY)["seconds"].to_dict() if path.exists() else {}
    )
    for fold, (train, test) in enumerate(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)):
        if (key := (name, method, seed, fold)) in stored:
            continue
        model = restarts(stored[name, "compact", seed, fold]) if method == "restarts" else METHODS[method]()
        if "random_state" in model.get_params():
            model.set_params(random_state=seed)
        record = dict(zip(KEY, key, strict=True)) | measure(model, X, y, train, test)
        pd.DataFrame([record]).to_csv(path, mode="a", header=not path.exists(), index=False)


def read_sets(folder: Path, names: list[str] | None) -> dict[str, tuple[pd.DataFrame, np.ndarray]]:
    """Categories become indicators, since scikit-learn's peers need numbers."""
    paths = {path.name.split(".")[0]: path for path in sorted(folder.glob("*.csv*"))}
    if not paths or set(names or []) - {*paths, "digits"}:
        raise SystemExit(f"{folder} has these CSV sets: {', '.join(paths) or 'none'}.")
    sets = {}
    for name in names or paths:
        table = read_table(paths[name]) if name in paths else load_digits(as_frame=True).frame
        sets[name] = pd.get_dummies(table.iloc[:, :-1], dtype=float), table.iloc[:, -1].astype(str).to_numpy()
    return sets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=".csv or .csv.gz files, the label last")
    parser.add_argument("--sets", nargs="+", help="names from the folder, or scikit-learn's digits")
    defaults = ["compact", "compact_8", "forest", "c45", "cart_16", "cart_8"]
    parser.add_argument("--methods", nargs="+", choices=[*METHODS, "restarts"], default=defaults)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--results", type=Path, default=Path("accuracy.csv"), help="delete it to start anew")
    parser.add_argument("--plot", type=Path, help="where to draw accuracy against leaves")
    arguments = parser.parse_args()
    sets = read_sets(arguments.folder, arguments.sets)
    methods = ["compact"] * ("restarts" in arguments.methods) + arguments.methods  # they get its time
    CompactTreeClassifier(generations=1).fit(np.eye(4), [0, 0, 1, 1])  # so that no time includes compiling
    with threadpool_limits(1):
        for seed in arguments.seeds:
            for name, (X, y) in sets.items():
                print(f"seed {seed}, {name}", flush=True)
                for method in methods:
                    run(name, X, y, method, seed, arguments.results)
    results = pd.read_csv(arguments.results, dtype={"set": str}).query("set in @sets")
    print(report(results))
    if arguments.plot:
        plot(results).savefig(arguments.plot, dpi=150)


if __name__ == "__main__":
    main()

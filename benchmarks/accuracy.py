"""Trees and scorecards beside their peers and their own ablations, on five folds of each table in a folder.

Each fit is stored at once in the results file. A later run adds to it, and reports on all that it holds.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from accuracy_report import plot, report
from joblib import Parallel, delayed
from peers import PEERS
from tasks import TASKS, Task
from threadpoolctl import threadpool_limits

import gpdt

KEY = ["set", "method", "seed", "fold"]


def with_refitting(toolbox: Any) -> None:
    toolbox.register("mutate", toolbox.mutate, refit=0.4)


def only_restarts(toolbox: Any, length: float) -> None:
    """Every child is a new greedy model. The run is so many times as long, to take about the same time."""
    toolbox.register("mutate", lambda _: (toolbox.individual(),))
    toolbox.crossover_probability = 0
    toolbox.generations = round(length * toolbox.generations)


TREES: dict[str, dict[str, Any]] = {
    "compact": {},
    "compact_8": {"max_leaves": 8},
    "linear_leaves": {"features_per_leaf": 2},
    "primitives": {"primitives": ["ratio", "product", "difference", "log"]},
    "no_teacher": {"teacher": None},
    "no_evolution": {"generations": 0},
    "restarts": {"configure": partial(only_restarts, length=0.13)},
    "refit": {"configure": with_refitting},
    "width_1": {"features_per_split": 1},
    "width_3": {"features_per_split": 3},
}
CARDS: dict[str, dict[str, Any]] = {
    "scorecard": {},
    "scorecard_15": {"max_terms": 15},
    "scorecard_no_teacher": {"teacher": None},
    "scorecard_no_evolution": {"generations": 0},
    "scorecard_restarts": {"configure": partial(only_restarts, length=1.35)},
}
PAPERS: dict[str, dict[str, Any]] = {
    "gp": {},
    "gp_no_evolution": {"generations": 0},
    "gp_restarts": {"generations": 0, "population_size": 100_000},  # as many trees as the default breeds
}


def build(method: str, task: Task, seed: int) -> Any:
    if method in TREES:
        return task.tree(**TREES[method], random_state=seed)
    if method in CARDS:
        return task.scorecard(**CARDS[method], random_state=seed)
    if method in PAPERS:
        return gpdt.GPDTClassifier(**PAPERS[method], random_state=seed)
    return task.make_peer(method, seed)


def plainness(model: Any) -> dict[str, float]:
    """The tree's depth, its splits over several columns, and its thresholds of over three digits."""
    tree, features = model.tree_, model.encoder_.features
    columns = [{features[feature].column for feature, _ in tree.terms(node)} for node in tree.splits]
    numeric = [tree.bias[node] for node in tree.splits if features[tree.features[node, 0]].kind == "number"]
    return {
        "depth": tree.depth,
        "sums": sum(len(each) > 1 for each in columns),
        "thresholds": len(numeric),
        "long_thresholds": sum(each != float(f"{each:.3g}") for each in numeric),
    }


def count_parts(model: Any, method: str) -> float:
    """A card's terms, or the leaves of all of a model's trees."""
    if method in CARDS:
        return model.get_n_terms()
    last = getattr(model[-1], "best_estimator_", model[-1]) if method in PEERS else model
    trees = [each for each in getattr(last, "estimators_", [last]) if hasattr(each, "get_n_leaves")]
    return sum(each.get_n_leaves() for each in trees) or np.nan


def measure(path: Path, method: str, seed: int, fold: int, task: Task) -> dict[str, Any]:
    train, test = task.split(table := task.read(path), fold)
    model = build(method, task, seed)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        model.fit(train.X, train.y, **train.extras)
        seconds = time.process_time() - start
        record = task.score(model, train, test) | {"rows": len(table.y), "seconds": seconds}
    if getattr(model, "stopped_by_", None) == "interrupt":
        raise KeyboardInterrupt
    record |= {"size": count_parts(model, method)} | (plainness(model) if method in TREES else {})
    curve = []
    if method == "compact":
        curve = gpdt.size_curve(model, test.X, test.y, **test.extras, cv="prefit").iloc[:, 1]
    key = dict(zip(KEY, (path.name.split(".")[0], method, seed, fold), strict=True))
    return key | record | {"curve": " ".join(f"{100 * score:.3f}" for score in curve)}


def warm_up() -> None:
    """So that no time includes compiling or importing."""
    X = np.random.default_rng(0).random((60, 2))
    for estimator in (gpdt.CompactTreeClassifier, gpdt.ScorecardClassifier):
        estimator(generations=1).fit(X, X.sum(axis=1) > 1)
    for estimator in (gpdt.CompactTreeRegressor, gpdt.ScorecardRegressor):
        estimator(generations=1).fit(X, X.sum(axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=".csv or .csv.gz files, the target last")
    parser.set_defaults(task="classification")
    for name, task in list(TASKS.items())[1:]:
        parser.add_argument(f"--{name}", action="store_const", dest="task", const=name, help=task.__doc__)
    parser.add_argument("--sets", nargs="+", help="names from the folder")
    defaults = ["scorecard", "compact", "linear", "cart_16"]
    methods = [*TREES, *CARDS, *PAPERS, *PEERS, "c45"]
    parser.add_argument("--methods", nargs="+", choices=methods, default=defaults)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--jobs", type=int, default=1, help="fits at a time, each on one core")
    parser.add_argument(
        "--results", type=Path, help="by default FOLDER's name with .jsonl; delete it to start anew"
    )
    parser.add_argument("--plot", type=Path, help="where to draw the score against leaves")
    arguments = parser.parse_args()
    paths = {path.name.split(".")[0]: path for path in sorted(arguments.folder.glob("*.csv*"))}
    if not paths or set(names := arguments.sets or paths) - set(paths):
        raise SystemExit(f"{arguments.folder} has these CSV sets: {', '.join(paths) or 'none'}.")
    file = arguments.results or Path(f"{arguments.folder.resolve().name}.jsonl")

    def stored() -> pd.DataFrame:
        return pd.read_json(file, lines=True, dtype={"set": str, "curve": str})

    done = set(stored()[KEY].itertuples(index=False, name=None)) if file.exists() else set()
    keys = [
        (name, method, seed, fold)
        for seed in arguments.seeds
        for name in names
        for method in arguments.methods
        for fold in range(5)
    ]
    tasks = [
        delayed(measure)(paths[key[0]], *key[1:], TASKS[arguments.task]) for key in keys if key not in done
    ]
    warm_up()
    for record in Parallel(arguments.jobs, return_as="generator", initializer=warm_up)(tasks):
        pd.DataFrame([record]).to_json(file, orient="records", lines=True, mode="a")
    results = stored().loc[lambda table: table["set"].isin(names)]
    print(report(results))
    if arguments.plot:
        plot(results).savefig(arguments.plot, dpi=150)


if __name__ == "__main__":
    main()

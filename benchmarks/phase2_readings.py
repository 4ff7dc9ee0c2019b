"""What phase II does to test accuracy under each reading of the margin paper, on the same evolved trees.

Run it from the checkout: python -m benchmarks.phase2_readings experiments/data
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.svm import SVC
from tqdm import tqdm

import gpdt
from benchmarks.phase2_es import Reading, reaching, widen, with_line
from gpdt import Dataset, Tree
from gpdt.margin import clearance, discriminants, maximize_margins

Phase2 = Callable[[Tree, Dataset, int], Tree]


def stock(tree: Tree, data: Dataset, seed: int, relabel: bool = False, **settings: Any) -> Tree:
    return maximize_margins(tree, data, random_state=seed, **settings).recounted(data, relabel=relabel)


def refit_by_svm(tree: Tree, data: Dataset, seed: int, C: float) -> Tree:
    """Each line, root first, becomes an SVM's on the rows that just one of its subtrees gets right."""
    for split in discriminants(tree):
        rows, correct_if = reaching(tree, data, split.node)
        matters = correct_if[:, 0] != correct_if[:, 1]
        if len(set(sides := correct_if[matters, 1])) == 2:
            svm = SVC(kernel="linear", C=C).fit(
                rows.X[matters][:, split.features], sides, rows.weights[matters]
            )
            tree = with_line(tree, split.node, np.append(svm.coef_, svm.intercept_))
    return tree


def _read(**switches: Any) -> Phase2:
    return partial(widen, reading=Reading(**switches))


READINGS: dict[str, Phase2] = {
    "gpdt's reading": stock,
    "the same, by the benchmark's own ES": _read(),
    **{
        f"epsilon {epsilon}": _read(epsilon=epsilon)
        for epsilon in (0.001, 0.01, 0.1, 1.0)
        if epsilon != Reading().epsilon
    },
    "closest pair in all features": _read(in_all_features=True),
    "correct by the tree alone": _read(needs_side=False),
    "correct by the side alone": _read(needs_tree=False),
    "correct by the side alone, no guard": _read(needs_tree=False, guard=False),
    "no guard": partial(stock, keep_accuracy=False),
    "no guard, epsilon 0.001": _read(guard=False, epsilon=0.001),
    "no guard, leaves relabelled": partial(stock, keep_accuracy=False, relabel=True),
    "leaves relabelled": partial(stock, relabel=True),
    "leaves first": _read(order="leaves first"),
    "five rounds over the splits": _read(order="in rounds"),
    "coefficients not rescaled": _read(rescale=False),
    "100,000 steps": partial(stock, iterations=100_000),
    **{f"SVM refit, C = {C}": partial(refit_by_svm, C=C) for C in (10, 100)},
}


def evolved_trees(path: Path, runs: int, seed: int) -> Iterator[tuple[Tree, Dataset, Dataset]]:
    """Phase I on each fold, with its training rows and its test rows."""
    table = pd.read_csv(path)
    X, y = table.iloc[:, :-1], np.unique(table.iloc[:, -1], return_inverse=True)[1]
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=runs, random_state=seed).split(X, y)
    for number, (train, test) in enumerate(folds):
        toolbox = gpdt.make_toolbox(X.iloc[train], y[train])
        toolbox.register("post_evolution", gpdt.operators.simplify)
        tree = gpdt.evolve(toolbox, random_state=seed + number).tree
        yield tree, toolbox.data, Dataset(toolbox.encode(X.iloc[test]), y[test])


def changes(tree: Tree, train: Dataset, test: Dataset, seed: int) -> Iterator[dict[str, Any]]:
    for reading, phase2 in READINGS.items():
        after = phase2(tree, train, seed)
        yield {
            "reading": reading,
            "test": 100 * (after.accuracy(test) - tree.accuracy(test)),
            "training": 100 * (after.accuracy(train) - tree.accuracy(train)),
            "clearance": clearance(after, train) / clearance(tree, train),
        }


def summary(folds: pd.DataFrame) -> pd.DataFrame:
    """Changes of accuracy, in points, and the median factor by which the clearance grew."""
    table, readings = folds.pivot_table("test", "reading", "set", sort=False), folds.groupby("reading")
    return table.assign(
        mean=readings["test"].mean(),
        se=readings["test"].sem(),
        training=readings["training"].mean(),
        clearance=readings["clearance"].median(),
        least_on_a_set=folds.pivot_table("clearance", "reading", "set", "median").min(axis=1),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="CSV files with a header, and the label last")
    parser.add_argument("--sets", nargs="+", default=["wbc", "bupa", "pima", "iris", "vehicle"])
    parser.add_argument("--runs", type=int, default=10, help="of 10 folds, shuffled anew for each")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rows = []
    for name in arguments.sets:
        folds = evolved_trees(arguments.folder / f"{name}.csv", arguments.runs, arguments.seed)
        for number, (tree, train, test) in enumerate(tqdm(folds, name, 10 * arguments.runs)):
            rows += [{"set": name, **change} for change in changes(tree, train, test, number)]
    print(summary(pd.DataFrame(rows)).round(2).to_string())


if __name__ == "__main__":
    main()

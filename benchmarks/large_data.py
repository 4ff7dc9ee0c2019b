"""Time, accuracy and memory on large synthetic data, beside scikit-learn's 16-leaf CART.

Usage: python benchmarks/large_data.py [memory] [rows] [threads] [width] [compiling]      The default is all.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from gpdt import CompactTreeClassifier, CompactTreeRegressor, GPDTClassifier

MILLION, TEST_ROWS = 1_000_000, 100_000
OURS: dict[str, Callable[..., Any]] = {
    "compact": partial(CompactTreeClassifier, random_state=0),
    "regressor": partial(CompactTreeRegressor, random_state=0),
    "gp": partial(GPDTClassifier, random_state=0),
}


def clouds(
    n_rows: int, n_features: int = 20, n_classes: int = 3, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Two skewed normal clouds for each class, in 8 features. The other features are noise."""
    layout, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    centres, skew = layout.normal(size=(2 * n_classes, 8)), np.eye(8) + 0.3 * layout.normal(size=(8, 8))
    cloud, X = rng.integers(len(centres), size=n_rows), rng.normal(size=(n_rows, n_features))
    X[:, :8] = X[:, :8] @ skew + centres[cloud]
    return X, cloud % n_classes


def table(name: str, n_rows: int, **settings: int) -> tuple[np.ndarray, np.ndarray]:
    """The clouds, and for the regressor a quantity: the class number, a smooth part, and noise."""
    X, y = clouds(n_rows, **settings)
    noise = np.random.default_rng(settings.get("seed", 0)).normal(0, 0.3, n_rows)
    return X, y + np.sin(X[:, 0]) + 0.3 * X[:, 1] + noise if name == "regressor" else y


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def rows() -> None:
    carts: dict[type, list[float]] = {}
    for name, new in OURS.items():
        (X, y), test, model = table(name, MILLION), table(name, TEST_ROWS, seed=1), new()
        kind = DecisionTreeRegressor if name == "regressor" else DecisionTreeClassifier
        if kind not in carts:
            cart = kind(max_leaf_nodes=16)
            carts[kind] = [seconds(cart.fit, X[:size], y[:size]) for size in (MILLION // 10, MILLION)]
            print(f"{kind.__name__}: {np.round(carts[kind], 1)} s; test score {cart.score(*test):.2%}")
        tenth, whole = (seconds(model.fit, X[:size], y[:size]) for size in (MILLION // 10, MILLION))
        peer = kind(max_leaf_nodes=max(2, model.get_n_leaves())).fit(X[:20_000], y[:20_000])
        ours, theirs = (min(seconds(each.predict, X) for _ in range(5)) for each in (model, peer))
        print(
            f"{name}: fits 100,000 rows in {tenth:.1f} s ({tenth / carts[kind][0]:.2f} of CART's time)"
            f" and 1,000,000 in {whole:.1f} s ({whole / carts[kind][1]:.2f});"
            f" {model.get_n_leaves()} leaves, test score {model.score(*test):.2%};"
            f" predicts {theirs / ours:.2f} times as fast as a CART of that size"
        )


def threads() -> None:
    for name, new in OURS.items():
        (X, y), one, two = table(name, MILLION), new(n_jobs=1), new(n_jobs=2)
        speedup = seconds(one.fit, X, y) / seconds(two.fit, X, y)
        print(f"{name}: n_jobs=2 is {speedup:.2f} times as fast; the same tree: {one.tree_ == two.tree_}")


def width() -> None:
    for name, new in OURS.items():
        for what, counts in (("n_features", (20, 200, 2000)), ("n_classes", (3, 10, 100))):
            times = [seconds(new().fit, *table(name, 10_000, **{what: count})) for count in counts]
            print(f"{name}, 10,000 rows, {what} {counts}: {', '.join(f'{each:.1f}' for each in times)} s")


def compiling() -> None:
    """The time that an empty cache of kernels adds to a small compact fit in a new process."""
    fit = "import gpdt, sklearn.datasets as d\n"
    fit += "gpdt.CompactTreeClassifier().fit(*d.load_iris(return_X_y=True))"
    with tempfile.TemporaryDirectory() as cache:
        run = partial(subprocess.run, check=True, cwd=cache, env=os.environ | {"NUMBA_CACHE_DIR": cache})
        first, second = (seconds(run, [sys.executable, "-c", fit]) for _ in range(2))
    print(f"A first compact fit compiles for {first - second:.1f} s")


def memory() -> None:
    for name in OURS:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
            peaks = fresh_process.submit(peaks_of, name).result()
        print(f"{name}: peak GiB after each of two fits: {peaks}")


def peaks_of(name: str) -> list[float]:
    (X, y), model, peaks = table(name, MILLION), OURS[name](), []
    for _ in range(2):
        model.fit(X, y)
        peaks.append(round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 2))
    return peaks


if __name__ == "__main__":
    for new in OURS.values():  # so that no figure includes compiling
        new().fit(*clouds(300)).predict(clouds(10)[0])
    parts = {part.__name__: part for part in (memory, rows, threads, width, compiling)}
    with threadpool_limits(1):
        # Memory goes first, since a child process inherits its parent's peak.
        for chosen in sorted(sys.argv[1:] or parts, key=list(parts).index):
            parts[chosen]()

"""With NUMBA_DISABLE_JIT=1, for debuggers, every estimator runs as plain Python and gives a sound tree."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from samples import passengers
from sklearn.base import is_classifier

import gpdt


def fit_small_models():
    """Each model's score on its training rows, and its rules."""
    X, y = passengers(60)
    paper = {"population_size": 10, "generations": 3, "margin_iterations": 20, "random_state": 0}
    compact = {"population_size": 3, "generations": 2, "max_leaves": 4, "teacher": None, "random_state": 0}
    models = {
        "c45": gpdt.C45Classifier(),
        "r-tree": gpdt.PrunedTreeClassifier(random_state=0),
        "gp": gpdt.GPDTClassifier(**paper, crossover_probability=0.5),
        "gp, derived": gpdt.GPDTClassifier(**paper, primitives=["ratio"], prune_lambda=None),
        "compact": gpdt.CompactTreeClassifier(**compact, monotonic_cst={"fare": 1}, primitives=["ratio"]),
        "linear": gpdt.CompactTreeClassifier(**compact, features_per_leaf=1),
        "regressor": gpdt.CompactTreeRegressor(**compact),
    }
    targets = {True: y, False: X["fare"] + 30.0 * X["crew"]}
    return {
        name: (
            model.fit(X, target := targets[is_classifier(model)]).score(X, target),
            gpdt.export_text(model),
        )
        for name, model in models.items()
    }


def test_plain_python_gives_what_the_kernels_give():
    command = [sys.executable, "-W", "error::RuntimeWarning", str(Path(__file__))]
    plain = json.loads(subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}))
    for name, (score, rules) in fit_small_models().items():
        if name in ("compact", "linear", "regressor"):  # their kernels sum in another order
            assert np.isclose(plain[name][0], score, atol=0.1), name
        else:
            assert plain[name] == [score, rules], name


if __name__ == "__main__":
    print(json.dumps(fit_small_models()))

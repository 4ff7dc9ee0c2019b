"""Do islands beat one population of the same total size? Phase I on the margin paper's five sets.

Usage: python benchmarks/islands.py [RUNS]      Each run is 5 folds. The default is 3.
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate

from gpdt import GPDTClassifier, RunControl

DATA = Path(__file__).parents[1] / "experiments" / "data"


def main(runs: int) -> None:
    records = []
    for name in ("wbc", "bupa", "pima", "iris", "vehicle"):
        X = pd.read_csv(DATA / f"{name}.csv")
        y, folds = X.pop("class"), RepeatedStratifiedKFold(n_repeats=runs, random_state=0)
        for fold, split in enumerate(folds.split(X, y)):
            for islands in (1, 4, 10):
                control = RunControl(islands=islands)
                model = GPDTClassifier(
                    control=control, margin_iterations=0, prune_lambda=None, random_state=fold
                )
                scores = cross_validate(model, X, y, cv=[split], return_train_score=True)
                records.append(
                    (name, fold, islands, 100 * scores["train_score"][0], 100 * scores["test_score"][0])
                )
    table = pd.DataFrame(records, columns=["set", "fold", "islands", "training", "test"])
    table = table.pivot(index=["set", "fold"], columns="islands")
    print(table.groupby("set").mean().round(1), end="\n\n")
    gains = table.sub(table.xs(1, axis=1, level="islands"), level=0)
    print("Gain over one population, in points:", gains.agg(["mean", "sem"]).round(2), sep="\n")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3)

"""C45Classifier beside Weka's J48, tree by tree, on five folds of each set in a folder. It needs Java."""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from gpdt import C45Classifier


def j48(
    X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray, jar: Path
) -> tuple[float, list[float]]:
    """The test accuracy in %, and the training rows in each leaf, from left to right."""
    header = ["@relation data", *(f"@attribute x{index} numeric" for index in range(X.shape[1]))]
    header += [f"@attribute class {{{','.join(map(str, np.unique(y)))}}}", "@data"]
    with tempfile.TemporaryDirectory() as folder:
        command = ["java", "-Duser.language=en", "-cp", str(jar), "weka.classifiers.trees.J48"]
        for flag, rows in (("-t", train), ("-T", test)):
            path = Path(folder) / f"{len(command)}.arff"
            np.savetxt(path, np.c_[X[rows], y[rows]], "%.17g", ",", header="\n".join(header), comments="")
            command += [flag, str(path)]
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    n_correct = int(re.findall(r"Correctly Classified Instances +(\d+)", output)[-1])
    return 100 * n_correct / len(test), [float(size) for size in re.findall(r": \d+ \(([\d.]+)", output)]


def compare(path: Path, jar: Path) -> pd.Series:
    table = pd.read_csv(path)
    X = table.iloc[:, :-1].to_numpy(float)
    y = np.unique(table.iloc[:, -1].astype(str), return_inverse=True)[1]
    folds = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        model = C45Classifier().fit(X[train], y[train])
        sizes = model.tree_.counts[model.tree_.is_leaf].sum(axis=1).tolist()
        j48_accuracy, j48_sizes = j48(X, y, train, test, jar)
        folds.append(
            {
                "accuracy": 100 * model.score(X[test], y[test]),
                "J48's accuracy": j48_accuracy,
                "leaves": len(sizes),
                "J48's leaves": len(j48_sizes),
                "% of trees with the same leaf sizes": 100 * (sizes == j48_sizes),
            }
        )
    return pd.DataFrame(folds).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="numeric .csv or .csv.gz files with no missing values, the label last"
    )
    parser.add_argument("--weka", type=Path, default=Path("/usr/share/java/weka.jar"), help="Weka's jar")
    arguments = parser.parse_args()
    paths = sorted(arguments.folder.glob("*.csv*"))
    if not paths or not arguments.weka.is_file():
        parser.error(f"there is no {arguments.weka}" if paths else f"{arguments.folder} has no CSV files")
    table = pd.DataFrame({path.name.split(".")[0]: compare(path, arguments.weka) for path in paths}).T
    table.loc["mean"] = table.mean()
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()

"""The papers' data sets by name, and the user's own files by path."""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import gpdt

BUNDLED = {path.stem: path for path in sorted((Path(__file__).parent / "data").glob("*.csv"))}


class DataSet(NamedTuple):
    name: str  # a file goes by its path, so it is never taken for a paper's set
    X: pd.DataFrame
    y: np.ndarray


def load_all(names: list[str], target: str | None, drop: list[str]) -> list[DataSet]:
    """Bundled sets, and files with their labels in `target` (else the last column) and without `drop`."""
    names = list(dict.fromkeys(name.lower() if name.lower() in BUNDLED else name for name in names))
    if (target or drop) and set(names) <= set(BUNDLED):
        raise ValueError("--target and --drop are for your own files; name one with --sets")
    return [_bundled(name) if name in BUNDLED else _from_file(name, target, drop) for name in names]


def _bundled(name: str) -> DataSet:
    table = pd.read_csv(BUNDLED[name])
    return DataSet(name, table.drop(columns="class"), table["class"].to_numpy())


def _from_file(path: str, target: str | None, drop: list[str]) -> DataSet:
    if not Path(path).is_file():
        raise ValueError(f"{path} is neither a file nor one of {', '.join(BUNDLED)}")
    table = gpdt.read_table(path)
    dropped = {_column(table, name, path) for name in drop}
    if len(kept := [column for column in table if column not in dropped]) < 2:
        raise ValueError(f"{path} needs a column of labels and at least one more")
    labels = table[_column(table, target or kept[-1], path)]
    X, y = table.drop(columns=[*dropped | {labels.name}])[labels.notna()], labels.dropna().to_numpy()
    try:
        classes = gpdt.make_toolbox(X, y).classes  # refuses now what every fold would refuse later
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}, with the labels in {labels.name!r}: {error}") from None
    if len(classes) == 1:
        raise ValueError(f"{path} has only one class in {labels.name!r}; choose another --target")
    print(
        f"{path}: {len(X)} rows ({labels.isna().sum()} without a label left out),"
        f" {len(classes)} classes in {labels.name!r}, features {', '.join(X.columns)}",
        file=sys.stderr,
    )
    return DataSet(path, X, np.unique(y, return_inverse=True)[1])


def _column(table: pd.DataFrame, name: str, path: str) -> str:
    """The column of this name, in whatever letter case."""
    alike = [column for column in table if column.casefold() == name.strip().casefold()]
    if name not in alike and len(alike) != 1:
        raise ValueError(f"{path} has no column {name!r}; it has {', '.join(table.columns)}")
    return name if name in alike else alike[0]

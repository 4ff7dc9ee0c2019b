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


def load(name: str, target: str | None = None, drop: tuple[str, ...] = ()) -> DataSet:
    """A bundled set, or a file with its labels in `target` (else the last column) and without `drop`."""
    if (name := name.lower() if name.lower() in BUNDLED else name) in BUNDLED:
        table = pd.read_csv(BUNDLED[name])
        return DataSet(name, table.drop(columns="class"), table["class"].to_numpy())
    if not Path(name).is_file():
        raise ValueError(f"{name} is neither a file nor one of {', '.join(BUNDLED)}")
    table = gpdt.read_table(name)
    for column in [*drop, target]:
        if column is not None and column not in table:
            raise ValueError(f"{name} has no column {column!r}; it has {', '.join(table.columns)}")
    table = table.drop(columns=list(set(drop) - {target}))
    labels = table.pop(target or table.columns[-1])
    X, y = table[labels.notna()], labels.dropna().to_numpy()
    try:
        classes = gpdt.make_toolbox(X, y).classes  # refuses now what every fold would refuse later
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name}, with the labels in {labels.name!r}: {error}") from None
    if len(classes) == 1:
        raise ValueError(f"{name} has only one class in {labels.name!r}; choose another --target")
    print(
        f"{name}: {len(X)} rows ({labels.isna().sum()} without a label left out),"
        f" {len(classes)} classes in {labels.name!r}, features {', '.join(X.columns)}",
        file=sys.stderr,
    )
    return DataSet(name, X, np.unique(y, return_inverse=True)[1])

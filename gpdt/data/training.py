"""The door of every fit: check, encode, merge duplicates, sort and scale."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpdt.checks import check_number
from gpdt.data.dataset import Dataset
from gpdt.data.encoding import Encoder
from gpdt.data.inputs import MAX_CLASSES, as_frequencies, as_labels, as_table


class Scale(NamedTuple):
    """The map of each feature onto [0, 1]. It works on halves, since a whole span can overflow."""

    half_low: np.ndarray
    half_span: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> Scale:
        half_low = X.min(axis=0) / 2
        half_span = X.max(axis=0) / 2 - half_low
        return cls(half_low, np.where(half_span > 0, half_span, 0.5))

    def transform(self, X: np.ndarray) -> np.ndarray:
        scaled = X / 2
        scaled -= self.half_low
        scaled /= self.half_span
        return scaled


@dataclass(frozen=True)
class Training:
    data: Dataset  # what a learner sees: scaled, and with the class weights
    real: Dataset  # the same rows in the user's units, weighted by their frequencies alone
    classes: np.ndarray
    encoder: Encoder
    scale: Scale


def prepare(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    class_weight: Mapping[Any, float] | str | None = None,
    categorical: Iterable[str | int] | None = None,
) -> Training:
    """Training rows that depend neither on the order of the user's rows nor on how repeats are written."""
    table = as_table(X)
    labels = as_labels(y, len(table))
    weights = as_frequencies(sample_weight, len(table))
    encoder = Encoder.fit(table, weights, categorical)
    encoded = encoder.transform(table)
    if not (weighted := weights > 0).all():
        encoded, labels, weights = encoded[weighted], labels[weighted], weights[weighted]
    codes, found = pd.factorize(labels, sort=True)
    if len(found) > MAX_CLASSES:
        raise ValueError(f"y has {len(found):,} classes; the limit is {MAX_CLASSES:,}. Is it a quantity?")
    classes = np.asarray(found, labels.dtype)

    order, starts = _group_equal_rows([*encoded.T, codes])
    firsts = order[starts]
    real = Dataset(
        encoded[firsts] + 0.0, codes[firsts], np.add.reduceat(weights[order], starts), len(classes)
    )
    weights = real.weights * _class_factors(class_weight, classes, real.class_totals())[real.y]
    if not weights.all():
        real, weights = real.take(weights > 0), weights[weights > 0]
    scale = Scale.fit(real.X)
    return Training(
        Dataset(scale.transform(real.X), real.y, weights, len(classes)), real, classes, encoder, scale
    )


def _group_equal_rows(columns: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The rows' lexicographic order, and where each run of equal rows starts in it.

    Each column sorts only the rows that are still tied, which in measured data are soon none.
    """
    order = np.argsort(columns[0])
    is_start = np.append(True, columns[0][order[1:]] != columns[0][order[:-1]])
    for column in columns[1:]:
        tied = np.flatnonzero(~is_start | ~np.append(is_start[1:], True))
        if len(tied) == 0:
            break
        order[tied] = order[tied][np.lexsort((column[order[tied]], np.cumsum(is_start[tied])))]
        values = column[order[tied]]
        is_start[tied[1:]] |= values[1:] != values[:-1]
    return order, np.flatnonzero(is_start)


def _class_factors(class_weight: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """What each class's weights are multiplied by. The total weight stays as it is."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        factors = 1 / totals
    elif isinstance(class_weight, Mapping):
        labels = classes.tolist()
        # A fold may lack a class that has a weight, but only a slip also leaves a class without one.
        unknown = [label for label in class_weight if label not in labels]
        if unknown and any(label not in class_weight for label in labels):
            raise ValueError(f"class_weight names {unknown[0]!r}, which is not among the classes {labels}.")
        for label, weight in class_weight.items():
            check_number(f"class_weight[{label!r}]", weight, 0)
        factors = np.array([class_weight.get(label, 1) for label in labels], np.float64)
    else:
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")
    if not factors.any():
        raise ValueError("Every class_weight is zero, which leaves no row to learn from.")
    return factors * (totals.sum() / (factors * totals).sum())

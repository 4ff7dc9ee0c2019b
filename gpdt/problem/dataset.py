"""Encoded training rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(init=False, eq=False)
class Dataset:
    """Encoded rows.

    Parameters
    ----------
    X : array of shape (rows, features)
        Finite numbers. They are kept in Fortran order, so that `X.T` is a contiguous array of columns.
    y : array of shape (rows,)
        Class numbers from 0 or, with `n_classes=0`, the numbers to predict.
    weights : array of shape (rows,), optional
        Frequencies.
    n_classes : int, optional
        By default, one more than the largest of `y`.
    """

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    n_classes: int

    def __init__(
        self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, n_classes: int | None = None
    ) -> None:
        self.X = np.require(X, np.float64, ["F", "W"])
        self.y = np.require(y, np.float64 if n_classes == 0 else np.int64, ["C", "W"])
        self.weights = (
            np.ones(self.y.size) if weights is None else np.require(weights, np.float64, ["C", "W"])
        )
        if self.X.ndim != 2 or not (len(self.X),) == self.y.shape == self.weights.shape:
            raise ValueError("X must have two dimensions, and y and weights one entry for each of its rows.")
        self.n_classes = int(self.y.max(initial=0)) + 1 if n_classes is None else n_classes
        if self.n_classes and (
            not np.array_equal(self.y, y) or ((self.y < 0) | (self.y >= self.n_classes)).any()
        ):
            raise ValueError(f"y must hold class numbers from 0 to {self.n_classes - 1}.")

    def __len__(self) -> int:
        return len(self.y)

    @property
    def classes(self) -> np.ndarray:
        """The class number of each row. Where `y` is a quantity, all rows count as one class."""
        return self.y if self.n_classes else np.zeros(len(self), np.int64)

    def take(self, rows: np.ndarray) -> Dataset:
        """The rows at these indices, or under this mask."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Dataset(self.X.T.take(rows, axis=1).T, self.y[rows], self.weights[rows], self.n_classes)

    def reweighted(self, weights: np.ndarray) -> Dataset:
        return Dataset(self.X, self.y, weights, self.n_classes)

    def class_totals(self) -> np.ndarray:
        return np.bincount(self.classes, self.weights, self.n_classes)

    def deviations(self) -> np.ndarray:
        return np.array([deviation(column, self.weights) for column in self.X.T])

    def folds(self, n_folds: int, rng: np.random.Generator) -> np.ndarray:
        """A random fold for each row, with every class spread evenly."""
        folds = np.empty(len(self), np.int64)
        folds[self._shuffled_by_class(rng)] = np.arange(len(self)) % n_folds
        return folds

    def sample(self, n_rows: int | None, rng: np.random.Generator) -> Dataset:
        """About `n_rows` random rows with the classes in proportion, and at least one row of each."""
        if n_rows is None or n_rows >= len(self):
            return self
        order = self._shuffled_by_class(rng)
        class_starts = np.flatnonzero(np.diff(self.classes[order], prepend=-1))
        places = np.union1d(np.arange(n_rows) * len(self) // n_rows, class_starts)
        return self.take(np.sort(order[places]))

    def _shuffled_by_class(self, rng: np.random.Generator) -> np.ndarray:
        order = rng.permutation(len(self))
        return order[np.argsort(self.classes[order], kind="stable")]


def deviation(values: np.ndarray, weights: np.ndarray) -> float:
    """The weighted standard deviation."""
    offsets = values - np.average(values, weights=weights)
    return float(np.sqrt(np.average(offsets**2, weights=weights)))

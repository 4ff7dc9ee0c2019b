"""The rows that the search learns from, laid out for its kernels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpdt.compiled import lean_kernel
from gpdt.problem.variables import Variables

BINS = 64  # of a number, by quantile; one more holds its missing values
FARTHEST = 1e9  # in spreads from the centre; squares of it still fit in float32
SAMPLED_ROWS = 4096  # from which units and quantiles are taken


class Units(NamedTuple):
    """Standard units. One wild value squeezes a [0, 1] feature past what float32 can tell apart."""

    centres: np.ndarray
    spreads: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> Units:
        """Each column's median, and its median distance from it among the rows that differ."""
        rows = np.sort(X[:: 1 + len(X) // SAMPLED_ROWS].T, axis=1)
        centres = rows[:, rows.shape[1] // 2]
        distances = np.sort(np.abs(rows - centres[:, None]), axis=1)
        middles = (np.count_nonzero(distances == 0, axis=1) + rows.shape[1] - 1) // 2
        spreads = distances[np.arange(len(rows)), middles]
        return cls(centres, np.where(spreads > 0, np.maximum(spreads, 1e-280), 1.0))

    def transform(self, values: np.ndarray, feature: int) -> np.ndarray:
        return ((values - self.centres[feature]) / self.spreads[feature]).clip(-FARTHEST, FARTHEST)


class Synthetic(NamedTuple):
    """Rows that a teacher has labelled, in the units of the real ones."""

    X: np.ndarray
    targets: np.ndarray  # (outputs, rows)
    share: float  # of all the weight


class Rows(NamedTuple):
    """Real and synthetic rows in random order, so that any stretch of them is a sample."""

    columns: np.ndarray  # (features, rows), float32, in standard units
    bins: np.ndarray  # (rows, variables): a number's bin, or which indicator is on
    edges: np.ndarray  # (variables, BINS): the largest number in each bin
    targets: np.ndarray  # (outputs, rows), float32
    weights: np.ndarray  # float32; they total as much as those of the real rows do alone
    sizes: np.ndarray  # float32: what a row counts toward the least size of a leaf; 0 if it is synthetic
    origins: np.ndarray  # each row's place among the real rows followed by the synthetic ones

    def first(self, n_rows: int) -> Rows:
        """A sample, whose sizes stand for those of all the rows."""
        if n_rows >= len(self.weights):
            return self
        columns, targets = (np.ascontiguousarray(array[:, :n_rows]) for array in (self.columns, self.targets))
        sizes = self.sizes[:n_rows] * np.float32(len(self.sizes) / n_rows)
        return Rows(
            columns,
            self.bins[:n_rows],
            self.edges,
            targets,
            self.weights[:n_rows],
            sizes,
            self.origins[:n_rows],
        )


def binned(columns: np.ndarray, variables: Variables) -> tuple[np.ndarray, np.ndarray]:
    """`Rows.bins` and `Rows.edges` for columns in random order."""
    bins = np.zeros((len(variables.features), columns.shape[1]), np.uint8)
    edges = np.full((len(bins), BINS), 2 * FARTHEST, np.float32)
    for variable, features in enumerate(variables.features):
        if variables.is_category[variable]:  # bin 0 is for the rows with none of the indicators
            bins[variable] = np.arange(1, len(features) + 1, dtype=np.float32) @ columns[features]
            continue
        values, flag = columns[features[0]], variables.missing[features[0]]
        known = np.sort((values if flag < 0 else values[columns[flag] == 0])[:SAMPLED_ROWS])
        distinct = np.unique(known)
        if len(distinct) >= BINS:
            distinct = np.unique(known[np.arange(1, BINS) * len(known) // BINS])
        edges[variable, : len(distinct)] = distinct
        _bisect(values, edges[variable], bins[variable])
        if flag >= 0:
            bins[variable, columns[flag] > 0] = BINS
    return np.ascontiguousarray(bins.T), edges


@lean_kernel
def _bisect(values: np.ndarray, edges: np.ndarray, bins: np.ndarray) -> None:
    """`np.searchsorted` without branches, which is several times faster."""
    for row in range(len(values)):
        low = 0
        for step in (32, 16, 8, 4, 2, 1):
            low += step * (edges[np.uint64(low + step - 1)] < values[row])
        bins[row] = low

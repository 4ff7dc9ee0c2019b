"""What the cells of a few rows look like, before the columns have names or types."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from gpdt.io.tables.numbers import DIGITS, NUMBER_GAPS, is_gap, looks_like_number
from gpdt.io.tables.units import SIGN, UNIT

SAMPLE_ROWS = 200


class Cells:
    """Boolean arrays of rows by columns, and the shape that most of the rows have.

    `prose` holds the places in the file of the rows that are punctuated as sentences are.
    """

    def __init__(self, grid: pd.DataFrame, prose: Collection[int]) -> None:
        flat = pd.Series(grid.to_numpy().ravel(), dtype="str").str.strip()
        lengths = flat.notna().to_numpy().reshape(grid.shape).sum(axis=1)
        flat = flat.fillna("")
        self.text = flat.to_numpy().reshape(grid.shape)
        self.filled = self.text != ""
        # Among bare numbers, "30 days" is a name.
        measure = flat.str.fullmatch(f"{SIGN}{DIGITS}(?:{UNIT})").to_numpy().reshape(grid.shape)
        number = looks_like_number(flat).to_numpy().reshape(grid.shape)
        self.number = number | (measure & (measure.mean(axis=0) > 0.5))
        self.word = ~self.number & ~is_gap(flat, NUMBER_GAPS).to_numpy().reshape(grid.shape)
        self.is_prose = grid.index.isin(prose)

        # Titles and remarks, which are mostly prose or lone cells, must not outvote a short table.
        votes = np.bincount(lengths, np.where(self.is_prose, 0.1, np.minimum(lengths, 2)))
        length = np.flatnonzero(votes == votes.max())[-1]
        self.is_long = self.filled[:, length:].any(axis=1)
        last_used = np.flatnonzero(self.filled[lengths == length].any(axis=0))[-1]  # lines may end in a comma
        self.is_ragged = self.is_long | (lengths <= last_used)
        regular = np.flatnonzero(~self.is_ragged)
        lower = regular[len(regular) // 2 :]
        self.numeric_columns = self.number[lower].sum(axis=0) > self.word[lower].sum(axis=0)
        self.width = int(self.filled[lower].any(axis=0).sum())

        steps = np.diff(grid.index, prepend=grid.index[0] - 1)
        self.follows_empty_row = steps > np.median(steps)

    def is_sparse(self, row: int) -> bool:
        return bool(2 * self.filled[row].sum() <= self.width)

    def is_sentence(self, row: int) -> bool:
        return bool(self.is_prose[row] or self.text[row, 0].startswith("#"))

    def recurring(self, row: int) -> int:
        """How many words of this row stand again in their column, as categories do and names do not."""
        same = self.text == self.text[row]
        return int((same[~same.all(axis=1)].any(axis=0) & self.word[row] & ~self.numeric_columns).sum())

    def repeating_columns(self, start: int) -> np.ndarray:
        """Which columns hold few different values from this row on."""
        return np.array([len(set(column)) <= len(column) / 2 for column in self.text[start:].T])

    def has_data(self, row: int) -> bool:
        return bool(self.number[row, self.numeric_columns].any() or self.recurring(row))

    def n_names(self, row: int) -> int:
        return len(set(self.text[row, self.filled[row]]))

"""The rows under a table that are no part of it: totals, averages and remarks."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import cache

import numpy as np
import pandas as pd

from gpdt.io.tables.cells import SAMPLE_ROWS, Cells
from gpdt.io.tables.numbers import to_numbers
from gpdt.io.tables.units import without_unit

MAX_FOOTER_ROWS = 30
STATISTICS = {
    "sum": "(?:grand |sub)?tota(?:ls?|le|al)|(?:gesamt)?summe|(?:ins)?gesamt|sum|summ?a|somme|razem|итого",
    "mean": "averages?|avg|mean|mittelwert|durchschnitt|moyenne|media|promedio|gemiddelde",
    "median": "median",
    "min": "min|minimum",
    "max": "max|maximum",
    "count": "count|n|anzahl",
    "std": "sd|std|stdev|std\\.? dev|standard deviation",
}
REMARK = re.compile(r"(?i)(?:(?:data )?sources?|notes?|quelle|stand|fuente|fonte|bron) ?:|©|\*+ ")


def count_footers(body: pd.DataFrame, prose: Collection[int], *, are_new: bool) -> int:
    """How many of the last rows are footers. Rows that `are_new` may lack any cell, so gaps prove nothing."""
    end = _End(body, prose, are_new)
    n_rows = len(end.text)
    for start in range(max(1, n_rows - MAX_FOOTER_ROWS), n_rows):
        if all(end.is_remark(row, start) or end.is_summary(row, start) for row in range(start, n_rows)):
            return n_rows - start
    return 0


class _End(Cells):
    """The last rows of a table. Each is judged against the rows above `start`, where the footers begin."""

    def __init__(self, body: pd.DataFrame, prose: Collection[int], are_new: bool) -> None:
        super().__init__(body.tail(SAMPLE_ROWS), prose)
        self.are_new = are_new
        self.numbers = cache(lambda column: _numbers(body.iloc[:, column]))

    def is_remark(self, row: int, start: int) -> bool:
        column = self.filled[row].argmax()
        first, above = self.text[row, column], self.text[:start, column]
        if not self.word[row, column] or first in above:
            return False
        if REMARK.match(first):
            return not any(map(REMARK.match, above))
        n_words, is_lone = len(first.split()), self.filled[row].sum() == 1
        is_wordy = n_words > max(1, *(len(cell.split()) for cell in above))
        if self.is_ragged[row]:
            is_cut_short = self.has_data(row) and not (self.is_prose[row] or self.is_long[row])
            return bool(
                (is_wordy and not is_cut_short and not self.recurring(row)) or (is_lone and not self.are_new)
            )
        if not (self.is_prose[row] or (is_lone and self.width > 1)):
            return False
        if is_wordy and self._is_numeric(start)[column]:
            return True
        stands_out = self.follows_empty_row[row] or (is_wordy and (n_words > 2 or ":" in first))
        return bool(stands_out and not self.are_new and not self.number[row].any())

    def is_summary(self, row: int, start: int) -> bool:
        if ((self.text[:start] == self.text[row]).any(axis=0) & self.word[row]).any():
            return False
        words, is_numeric = self.text[row, self.word[row]], self._is_numeric(start)
        named = _statistic_named(words[0]) if len(words) == 1 else None
        usual = np.where(is_numeric, self.number[:start].all(axis=0), self.filled[:start].all(axis=0))
        has_holes = bool((usual & ~np.where(is_numeric, self.number[row], self.word[row])).any())
        if named and (named == "sum" or has_holes) and not self.are_new:
            return True
        # Other rows have to prove themselves by arithmetic, and chance must not be enough for that.
        columns = np.flatnonzero(self.number[row] & is_numeric).tolist()
        if named:
            return len(columns) > 0 and start > 1 and self._agrees(row, start, columns, named)
        if start < 3 or len(columns) + has_holes < 2:
            return False
        if self._agrees(row, start, columns, "sum"):
            return any(
                self._value(row, column) > self._above(start, column).abs().max() for column in columns
            )
        return (
            has_holes
            and len(columns) > 1
            and self._agrees(row, start, columns, "mean")
            and any(self._value(row, column) not in self._above(start, column).array for column in columns)
        )

    def _is_numeric(self, start: int) -> np.ndarray:
        return self.number[:start].sum(axis=0) > self.word[:start].sum(axis=0)

    def _agrees(self, row: int, start: int, columns: list[int], statistic: str) -> bool:
        """Whether each of the row's numbers is this statistic of its column, to the digits that it has."""
        for column in columns:
            value, expected = self._value(row, column), self._above(start, column).agg(statistic)
            decimals = len(np.format_float_positional(value).partition(".")[2])
            if not np.isclose(value, expected, rtol=1e-9, atol=10.0**-decimals / 2):
                return False
        return True

    def _value(self, row: int, column: int) -> float:
        return self.numbers(column).iloc[row - len(self.text)]

    def _above(self, start: int, column: int) -> pd.Series:
        return self.numbers(column).iloc[: start - len(self.text)]


def _statistic_named(label: str) -> str | None:
    """Of a label such as `Total`, `Average:` or `Total (60 rows)`."""
    bare = re.sub(r"\(.*\)|[\W\d]+$", "", label).strip().lower()
    return next((statistic for statistic, names in STATISTICS.items() if re.fullmatch(names, bare)), None)


def _numbers(cells: pd.Series) -> pd.Series:
    """With the decimal mark that reads more of the cells. Where both read all, the sums agree either way."""
    bare, _ = without_unit(cells.fillna("").str.strip())
    by_point = to_numbers(bare, ".")
    return max(by_point, to_numbers(bare, ","), key=pd.Series.count) if by_point.hasnans else by_point

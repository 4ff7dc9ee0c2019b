"""Find the table in a grid of text cells: drop titles and footers, and tell a header from data."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from gpdt.tables.columns import warn
from gpdt.tables.numbers import NUMBER_GAPS, is_gap, looks_like_number
from gpdt.tables.table import Hints, Table, check_width, distinct_names, squeezed

SAMPLE_ROWS = 200
MAX_TITLE_ROWS = 30
TOTALS = ("total", "totals", "grand total", "sum")


class Cells:
    """What each cell of some rows looks like, as boolean arrays of rows by columns."""

    def __init__(self, grid: pd.DataFrame) -> None:
        flat = pd.Series(grid.to_numpy().ravel(), dtype="str").fillna("").str.strip()
        self.text = flat.to_numpy().reshape(grid.shape)
        self.filled = self.text != ""
        self.number = looks_like_number(flat).to_numpy().reshape(grid.shape)
        self.word = ~self.number & ~is_gap(flat, NUMBER_GAPS).to_numpy().reshape(grid.shape)
        lower = slice(len(grid) // 2, None)
        self.numeric_columns = self.number[lower].sum(axis=0) > self.word[lower].sum(axis=0)
        self.width = int(self.filled[lower].any(axis=0).sum())

    def is_sparse(self, row: int) -> bool:
        return bool(2 * self.filled[row].sum() <= self.width)

    def recurring(self, row: int) -> int:
        """How many words of this row stand again in their column, as categories do and names do not."""
        same = self.text == self.text[row]
        return int((same[~same.all(axis=1)].any(axis=0) & self.word[row] & ~self.numeric_columns).sum())

    def has_data(self, row: int) -> bool:
        return bool(self.number[row, self.numeric_columns].any() or self.recurring(row))

    def is_header(self, row: int) -> bool:
        if not self.numeric_columns.any():
            return 2 * self.recurring(row) < self.width
        words, numbers = self.word[row, self.numeric_columns], self.number[row, self.numeric_columns]
        if words.any() and words.sum() >= numbers.sum():
            return bool(words.sum() > numbers.sum() or not self.recurring(row))
        # Names can be numbers too: positions, years, wavelengths.
        names = pd.to_numeric(self.text[row, self.numeric_columns & self.number[row]], errors="coerce")
        steps = np.diff(names)
        if len(steps) > 2 and names[0] == 0 and (steps == 1).all():
            return not self.recurring(row)
        is_series = len(set(steps)) == 1 or (len(steps) > 6 and len(set(np.sign(steps))) == 1)
        repeats = [len(set(column)) <= len(column) / 2 for column in self.text[row + 1 :].T]
        return bool(
            is_series and steps.all() and (self.word[row] & repeats).any() and not self.recurring(row)
        )

    def n_names(self, row: int) -> int:
        return len(set(self.text[row, self.filled[row]]))


def find_table(grid: pd.DataFrame, hints: Hints, *, unit: str) -> Table:
    """`grid` has '' for an empty cell, NaN past the end of a short row, and no empty rows."""
    if grid.empty:
        raise ValueError("it is empty")
    check_width(grid.shape[1])
    top, notes = Cells(grid.head(SAMPLE_ROWS)), []
    named = _row_of_names(top, hints.names)
    start, header = (_first_row(top), hints.header) if named is None else (named, True)
    if start:
        notes.append(f"skipped the title above {unit} {grid.index[start]}")
    names = None
    if top.is_header(start) if header is None else header:
        names = grid.iloc[start]
        start += 1
        while start < len(top.text) - 1 and _is_units(top, start):
            warn(f"{unit} {grid.index[start]} is skipped, as a row of units or a second header")
            start += 1
    elif header is None:
        notes.append("found no header, so the columns are named column1, column2 and so on")
    body = _without_footer(grid.iloc[start:], top.width, unit)
    if body.empty:
        raise ValueError("it has a header but no rows")
    return Table(_name_columns(body, names, unit, keeps_width=bool(hints.names)), unit, notes=notes)


def _row_of_names(top: Cells, names: Collection[str]) -> int | None:
    if not (wanted := set(map(squeezed, names))):
        return None
    found = [len(wanted.intersection(map(squeezed, row))) for row in top.text[: MAX_TITLE_ROWS + 1]]
    return int(np.argmax(found)) if any(found) else None


def _first_row(top: Cells) -> int:
    """Titles fill few cells. Export details and group names fill fewer than the header under them."""
    rows = range(min(MAX_TITLE_ROWS, len(top.text) - 1))
    start = next((row for row in rows if not top.is_sparse(row) or top.has_data(row)), 0)
    for row in rows[start + 1 :]:
        fuller = all(top.n_names(row) > top.n_names(above) for above in range(row))
        follows_comments = all(top.text[above, 0].startswith("#") for above in range(row))
        if (fuller or follows_comments) and not top.has_data(row) and top.is_header(row):
            start = row
    return start


def _is_units(top: Cells, row: int) -> bool:
    if not "".join(top.text[row]).strip("-–—=: "):  # dashes for "no unit", or a rule under the header
        return True
    words = top.word[row, top.numeric_columns].sum()
    lacks_text = not top.filled[row, ~top.numeric_columns].all()
    return not top.has_data(row) and bool(words > 1 or (words and lacks_text))


def _without_footer(body: pd.DataFrame, width: int, unit: str) -> pd.DataFrame:
    while len(body) > 1:
        end = Cells(body.tail(SAMPLE_ROWS))
        first = end.text[-1, end.filled[-1].argmax()]
        is_total = first.lower().rstrip(":") in TOTALS and end.word[-1].sum() == 1
        is_remark = width > 2 and end.filled[-1].sum() == 1 and end.word[-1, 0]
        if not (is_total or is_remark) or end.recurring(-1):
            break
        warn(f"{unit} {body.index[-1]} ({first[:40]!r}) is skipped, as a footer")
        body = body.iloc[:-1]
    return body


def _name_columns(body: pd.DataFrame, header: pd.Series | None, unit: str, keeps_width: bool) -> pd.DataFrame:
    lengths = body.notna().sum(axis=1)
    used = np.array([any(isinstance(cell, str) and cell.strip() for cell in body[key].array) for key in body])
    if header is None:
        # Places are all that these columns have, so an empty one keeps its own. Only trailing ones may go.
        width = int(lengths.mode().iloc[0])
        end = width if keeps_width else np.flatnonzero(used[:width]).max(initial=0) + 1
        names = [f"column{place + 1}" if place < end else "" for place in range(width)]
    else:
        names = [name.strip() for name in header.dropna()]
        if (lengths == len(names) + 1).all() and (body.iloc[:, len(names)].str.strip() != "").all():
            if body.iloc[:, 0].is_unique:
                names.insert(0, "")  # R leaves its row names without a heading
        else:
            repeats = body[body.iloc[:, 0] == header.iloc[0]]  # files joined end to end
            body = body.drop(repeats.index[(repeats.fillna("") == header.fillna("")).all(axis=1)])
            lengths = lengths[body.index]
        width = len(names)
    kept = [column for column in range(width) if names[column] or used[column]]
    spills = body.iloc[:, width:].fillna("").ne("").any(axis=1)
    ragged = lengths[spills | (lengths <= max(kept, default=0))]
    if len(ragged):
        raise ragged_row(f"{unit} {ragged.index[0]}", ragged.iloc[0], len(kept))
    return body.iloc[:, kept].set_axis(distinct_names([names[column] for column in kept]), axis=1)


def ragged_row(place: str, length: int, width: int) -> ValueError:
    advice = "complete the row" if length < width else "put quotes around text that holds the separator"
    return ValueError(f"{place} has {length} cells where the table has {width}; {advice}")

"""Find the table in a grid of text cells: drop titles and footers, and tell a header from data."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from gpdt.io.tables.cells import SAMPLE_ROWS, Cells
from gpdt.io.tables.footers import count_footers
from gpdt.io.tables.table import Hints, Table, check_width, distinct_names, squeezed, warn
from gpdt.io.tables.units import is_unit

MAX_TITLE_ROWS = 30


def find_table(grid: pd.DataFrame, hints: Hints, *, unit: str, prose: Collection[int] = ()) -> Table:
    """`grid` has '' for an empty cell, NaN past the end of a short row, and no empty rows."""
    if grid.empty:
        raise ValueError("it is empty")
    check_width(grid.shape[1])
    top, notes, are_new = Cells(grid.head(SAMPLE_ROWS), prose), [], bool(hints.names)
    named = _row_of_names(top, hints.names)
    start, header = (_first_row(top), hints.header) if named is None else (named, True)
    if start:
        notes.append(f"skipped the title above {unit} {grid.index[start]}")
    names = None
    if _is_header(top, start) if header is None else header:
        names = grid.iloc[start]
        start += 1
        while start < len(top.text) - 1 and _is_second_header(top, start, are_new):
            warn(f"{unit} {grid.index[start]} is skipped, as a row of units or a second header")
            start += 1
    elif header is None:
        notes.append("found no header, so the columns are named column1, column2 and so on")
    body = _without_comments(grid.iloc[start:], top.width, unit)
    if body.empty:
        raise ValueError("it has a header but no rows")
    end = len(body) - count_footers(body, prose, are_new=are_new)
    _tell_skipped(body.iloc[end:], unit, "a footer")
    return Table(_name_columns(body.iloc[:end], names, unit, keeps_width=are_new), unit, notes=notes)


def _row_of_names(top: Cells, names: Collection[str]) -> int | None:
    """The row that holds most of a model's names. Numbers could be data, so they count only all together."""
    wanted = set(map(squeezed, names))
    found = [wanted.intersection(map(squeezed, row)) for row in top.text[: MAX_TITLE_ROWS + 1]]
    rows = [row for row, held in enumerate(found) if held and (held == wanted or not "".join(held).isdigit())]
    return max(rows, key=lambda row: (len(found[row]), not _is_aside(top, row)), default=None)


def _first_row(top: Cells) -> int:
    """The header, under whatever has fewer names than it or stands apart from the table."""
    rows = range(min(MAX_TITLE_ROWS, len(top.text) - 1))
    titles = (row for row in rows if top.is_sparse(row) and not top.has_data(row))
    remarks = (row for row in rows if top.is_ragged[row] and top.is_sentence(row))
    start = min(set(rows).difference(titles, remarks), default=0)
    for row in rows[start + 1 :]:
        if top.has_data(row) or not _is_header(top, row):
            continue
        # In a table of text that never repeats, any row passes for a header.
        is_telling = top.numeric_columns.any() or top.repeating_columns(row + 1).any()
        is_whole = top.n_names(row) >= top.width - 1 and is_telling and not _holds_units(top, row)
        if not top.is_long[row] and all(
            top.n_names(row) > top.n_names(above) or (is_whole and _is_aside(top, above))
            for above in range(row)
        ):
            start = row
    return start


def _is_aside(top: Cells, row: int) -> bool:
    """Whether a row is written as a title or a comment is, however many cells it splits into."""
    is_set_apart = top.follows_empty_row[row + 1 : row + 2].any()
    return bool(top.is_ragged[row] or top.is_sentence(row) or is_set_apart)


def _is_header(top: Cells, row: int) -> bool:
    if not top.numeric_columns.any():
        return 2 * top.recurring(row) < top.width
    words, numbers = top.word[row, top.numeric_columns], top.number[row, top.numeric_columns]
    if words.any() and words.sum() >= numbers.sum():
        return bool(words.sum() > numbers.sum() or not top.recurring(row))
    # Names can be numbers too: positions, years, wavelengths.
    names = pd.to_numeric(top.text[row, top.numeric_columns & top.number[row]], errors="coerce")
    steps = np.diff(names)
    if len(steps) > 2 and names[0] == 0 and (steps == 1).all():
        return not top.recurring(row)
    is_series = len(set(steps)) == 1 or (len(steps) > 6 and len(set(np.sign(steps))) == 1)
    names_a_category = (top.word[row] & top.repeating_columns(row + 1)).any()
    return bool(is_series and steps.all() and names_a_category and not top.recurring(row))


def _is_second_header(top: Cells, row: int, are_new: bool) -> bool:
    """New rows may lack any cell and each is owed an answer, so among them only plain cases count."""
    if not (text := "".join(top.text[row])).strip("-–—=: "):  # a rule, or dashes for "no unit"
        return not are_new or len(text) >= 3 * top.filled[row].sum()
    if top.has_data(row):
        return False
    words = top.word[row, top.numeric_columns].sum()
    lacks_text = not top.filled[row, : top.width][~top.numeric_columns[: top.width]].all()
    return _holds_units(top, row) or (not are_new and bool(words > 1 or (words and lacks_text)))


def _holds_units(top: Cells, row: int) -> bool:
    words = top.text[row, top.word[row] & top.numeric_columns]
    return 0 < len(words) <= 2 * sum(map(is_unit, words))


def _without_comments(body: pd.DataFrame, width: int, unit: str) -> pd.DataFrame:
    """Data can start with # too, as #12 and #N/A do, but it fills its row and has no space after the sign."""
    marked = body[body.iloc[:, 0].str.startswith("#")]
    spills = marked.iloc[:, width:].fillna("").ne("").any(axis=1)
    is_ragged = spills | (marked.count(axis=1) < width)
    is_spaced = marked.iloc[:, 0].str.match("#+ ") & (2 * len(marked) < len(body))
    _tell_skipped(comments := marked[is_ragged | is_spaced], unit, "a comment")
    return body.drop(comments.index) if len(comments) else body


def _tell_skipped(rows: pd.DataFrame, unit: str, reason: str) -> None:
    for place, row in rows.iterrows():
        first = next(cell.strip() for cell in row.dropna() if cell.strip())
        warn(f"{unit} {place} ({first[:40]!r}) is skipped, as {reason}")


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

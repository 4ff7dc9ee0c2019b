"""New rows for a fitted model: its columns found by name, and read as they were in training."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from gpdt.io.tables.columns import as_text, folded, read_numbers, refuse_infinity
from gpdt.io.tables.numbers import to_numbers
from gpdt.io.tables.read import open_table
from gpdt.io.tables.table import Hints, Table, warn
from gpdt.problem.features import Column

FLAGS = {True: ["1", "yes", "y", "t"], False: ["0", "no", "n", "f"]}


def open_new_rows(
    path: str | os.PathLike[str], hints: Hints, columns: Sequence[Column], target: str | None
) -> Table:
    """The table. Where training had no names, its columns are named by their places, as they were then."""
    names = [str(column.key) for column in columns]
    places = [re.fullmatch(r"column(\d+)", name) for name in [*names, target or ""]]
    had_no_header = all(places)
    header = False if hints.header is None and had_no_header else hints.header
    table = open_table(path, replace(hints, header=header, names=names))
    width = table.cells.shape[1]
    if had_no_header and width == max(int(place[1]) for place in places if place) - 1:
        # One column short: the target's, as usual in new rows.
        numbered = [f"column{place}" for place in range(1, width + 2)]
        if list(table.cells) == numbered[:-1]:
            table.cells.columns = [name for name in numbered if name != target]
    elif _are_unnamed(columns) and width == len(names) and not table.cells.columns.isin(names).any():
        warn("the model was fitted without column names, so the columns are taken in their order")
        table.cells.columns = names
    return table


def _are_unnamed(columns: Sequence[Column]) -> bool:
    return all(re.fullmatch(r"x\d+", column.name) for column in columns)


def read_as_in_training(table: Table, columns: Sequence[Column], needed: Collection[Column]) -> pd.DataFrame:
    """The model's columns, whatever these rows alone would suggest. Those not needed may be absent."""
    read = {column.key: _read_column(table, column) for column in columns if column in needed}
    return pd.DataFrame(read, table.cells.index).reindex(columns=[column.key for column in columns])


def _read_column(table: Table, column: Column) -> pd.Series:
    name = table.find(str(column.key))
    if column.median is None:
        values = _read_categories(table, name, column)
    else:
        values = refuse_infinity(table, read_numbers(table, name))
        _warn_of_another_scale(table, values, column)
    if not column.has_missing and (n_gaps := values.isna().sum()):
        warn(f"column {name!r} is empty in {n_gaps:,} of the rows, though in training it never was")
    return values


def _warn_of_another_scale(table: Table, values: pd.Series, column: Column) -> None:
    """12% is 0.12, so a % sign in only one of the two files puts them a hundredfold apart."""
    sizes = values.abs().astype(float)
    if 0 < column.magnitude <= 1 and sizes.median() > 5 * column.magnitude:
        warn(
            f"column {values.name!r} is far above the {column.magnitude:g} that it reached in training; "
            "if it holds percentages, write them with the % sign"
        )
    cells = table.cells[values.name]
    if cells.dtype == "str" and cells.str.contains("%").any() and abs(column.median or 0) > 5 * sizes.max():
        warn(
            f"column {values.name!r} is far below its median of {column.median:g} in training; "
            "if it had no % signs then, remove them"
        )


def _read_categories(table: Table, name: str, column: Column) -> pd.Series:
    written = table.cells[name].astype("str")
    spellings = pd.Series(written.dropna().unique(), dtype="str")
    meanings = dict(zip(spellings, as_text(spellings), strict=True))
    meanings |= (matches := _match(spellings, column.known))
    values = pd.Series([meanings.get(cell) for cell in written], written.index, dtype=object)
    unseen = values[values.notna() & ~written.isin(list(matches))]
    if len(unseen) and not column.has_rare:
        warn(
            f"column {name!r} has a value unseen in training, such as {unseen.iloc[0]!r},"
            f" in {len(unseen):,} of the rows"
        )
    return values


def _match(spellings: pd.Series, known: Sequence[Any]) -> dict[str, Any]:
    """The known category that each spelling stands for, if any."""
    aliases = [(word, value) for value in known if isinstance(value, bool) for word in FLAGS[value]]
    aliases += [(str(value), value) for value in reversed(known)]  # the commonest comes last, and so wins
    names = pd.Series([name for name, _ in aliases], dtype="str")
    matches: dict[str, Any] = {}
    # From the loosest likeness to the closest: 3.0 for 3, Male for male, stray spaces, the very spelling.
    for key in (
        lambda cells: to_numbers(as_text(cells), ".").fillna(to_numbers(as_text(cells), ",")),
        lambda cells: folded(as_text(cells)),
        as_text,
        lambda cells: cells.str.strip(),  # NA, where it was a code
        lambda cells: cells,
    ):
        by_key = {each: value for each, (_, value) in zip(key(names), aliases, strict=True) if pd.notna(each)}
        pairs = zip(spellings, key(spellings), strict=True)
        matches |= {spelling: by_key[each] for spelling, each in pairs if each in by_key}
    return matches

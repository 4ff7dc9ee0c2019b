"""Spreadsheets and Parquet."""

from __future__ import annotations

import io

import pandas as pd
import pyarrow
from python_calamine import CalamineError, CalamineWorkbook

from gpdt.tables.columns import warn
from gpdt.tables.layout import find_table
from gpdt.tables.numbers import decimal_mark
from gpdt.tables.table import Table, check_width, distinct_names


def read_workbook(content: bytes, *, header: bool | None, sheet: str | None) -> Table:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    except CalamineError as error:
        raise ValueError(f"it cannot be opened as a workbook ({error}); unpack it or save it again") from None
    if sheet is None:
        sheet = max(sheets, key=lambda name: sheets[name].height * sheets[name].width)
        if sum(other.height > 0 for other in sheets.values()) > 1:
            warn(f"the largest sheet, {sheet!r}, is read; the sheet option names another")
    elif sheet not in sheets:
        raise ValueError(f"there is no sheet {sheet!r}; the sheets are {', '.join(map(repr, sheets))}")
    rows = enumerate(sheets[sheet].to_python(skip_empty_area=False), start=1)
    grid = {
        number: list(map(_cell_text, row)) for number, row in rows if any(str(cell).strip() for cell in row)
    }
    table = find_table(pd.DataFrame(grid.values(), index=list(grid), dtype="str"), header=header, unit="row")
    table.decimal = decimal_mark(table.cells)  # of the numbers that are stored as text
    return table


def _cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and "e" not in text else text  # 1.234 could pass for 1234


def read_parquet(content: bytes) -> Table:
    try:
        frame = pd.read_parquet(io.BytesIO(content))
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"it cannot be opened as Parquet ({error}); write it again") from None
    if frame.empty:
        raise ValueError("it has no rows")
    check_width(frame.shape[1])
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    frame = frame.set_axis(distinct_names(list(map(str, frame.columns))), axis=1).set_axis(frame.index + 1)
    # Decimals, dates and flags with gaps arrive as objects. As text they are read like any other cells.
    return Table(frame.astype({name: "str" for name, dtype in frame.dtypes.items() if dtype == "object"}))

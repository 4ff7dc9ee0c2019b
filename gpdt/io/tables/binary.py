"""Spreadsheets and Parquet."""

from __future__ import annotations

import io
import re

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import parquet
from python_calamine import CalamineError, CalamineWorkbook

from gpdt.io.tables.layout import find_table
from gpdt.io.tables.numbers import decimal_mark
from gpdt.io.tables.table import Hints, Table, check_width, distinct_names, warn


def read_workbook(content: bytes, hints: Hints) -> Table:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    except CalamineError as error:
        raise ValueError(f"it cannot be opened as a workbook ({error}); unpack it or save it again") from None
    if (sheet := hints.sheet) is None:
        sheet = max(sheets, key=lambda name: sheets[name].height * sheets[name].width)
        if sum(other.height > 0 for other in sheets.values()) > 1:
            warn(f"the largest sheet, {sheet!r}, is read; the sheet option names another")
    elif sheet not in sheets:
        raise ValueError(f"there is no sheet {sheet!r}; the sheets are {', '.join(map(repr, sheets))}")
    rows = enumerate(sheets[sheet].to_python(skip_empty_area=False), start=1)
    filled = {number: row for number, row in rows if any(str(cell).strip() for cell in row)}
    texts = (cell for row in filled.values() for cell in row if isinstance(cell, str))
    # Only numbers that are stored as text can have another decimal mark than the point.
    in_doubt = hints.decimal == "," or any(re.search(r"\d[.,]\d{3}\b", text) for text in texts)
    grid = [[_cell_text(cell, in_doubt) for cell in row] for row in filled.values()]
    table = find_table(pd.DataFrame(grid, index=list(filled), dtype="str"), hints, unit="row")
    table.decimal = decimal_mark(table.cells) if in_doubt else "."
    return table


def _cell_text(cell: object, mark_is_in_doubt: bool) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    passes_for_thousands = mark_is_in_doubt and text[-4:-3] == "." and "e" not in text  # as 1.234 does
    return text + "0" if passes_for_thousands else text


def read_parquet(content: bytes) -> Table:
    try:
        stored = parquet.read_table(io.BytesIO(content))
        # Arrow's own types, since pandas cannot restore some of those that it notes in a file.
        frame = stored.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"it cannot be opened as Parquet ({error}); write it again") from None
    if frame.empty:
        raise ValueError("it has no rows")
    check_width(frame.shape[1])
    index = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    order = np.argsort([name not in index for name in frame], kind="stable")
    frame = frame.iloc[:, order].filter(regex="^(?!__index_level_)")  # an index comes first, if it has a name
    frame = frame.set_axis(distinct_names(list(map(str, frame.columns))), axis=1).set_axis(frame.index + 1)
    # Decimals, dates, and flags or integers with gaps are objects. As text they are read like any cells.
    for name in frame.columns[frame.dtypes == "object"]:
        frame[name] = frame[name].map(str, na_action="ignore").astype("str")
    return Table(frame)

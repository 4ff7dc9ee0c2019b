"""`gpdt predict`: the user's rows, with the model's answers beside them."""

from __future__ import annotations

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpdt.data.encoding import Column
from gpdt.estimators.storage import load
from gpdt.export.model import Model
from gpdt.export.text import rule_text
from gpdt.files import write_atomically
from gpdt.tables.columns import as_text, folded, read_numbers, refuse_infinity, warn
from gpdt.tables.numbers import looks_like_number, to_numbers
from gpdt.tables.read import naming, open_table
from gpdt.tables.table import Table, distinct_names


def run_predict(model_path: Path, data: Path, output: Path | None, reading: dict[str, Any]) -> None:
    model = Model.of(load(model_path))
    with naming(data):
        table = _open(model, data, reading)
        columns = {column.name: _read_as(table, column, model) for column in model.encoder.columns}
    leaves = model.tree.apply(model.encoder.transform(pd.DataFrame(columns)))
    rows = pd.concat([table.cells.apply(_harmless).reset_index(drop=True), _answers(model, leaves)], axis=1)
    rows.columns = _harmless(pd.Series(distinct_names(list(rows.columns))))
    with write_atomically(output) if output else nullcontext(sys.stdout.buffer) as file:
        rows.to_csv(file, index=False, lineterminator="\n")
    if output:
        print(f"Wrote {len(rows):,} predictions to {output}")


def _open(model: Model, data: Path, reading: dict[str, Any]) -> Table:
    """The table, with a header or without as the model's own column names suggest."""
    names = [column.name for column in model.encoder.columns]
    from_array = names == [f"x{place}" for place in range(len(names))]
    if reading["header"] is None and not from_array:
        reading = reading | {"header": not pd.Series(names).str.fullmatch(r"column\d+").all()}
    table = open_table(data, **reading)
    if from_array and table.cells.shape[1] == len(names) and not table.cells.columns.isin(names).any():
        warn("the model was fitted without column names, so the columns are taken in their order")
        table.cells.columns = names
    return table


def _read_as(table: Table, column: Column, model: Model) -> pd.Series:
    """A column as the kind that it was in training, whatever these rows alone would suggest."""
    name = table.find(column.name)
    if column.median is not None:
        return refuse_infinity(table, read_numbers(table, name))
    known = [*column.categories, *([] if column.otherwise is None else [column.otherwise])]
    text = as_text(table.cells[name])
    spellings, names = pd.Series(text.dropna().unique(), dtype="str"), as_text(pd.Series(known, dtype=object))
    matches: dict[str, Any] = {}
    # From the loosest match to the closest: 3.0 for 3, then Male for male, then the very spelling.
    for key in (lambda cells: to_numbers(cells, table.decimal or "."), folded, lambda cells: cells):
        by_key = {each: value for each, value in zip(key(names), known, strict=True) if not pd.isna(each)}
        matches |= {
            cell: by_key[each] for cell, each in zip(spellings, key(spellings), strict=True) if each in by_key
        }
    unseen = text[text.notna() & ~text.isin(list(matches))]
    if len(unseen) and not column.has_rare and any(model.column(used) is column for used in model.features):
        warn(
            f"column {name!r} has {unseen.iloc[0]!r} or another value unseen in training, in {len(unseen):,} of the rows"
        )
    return pd.Series([matches.get(cell, cell) for cell in text], text.index, dtype=object)


def _answers(model: Model, leaves: np.ndarray) -> pd.DataFrame:
    reached, places = np.unique(leaves, return_inverse=True)
    probabilities = model.tree.probabilities[reached].T
    answers = {
        "prediction": [model.label(leaf) for leaf in reached],
        **{
            f"probability_{label}": shares for label, shares in zip(model.classes, probabilities, strict=True)
        },
        "rule": model.rule_numbers[reached],
        "conditions": [rule_text(model, leaf) for leaf in reached],
    }
    return pd.DataFrame(answers).apply(_harmless).iloc[places].reset_index(drop=True)


def _harmless(cells: pd.Series) -> pd.Series:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if cells.dtype.kind != "O":
        return cells
    text = cells.astype("str")
    is_formula = text.str.match(r"(?s)\s*(?:[=@]|[+-].*[^\s+-])") & ~looks_like_number(text.str.strip())
    return text.mask(is_formula, "'" + text)

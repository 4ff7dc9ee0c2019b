"""The rules as text, and the way of one row through them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gpdt.export.model import Model
from gpdt.export.wording import condition, conditions, notes, number, outcome, support, words


def export_text(model: Any) -> str:
    """The rules of a fitted classifier, in the names and units of its training table."""
    view = Model.of(model)
    lines = []
    for depth, test, node in outline(view):
        line = f"{'|   ' * depth}if {test}:" if test else "always:"
        lines.append(f"{line}  {_verdict(view, node)}" if view.tree.left[node] < 0 else line)
    remarks = notes(view)
    return "\n".join([*lines, *([""] if remarks else []), *remarks]) + "\n"


def explain(model: Any, row: Any) -> str:
    """Why one row gets its class: each test that it passed, with its own values.

    `row` is a dict or a Series by column name, a table of one row, or a list of values in column order.
    """
    view = Model.of(model)
    cells = _cells(view, row)
    table = pd.DataFrame([cells], columns=[column.key for column in view.encoder.columns], dtype=object)
    leaf = int(view.tree.apply(view.encoder.transform(table))[0])
    lines: list[str] = []
    for node, right in view.path(leaf):
        columns = dict.fromkeys(feature.column for feature, _ in view.terms(node))
        values = ", ".join(_value(view, column, cells[column]) for column in columns)
        lines.append(f"{'and' if lines else 'as '} {condition(view, node, right)}  [{values}]")
    return "\n".join([*lines, f"so  {_verdict(view, leaf)}"]) + "\n"


def outline(model: Model) -> Iterator[tuple[int, str, int]]:
    """Each branch in reading order: its depth, its condition, and the node that it leads to."""
    waiting = [(-1, "", 0)]
    while waiting:
        depth, test, node = waiting.pop()
        children = model.children(node)
        if test or not children:
            yield max(depth, 0), test, node
        waiting += [(depth + 1, condition(model, node, right), child) for child, right in children[::-1]]


def rule_text(model: Model, leaf: int) -> str:
    """All the conditions of one rule, on one line."""
    return "; ".join(conditions(model, leaf)) or "always"


def _verdict(model: Model, leaf: int) -> str:
    return f"{outcome(model, model.label(leaf))}  (rule {model.rule_numbers[leaf]}: {support(model, leaf)})"


def _cells(model: Model, row: Any) -> list[Any]:
    keys = [column.key for column in model.encoder.columns]
    if isinstance(row, pd.DataFrame) and len(row) == 1:
        row = row.astype(object).iloc[0]
    if isinstance(row, pd.Series):
        is_labelled = row.index.isin(keys).any() or any(isinstance(key, str) for key in row.index)
        row = row.to_dict() if is_labelled else row.tolist()
    if isinstance(row, Mapping):
        if absent := [key for used in model.features if (key := model.column(used).key) not in row]:
            raise ValueError(f"The row has no column {absent[0]!r}. Use None for a gap.")
        return [row.get(key) for key in keys]
    cells = np.array(row, object)
    if cells.shape not in ((len(keys),), (1, len(keys))):
        raise ValueError(f"explain takes one row of {len(keys)} values, not an array of shape {cells.shape}.")
    return cells.ravel().tolist()


def _value(model: Model, position: int, cell: Any) -> str:
    column = model.encoder.columns[position]
    if not pd.isna(cell):
        return f"{words(column.name)} = {words(cell) if column.median is None else number(cell)}"
    stand_in = "" if column.median is None else f" and counts as {number(column.median)}"
    return f"{words(column.name)} is missing{stand_in}"

"""A fitted tree as one CASE expression in standard SQL."""

from __future__ import annotations

from functools import partial
from typing import Any

from gpdt.export.branches import chain, inequality
from gpdt.export.model import Model
from gpdt.problem.features import Feature


def export_sql(model: Any) -> str:
    """An expression for the class, over columns named as in training, with NULL for a gap."""
    view = Model.of(model)
    expression = _case(view, 0, "")
    return expression if view.children(0) else f"CASE WHEN 1 = 1 THEN {expression} END"


def _case(model: Model, node: int, indent: str) -> str:
    if not model.children(node):
        return _literal(model.label(node))
    lines = ["CASE"]
    for test, child in chain(model, node):
        start = (
            "ELSE"
            if test is None
            else f"WHEN {inequality(model, *test, partial(_value, model), _literal)} THEN"
        )
        lines.append(f"  {start} {_case(model, child, indent + '  ')}")
    return f"\n{indent}".join([*lines, "END"])


def _value(model: Model, feature: Feature) -> str:
    column = model.column(feature)
    name = _quoted(str(column.key), '"')
    if feature.kind == "number":
        return f"COALESCE(CAST({name} AS DOUBLE PRECISION), {_literal(column.median)})"
    if feature.kind == "category":
        test = f"= {_literal(feature.category)}"
    elif feature.kind == "missing":
        test = "IS NULL"
    else:
        test = (
            f"NOT IN ({', '.join(map(_literal, column.categories))})" if column.categories else "IS NOT NULL"
        )
    return f"(CASE WHEN {name} {test} THEN 1 ELSE 0 END)"


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return _quoted(value, "'")
    if isinstance(value, float):  # without an exponent, 0.1 is a decimal and rounds otherwise than a double
        return repr(value) if "e" in repr(value) else repr(value).removesuffix(".0") + "e0"
    return str(value).upper()


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}. Remove it, and fit again.")
    return quote + text.replace(quote, 2 * quote) + quote

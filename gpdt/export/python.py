"""A fitted tree as Python that imports nothing."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from gpdt.export.branches import chain, inequality
from gpdt.export.model import Model
from gpdt.export.wording import condition
from gpdt.problem.features import Feature

SOURCE = '''"""A decision tree. A row is a dict by column name, with None or NaN for a gap."""

CLASSES = {classes!a}

# Each rule's class, and the probabilities of CLASSES.
RULES = {{
{rules}
}}


def predict(row):
    """The class of a row."""
    return RULES[rule(row)][0]


def predict_proba(row):
    """The probabilities of CLASSES."""
    return list(RULES[rule(row)][1])


def rule(row):
    """The number of the rule that fires."""
{body}


def _is_gap(value):
    return value is None or (not isinstance(value, str) and str(value).lower() in ("nan", "<na>", "nat"))


def _number(value, median):
    return median if _is_gap(value) else float(value)


def _is_in(value, categories):
    return not _is_gap(value) and _category(value) in categories


def _is_rare(value, categories):
    return not _is_gap(value) and _category(value) not in categories


def _category(value):
    value = value.item() if hasattr(value, "item") else value
    return value if isinstance(value, (str, int, float)) else str(value)
'''


def export_python(model: Any) -> str:
    """The source of a module with `predict(row)`, `predict_proba(row)` and `rule(row)`."""
    view = Model.of(model)
    rules = [
        f"    {view.rule_numbers[leaf]}: ({view.label(leaf)!a}, {view.tree.probabilities[leaf].tolist()}),"
        for leaf in view.leaves
    ]
    return SOURCE.format(
        classes=view.classes, rules="\n".join(rules), body="\n".join(_lines(view, 0, "    "))
    )


def _lines(model: Model, node: int, indent: str) -> Iterator[str]:
    for test, child in chain(model, node):
        if test is None:
            yield f"{indent}return {model.rule_numbers[child]}"
        else:
            yield f"{indent}# {condition(model, *test).encode('ascii', 'backslashreplace').decode()}"
            yield f"{indent}if {inequality(model, *test, partial(_value, model), repr)}:"
            yield from _lines(model, child, indent + "    ")


def _value(model: Model, feature: Feature) -> str:
    column = model.column(feature)
    cell = f"row[{column.key!a}]"
    return {
        "number": f"_number({cell}, {column.median})",
        "category": f"_is_in({cell}, {[feature.category]!a})",
        "other": f"_is_rare({cell}, {list(column.categories)!a})",
        "missing": f"_is_gap({cell})",
    }[feature.kind]

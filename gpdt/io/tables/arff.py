"""Weka's ARFF, and KEEL's dialect of it."""

from __future__ import annotations

import re

import arff
import pandas as pd

from gpdt.io.tables.columns import read_numbers
from gpdt.io.tables.table import Table, check_width, distinct_names

FLAGS = re.IGNORECASE | re.MULTILINE
ATTRIBUTE = re.compile(r"""^[ \t]*@attribute[ \t]+('(?:[^'\\\n]|\\.)*'|"[^"\n]*"|[^\s{]+)[ \t]*(.*)""", FLAGS)


def is_arff(text: str) -> bool:
    return bool(re.search(r"^[ \t]*@relation\b", text[:1_000_000], FLAGS) and ATTRIBUTE.search(text))


def read_arff(text: str) -> Table:
    kinds = [kind.lower() for _, kind in ATTRIBUTE.findall(text)]
    check_width(len(kinds))
    try:
        content = arff.loads(_for_the_parser(text))
    except arff.ArffException as error:
        raise ValueError(f"it is not valid ARFF: {error}") from None
    if not content["data"]:
        raise ValueError("it has a header but no rows")
    names = distinct_names([name for name, _ in content["attributes"]])
    rows = range(1, len(content["data"]) + 1)
    table = Table(pd.DataFrame(content["data"], index=rows, columns=names, dtype="str"), "data row")
    columns = {}
    for name, kind, (_, values) in zip(names, kinds, content["attributes"], strict=True):
        if isinstance(values, list):
            columns[name] = table.cells[name].astype(pd.CategoricalDtype(pd.Series(values).dropna().unique()))
        elif kind.startswith(("numeric", "real", "integer")):
            columns[name] = read_numbers(table, name)
        else:
            columns[name] = table.cells[name]
    table.cells = pd.DataFrame(columns)
    table.labels = _labels(text, table)
    return table


def _for_the_parser(text: str) -> str:
    """The same lines in the subset that liac-arff reads: no dates, no ranges, no tabs after keywords."""

    def attribute(match: re.Match[str]) -> str:
        name, kind = match.groups()
        if kind.lower().startswith("relational"):
            raise ValueError(f"attribute {name} holds a table in each cell; flatten it to one value a cell")
        values = re.match(r"\{.*\}", kind)
        return f"@attribute {name} {values.group() if values else 'string'}"

    text = re.sub(r"^[ \t]*@relation\b.*", "@relation table", ATTRIBUTE.sub(attribute, text), flags=FLAGS)
    return text.replace("<null>", "?")


def _labels(text: str, table: Table) -> list[str]:
    names = list(table.cells.columns)
    if outputs := re.search(r"^[ \t]*@outputs?[ \t]+(.+)", text, FLAGS):  # KEEL
        return [table.find(name) for name in outputs[1].split(",")]
    if option := re.search(r"^[ \t]*@relation.* -C (-?\d+)", text, FLAGS):  # MEKA
        count = int(option[1])
        return names[:count] if count > 0 else names[count:]
    if re.search(r"^[ \t]*\{", text, FLAGS):  # Mulan ends sparse rows with a flag for each label, unmarked
        flags = [
            list(getattr(dtype, "categories", [])) == ["0", "1"] for dtype in table.cells.dtypes.iloc[-2:]
        ]
        if all(flags):
            return names[-2:]
    return []

"""Weka's ARFF, and KEEL's dialect of it."""

import re
from collections.abc import Iterator
from itertools import groupby

import pandas as pd

from gpdt.io.tables.amounts import read_numbers
from gpdt.io.tables.table import MAX_CELL, Table, check_width, distinct_names, text_frame, warn

MAX_CELLS = 100_000_000  # which a small file of sparse rows can stand for
# Possessive quantifiers never backtrack, so a line is read in one pass. An open quote takes the rest of it.
TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[%'"].*|[{},]|[^\s{},]++""")


def is_arff(text: str) -> bool:
    return all(re.search(rf"(?im)^[ \t]*+@{word}\b", text[:1_000_000]) for word in ("relation", "attribute"))


def read_arff(text: str) -> Table:
    lines = ((n, tokens) for n, line in enumerate(text.split("\n"), 1) if (tokens := _tokens(line, n)))
    names, kinds, declared, places = [], [], {}, list[int]()
    for number, (keyword, *rest) in lines:
        if (keyword := keyword.lower()) == "@data":
            break
        declared[keyword], (name, kind, *values) = rest, [*rest, "", ""]
        if keyword == "@attribute":
            if not re.match(r"(?i)\{|numeric|real|integer|string|date", kind):
                raise ValueError(f"line {number}: an attribute must be numeric, string, date or nominal")
            names.append(_value([name]))
            kinds.append(list(map(_value, _fields(values[:-3]))) if kind == "{" else kind.lower())
    check_width(len(names := distinct_names(names)))
    cells = text_frame(_rows(lines, kinds, places), len(names))
    table = Table(cells.set_axis(names, axis=1).set_axis(places), "line", decimal=".")
    table.cells = pd.DataFrame({name: _typed(table, name, kinds[n]) for n, name in enumerate(names)})
    table.readings.clear()  # its numbers have a type, not a spelling
    table.labels = [table.find(_value(name)) for name in _fields(declared.get("@outputs", []))]  # KEEL
    if option := re.search(r" -C (-?\d+)", " ".join(declared.get("@relation", []))):  # MEKA
        table.labels = names[: int(option[1])] if int(option[1]) > 0 else names[int(option[1]) :]
    elif kinds[-2:] == [["0", "1"]] * 2 and "\n{" in text:  # Mulan's labels are unmarked
        table.labels = names[-2:]
    return table


def _rows(lines: Iterator[tuple[int, list[str]]], kinds: list, places: list[int]) -> Iterator[list[str]]:
    """The rows, with '' for a missing value. The number of each one's line is added to `places`."""
    zeros, has_weights = [kind[0] if isinstance(kind, list) and kind else "0" for kind in kinds], False
    for number, tokens in lines:
        if len(tokens) > 3 and tokens[-3::2] == ["{", "}"]:
            tokens, has_weights = tokens[:-3], True
        if len(places) * len(kinds) > MAX_CELLS:
            raise ValueError(f"it has over {MAX_CELLS:,} cells, which is the limit")
        if tokens[0] == "{":
            row = zeros.copy()
            for index, *value in _fields([token for token in tokens[1:] if token != "}"]):
                if not (index.isdecimal() and int(index[:9]) < len(row)):
                    raise ValueError(f"line {number}: there is no attribute number {index[:60]!r}")
                row[int(index)] = _value(value)
        elif len(row := list(map(_value, _fields(tokens)))) < len(kinds):  # spaces separate values too
            row = [_value([token]) for token in tokens if token != ","]
        if len(row) != len(kinds):
            raise ValueError(
                f"line {number} has {len(row)} values for {len(kinds)} attributes; '?' is missing"
            )
        places.append(number)
        yield row
    if has_weights:
        warn("the weights of its rows, in braces, are ignored; to use them, make them a column for --weight")


def _tokens(line: str, number: int) -> list[str]:
    tokens = [token for token in TOKEN.findall(line) if token[0] != "%"]
    if len(line) > MAX_CELL and max(map(len, tokens), default=0) > MAX_CELL:
        raise ValueError(f"line {number} has a cell over the limit of {MAX_CELL:,} characters")
    if tokens and tokens[-1][0] in "'\"" and tokens[-1][1:][-1:] != tokens[-1][0]:
        raise ValueError(f"line {number} has a quote that is never closed")
    return tokens


def _fields(tokens: list[str]) -> list[list[str]]:
    return [list(field) for is_comma, field in groupby(tokens, ",".__eq__) if not is_comma]


def _value(tokens: list[str]) -> str:
    if (text := " ".join(tokens))[:1] in ("'", '"'):
        return re.sub(r"\\(.)", lambda match: {"n": "\n", "t": "\t"}.get(match[1], match[1]), text[1:-1])
    return "" if text in ("?", "<null>") else text


def _typed(table: Table, name: str, kind: str | list[str]) -> pd.Series:
    if isinstance(kind, str) and kind != "string":
        return table.cells[name] if kind == "date" else read_numbers(table, name)
    values = (cells := table.cells[name]).astype(object).mask(cells == "")
    if isinstance(kind, list) and (is_odd := values.notna() & ~values.isin(kind)).any():
        raise ValueError(f"{table.place(name, is_odd)}: {values[is_odd].iloc[0][:60]!r} was not declared")
    return values.astype(object if kind == "string" else pd.CategoricalDtype([*dict.fromkeys(kind)]))

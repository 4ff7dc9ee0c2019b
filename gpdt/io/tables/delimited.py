"""CSV, TSV and their relatives."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice

import pandas as pd
from clevercsv import Detector

from gpdt.io.tables.cells import SAMPLE_ROWS
from gpdt.io.tables.layout import find_table, ragged_row
from gpdt.io.tables.numbers import decimal_mark, to_numbers
from gpdt.io.tables.table import Hints, Table, check_width, squeezed

SEPARATORS = [",", ";", "\t", "|", " "]
CHUNK_CELLS = 500_000  # as Python strings, cells take several times the memory that they take in a DataFrame
MAX_SLIPS = 30  # lines with broken quotes, or extra cells in a line, that titles and remarks can account for
END = 100_000  # characters at each end of a file, where titles and remarks are


def read_delimited(text: str, hints: Hints) -> Table:
    sample = list(islice(filter(str.strip, io.StringIO(text[:END])), 100))
    separator, quote = _dialect(sample, hints.names)
    quote = '"' if '"' in text else quote
    broken: dict[int, ValueError] = {}
    grid = _grid(_rows(text, separator, quote, broken))
    table = find_table(grid, hints, unit="line", prose={*broken, *_prose_lines(text, separator)})
    is_in_header = any(name.startswith(quote) for name in table.cells)
    if faults := [line for line in broken if is_in_header or line in table.cells.index]:
        raise broken[faults[0]]
    # Semicolons come from the countries that write a decimal comma, so they leave 1.234 in doubt.
    in_doubt = separator == ";" or (separator != "," and re.search(r"\d,\d", "".join(sample)))
    table.decimal = decimal_mark(table.cells) or (None if in_doubt else ".")
    return table


def _dialect(lines: list[str], names: Collection[str]) -> tuple[str, str]:
    """The separator and the quote."""
    lines = [line for line in lines if not line.startswith("# ")] or lines
    dialect = Detector().detect("".join(lines), delimiters=SEPARATORS) if lines else None
    separator = (dialect and dialect.delimiter) or ","
    if separator in ", " and _is_one_column([line.strip() for line in lines], separator, names):
        separator = "\t"
    return separator, "'" if dialect and dialect.quotechar == "'" else '"'  # as Weka writes


def _is_one_column(lines: list[str], separator: str, names: Collection[str]) -> bool:
    """A lone column needs no separator, so nothing quotes the comma of 30,5 or the space of New York."""
    if len(lines) < 2:
        return False
    wanted = set(map(squeezed, names))
    if squeezed(lines[0]) in wanted and wanted.isdisjoint(map(squeezed, lines[1].split(separator))):
        return True
    cells = pd.Series(lines, dtype="str")
    is_number = to_numbers(cells, ",").notna() | to_numbers(cells, ".").notna()
    start = int(is_number.argmax())
    return bool(start and separator not in lines[start - 1] and is_number[start:].mean() >= 0.5)


def _prose_lines(text: str, separator: str) -> set[int]:
    """The few lines that put a space after each separator, where the table's lines do not."""
    last = text[-END:].split("\n")
    lines = dict(enumerate(last, text.count("\n") + 2 - len(last)))
    lines |= dict(enumerate(text[:END].split("\n"), 1))
    spaced, tight = set(), 0
    for number, line in lines.items():
        if cells := re.sub('"[^"]*"', '""', line).split(separator)[1:]:
            if all(cell.startswith(" ") for cell in cells):
                spaced.add(number)
            else:
                tight += 1
    return spaced if tight >= len(spaced) else set()


def _grid(rows: Iterator[tuple[int, list[str]]]) -> pd.DataFrame:
    chunk, chunks = dict(islice(rows, SAMPLE_ROWS)), []
    width = max(map(len, chunk.values()), default=0)
    check_width(width)
    while chunk:
        spills = {line: len(row) for line, row in chunk.items() if any(row[width:])}
        if (room := max(spills.values(), default=width)) > width + MAX_SLIPS:
            raise ragged_row(f"line {max(spills, key=spills.__getitem__)}", room, width)
        padded = [row if len(row) == room else [*row, *[None] * room][:room] for row in chunk.values()]
        chunks.append(pd.DataFrame(padded, index=list(chunk), dtype="str"))
        chunk = dict(islice(rows, CHUNK_CELLS // width))
    return pd.concat(chunks) if chunks else pd.DataFrame()


def _rows(
    text: str, separator: str, quote: str, broken: dict[int, ValueError]
) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the number of its first line.

    A title may have quotes of any kind, so a line with broken ones is split regardless and noted in `broken`.
    """
    text = re.sub(r"\Asep=.\n", "\n", text)  # Excel's hint
    if separator == " ":
        text = re.sub(r"[ \t]+$", "", text, flags=re.MULTILINE)
    else:
        # Strict reading refuses spaces after a closing quote.
        text = re.sub(f'(?<![" {separator}\n])" +(?={re.escape(separator)}|\n)', '"', text)
    line = 1
    while len(broken) <= MAX_SLIPS:
        start, lines = line, _lines(text, line)
        reader = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                if any(map(str.strip, row)):
                    yield line, row
                line = start + reader.line_num
            return
        except csv.Error as error:
            broken[line] = ValueError(f"line {line} cannot be split into cells ({error}); check its quotes")
            yield line, next(_lines(text, line)).rstrip("\n").split(separator)
            line += 1
    raise broken[min(broken)]


def _lines(text: str, start: int) -> Iterator[str]:
    return (match.group() for match in islice(re.finditer(".*\n?", text), start - 1, None))

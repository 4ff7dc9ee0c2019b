"""CSV, TSV and their relatives."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import pandas as pd
from clevercsv import Detector

from gpdt.tables.layout import SAMPLE_ROWS, find_table, ragged_row
from gpdt.tables.numbers import decimal_mark
from gpdt.tables.table import Hints, Table, check_width

SEPARATORS = [",", ";", "\t", "|", " "]
CHUNK_CELLS = 500_000  # as Python strings, cells take several times the memory that they take in a DataFrame


def read_delimited(text: str, hints: Hints) -> Table:
    sample = "".join(islice(filter(str.strip, io.StringIO(text[:100_000])), 100))
    dialect = Detector().detect(sample, delimiters=SEPARATORS) if sample else None
    separator = (dialect and dialect.delimiter) or ","
    quote = "'" if dialect and dialect.quotechar == "'" and '"' not in text else '"'  # as Weka writes
    table = find_table(_grid(_rows(text, separator, quote)), hints, unit="line")
    # Semicolons come from the countries that write a decimal comma, so they leave 1.234 in doubt.
    in_doubt = separator == ";" or (separator != "," and re.search(r"\d,\d", sample))
    table.decimal = decimal_mark(table.cells) or (None if in_doubt else ".")
    return table


def _grid(rows: Iterator[tuple[int, list[str]]]) -> pd.DataFrame:
    chunk, chunks = dict(islice(rows, SAMPLE_ROWS)), []
    width = max(map(len, chunk.values()), default=0)
    check_width(width)
    while chunk:
        for line, row in chunk.items():
            if any(row[width:]):
                raise ragged_row(f"line {line}", len(row), width)
        padded = [row if len(row) == width else [*row, *[None] * width][:width] for row in chunk.values()]
        chunks.append(pd.DataFrame(padded, index=list(chunk), dtype="str"))
        chunk = dict(islice(rows, CHUNK_CELLS // width))
    return pd.concat(chunks) if chunks else pd.DataFrame()


def _rows(text: str, separator: str, quote: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the number of its first line."""
    text = re.sub(r"\Asep=.\n", "\n", text)  # Excel's hint
    if separator == " ":
        text = re.sub(r"[ \t]+$", "", text, flags=re.MULTILINE)
    else:
        # Strict reading refuses spaces after a closing quote.
        text = re.sub(f'(?<![" {separator}\n])" +(?={re.escape(separator)}|\n)', '"', text)
    lines = (match.group() for match in re.finditer(".*\n?", text))
    reader, line = (
        csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True),
        1,
    )
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} cannot be split into cells ({error}); check its quotes") from None

"""`read_table`, and the choice of a reader by what a file holds rather than by its name."""

from __future__ import annotations

import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

from gpdt.io.tables.arff import is_arff, read_arff
from gpdt.io.tables.binary import read_parquet, read_workbook
from gpdt.io.tables.columns import read_column
from gpdt.io.tables.delimited import read_delimited
from gpdt.io.tables.table import Hints, Table


def read_table(
    path: str | os.PathLike[str],
    *,
    categorical: Iterable[str] = (),
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, ARFF, KEEL, Parquet or Excel file as it was saved.

    The options are for the cases that a file leaves in doubt. A `ValueError` names the file, the place and
    the remedy, and a warning tells of rows skipped below the header and of spellings merged.

    Parameters
    ----------
    categorical : names of columns to read as categories, even if they hold numbers.
    header : whether the table's first row holds names. By default this is judged from the rows.
    decimal : "." or ",", the decimal mark of numbers such as 1,234 that can be read in two ways.
    encoding : of a text file that is not UTF-8, UTF-16 or Windows-1252.
    sheet : the name of a workbook's sheet. By default the largest is read.
    """
    with naming(path):
        table = open_table(path, Hints(header=header, decimal=decimal, encoding=encoding, sheet=sheet))
        declared = {
            table.find(name) for name in ([categorical] if isinstance(categorical, str) else categorical)
        }
        columns = {name: read_column(table, name, categorical=name in declared) for name in table.cells}
    return pd.DataFrame(columns).reset_index(drop=True)


def open_table(path: str | os.PathLike[str], hints: Hints) -> Table:
    if hints.decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {hints.decimal!r}")
    content = Path(path).read_bytes()
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.decompress(content)
        except (EOFError, OSError, zlib.error) as error:
            raise ValueError(f"it cannot be unpacked ({error}); copy it again") from None
    if content.startswith(b"PAR1\x15"):
        table = read_parquet(content)
    elif content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        table = read_workbook(content, hints)
    else:
        text = _decode(content, hints.encoding).removeprefix("\ufeff").replace("\0", "")
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        table = read_arff(text) if is_arff(text) else read_delimited(text, hints)
    table.decimal = hints.decimal or table.decimal
    return table


def _decode(content: bytes, encoding: str | None) -> str:
    if encoding:
        return content.decode(encoding)
    # On a table's few words a wider choice of code pages guesses wrongly more often than rightly.
    readings = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"])
    text = max(readings, key=lambda reading: reading.multi_byte_usage, default=None)  # ₹ rather than â‚¹
    if text is None:
        raise ValueError(
            "it is not UTF-8, UTF-16 or Windows-1252 text; set the encoding option if it is text"
        )
    return str(text)


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put the file's name before the message of any complaint about its content."""
    try:
        yield
    except (ValueError, LookupError) as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None

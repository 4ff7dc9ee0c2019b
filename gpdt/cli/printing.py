"""Sections and tables on standard output, and pages in files."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from gpdt.files import write_atomically

WIDEST = 40  # a longer cell pushes its own line, and not all the others
TEXT_COLUMNS = ("", "column", "new", "conditions")  # which are set to the left


def print_section(title: str, lines: Iterable[str] = ()) -> None:
    print("", title, *(f"  {line}".rstrip() for line in lines), sep="\n", flush=True)


def pair_lines(pairs: list[tuple[str, str]]) -> list[str]:
    width = min(max(len(name) for name, _ in pairs), WIDEST)
    return [f"{name:{width}}  {text}".rstrip() for name, text in pairs]


def table_lines(table: pd.DataFrame) -> list[str]:
    """A frame of texts in aligned columns, under their names."""
    columns = []
    for name, cells in table.items():
        texts = [str(name), *cells]
        width = min(max(map(len, texts)), WIDEST)
        columns.append([text.ljust(width) if name in TEXT_COLUMNS else text.rjust(width) for text in texts])
    return ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]


def write_page(page: str, path: Path) -> None:
    with write_atomically(path) as file:
        file.write(page.encode(errors="replace"))
    print_section(f"Wrote the report to {path}")

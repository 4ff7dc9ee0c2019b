"""A table whose columns have names but whose cells are still as the file spelt them."""

from __future__ import annotations

import re
import unicodedata
import warnings
from collections.abc import Collection
from dataclasses import dataclass, field
from difflib import get_close_matches

import pandas as pd

MAX_COLUMNS = 20_000


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the user or a model knows about a file. None leaves the matter to the file itself."""

    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    names: Collection[str] = ()  # a model's columns, if the rows are new ones for it to answer


@dataclass
class Table:
    cells: pd.DataFrame  # indexed by the place of each row in the file
    unit: str = "row"  # what the index counts, for messages
    decimal: str | None = "."  # settles numbers like 1,234; None when nothing in the file does
    labels: list[str] = field(default_factory=list)  # the columns that the format marks as outputs
    notes: list[str] = field(default_factory=list)  # how the layout was understood

    def find(self, name: str) -> str:
        """The column called `name`, whatever its case and spacing, or an error with the nearest names."""
        name, columns = tidy_name(name), list(self.cells.columns)
        if name in columns:
            return name
        alike = [column for column in columns if squeezed(column) == squeezed(name)]
        if len(alike) == 1:
            return alike[0]
        folded = {column.casefold(): column for column in columns}
        nearest = alike or [folded[key] for key in get_close_matches(name.casefold(), folded, cutoff=0)]
        raise ValueError(
            f"there is no column {name!r}; the nearest names are {', '.join(map(repr, nearest))}"
        )

    def place(self, cells: pd.Series) -> str:
        """Where the first of these cells stands in the file."""
        return f"{self.unit} {cells.index[0]}, column {cells.name!r}"


def warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)


def squeezed(name: str) -> str:
    """What the spellings of one column's name have in common."""
    return re.sub("[ _-]", "", tidy_name(name).casefold())


def tidy_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).replace("\0", "").split())


def distinct_names(names: list[str]) -> list[str]:
    """Tidy names, with `column3` for an empty one and `age (2)` for a repeat."""
    distinct: dict[str, None] = {}
    for position, written in enumerate(names, start=1):
        name = stem = tidy_name(written) or f"column{position}"
        repeat = 1
        while name in distinct:
            repeat += 1
            name = f"{stem} ({repeat})"
        distinct[name] = None
    return list(distinct)


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"it has {n_columns:,} columns and the limit is {MAX_COLUMNS:,}; keep the useful ones"
        )

"""Columns of dates, as people write them."""

import re
from itertools import islice

import numpy as np
import pandas as pd

from gpdt.io.tables.numbers import is_missing
from gpdt.io.tables.table import Spellings, warn

MONTH = r"(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t|(?:tem|o|em)ber)?\.?"
DAY, YEAR, NUMBER = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:19|20)\d\d", "(?:0[1-9]|1[0-2])"
SHAPES = [
    rf"\d{{4}}[-/.](?:\d\d?|{MONTH})[-/.]\d\d?|{DAY}([-/.]){DAY}\1(?:\d\d){{1,2}}|{YEAR}{NUMBER}[0-3]\d",
    rf"(?:{DAY}[a-z]{{0,2}}[-./ ]*{MONTH}|{MONTH}[- ]{DAY}[a-z]{{0,2}}\b)[-,/ ]*(?:\d\d){{1,2}}",
    rf"{MONTH}[- ]{YEAR}|{YEAR}-{NUMBER}|{NUMBER}[-/]{YEAR}",
]
WEEKDAY = "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
DATE = re.compile(rf"(?i)(?:{WEEKDAY}(?!\d\d?[-/]\d))?(?:{'|'.join(SHAPES)})(?:,?[ t]\d\d?:?\d\d.{{0,30}})?")


def _as_date(text: str) -> str:
    """A date in a spelling that pandas knows, and '' for anything else."""
    text = re.sub(r"(?<![:\d])(\d{1,4})(?:\. ?|[年月])(?=\d)", r"\1/", text.strip().rstrip(".日"))
    return text if DATE.fullmatch(text) else ""


def holds_dates(cells: pd.Series) -> bool:
    if cells.dtype.kind not in "OU":
        return cells.dtype.kind in "Mm"
    texts = (text for text in map(str, cells.array[:2000].to_numpy()) if not is_missing(text))
    are_dates = [bool(_as_date(text)) for text in islice(texts, 20)]
    return sum(are_dates) > are_dates.count(False) <= max(1, len(are_dates) / 5)


def read_dates(cells: Spellings) -> pd.Series:
    """The dates, or with a warning the text, unless every cell has one reading."""
    texts = list(map(_as_date, cells.texts))
    pairs = [re.match(r"(\d\d?)[-/](\d\d?)[-/]", text) for text in texts]
    # pandas swaps a day and a month wherever it must, so the order is settled for all rows first.
    orders = [day == 1 for day in (1, 2) if all(int(pair[3 - day]) <= 12 for pair in pairs if pair)]
    orders *= not any(re.match(r"\d\d-\d\d-\d\d\b", text) for text in texts)  # the year may come first
    if orders == [True]:  # and not by dayfirst, which would turn 2024-01-02 too
        texts = [re.sub(r"^(\d\d?)[-/](\d\d?)[-/]", r"\2/\1/", text) for text in texts]
    dates = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True)
    if (is_odd := dates.isna() & cells.is_known).any():
        warn(f"{cells.first(is_odd)} is no date like the others, so they all stay text")
    elif len(orders) != 1 and any(pair[1] != pair[2] for pair in pairs if pair):
        warn(f"the dates in column {cells.name!r} stay text, since they have no one order of day and month")
    else:
        return cells.column(dates.tz_localize(None), None)
    return cells.column(np.where(cells.is_known, np.array(cells.texts, object), np.nan))

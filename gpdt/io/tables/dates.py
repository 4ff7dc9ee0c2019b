"""Dates as people write them."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from itertools import islice

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from gpdt.io.tables.numbers import NUMBER_GAPS
from gpdt.io.tables.table import Table, warn

MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
SHORT_MONTHS = "|".join(month[:3] for month in MONTHS.split("|"))
MONTH = rf"(?:{SHORT_MONTHS})[a-z]*\.?"
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
DAY = r"(?:0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th)?"
MONTH_NUMBER = "(?:0?[1-9]|1[0-2])"
YEAR = r"(?:\d\d){1,2}"
FULL_YEAR = r"(?:19|20)\d\d"
MARK = r"(?:[-/]|\. ?)"
DAYS = [
    rf"\d{{4}}(?:{MARK}|年)\d\d?(?:{MARK}|月)\d\d?[.日]?",
    rf"{DAY}{MARK}{DAY}{MARK}{YEAR}\.?|\d\d-\d\d-\d\d",
    rf"{DAY}[-./ ]*(?:of )?{MONTH}[-,/ ]*{YEAR}",
    rf"{MONTH}[- ]{DAY}[-, ]+{YEAR}",
    rf"\d{{4}}[-/ ]{MONTH}[-/ ]\d\d?",
    rf"(?:{MONTHS}|{SHORT_MONTHS})[- ]{YEAR}|{FULL_YEAR}[-/](?:0[1-9]|1[0-2])|{MONTH_NUMBER}[-/]{FULL_YEAR}",
    rf"{FULL_YEAR}(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])",
]
DATE = re.compile(rf"(?:{WEEKDAY})?(?:{'|'.join(DAYS)})(?:,?[ t]\d\d?:?\d\d.*)?", re.IGNORECASE)
# All that stands before a year of two digits, and what follows one.
DAY_AND_MONTH = (
    rf"(?i)^((?:{WEEKDAY})?(?:\d\d?[-/.]\d\d?[-/.]|{DAY}[-./ ]*{MONTH}[-,/ ]*|{MONTH}[- ]{DAY}[-, ]+))"
)
END_OF_YEAR = r"($|,? )"


def holds_dates(column: pd.Series) -> bool:
    if column.dtype != "str":
        return column.dtype.kind in "Mm"
    cells = (cell.strip().lower() for cell in column.iloc[:2000].dropna().tolist())
    sample = list(islice((cell for cell in cells if cell not in NUMBER_GAPS), 100))
    n_others = sum(not DATE.fullmatch(cell) for cell in sample)
    return 2 * n_others < len(sample) and n_others <= max(1, len(sample) / 5)


def read_dates(table: Table, text: pd.Series) -> pd.Series:
    """The dates, or with a warning the text, unless every cell has one reading."""
    readings = list(_readings(text))
    if whole := [dates for dates in readings if dates.count() == text.count()]:
        if all(dates.equals(whole[0]) for dates in whole):
            return whole[0]
    elif readings:
        odd = text[max(readings, key=pd.Series.count).isna()].dropna()
        warn(f"{table.place(odd)}: {odd.iloc[0][:60]!r} is no date like the others, so they all stay text")
        return text
    warn(
        f"the dates in column {text.name!r} stay text, since they have no one reading as day, month and year"
    )
    return text


def _readings(text: pd.Series) -> Iterator[pd.Series]:
    """The column in each order of day, month and year that its first date allows."""
    tidy = _tidy(text)
    row = next(row for row, cell in text.dropna().items() if DATE.fullmatch(cell))
    first = tidy[row]
    with warnings.catch_warnings(action="ignore"):  # pandas warns when it overrules dayfirst
        if re.search("[a-z]{3}", first, re.IGNORECASE) and re.search(r"\d{4}", first):
            layouts = ["mixed"]  # a named month and a full year leave no doubt
        elif re.fullmatch(r"\d\d?[-/]\d{4}", first):
            layouts = [f"%m{first[-5]}%Y"]
        elif first[:4].isdigit():
            layouts = ["ISO8601"]
        else:
            morning = re.sub(r"(?i)\d+(:[\d:]+ ?)[ap]m", r"10\1AM", first)  # the guess fails at 3 PM
            layouts = [guess_datetime_format(morning, dayfirst=dayfirst) for dayfirst in (True, False)]
    ways = [(tidy, layout) for layout in layouts if layout]
    if re.match(r"\d\d-\d\d-\d\d\b", text[row]):  # with dashes, a short year may as well come first
        ways.append((_with_century(text, "^()", "(-)"), "ISO8601"))
    for cells, layout in ways:
        yield pd.to_datetime(cells, format=layout, errors="coerce", utc=True).dt.tz_localize(None)


def _tidy(text: pd.Series) -> pd.Series:
    """The spellings that pandas knows: one mark between the numbers, and a full year."""
    text = text.str.replace(r"^(\d+)(?:\. ?|年)(\d+)(?:\. ?|月)(\d+)[.日]?", r"\1.\2.\3", regex=True)
    return _with_century(text, DAY_AND_MONTH, END_OF_YEAR)


def _with_century(text: pd.Series, before: str, after: str) -> pd.Series:
    """Years of two digits lie between 1969 and 2068, as in POSIX."""
    for century, years in (("19", r"69|[7-9]\d"), ("20", r"\d\d")):
        text = text.str.replace(f"{before}({years}){after}", rf"\g<1>{century}\2\3", regex=True)
    return text

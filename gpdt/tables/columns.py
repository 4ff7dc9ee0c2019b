"""Give a column of cells its type: numbers, dates, true and false, or text."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable
from itertools import islice

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from gpdt.tables.numbers import NUMBER_GAPS, is_gap, plain_numbers, to_numbers, without_unit
from gpdt.tables.table import Table

MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
SHORT_MONTHS = "|".join(month[:3] for month in MONTHS.split("|"))
MONTH = rf"(?:{SHORT_MONTHS})[a-z]*\.?"
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
DAY = r"\d\d?(?:st|nd|rd|th)?"
DAYS = [
    r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?",
    r"\d\d?[-/]\d\d?[-/](?:\d\d){1,2}",
    r"\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d",
    rf"{DAY}[-./ ]*(?:of )?{MONTH}[-,/ ]*(?:\d\d){{1,2}}",
    rf"{MONTH}[- ]{DAY}[-, ]+(?:\d\d){{1,2}}",
    rf"\d{{4}}[-/ ]{MONTH}[-/ ]\d\d?",
    rf"(?:{MONTHS}|{SHORT_MONTHS})[- ](?:\d\d){{1,2}}|(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])",
    r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])",
]
DATE = re.compile(rf"(?:{WEEKDAY})?(?:{'|'.join(DAYS)})(?:,?[ t]\d\d?:?\d\d.*)?")


def read_column(table: Table, name: str, *, categorical: bool = False) -> pd.Series:
    """The column with the type that its cells suggest, unless it is declared categorical."""
    cells = table.cells[name]
    if cells.dtype != "str":  # the format has types of its own
        return cells.astype("category") if categorical else cells
    is_dates = holds_dates(cells)
    if not (categorical or is_dates) and table.decimal == "." and (plain := plain_numbers(cells)) is not None:
        return _whole_as_integers(plain)
    cells = cells.str.strip()
    if categorical:
        return _as_codes(_merge_spellings(as_text(cells))).astype("category")
    if is_dates:
        return _as_dates(as_text(cells.mask(is_gap(cells, NUMBER_GAPS))))
    numbers, words, unit = _read_numbers(table, cells)
    if words.empty or _are_strays(words, numbers):
        return _checked(table, numbers, words, unit, ", drop the column, or declare it categorical")
    if numbers.count() >= len(words):
        warn(f"column {name!r} mixes numbers with words such as {words.iloc[0]!r}, so it is read as text")
    text = as_text(cells)
    flags = text.str.lower()
    if flags.dropna().isin(["true", "false"]).all():
        return flags.map({"true": True, "false": False}).astype("boolean" if text.hasnans else bool)
    return _merge_spellings(text)


def read_numbers(table: Table, name: str) -> pd.Series:
    """A column that has to hold numbers."""
    if pd.api.types.is_numeric_dtype(table.cells[name]):
        return table.cells[name]
    return _checked(table, *_read_numbers(table, table.cells[name].astype("str").str.strip()))


def refuse_infinity(table: Table, values: pd.Series) -> pd.Series:
    if values.dtype.kind == "f" and (infinite := np.isinf(values.to_numpy(float, na_value=0))).any():
        place = _place(table, values[infinite])
        raise ValueError(f"{place}: the number is infinite; correct or empty the cell")
    return values


def as_text(cells: pd.Series) -> pd.Series:
    """Text without the differences that nobody can see, and NaN for a gap."""
    text = cells.astype("str").str.normalize("NFC").str.replace("\0", "")
    text = text.str.replace("[ \u00a0\u202f]+", " ", regex=True).str.strip()
    return text.mask(is_gap(text))


def folded(text: pd.Series) -> pd.Series:
    """What the spellings of one category have in common."""
    return text.str.normalize("NFKC").str.lower().str.removesuffix(".")


def holds_dates(column: pd.Series) -> bool:
    if column.dtype != "str":
        return column.dtype.kind in "Mm"
    cells = (cell.strip().lower() for cell in column.iloc[:2000].dropna().tolist())
    sample = list(islice((cell for cell in cells if cell not in NUMBER_GAPS), 100))
    return sum(bool(DATE.fullmatch(cell)) for cell in sample) > 0.8 * len(sample)


def warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)


def _read_numbers(table: Table, cells: pd.Series) -> tuple[pd.Series, pd.Series, str]:
    """The cells as numbers, the cells that are neither a number nor a gap, and the unit."""
    written = cells.mask(is_gap(cells, NUMBER_GAPS), "")
    bare, unit = without_unit(written)
    numbers = to_numbers(bare, ".")
    if table.decimal != "." or numbers.count() < (bare != "").sum():
        by_comma = to_numbers(bare, ",")
        if by_comma.count() > numbers.count() or (
            by_comma.count() == numbers.count() and table.decimal == ","
        ):
            numbers = by_comma
        elif by_comma.count() == numbers.count() and table.decimal is None:
            _refuse_ambiguous(table, cells[(by_comma - numbers).abs() > 0])
    words = cells[numbers.isna() & (written != "")] if numbers.count() else cells[~is_gap(cells)]
    return numbers, words, unit


def _refuse_ambiguous(table: Table, cells: pd.Series) -> None:
    if len(cells):
        raise ValueError(
            f"{_place(table, cells)}: {cells.iloc[0]!r} could have a decimal mark or a thousands mark; "
            "set the decimal option to '.' or ','"
        )


def _are_strays(words: pd.Series, numbers: pd.Series) -> bool:
    """Whether these are slips in a column of numbers, rather than categories such as 1, 2, 3+."""
    if len(words) >= numbers.count():
        return False
    share = len(words) / (len(words) + numbers.count())
    if numbers.nunique() > 10:
        return bool(share <= 0.1 or words.nunique() <= 3)
    return bool(len(words) == 1 or share <= 0.02)


def _checked(table: Table, numbers: pd.Series, words: pd.Series, unit: str, advice: str = "") -> pd.Series:
    words = words[~is_gap(words, NUMBER_GAPS)]
    if len(words):
        others = f" (and {len(words) - 1:,} more)" if len(words) > 1 else ""
        raise ValueError(
            f"{_place(table, words)}: {words.iloc[0][:60]!r} is not a number{others}; "
            f"correct or empty the cell{advice}"
        )
    if unit:
        warn(f"column {numbers.name!r} is read as numbers in {unit!r}")
    return _whole_as_integers(numbers)


def _whole_as_integers(numbers: pd.Series) -> pd.Series:
    values = numbers.to_numpy()
    is_whole = (values == np.rint(values)) & (np.abs(values) <= 2**53)
    return numbers.astype("int64") if is_whole.all() else numbers


def _place(table: Table, cells: pd.Series) -> str:
    """Where the first of these cells stands in the file."""
    return f"{table.unit} {cells.index[0]}, column {cells.name!r}"


def _as_codes(text: pd.Series) -> pd.Series:
    """Whole numbers become integers, as other programs will hand them to the model. 007 stays text."""
    if text.dropna().str.fullmatch(r"-?(?:0|[1-9][0-9]{0,14})(?:\.0+)?").all():
        return to_numbers(text, ".").astype("Int64")
    return text


def _merge_spellings(text: pd.Series) -> pd.Series:
    """Male and male take their commoner spelling, unless the case looks meant, as in AA, Aa and aa."""
    counts = text.value_counts()
    spellings = counts.index.to_series()
    keys = folded(spellings)
    commonest = spellings.groupby(keys).transform("first")
    merged = commonest[commonest != spellings]
    if merged.empty:
        return text
    is_frequent = 3 * counts[merged.index].sum() > counts.sum()
    if keys.str.len().max() <= 2 and (keys.nunique() == 1 or (keys.nunique() > 2 and is_frequent)):
        warn(
            f"column {text.name!r} has both {merged.index[0]!r} and {merged.iloc[0]!r}, which are kept apart"
        )
        return text
    warn(f"column {text.name!r} varies in spelling: {merged.index[0]!r} is read as {merged.iloc[0]!r}")
    return text.map(merged).fillna(text)


def _as_dates(text: pd.Series) -> pd.Series:
    readings = list(_date_readings(text))
    if readings and readings[0].equals(readings[-1]):
        return readings[0]
    warn(
        f"the dates in column {text.name!r} stay text, since they have no one reading as day, month and year"
    )
    return text


def _date_readings(text: pd.Series) -> Iterable[pd.Series]:
    first = text.dropna().iloc[0]
    with warnings.catch_warnings(action="ignore"):  # pandas warns when it overrules dayfirst
        if re.search("[a-z]{3}", first, re.IGNORECASE) and re.search(r"\d{4}", first):
            layouts = ["mixed"]  # a named month and a full year leave no doubt
        elif first[:4].isdigit():
            layouts = ["ISO8601"]
        else:
            layouts = [guess_datetime_format(first, dayfirst=dayfirst) for dayfirst in (True, False)]
    for layout in filter(None, layouts):
        dates = pd.to_datetime(text, format=layout, errors="coerce", utc=True).dt.tz_localize(None)
        if dates.count() == text.count():
            yield dates

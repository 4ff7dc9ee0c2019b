"""Numbers as people write them: 1,234.5 or 1.234,5, (12) or 12- for a negative, 12% for 0.12."""

from __future__ import annotations

import pandas as pd
import pyarrow
from pyarrow import compute

from gpdt.io.tables.units import CURRENCY, SIGN

GAPS = {"", "?", "na", "n/a", "n.a.", "nan", "null", "<na>", "<null>", "#n/a", "\\n"}
# Among words these could be categories; among numbers they can only be gaps.
NUMBER_GAPS = (
    GAPS
    | {"-", "--", "–", "—", ".", "none", "unknown", "missing", "tbd", "tba"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?"}
)

SPACE = "[ \u00a0\u202f]"
DIGITS = f"[.,]?[0-9](?:[0-9.,'’]|{SPACE})*(?:[eE][+-]?[0-9]+)?"
THOUSANDS = {".": "[, '’]", ",": "[. '’]"}


def is_gap(cells: pd.Series, spellings: set[str] = GAPS) -> pd.Series:
    return cells.isna() | cells.str.lower().isin(spellings)


def to_numbers(cells: pd.Series, decimal: str) -> pd.Series:
    """Each cell as a float, or NaN where it is no number with this decimal mark."""
    if decimal == "." and (plain := plain_numbers(cells)) is not None:
        return plain
    cells = cells.str.normalize("NFKC").str.replace("[−–]", "-", regex=True)
    cells = cells.str.replace(f"([0-9])[{decimal}]-$", r"\1", regex=True)  # a price such as 12.- has no cents
    cells = cells.str.replace(r"^\((.+)\)$", r"-\1", regex=True).str.replace("^(.+)-$", r"-\1", regex=True)
    cells = cells.str.replace(" ?%$", "e-2", regex=True)
    group, mark = THOUSANDS[decimal], f"[{decimal}]"
    indian = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if decimal == "." else ""
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+{indian})"
    valid = cells.str.fullmatch(
        f"[+-]?(?:(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)", case=False
    )
    return _floats(cells.where(valid).str.replace(group, "", regex=True).str.replace(",", "."))


def plain_numbers(cells: pd.Series) -> pd.Series | None:
    """The cells as floats if each is empty or spelt as programs write numbers, as in most columns."""
    try:
        return _floats(cells)
    except pyarrow.ArrowInvalid:
        return None


def looks_like_number(cells: pd.Series) -> pd.Series:
    """A loose test, for telling a header from data before the spelling of numbers is known."""
    return cells.str.fullmatch(f"{SIGN}(?:(?:{CURRENCY}){SPACE}*{SIGN})?{DIGITS}(?:%|{CURRENCY})?[)-]?")


def decimal_mark(cells: pd.DataFrame) -> str | None:
    """The decimal mark, if some numbers in the first rows can be read in one way only and they all agree."""
    sample = pd.Series(cells.head(200).to_numpy().ravel(), dtype="str").str.strip()
    sample = sample[sample.str.fullmatch("-?[0-9.,]*[.,][0-9]+")]
    point, comma = to_numbers(sample, ".").notna(), to_numbers(sample, ",").notna()
    marks = [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]
    return marks[0] if len(marks) == 1 else None


def _floats(cells: pd.Series) -> pd.Series:
    # Arrow's parser is exact, which pandas.to_numeric is not.
    text = pyarrow.array(cells, pyarrow.large_string())
    numbers = compute.if_else(compute.equal(text, ""), None, text).cast(pyarrow.float64())
    return pd.Series(numbers.to_numpy(zero_copy_only=False), cells.index, name=cells.name)

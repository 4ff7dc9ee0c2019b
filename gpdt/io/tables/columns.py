"""Give a column of cells its type: numbers, dates, true and false, or text."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gpdt.io.tables.dates import holds_dates, read_dates
from gpdt.io.tables.numbers import NUMBER_GAPS, is_gap, plain_numbers, to_numbers
from gpdt.io.tables.table import Table, warn
from gpdt.io.tables.units import without_unit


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
        return _as_codes(_as_categories(cells)).astype("category")
    if is_dates:
        return read_dates(table, as_text(cells.mask(is_gap(cells, NUMBER_GAPS))))
    numbers, words, unit = _read_numbers(table, cells)
    if words.empty or _are_strays(words, numbers):
        return _checked(table, numbers, words, unit, ", drop the column, or declare it categorical")
    if numbers.count() >= len(words):
        warn(f"column {name!r} mixes numbers with words such as {words.iloc[0]!r}, so it is read as text")
    flags = as_text(cells).str.lower()
    if flags.dropna().isin(["true", "false"]).all():
        return flags.map({"true": True, "false": False}).astype("boolean" if flags.hasnans else bool)
    return _as_categories(cells)


def read_numbers(table: Table, name: str) -> pd.Series:
    """A column that has to hold numbers."""
    if pd.api.types.is_numeric_dtype(table.cells[name]):
        return table.cells[name]
    return _checked(table, *_read_numbers(table, table.cells[name].astype("str").str.strip()))


def refuse_infinity(table: Table, values: pd.Series) -> pd.Series:
    if values.dtype.kind == "f" and (infinite := np.isinf(values.to_numpy(float, na_value=0))).any():
        raise ValueError(
            f"{table.place(values[infinite])}: the number is infinite; correct or empty the cell"
        )
    return values


def as_text(cells: pd.Series) -> pd.Series:
    """Text without the differences that nobody can see, and NaN for a gap."""
    text = cells.astype("str").str.normalize("NFC").str.replace("\0", "")
    text = text.str.replace("[ \u00a0\u202f]+", " ", regex=True).str.strip()
    return text.mask(is_gap(text))


def folded(text: pd.Series) -> pd.Series:
    """What the spellings of one category have in common."""
    return text.str.normalize("NFKC").str.lower().str.removesuffix(".")


def _read_numbers(table: Table, cells: pd.Series) -> tuple[pd.Series, pd.Series, str]:
    """The cells as numbers, the cells that are neither a number nor a gap, and the unit."""
    written = cells.mask(is_gap(cells, NUMBER_GAPS), "").str.replace("\u00a0", " ").str.replace("\u202f", " ")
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
            f"{table.place(cells)}: {cells.iloc[0]!r} could have a decimal mark or a thousands mark; "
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
            f"{table.place(words)}: {words.iloc[0][:60]!r} is not a number{others}; "
            f"correct or empty the cell{advice}"
        )
    if unit:
        warn(f"column {numbers.name!r} is read as numbers in {unit!r}")
    return _whole_as_integers(_on_one_scale(table, numbers))


def _on_one_scale(table: Table, numbers: pd.Series) -> pd.Series:
    """Beside 12%, a bare number may mean 15% as 0.15 or as 15. It takes the reading that is near the rest."""
    cells = table.cells[numbers.name].astype("str")
    has_sign, sizes = cells.str.contains("%", regex=False), numbers.abs()
    if not has_sign.any():
        return numbers
    warn(f"column {numbers.name!r} holds percentages, which are read as fractions: 12% is 0.12")
    is_bare = ~has_sign & (sizes > 0)
    ratio = sizes[is_bare].median() / sizes[has_sign & (sizes > 0)].median()
    if not is_bare.any() or ratio < 5:
        return numbers
    if ratio > 20:
        return numbers.mask(is_bare, numbers / 100)
    raise ValueError(
        f"{table.place(cells[is_bare])}: {cells[is_bare].iloc[0]!r} could be a fraction or a percentage; "
        "write the % sign in every cell of the column or in none"
    )


def _whole_as_integers(numbers: pd.Series) -> pd.Series:
    values = numbers.to_numpy()
    is_whole = (values == np.rint(values)) & (np.abs(values) <= 2**53)
    return numbers.astype("int64") if is_whole.all() else numbers


def _as_categories(cells: pd.Series) -> pd.Series:
    """Among codes in capitals, such as DE or EMEA, NA is one more: Namibia or North America."""
    text, is_na = _merge_spellings(as_text(cells)), cells == "NA"
    others = pd.Series(text.dropna().unique(), dtype="str")
    are_codes = others.str.fullmatch("[A-Z]{2,5}") & ~others.isin(["YES", "TRUE", "FALSE"])
    if not (is_na.any() and len(others) and are_codes.all()):
        return text
    warn(f"in column {cells.name!r}, 'NA' is read as a code like {others[0]!r}; for a gap, empty the cell")
    return text.mask(is_na, "NA")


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

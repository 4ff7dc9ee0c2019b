"""The currencies and units that people write beside numbers."""

from __future__ import annotations

import re

import pandas as pd

CURRENCY = (
    "[A-Z]{0,3}[$¢-¥฿₠-₿]|Rs\\.?|S?Fr\\.?|kr\\.?|zł|Kč|Ft|Rp|RM|руб\\.?|元|円"
    "|AED|ARS|AUD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KES|KRW|MXN|MYR"
    "|NGN|NOK|NZD|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
UNIT = f"{CURRENCY}|%|°[CF]?|[kcm]?m[²³]?|[km]?g|ml|lbs?|ft²?|km/h|mph|kWh?|min|h|(?:year|yr|month|day)s?"
SIGN = "[(+−–-]?"
# After a space any short word is a unit. Before a number, or against it, a word is more often part of a code.
AFFIX = rf"^{SIGN} ?({CURRENCY})|[0-9] ?({UNIT})\)?$|[0-9] ([^\W\d_][\w/.]{{0,7}})\)?$"


def without_unit(cells: pd.Series) -> tuple[pd.Series, str]:
    """The cells less a currency that any carry or a unit that most do, and that unit ('' if none)."""
    sample = cells[cells.str.contains("[0-9]") & cells.str.contains("[^0-9.,' ()+−-]")].head(100)
    units = sample.str.extract(AFFIX).stack().dropna()
    if units.empty or (unit := units.mode().iloc[0]) == "%":  # a per cent sign is part of its number
        return cells, ""
    spelling = re.escape(unit.removesuffix("s")) + "s?" if len(unit) > 2 else re.escape(unit)
    bare = cells.str.replace(f"^({SIGN}) *{spelling} *", r"\1", regex=True)
    bare = bare.str.replace(rf" *{spelling}(\)?)$", r"\1", regex=True)
    if re.fullmatch(CURRENCY, unit):
        return bare.mask(bare.isin(["-", "–", "—"]), "0"), unit  # an accountant's zero is "$ -"
    return (bare, unit) if 2 * (bare != cells).sum() > (cells != "").sum() else (cells, "")


def is_unit(text: str) -> bool:
    """Whether a cell under a column's name can only be its unit."""
    return bool(re.fullmatch(rf"(?:{UNIT})(?:/.+)?|\(.+\)|\[.+\]", text))

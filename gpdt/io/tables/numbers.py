"""One cell as people write it: 1,234.5 or 1.234,5, (12) or 12- for a negative, $5, 5 kg, 12%."""

import re
import unicodedata
from math import nan

# Among numbers these can only be missing values. Those of the second kind are reported.
MISSING = {"", "?", "na", "n/a", "n.a.", "nan", "null", "<na>", "<null>", "#n/a", "\\n"}
NO_NUMBER = {*"-–—.", "--", "none", "unknown", "missing", "tbd", "#div/0!", "#value!", "#ref!", "#num!"}
CURRENCY = (
    r"[A-Z]{0,3}[$¢-¥฿₠-₿]|Rs\.?|S?Fr\.?|kr\.?|zł|Kč|Ft|Rp|RM|元|円|AED|ARS|AUD|BRL|CAD|CHF|CNY|CZK|DKK|EUR|GBP"
    "|HKD|HUF|IDR|ILS|INR|JPY|KES|KRW|MXN|MYR|NGN|NOK|NZD|PLN|RON|RUB|SAR|SEK|SGD|THB|TRY|UAH|USD|ZAR"
)
UNIT = f"{CURRENCY}|%|°[CF]?|[kcm]?m[23²³]?|[km]?g|ml|lbs?|ft2?|km/h|mph|kWh?|min|h|(?:year|yr|month|day)s?"
# After a space any short word is a unit. Before a number, or against it, a word is more often part of a code.
AMOUNT = re.compile(
    rf"([(+-]?) ?(?:({CURRENCY}) ?([(+-]?))?([.,]?[0-9](?:[0-9.,'’]| (?=[0-9]))*+)"
    rf"(?:[eE]([+-]?[0-9]{{1,4}}))?(?:(?<=[.,])-)?(?: ?({UNIT})| ([^\W\d_][\w/.]{{0,7}}))?([)-]?)"
)
DIGITS = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[, '’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[. '’]\d{3})+)(?:,\d*)?"),
}
PLAIN = {".": str.maketrans("", "", " '’,"), ",": str.maketrans(",", ".", " '’.")}
ACCOUNTANTS_ZERO = re.compile(f"({CURRENCY}) ?-")


def parse(text: str) -> tuple[float, float, str]:
    """A cell's number with a decimal point and with a decimal comma, NaN where it is none, and its unit."""
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-").replace("–", "-")
    if not (match := AMOUNT.fullmatch(text)):
        if zero := ACCOUNTANTS_ZERO.fullmatch(text):
            return 0.0, 0.0, zero[1]
        number = float(text) if text.lower().removeprefix("-") in ("inf", "infinity") else nan
        return number, number, ""
    sign, currency, late_sign, digits, exponent, unit, word, end = match.groups("")
    signs, unit = sign + late_sign + end, f"{currency} {unit}{word}".strip()
    factor, power = {"": 1, "+": 1, "-": -1, "()": -1}.get(signs, nan), int(exponent or 0) - 2 * (unit == "%")
    point, comma = (
        factor * float(f"{digits.translate(PLAIN[mark])}e{power}") if DIGITS[mark].fullmatch(digits) else nan
        for mark in ".,"
    )
    return point, comma, unit.lower().removesuffix("s") if len(unit) > 2 and unit[1:].islower() else unit


def is_number(text: str) -> bool:
    return any(number == number for number in parse(text)[:2])


def is_missing(text: str) -> bool:
    return (text := text.strip().lower()) in MISSING or text in NO_NUMBER


def is_word(text: str) -> bool:
    """Whether a cell holds neither a missing value nor a number, not even a bound such as <0.1."""
    return not is_missing(text) and not is_number(text.lstrip("<>≤≥=~ "))

import re
from decimal import ROUND_HALF_UP, Decimal

AMOUNT = re.compile(r"(-?)\$?(\d[\d,]*)(?:\.(\d{1,2}))?")


def parse_amount(text: str) -> int:
    """Read an amount such as "$1,234.50" or "-3.5" as cents."""
    text = text.strip()
    if text.startswith("(") and text.endswith(")"):
        return -parse_amount(text[1:-1])
    match = AMOUNT.fullmatch(text)
    if match is None:
        raise ValueError(f"not an amount: {text!r}")
    sign, dollars, fraction = match.groups()
    cents = int(dollars.replace(",", "")) * 100 + int((fraction or "").ljust(2, "0"))
    return -cents if sign else cents


def format_amount(cents: int) -> str:
    """Write cents as "$1,234.50", with a minus sign before the dollar sign."""
    sign = "-" if cents < 0 else ""
    dollars, rest = divmod(abs(cents), 100)
    return f"{sign}${dollars:,}.{rest:02d}"


def percent_of(cents: int, percent: Decimal) -> int:
    """That share of an amount, with half a cent rounded up."""
    return int((cents * percent / 100).quantize(Decimal(1), ROUND_HALF_UP))


def split_evenly(cents: int, parts: int) -> list[int]:
    """Split into shares that add up to `cents` and differ by at most one; larger ones first."""
    if parts < 1:
        raise ValueError("parts must be at least 1")
    share, extra = divmod(cents, parts)
    return [share + 1 if index < extra else share for index in range(parts)]

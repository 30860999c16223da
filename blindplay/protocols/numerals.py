"""Numbers as people type them."""

import re
from fractions import Fraction

_DECIMAL = r"(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})"
_POWER = re.compile(rf"(?:({_DECIMAL}) ?[*x\u00d7] ?)?([0-9]{{1,9}})(?:\^|\*\*)([+-]?[0-9]{{1,2}})")
_RATIO = re.compile(rf"({_DECIMAL}) ?/ ?({_DECIMAL})")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,.'\s])[0-9]{3}(?:\1[0-9]{3}){0,9}")


class NoCount(float):
    """A real number that would be misread as a count: 10.000 may be ten thousand, and 100% is not one."""

    objection: str


class OnlyCount(int):
    """1,500: as a count it has one meaning, and as a real number it may be one and a half, or a list."""

    objection: str


def parse_numeral(text: str) -> int | float | None:
    """The number that `text` spells, or None. Where that depends on what it is for, its type says so."""
    text = text.strip().replace("\u2212", "-")
    if match := _GROUPED.fullmatch(text):
        digits, decimal = text.replace(match[1], ""), text.replace(",", ".")
        if match[1] not in ",." or text.count(".") > 1:
            return int(digits)
        if text.count(",") > 1:
            grouped = OnlyCount(digits)
            grouped.objection = f"may be one number or a list as {text}: write {digits}, or give one value"
            return grouped
        doubtful = NoCount(decimal) if match[1] == "." else OnlyCount(digits)
        doubtful.objection = f"is ambiguous as {text}: write {digits} or {float(decimal):g}"
        return doubtful
    if re.fullmatch(r"0,[0-9]+", text):
        text = text.replace(",", ".")
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            pass
    sign, body = (-1, text[1:]) if text.startswith("-") else (1, text)
    if match := re.fullmatch(rf"({_DECIMAL})\s?%", body):
        share = NoCount(sign * Fraction(match[1]) / 100)
        share.objection = f"is a count, so it cannot be {text}"
        return share
    try:
        if match := _RATIO.fullmatch(body):
            return float(sign * Fraction(match[1]) / Fraction(match[2]))
        if match := _POWER.fullmatch(body):
            value = sign * Fraction(match[1] or 1) * Fraction(match[2]) ** int(match[3])
            return int(value) if value.denominator == 1 else float(value)
    except (ZeroDivisionError, OverflowError):
        pass
    return None

"""The `name:key=value,key=value` notation of games, rules and stopping conditions, and checks on the values."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, cast

from blindplay.protocols.errors import InputError, unknown
from blindplay.protocols.numerals import NoCount, OnlyCount, parse_numeral

_SEPARATOR = re.compile(r"(?<![0-9]),|,(?![0-9][^,=]*(?:,|$))")  # a comma between digits belongs to the value


def parse_value(text: str) -> Any:
    """A number (8, 0.5, 1e6, 10^6, 1,000, 5% or 1/20), true or false, or else the text itself."""
    number = parse_numeral(text)
    return {"true": True, "false": False}.get(text.lower(), text) if number is None else number


def parse_options(text: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for item in filter(str.strip, _SEPARATOR.split(text)):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not (key and equals and value):
            raise InputError(f"expected key=value, found {item!r}")
        key = key.replace("-", "_")
        if key in options:
            raise InputError(f"{key!r} is given twice")
        options[key] = parse_value(value)
        if isinstance(options[key], str) and "," in value:
            raise InputError(f"cannot read {item.strip()}: give one value, with a point before any decimals")
    return options


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    name, _, options = spec.partition(":")
    return name.strip(), parse_options(options)


def format_spec(name: str, options: Mapping[str, Any]) -> str:
    text = ",".join(
        f"{key}={str(value).lower() if isinstance(scalar(value), bool) else value}" for key, value in options.items()
    )
    return f"{name}:{text}" if text else name


def scalar(value: Any) -> Any:
    """The Python value of a NumPy scalar, or of an array with no axes. Anything else stays as it is."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def is_listed(value: Any) -> bool:
    """Whether `value` is a list, tuple, range, array or Series, rather than one value or text."""
    if isinstance(value, Sequence):
        return not isinstance(value, str | bytes)
    return hasattr(value, "tolist") and getattr(value, "ndim", 0) > 0


def listed(value: Any) -> list[Any]:
    """The items of a list, tuple, range, array or Series, as Python values. Anything else is a list of one."""
    if not is_listed(value):
        return [scalar(value)]
    return [scalar(item) for item in (value.tolist() if hasattr(value, "tolist") else value)]


def whole(name: str, value: Any, low: float = -math.inf, high: float = 2**62) -> int:
    """`value` as an int within the bounds. 1e6 counts as whole, and so does np.geomspace's 7.999999999999999."""
    value = _number(value)
    if isinstance(value, NoCount):
        raise InputError(f"{name} {value.objection}")
    if isinstance(value, float) and math.isfinite(value) and abs(value - round(value)) <= min(1e-13 * abs(value), 1e-3):
        value = round(value)
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    _check_range(name, int(value), low, high)
    return int(value)


def real(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a finite float within the bounds."""
    value = _number(value)
    if isinstance(value, OnlyCount):
        raise InputError(f"{name} {value.objection}")
    if isinstance(value, bool) or not isinstance(value, Real) or not -1.7e308 < cast(float, value) < 1.7e308:
        raise InputError(f"{name} must be a finite number, not {value!r}")
    _check_range(name, float(value), low, high)
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value := scalar(value), bool):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return value


def one_of(name: str, value: Any, valid: Iterable[str]) -> str:
    names = list(valid)
    if not isinstance(value, str) or value not in names:
        raise unknown(name, value, names)
    return value


def _number(value: Any) -> Any:
    """A study file has no way to write 5% or 10^6 except as text."""
    return parse_value(value) if isinstance(value, str) else scalar(value)


def _check_range(name: str, value: float, low: float, high: float) -> None:
    if value < low:
        bound = "above 0" if 0 < low < 1e-6 else f"at least {low:,}"
        raise InputError(f"{name} must be {bound}, not {value}")
    if value > high:
        raise InputError(f"{name} must be at most {high:,}, not {value}")

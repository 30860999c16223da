"""Tells a study's axes from its single values."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from blindplay.protocols.errors import InputError
from blindplay.protocols.specs import is_listed, listed

Axes = Mapping[str, Sequence[Any]]
Options = dict[str, Any]

# Annotations are matched as text, since a user's may be quoted, and NumPy's differ from release to release.
_SEVERAL = re.compile(r"array|list|tuple|sequence|iterable|floats|ints|flags|peraction", re.IGNORECASE)


def axis(key: str, value: Any) -> Sequence[Any]:
    values = value if isinstance(value, range) else listed(value)  # a range is counted before it is spelt out
    if not values:
        raise InputError(f"{key} is an empty list")
    return values


def option_axis(key: str, value: Any, hint: Any, default: Any) -> Sequence[Any]:
    """For an option that itself holds several numbers, such as `weights`, only a list of lists is an axis."""
    if isinstance(default, list | tuple) or hasattr(default, "__array__") or _SEVERAL.search(_outline(hint)):
        nested = isinstance(value, list) and any(is_listed(item) or isinstance(item, str) for item in value)
        return value if nested else [value]
    return axis(key, value)


def _outline(hint: Any) -> str:
    """Without the values of a Literal, or the name of a function that gives a shape."""
    return re.sub(r"Literal\[.*?\]|<function .*>", "", str(hint))


def size(axes: Axes) -> int:
    return math.prod(map(len, axes.values()))


def product(axes: Axes) -> Iterator[Options]:
    return (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))

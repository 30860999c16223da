"""Calls a class or function with a user's options, or says what is wrong with them."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from blindplay.protocols.errors import InputError, unknown
from blindplay.protocols.kinds import is_builtin, place
from blindplay.protocols.numerals import NoCount, OnlyCount
from blindplay.protocols.specs import flag, format_spec, real, scalar, whole

T = TypeVar("T")

_CHECKS: dict[str, Callable[[str, Any], Any]] = {"int": whole, "float": real, "bool": flag}


def build(name: str, factory: Callable[..., T], options: Mapping[str, Any]) -> tuple[T, str]:
    """What `factory` makes of `options`, and the spec `name:key=value` that shows them and the defaults."""
    listed = inspect.signature(factory).parameters.values()
    parameters = {p.name: p for p in listed if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    for key in options:
        if key not in parameters and not any(p.kind is p.VAR_KEYWORD for p in listed):
            raise unknown(f"option of {name}", key, parameters)
    for key, parameter in parameters.items():
        if parameter.default is parameter.empty and key not in options:
            raise InputError(f"{name} needs a value for {key}, as in {name}:{key}=8")
    built_in = is_builtin(factory)  # these check their own values
    values = {key: x if built_in else _typed(key, scalar(x), parameters.get(key)) for key, x in options.items()}
    try:
        made = factory(**values)
    except (Exception, SystemExit) as error:
        if built_in:
            raise
        raise InputError(f"{name}{place(error)}: {type(error).__name__}: {error}") from None
    shown = {key: parameter.default for key, parameter in parameters.items()} | values
    return made, format_spec(name, {key: x for key, x in shown.items() if isinstance(x, int | float | str | Path)})


def _typed(key: str, value: Any, parameter: inspect.Parameter | None) -> Any:
    """`value` as the plain type that the parameter declares, so that n=1e3 is an int."""
    if parameter is not None and value is not None:
        hint = parameter.annotation
        if check := _CHECKS.get(str(getattr(hint, "__name__", hint)).removesuffix(" | None")):
            return check(key, value)
        if type(parameter.default) is int and isinstance(value, int | float) and value % 1 == 0:
            return value if isinstance(value, bool) else whole(key, value)
    if isinstance(value, NoCount | OnlyCount):
        maybe_count = value % 1 == 0 and not isinstance(getattr(parameter, "default", None), float)
        if maybe_count:
            raise InputError(f"{key} {value.objection}")
        return real(key, value)
    return value

"""What rules, games, channels and metrics have in common: some come with blindplay, and the rest are a user's."""

import importlib
import pkgutil
import traceback
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from blindplay.protocols.inspection import is_installed


def is_builtin(value: Any) -> bool:
    """Whether a class or a function is blindplay's own, and so covered by its tests."""
    return (value.__module__ or "").startswith("blindplay.")


@cache
def built_in(package: str, base: type) -> dict[str, Any]:
    """Every subclass of `base` with a `name` in the files of one of blindplay's packages, by that name."""
    folder = importlib.import_module(f"blindplay.{package}")
    modules = [importlib.import_module(f"{folder.__name__}.{m.name}") for m in pkgutil.iter_modules(folder.__path__)]
    classes = [value for module in modules for value in vars(module).values() if isinstance(value, type)]
    named = [cls for cls in classes if issubclass(cls, base) and vars(cls).get("name", cls.__name__) != cls.__name__]
    return {cls.name: cls for cls in named}  # type: ignore[attr-defined]


def forget_inherited(cls: type, base: type, methods: Sequence[str], claims: Sequence[str]) -> None:
    """If a user's class replaces one of these methods, what a built-in class claimed of them no longer holds."""

    def owner(name: str) -> type:
        return next(one for one in cls.__mro__ if name in vars(one))

    if not all(is_builtin(owner(name)) for name in methods):
        for name in claims:
            if owner(name) is not base and is_builtin(owner(name)):
                setattr(cls, name, vars(base)[name])


def defined_at(function: Any, line: int = 0) -> str:
    """Where a user's function begins, or this line of it, in the form of `place`."""
    code = getattr(function, "__code__", None)
    if code is None or is_builtin(function) or code.co_filename[0] == "<":
        return ""
    return f" ({Path(code.co_filename).name}, line {line or code.co_firstlineno})"


def place(error: BaseException) -> str:
    """The last line of the user's own code that ran, if the code was interpreted."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        module = frame.f_globals.get("__name__", "")
        if not (module.partition(".")[0] == "blindplay" or is_installed(module) or frame.f_code.co_filename[0] == "<"):
            return f" ({Path(frame.f_code.co_filename).name}, line {line})"
    return ""

"""Says why a user's code does not compile, and what to change, in words that need no knowledge of numba."""

import re
from collections.abc import Mapping, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from blindplay.protocols.inspection import assignments, code_objects, field_hints, instructions, stores
from blindplay.protocols.kinds import is_builtin

WORDS = (
    (
        r"compiled code is not known to treat a value of type Optional.* does",
        "a value is sometimes None; end each path through a function with `return` and a number, True or False",
    ),
    (r"(readonly |unaligned )?array\(\w+, \w+, \w+\)", "array"),
    (r"Literal\[(\w+)\]\([^)]*\)", r"\1"),
    (r"\b(reflected )?(list|set)\(.*\)(<iv=[^>]*>)?", r"\2"),
    (r"DictType\[.*\](<iv=[^>]*>)?", "dict"),
    (r"(Uni)?Tuple\(.*\)", "tuple"),
    (r"type\(CPUDispatcher.*\)|MakeFunction\w*(\(.*\))?", "function"),
    (r"\b(float|u?int|complex)\d+\b", r"\1"),
    (r"unicode_type", "str"),
    (r"\ba (int|array)\b", r"an \1"),
)
INNER = {"<lambda>": "a lambda", "<genexpr>": "a generator expression", "<dictcomp>": "a dict", "<setcomp>": "a set"}


def in_words(reason: str) -> str:
    for pattern, words in WORDS:
        reason = re.sub(pattern, words, reason)
    return reason


def obstacle_of(
    error: Exception, played: Sequence[FunctionType], classes: list[type], values: Mapping[str, Any]
) -> str:
    """Why numba refused, in a sentence. `values` are the fields that were set before play."""
    text, own = re.sub(r"\x1b\[[0-9;]*m", "", str(error)), [one for one in played if not is_builtin(one)]
    files = {function.__code__.co_filename for function in own}
    places = re.findall(r'(?:File "|at )(\S.*?)(?:", line | \()(\d+)', text)
    line = next((int(line) for file, line in places if _among(file, files)), 0)
    where = f" (line {line})" if line else ""
    values = {name: x for cls in classes for base in cls.__mro__[::-1] for name, x in vars(base).items()} | {**values}
    missing = r"(?:Unknown attribute|Cannot resolve setattr: \(\S+\)\.) ?'?(\w+)'?(?: of type (\w+))?"
    if found := re.search(missing, text):
        owner = found[2] or ""
        if not owner or owner.startswith(tuple(cls.__name__ for cls in classes)):
            if found[1] not in values and not any(found[1] in assignments(function) for function in played):
                return f"nothing sets self.{found[1]}{where}"
            if found[1] not in values and any(found[1] in field_hints(cls) for cls in classes):
                return f"self.{found[1]} is declared as neither a number nor an array{where}; make it one of those"
            return _undeclared(found[1], where, values)
        return f"compiled code has no `.{found[1]}` there{where}"
    if found := re.search(r"Untyped global name '(\w+)'", text):
        hint = "; copy in what it calls" if found[1] == "super" else ""
        return f"compiled code cannot use `{found[1]}`{where}{hint}"
    if found := re.search(r"self\.\w+ (cannot be assigned|is declared as).*", text):
        return in_words(found[0]) + where + "; declare it as a float, or start it at 0.0" * ("a float" in found[0])
    for function in own:
        for name, at in stores(function, "self"):
            if at == line and isinstance(values.get(name), np.ndarray):
                return _unchangeable(name, where)
        for code in code_objects(function.__code__):
            if code.co_firstlineno == line and code.co_name in INNER:
                return f"it uses {INNER[code.co_name]}{where}; write a `for` loop or a plain function instead"
            if any(x.opname == "BUILD_MAP" and x.positions and x.positions.lineno == line for x in instructions(code)):
                return f"it uses a dict{where}; use numbers or an array instead"
    return f"it uses Python that cannot be compiled{where}; plain loops over numbers and arrays can"


def _undeclared(name: str, where: str, values: Mapping[str, Any]) -> str:
    if name not in values:
        return f"self.{name} is not declared{where}; add `{name}: float` or `{name}: PerAction` to the class"
    if isinstance(value := values[name], list | tuple):
        return (
            f"self.{name} is a {type(value).__name__}{where}; make it a NumPy array or, if it changes during play, "
            f"declare it in the class, as in `{name}: PerAction`, and fill it in `start`"
        )
    if callable(value) or isinstance(value, classmethod):
        return f"self.{name} holds a function{where}; write it as an ordinary method"
    if isinstance(value, str):
        return f"self.{name} is text{where}; compare it before play, and keep the answer as True or False"
    return (
        f"self.{name} is a {type(value).__name__}{where}; keep its numbers in fields of their own, or in a NumPy array"
    )


def _unchangeable(name: str, where: str) -> str:
    return (
        f"it changes self.{name}{where}, an array that was made before play; declare it in the class, as in "
        f"`{name}: PerAction`, and fill it in `start`"
    )


def _among(file: str, files: set[str]) -> bool:
    """Numba shortens paths."""
    return any(known.endswith(file.lstrip("./")) for known in files)

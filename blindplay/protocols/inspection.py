"""What a piece of code depends on: its helpers, their helpers, and the constants that they read."""

import dis
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FunctionType, ModuleType
from typing import Any, ClassVar, get_origin, get_type_hints

from blindplay.protocols.errors import InputError

_LIBRARY_FOLDERS = tuple({sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")})
_LOADS = {
    "LOAD_GLOBAL",
    "LOAD_NAME",
    "LOAD_FROM_DICT_OR_GLOBALS",
    "LOAD_DEREF",
    "LOAD_CLASSDEREF",
    "LOAD_FROM_DICT_OR_DEREF",
}
_STORES = {"STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE"}


def is_library(value: Any, user: Any) -> bool:
    """Whether a module, class or function that `user` refers to is someone else's installed code."""
    name = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
    package = name.partition(".")[0]
    if package in ("blindplay", "__main__", (user.__module__ or "").partition(".")[0]):
        return False
    return is_installed(name)


def is_installed(module: str) -> bool:
    """Whether the module of this name came with Python or with a package."""
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    if not file or module == "__main__":
        return module in sys.modules and module.partition(".")[0] in sys.stdlib_module_names
    return file.startswith(_LIBRARY_FOLDERS) or "site-packages" in file or "dist-packages" in file


def methods(cls: type) -> dict[str, FunctionType]:
    found = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
    return {name: value for name, value in found.items() if isinstance(value, FunctionType) and name[:2] != "__"}


def helpers(cls: type) -> dict[str, FunctionType]:
    """The functions behind the static methods and the properties of a user's class."""
    found = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
    wrapped = {name: x for name, x in found.items() if isinstance(x, staticmethod | property)}
    plain = {name: x.fget if isinstance(x, property) else x.__func__ for name, x in wrapped.items()}
    functions = {name: x for name, x in plain.items() if isinstance(x, FunctionType)}
    return {name: x for name, x in functions.items() if not (x.__module__ or "").startswith("blindplay.")}


def field_hints(cls: type) -> dict[str, Any]:
    """The annotated fields of a class and its bases."""
    played = methods(cls).values()
    # A user's file is not in sys.modules, so quoted annotations are looked up in its methods' globals.
    scope = {name: value for method in played for name, value in method.__globals__.items()}
    try:
        hints = get_type_hints(cls, localns=scope, include_extras=True)
    except NameError as error:
        raise InputError(f"{cls.__name__} has an annotation that cannot be read: {error}") from None
    return {name: hint for name, hint in hints.items() if get_origin(hint) is not ClassVar}


@lru_cache(maxsize=1024)
def instructions(code: CodeType) -> list[dis.Instruction]:
    return [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]


def code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_objects(constant)


def names_in(function: FunctionType) -> list[str]:
    """The globals and attributes that it mentions."""
    return sorted({name for code in code_objects(function.__code__) for name in code.co_names})


def assignments(function: FunctionType) -> set[str]:
    """The attributes that it assigns."""
    steps = (step for code in code_objects(function.__code__) for step in dis.get_instructions(code))
    return {step.argval for step in steps if step.opname == "STORE_ATTR"}


def stores(function: FunctionType, variable: str) -> Iterator[tuple[str, int]]:
    """Each field that it assigns as in `variable.field = ...` or `variable.field[i] += ...`, with the line."""
    for code in code_objects(function.__code__):
        steps = instructions(code)
        fields = {  # by where the field's expression begins in the source, as the whole target does
            use.positions[::2]: use.argval
            for load, use in pairwise(step for step in steps if step.opname != "COPY")
            if use.positions and "LOAD" in load.opname and _variables(load)[-1] == variable and "ATTR" in use.opname
        }
        for step in steps:
            if step.opname in _STORES and step.positions and None not in (start := step.positions[::2]):
                yield from [(fields[start], start[0] or 0)] if start in fields else []


def _variables(step: dis.Instruction) -> tuple[Any, ...]:
    """From Python 3.13 on, one instruction may name two."""
    return step.argval if "FAST" in step.opname and isinstance(step.argval, tuple) else (step.argval,)


def closure(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it is not assigned yet
            found[name] = cell.cell_contents
    return found


def references(function: FunctionType) -> dict[str, Any]:
    """Its globals and closure variables, and as `module.name` what it takes from its author's own modules."""
    names = names_in(function)
    steps = (step for code in code_objects(function.__code__) for step in instructions(code))
    loaded = sorted({step.argval for step in steps if step.opname in _LOADS})  # `self.run` is not a global `run`
    found = {name: function.__globals__[name] for name in loaded if name in names and name in function.__globals__}
    found |= closure(function)
    pending, seen = list(found.items()), set()
    while pending:
        path, module = pending.pop()
        if isinstance(module, ModuleType) and module not in seen and not is_library(module, function):
            seen.add(module)
            taken = {f"{path}.{name}": vars(module)[name] for name in names if name in vars(module)}
            found |= taken
            pending += taken.items()
    return {name: getattr(value, "py_func", value) if callable(value) else value for name, value in found.items()}


def reads(function: FunctionType) -> dict[str, Any]:
    """All that it takes from outside itself: globals, built-ins, closure variables and imports.

    A chain such as `np.random.rand` is followed for as long as it leads through modules.
    """
    found: dict[str, Any] = {}
    scope = function.__builtins__ | function.__globals__  # type: ignore[attr-defined]
    free = closure(function)
    for code in code_objects(function.__code__):
        steps = instructions(code)
        for at, step in enumerate(steps):
            path = step.argval
            if step.opname == "IMPORT_NAME":
                level, names = steps[at - 2].argval, steps[at - 1].argval
                try:
                    found[f"import {path}"] = __import__(path, function.__globals__, None, names, level)
                except ImportError as error:
                    found[f"import {path}"] = error
            elif step.opname in _LOADS and path in (variables := free if "DEREF" in step.opname else scope):
                value = variables[path]
                for after in steps[at + 1 : at + 20]:
                    attribute = after.opname in ("LOAD_ATTR", "LOAD_METHOD")
                    if not (attribute and isinstance(value, ModuleType) and hasattr(value, after.argval)):
                        break
                    path, value = f"{path}.{after.argval}", getattr(value, after.argval)
                found[path + " " * (variables is free)] = value  # a nested function may use a global of that name
    return dict(sorted(found.items()))


def modules_read(function: FunctionType) -> list[str]:
    """The modules that its chains of attributes lead through."""
    return [value.__name__ for value in references(function).values() if isinstance(value, ModuleType)]


def reachable(roots: list[FunctionType]) -> list[FunctionType]:
    """The functions, and every helper that they can call, leaving out libraries."""
    found = list(dict.fromkeys(roots))
    for function in found:
        for value in references(function).values():
            for helper in _functions_in(value):
                if helper not in found and not is_library(helper, function):
                    found.append(helper)
    return found


def _functions_in(value: Any) -> list[FunctionType]:
    if isinstance(value, type) and not value.__module__.startswith("blindplay."):
        members = [getattr(member, "__func__", member) for member in vars(value).values()]
        return [member for member in members if isinstance(member, FunctionType)]
    value = inspect.unwrap(value) if callable(value) else value
    return [value] if isinstance(value, FunctionType) else []


def arguments(function: Any) -> list[str]:
    """The names of the arguments that it must be given."""
    return [name for name, one in inspect.signature(function).parameters.items() if one.default is one.empty]


def is_read(function: Any, argument: str) -> bool:
    """Whether its code does anything with this argument."""
    code = function.__code__
    steps = (step for step in instructions(code) if "FAST" in step.opname)
    return argument in code.co_cellvars or any(argument in _variables(step) for step in steps)


def reached(roots: list[Any], classes: list[type]) -> list[FunctionType]:
    """The functions with their helpers, and every method of these classes that any of them mentions."""
    tables, found = [methods(cls) | helpers(cls) for cls in classes], reachable(roots)
    for function in found:
        called = [table[name] for name in names_in(function) for table in tables if name in table]
        found += [helper for helper in reachable(called) if helper not in found]
    return found

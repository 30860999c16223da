"""Loads a user's rule, game, channel or metric from a Python file."""

import importlib
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from blindplay.protocols.errors import InputError, unknown
from blindplay.protocols.specs import parse_options, parse_spec

T = TypeVar("T")


class FileSpec(NamedTuple):
    file: str
    name: str  # of the class; empty if it was left out
    options: dict[str, Any]


def split_file_spec(spec: object) -> FileSpec | None:
    """The parts of `file.py:Name:key=value`, where the name and the options may be left out. None for anything else."""
    text = os.fspath(spec) if isinstance(spec, os.PathLike) else spec
    found = re.fullmatch(r"(.*?\.py)\s*(?::(.*))?", text.strip(), re.IGNORECASE) if isinstance(text, str) else None
    if not found:
        return None
    rest = found[2] or ""
    name, options = ("", parse_options(rest)) if "=" in rest.partition(":")[0] else parse_spec(rest)
    return FileSpec(found[1], name, options)


def load_class(file: str | os.PathLike[str], name: str, base: type[T]) -> type[T]:
    """The subclass of `base` called `name` in `file`, or the only one if `name` is empty.

    The file and the helpers beside it stay out of `sys.modules`, so they shadow nothing, are read anew each time, and
    travel to workers by value.
    """
    kind, file = base.__name__.lower(), os.fspath(file)
    own = {key: cls for key, cls in load_classes(file, kind).items() if issubclass(cls, base)}
    if name:
        if name not in own:
            raise unknown(f"{kind} in {file}", name, own)
        return own[name]
    if not own:
        raise InputError(f"{file} defines 0 {kind}s: write a subclass of blindplay.{base.__name__}")
    if (count := len(set(own.values()))) > 1:
        raise InputError(f"{file} defines {count} {kind}s: name one, as in {file}:{next(iter(own))}")
    return next(iter(own.values()))


def load_classes(file: str, kind: str) -> dict[str, type]:
    """The classes in a file, other than blindplay's own, by name. `kind` is what to call the file."""
    classes = {key: x for key, x in vars(_run_file(file, kind)).items() if isinstance(x, type)}
    return {key: cls for key, cls in classes.items() if not cls.__module__.startswith("blindplay.")}


def _run_file(file: str, kind: str) -> ModuleType:
    path = Path(file).expanduser().absolute()
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the {kind} file {file}: {error.strerror}") from None
    module = ModuleType(f"user_file_{path.stem}")
    module.__file__ = str(path)
    try:
        with _importable(module, path.parent):
            exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f"{file}, line {lines[-1]}" if lines else file
        if isinstance(error, SystemExit):
            raise InputError(
                f'{where}: it exits while it is being loaded; put that code under `if __name__ == "__main__":`'
            ) from None
        raise InputError(f"{where}: {type(error).__name__}: {error}") from None
    return module


@contextmanager
def _importable(module: ModuleType, folder: Path) -> Iterator[None]:
    before, bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.append(str(folder))
    sys.modules[module.__name__] = module
    sys.dont_write_bytecode = True  # Python would miss a second edit within the same second
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = bytecode
        sys.path.pop(len(sys.path) - 1 - sys.path[::-1].index(str(folder)))
        for name in set(sys.modules) - before:
            top = name.partition(".")[0]
            file = Path(getattr(sys.modules[name], "__file__", None) or "")
            if top != "blindplay" and (file.parent == folder or file.is_relative_to(folder / top)):
                del sys.modules[name]

"""Loads a user's rule from a Python file."""

import importlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from blindplay.protocols.errors import InputError, unknown
from blindplay.protocols.rule import Rule


def load_rule_file(file: str, name: str) -> type[Rule]:
    """The Rule called `name`, or the only one if `name` is empty.

    It and the helpers beside it stay out of `sys.modules`, so they shadow nothing, are read anew each time, and
    travel to workers by value.
    """
    path = Path(file).expanduser().absolute()
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the rule file {file}: {error.strerror}") from None
    module = ModuleType(f"rule_file_{path.stem}")
    module.__file__ = str(path)
    try:
        with _importable(module, path.parent):
            exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f"{file}, line {lines[-1]}" if lines else file
        raise InputError(f"{where}: {type(error).__name__}: {error}") from None
    classes = {key: x for key, x in vars(module).items() if isinstance(x, type) and issubclass(x, Rule)}
    own = {key: cls for key, cls in classes.items() if not cls.__module__.startswith("blindplay.")}
    if not name and len(own) != 1:
        raise InputError(f"{file} defines {len(own)} rules: name one, as in {file}:{next(iter(own), 'Mine')}")
    if name and name not in own:
        raise unknown(f"rule in {file}", name, own)
    return own[name or next(iter(own))]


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

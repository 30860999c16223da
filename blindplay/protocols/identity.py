"""The one notion of "the same code and data", which mixes, the compile cache and stored cells all go by.

It is closed. A value is followed down to plain data, to source code, and to the names and versions of libraries. What
cannot be followed is a *doubt*, and a value with a doubt is the same as nothing, not even itself a moment later.
"""

import builtins
import copyreg
import hashlib
import inspect
import sys
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from blindplay.protocols.errors import InputError
from blindplay.protocols.inspection import (
    closure,
    field_hints,
    helpers,
    is_installed,
    methods,
    modules_read,
    names_in,
    reachable,
    reads,
)
from blindplay.protocols.kinds import is_builtin
from blindplay.protocols.readers import PACKAGES, READING_NAMES, REFLECTING_NAMES, REFLECTION, is_reader
from blindplay.protocols.rule import Rule
from blindplay.protocols.source import bytecode, source

# These run before play. Whatever they read, from a file say, shows in the values that they leave.
SETUP = ("__init__", "__post_init__", "prepare", "objection")

_IMMUTABLE = 1 << 8  # the flag of a class that is written in C
_BOOKKEEPING = {
    *("__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "__static_attributes__", "_abc_impl"),
    *("__annotations__", "__annotate__", "__annotate_func__", "__annotations_cache__", "__slotnames__"),
}


class Identity(NamedTuple):
    hash: str  # of all that could be followed
    doubts: tuple[str, ...]  # what could not, in words for the user
    modules: frozenset[str]  # those of the user's that it uses

    def key(self) -> str:
        """Equal only for what is certainly the same."""
        return uuid.uuid4().hex if self.doubts else self.hash


def identify(value: Any) -> str:
    """A hash of any class, function or instance, with all the code and data that it uses, blindplay's included.

    It is the same in every process. Comments, docstrings, layout and the names of files do not count.
    """
    return examine(value).key()


def examine(value: Any, stored: bool = False) -> Identity:
    """With `stored`, blindplay's own code counts by name, so that results outlast a release that plays alike."""
    return _Walk(stored).run(value)


def members(cls: type) -> dict[str, Any]:
    """What the body of a class defines, without its prose and Python's bookkeeping."""
    skipped = _BOOKKEEPING | ({"source"} if issubclass(cls, Rule) else set())
    return {name: value for name, value in sorted(vars(cls).items()) if name not in skipped}


def _package(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _hash(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@cache
def _version(package: str) -> str | None:
    if package in sys.stdlib_module_names:
        return f"{sys.version_info[0]}.{sys.version_info[1]}"
    if isinstance(version := getattr(sys.modules.get(package), "__version__", None), str):
        return version + _unreleased(package)
    from importlib import metadata

    versions = " ".join(sorted(map(metadata.version, metadata.packages_distributions().get(package, ()))))
    return versions + _unreleased(package) or None


def _unreleased(package: str) -> str:
    """A hash of its files if pip took it from a folder or from git, where code changes under one version."""
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    site = Path(file).parents[1] if file.endswith("__init__.py") else Path(file).parent
    records = [path.with_name("RECORD") for path in sorted(site.glob("*.dist-info/direct_url.json")) if file]
    lines = [line for path in records if path.exists() for line in path.read_text("utf-8").splitlines()]
    own = sorted(line for line in lines if line.startswith((f"{package}/", f"{package}.")) and ".pyc," not in line)
    return _hash(*own) if own else ""


def _public_name(value: Any) -> tuple[str, str] | None:
    """The module and the name under which this very object can be imported."""
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    homes = ("numpy", "scipy.special") if isinstance(value, np.ufunc) else (getattr(value, "__module__", None),)
    for home in homes:
        if isinstance(name, str) and isinstance(home, str) and home in sys.modules:
            found = sys.modules[home]
            for part in name.split("."):
                found = getattr(found, part, None)  # type: ignore[assignment]
            if found is value or (isinstance(value, type) and value.__flags__ & _IMMUTABLE):
                return home, name
    return None


class _Walk:
    """Data is hashed where it is met. Functions and classes, which refer to each other, are numbered and wait."""

    def __init__(self, stored: bool) -> None:
        self.stored = stored
        self.homes: set[str] = set()  # packages that hold the user's code, even if they are installed
        self.known: dict[int, tuple[str, Any]] = {}  # keeps each object alive, so that its id stays its own
        self.waiting: deque[Any] = deque()
        self.setup: list[Any] = []
        self.doubts: list[str] = []
        self.modules: set[str] = set()
        self.numbered, self.place = 0, ""

    def run(self, value: Any) -> Identity:
        roots = value if type(value) in (list, tuple) else [value]
        self.homes = {_package(root.__module__) for root in roots if isinstance(root, FunctionType | type)}
        self.homes -= sys.stdlib_module_names
        played = self.follow(value)
        doubts = tuple(dict.fromkeys(self.doubts))
        while self.setup:  # last, so that a helper which is also used in play has had its doubts counted
            played = _hash(played, self.follow(self.setup.pop(0)))
        return Identity(played, doubts, frozenset(self.modules))

    def follow(self, value: Any) -> str:
        try:
            parts = [self.of(value)]
            while self.waiting:
                code = self.waiting.popleft()
                self.place = f" in `{code.__qualname__}`"
                parts.append(self.of_class(code) if isinstance(code, type) else self.of_function(code))
        except RecursionError:
            return self.doubt("data that is nested too deeply")
        return _hash(*parts)

    def doubt(self, what: str) -> str:
        self.doubts.append(what + self.place)
        return what

    def all(self, *values: Any) -> str:
        return _hash(*map(self.of, values))

    def of(self, value: Any) -> str:
        kind = type(value)
        if value is None or kind in (bool, float, complex, str, bytes):
            return repr(value)
        if kind is int:
            return hex(value)
        if id(value) not in self.known:
            self.known[id(value)] = f"#{len(self.known)}", value  # what data that contains itself finds
            self.known[id(value)] = self.of_new(value), value
        return self.known[id(value)][0]

    def of_new(self, value: Any) -> str:
        kind = type(value)
        if kind in (tuple, list):
            return self.all(kind.__name__, *value)
        if kind in (dict, MappingProxyType):
            return self.all("dict", *value.keys(), *value.values())
        if kind in (set, frozenset):  # a loop meets numbers in a fixed order, and anything else in any
            items = [self.of(item) for item in value]
            return _hash(kind.__name__, *(items if all(isinstance(x, int | float) for x in value) else sorted(items)))
        if kind is np.ndarray or kind is np.memmap:
            plain = not value.dtype.hasobject
            data = hashlib.sha256(value.tobytes()).hexdigest() if plain else value.tolist()
            return self.all("array", repr(value.dtype), value.shape, np.isfortran(value), data)
        if isinstance(value, ModuleType):
            return self.of_module(value)
        if isinstance(value, type) and any(map(is_builtin, value.__mro__)):
            self.homes.add(_package(value.__module__))
        if callable(value) and (name := _public_name(value)) and (library := self.library(name[0])):
            return _hash(library, *name)
        if isinstance(value, FunctionType | type):
            self.waiting.append(value)
            self.uses(value.__module__)
            self.numbered += 1
            return f"code {self.numbered}"
        try:
            return _hash(self.of(kind), *map(self.of, self.contents(value)))
        except RecursionError:
            raise
        except Exception:  # it holds something that Python cannot see, as a generator or an open file does
            return self.doubt(f"a value of the type {kind.__name__}")

    def library(self, module: str) -> str | None:
        """What stands for the code of this module, unless it has to be read."""
        package = _package(module)
        if package == "blindplay":
            return package if self.stored else None
        if package in self.homes or not is_installed(module):
            return None
        return _version(package) or self.doubt(f"the library {package}, which has no version,")

    def uses(self, module: str | None) -> None:
        if module and _package(module) != "blindplay" and (_package(module) in self.homes or not is_installed(module)):
            self.modules.add(module)

    def of_module(self, module: ModuleType) -> str:
        if sys.modules.get(module.__name__) is module and (library := self.library(module.__name__)):
            return _hash(library, module.__name__)
        self.uses(module.__name__)
        return self.of({name: value for name, value in sorted(vars(module).items()) if name[:2] != "__"})

    def contents(self, value: Any) -> Iterator[Any]:
        """All that an instance holds."""
        kind = type(value)
        if kind in (staticmethod, classmethod, MethodType):
            yield from (value.__func__, getattr(value, "__self__", None))
        elif kind is property:
            yield from (value.fget, value.fset, value.fdel)
        elif kind is cached_property:
            yield value.func
        elif kind is TypeVar:
            yield value.__name__
        elif kind is np.vectorize:  # the rest is prose and a cache
            yield from (value.pyfunc, value.otypes, value.excluded, value.signature, value.cache)
        elif _package(kind.__module__) == "numba" and hasattr(value, "py_func"):
            signatures = () if getattr(value, "_can_compile", True) else value.nopython_signatures
            yield from (value.py_func, value.targetoptions, str(value.locals), str(signatures))
        elif kind.__name__ == "_lru_cache_wrapper":
            yield value.__wrapped__
        else:
            foreign = [base for base in kind.__mro__ if not is_builtin(base) and self.library(base.__module__)]
            if kind not in foreign:  # whatever its own __getstate__ would leave out
                state: Any = object.__getstate__(value)
                for fields in state if isinstance(state, tuple) else (state,):
                    yield {name: x for name, x in sorted((fields or {}).items()) if not _is_memo(kind, name)}
            if kind in foreign or _has_hidden_state(kind, foreign):
                yield from self.pickled(value)

    def pickled(self, value: Any) -> Iterator[Any]:
        """What a copy would be built from."""
        if type(value) is object:
            self.numbered += 1
            yield self.numbered  # two such markers differ only in not being each other
        reducer = copyreg.dispatch_table.get(type(value))  # type: ignore[attr-defined]
        recipe: Any = reducer(value) if reducer else value.__reduce_ex__(4)
        if not isinstance(recipe, str):
            yield from (list(part or ()) if at in (3, 4) else part for at, part in enumerate(recipe))
        elif hasattr(value, "__value__"):  # a type alias
            yield value.__value__
        else:  # the one object of that name
            home = getattr(value, "__module__", None) or type(value).__module__
            if getattr(sys.modules[home], recipe) is not value or not self.library(home):
                raise TypeError
            yield from (sys.modules[home], recipe)

    def of_class(self, cls: type) -> str:
        found = members(cls)
        if any(map(is_builtin, cls.__mro__)):
            setup = {name: found.pop(name) for name in SETUP if name in found}
            self.setup += [] if is_builtin(cls) else [setup]
        hints = inspect.get_annotations(cls)
        if any(isinstance(hint, str) for hint in hints.values()):  # a quoted shape may read a constant
            with suppress(InputError):  # then nothing else can read it either
                hints = hints | field_hints(cls)
        return self.all(cls.__name__, type(cls), cls.__bases__, hints, found)

    def of_function(self, function: FunctionType) -> str:
        code, scope = function.__code__, function.__globals__
        if _package(scope.get("__name__")) == "blindplay":  # this way is quicker, and its code plays no tricks
            text, used = bytecode(code), {name: scope[name] for name in names_in(function) if name in scope}
            used |= {f"{name} ": value for name, value in closure(function).items()}
        else:
            text, used = source(code), reads(function)
            for module in modules_read(function):
                self.uses(module)
            outside = [name for name, value in used.items() if _is_outside(value)]
            for name in outside or sorted((READING_NAMES | REFLECTING_NAMES).intersection(names_in(function))):
                self.doubt(f"what `{name}` gives")
                used.pop(name, None)
        return self.all(text, function.__defaults__, function.__kwdefaults__, vars(function), used)


def _has_hidden_state(cls: type, foreign: list[type]) -> bool:
    """Whether its instances hold more than their fields, as those of a subclass of list do."""
    written_in_c = any(base.__flags__ & _IMMUTABLE for base in cls.__mro__[:-1] if base.__module__ != "typing")
    return written_in_c or any(base.__module__ not in ("abc", "typing", "builtins") for base in foreign)


def _is_memo(cls: type, name: str) -> bool:
    """Whether blindplay works this field out when it is first asked for, and the user's code does not play by it."""
    field = getattr(cls, name, None)
    if not (isinstance(field, cached_property) and is_builtin(field.func)):
        return False
    own = [code for key, code in (methods(cls) | helpers(cls)).items() if key not in SETUP and not is_builtin(code)]
    return not any(name in names_in(code) for code in reachable(own) if not is_builtin(code))


def _is_outside(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return _package(value.__name__) in PACKAGES or value in (sys, builtins)
    if callable(value) and (name := _public_name(value)) and is_installed(name[0]):
        return is_reader(name[1]) or name[1] in REFLECTION or _package(name[0]) in PACKAGES
    return value is sys.modules or isinstance(value, ImportError)

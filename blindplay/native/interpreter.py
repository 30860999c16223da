"""Runs a Layout as ordinary Python, for users' code that cannot be compiled."""

import copy
import ctypes
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import Any, get_origin

import numpy as np

from blindplay.native.layout import Layout, Rows
from blindplay.native.settings import specialised
from blindplay.protocols.inspection import methods

_classes: dict[str, Any] = {}


def interpret(layout: Layout, row: Rows) -> Any:
    """The engine's objects keep their fields in `row`, as compiled code does. A guest is an instance of its class."""
    if layout.guest:
        return _guest_maker(layout)()
    instance = _class(layout).from_buffer(row)
    renewals: list[Callable[[], None]] = []
    for name, field in layout.fields.items():
        part = layout.parts.get(name)
        if part and field.kind == "parts":
            value: Any = [interpret(part, one) for one in layout.view(row, name)]
        elif part:
            value = interpret(part, layout.view(row, name))
            renewals += [partial(value._wipe, value)] if part.guest else value._renewals
        elif field.kind == "value":
            value = layout.given[name]
        elif field.kind == "state":
            continue
        else:  # a memoryview yields Python's numbers, and not NumPy's
            value = memoryview(layout.given[name] if field.kind == "table" else layout.view(row, name))  # type: ignore[arg-type]
        setattr(instance, name, value)
    instance._row, instance._renewals = row, renewals
    return instance


def _class(layout: Layout) -> Any:
    """A row starts with its numbers, which lie as they would in a C structure."""
    if layout.key not in _classes:
        members: dict[str, Any] = {name: specialised(x, layout.settings) for name, x in methods(layout.cls).items()}
        numbers = [(name, field.dtype) for name, field in layout.fields.items() if field.kind == "state"]
        members["_fields_"] = [(name, np.ctypeslib.as_ctypes_type(dtype)) for name, dtype in numbers]
        members |= {"_wipe": staticmethod(_wipe_row), "_sealed": cached_property(Sealed)}
        _classes[layout.key] = type(layout.cls.__name__, (ctypes.Structure,), members)
    return _classes[layout.key]


def _wipe_row(instance: Any) -> None:
    instance._row[:] = 0
    for renew in instance._renewals:
        renew()


class Sealed:
    """An object of the engine as a guest sees it: with NumPy's arrays, and with no way to change it."""

    def __init__(self, target: Any) -> None:
        arrays = {name: np.asarray(x.toreadonly()) for name, x in vars(target).items() if isinstance(x, memoryview)}
        vars(self).update(arrays, _target=target)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._target, name)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"`{name}` can be read, but not assigned")


@lru_cache(maxsize=16)
def _guest_maker(layout: Layout) -> Callable[[], Any]:
    changeable = {name: x for name, x in layout.given.items() if not isinstance(x, int | float | str)}
    fresh: dict[str, Callable[[], Any]] = {}
    for name, hint in layout.hints.items():
        field, kind = layout.fields.get(name), get_origin(hint) or hint
        if field and field.kind == "array":
            fresh[name] = partial(np.zeros, layout.shape(name), field.dtype)
        elif name not in layout.given and kind in (int, float, bool, str, list, dict, set):
            fresh[name] = kind

    def renew(instance: Any) -> None:
        vars(instance).clear()
        vars(instance).update(layout.given, **copy.deepcopy(changeable), _wipe=renew)
        vars(instance).update({name: new() for name, new in fresh.items()})

    def make() -> Any:
        renew(instance := cls.__new__(cls))
        return instance

    cls: Any = layout.cls
    if watched := {name for name in layout.fields if f"{name}_assigned" in layout.fields}:

        def assign(instance: Any, name: str, value: Any) -> None:
            vars(instance).update({name: value} | ({f"{name}_assigned": True} if name in watched else {}))

        cls = type(cls.__name__, (cls,), {"__setattr__": assign})
    return make


class Callback:
    """A function as a kernel that compiled code can `call`. That returns 1 if it raised, which is kept as `error`."""

    def __init__(self, function: Callable[[], None]) -> None:
        self.error: BaseException | None = None

        def kernel(result: Any) -> int:  # numba's convention: the result goes to a pointer, and a status is returned
            try:
                function()
            except BaseException as error:
                self.error, result[0] = error, 1
            return 0

        self._kernel = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.POINTER(ctypes.c_int64))(kernel)
        self.address = ctypes.cast(self._kernel, ctypes.c_void_p).value

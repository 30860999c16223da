"""Compiles the `run` method of a Layout, with all that it calls, into a kernel that is cached on disk."""

import gc
import hashlib
import inspect
import warnings
from collections.abc import Callable, Mapping
from functools import cache
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload_attribute, overload_method, register_model

from blindplay.native import intrinsics
from blindplay.native.cache import KernelCache
from blindplay.native.faithful import Faithful
from blindplay.native.fragments import Whole
from blindplay.native.layout import Layout, Rows
from blindplay.native.lean import Lean
from blindplay.native.settings import Settings, specialised
from blindplay.native.views import View, ViewModel
from blindplay.protocols import streams
from blindplay.protocols.identity import identify
from blindplay.protocols.inspection import helpers, is_library, methods, names_in

_views: dict[str, View] = {}
_helpers: dict[str, Any] = {}
_kernels: dict[str, Any] = {}


def _options(checked: bool, faithful: bool, users: bool) -> dict[str, Any]:
    """Only `users` code, and what it calls, can make arrays, and so needs its references counted."""
    checks = {"boundscheck": checked, "error_model": "python" if checked else "numpy", "_nrt": users}
    # `inline="always"` would drop the bounds checks; `forceinline` keeps them.
    return checks | {"forceinline": True, "no_cfunc_wrapper": True, "pipeline_class": Faithful if faithful else Lean}


def _is_users(function: FunctionType) -> bool:
    """Built-in code is written for numba and tested compiled. A user's must mean what it does in Python."""
    return function.__globals__.get("__name__", "").partition(".")[0] != "blindplay"


def _rebound(function: FunctionType, constants: Mapping[str, Any], key: str, faithful: bool = False) -> FunctionType:
    """A copy whose helpers are compiled. Its name carries `key`, since cached kernels share one symbol table."""
    names = names_in(function)
    scope = {name: function.__globals__[name] for name in names if name in function.__globals__} | dict(constants)
    scope = {name: _compiled(value, function, faithful) for name, value in scope.items()} | {"__name__": "blindplay"}
    cells = tuple(CellType(_compiled(cell.cell_contents, function, faithful)) for cell in function.__closure__ or ())
    copy = FunctionType(function.__code__, scope, function.__name__, function.__defaults__, cells)
    copy.__qualname__ = f"{function.__name__}_{key}"
    return copy


def _compiled(value: Any, user: FunctionType, faithful: bool, path: tuple[ModuleType, ...] = ()) -> Any:
    """What a global of `user` becomes in compiled code."""
    if value is streams.Rng:
        return _rng()
    if isinstance(value, ModuleType) and not is_library(value, user) and value not in path:
        twin = ModuleType(value.__name__)
        for name in set(names_in(user)) & set(vars(value)):
            setattr(twin, name, _compiled(vars(value)[name], user, faithful, (*path, value)))
        return twin
    value = getattr(value, "py_func", value) if callable(value) else value  # the user's own njit has no bounds checks
    if not isinstance(value, FunctionType) or is_library(value, user):
        return value
    if value in intrinsics.INTRINSICS:
        return intrinsics.INTRINSICS[value]
    faithful = faithful or _is_users(value)
    key = identify(value)[:20] + "f" * faithful
    if key not in _helpers:
        _helpers[key] = value  # a helper that calls itself finds the plain function, and so stays interpreted
        jit = numba.njit(no_cpython_wrapper=True, **_options(True, faithful, faithful))
        _helpers[key] = jit(_rebound(value, {}, key, faithful))
    return _helpers[key]


@cache
def _rng() -> Any:
    return intrinsics.rng_constructor(_view(Layout(streams.Rng, {}), fixed=False))


def _view(layout: Layout, fixed: bool) -> View:
    key = _key(layout, fixed)
    if key not in _views:
        kind: Any = type("View", (View,), {})  # numba looks up methods by the class of a type
        register_model(kind)(ViewModel)
        parts = {name: _view(part, fixed) for name, part in layout.parts.items()}
        _views[key] = kind(f"{layout.cls.__name__}_{key}", layout.fields, parts, bool(layout.guest), sealed=False)
        _views[key].columns = bool(layout.columns)
        _views[key].fixed = layout.sizes() if fixed else layout.constant_sizes
        # A user's method may return an array, even where nothing is wanted of it.
        users = any(_is_users(x) for one in (layout, *layout.parts.values()) for x in methods(one.cls).values())
        for name, method in methods(layout.cls).items():
            faithful = bool(layout.guest) and _is_users(method)
            options = _options(bool(layout.guest), faithful, users)
            options |= {"forceinline": not hasattr(method, "seldom")}
            register = overload_method(kind, name, strict=False, jit_options=options)
            register(_chooser(method, layout.settings, key, faithful))
        for name, helper in helpers(layout.cls).items():
            if isinstance(inspect.getattr_static(layout.cls, name), property):
                register = overload_attribute(kind, name, strict=False, jit_options=_options(True, True, True))
                register(_chooser(helper, None, key, True))
            else:
                register = overload_method(kind, name, strict=False, jit_options=_options(True, False, True))
                register(_chooser(_without_self(helper), None, key + name, False))
    return _views[key]


def _without_self(helper: FunctionType) -> Any:
    def static(self: Any, *values: Any) -> Any:
        return helper(*values)

    static.__module__ = helper.__module__  # so that the helper does not count as a library's
    return static


def _chooser(method: FunctionType, settings: Settings | None, key: str, faithful: bool) -> Callable[..., FunctionType]:
    def choose(*args: Any, **keywords: Any) -> FunctionType:
        return _rebound(specialised(method, settings), {}, key, faithful)

    choose.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    return choose


def _key(layout: Layout, fixed: bool) -> str:
    if not fixed:
        return layout.key
    text = repr((layout.key, layout.sizes(), [_key(part, fixed) for part in layout.parts.values()]))
    return hashlib.sha256(text.encode()).hexdigest()[:20]


FIRST: Any = None  # both are set in each copy of `_entry`
SECOND: Any = None


def _entry(row: int, table: int, other_row: int, other_table: int, argument: int) -> int:
    return FIRST(row, table).run(SECOND(other_row, other_table), argument)


class Kernel:
    """`first.run(second, argument)`, compiled. With `fixed`, it is faster but serves these sizes only.

    One that calls back into Python must keep the GIL: letting go and taking it back each round starves other threads.
    """

    def __init__(self, first: Layout, second: Layout, fixed: bool = False, keeps_gil: bool = False) -> None:
        self.first, self.second = first, second
        key = _key(first, fixed) + _key(second, fixed) + "gil" * keeps_gil
        with global_compiler_lock:  # threads share the types and the kernels
            if key not in _kernels:
                openers = {
                    name: intrinsics.opener(_view(layout, fixed), layout.table.nbytes)
                    for name, layout in (("FIRST", first), ("SECOND", second))
                }
                entry = _rebound(_entry, openers, key)  # type: ignore[arg-type]
                _kernels[key] = _compile(entry, keeps_gil)
        self._dispatcher = _kernels[key]

    def bind(self, row: Rows, other_row: Rows) -> Callable[[int], int]:
        addresses = [array.ctypes.data for array in (row, self.first.table, other_row, self.second.table)]

        def run(argument: int, _keep: Any = (self, row, other_row)) -> int:
            return self._dispatcher(*addresses, argument)

        return run

    @property
    def address(self) -> int:
        (compiled,) = self._dispatcher.overloads.values()
        return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def _compile(entry: FunctionType, keeps_gil: bool) -> Any:
    # NUMBA_BOUNDSCHECK=0 would let a rule read its neighbour's state.
    setting, numba.config.BOUNDSCHECK = numba.config.BOUNDSCHECK, None
    collecting = gc.isenabled()
    gc.disable()  # the collector would take a sixth of the time, and find little
    try:
        with warnings.catch_warnings(action="ignore", category=numba.NumbaWarning):
            dispatcher = numba.njit(nogil=not keeps_gil, no_cfunc_wrapper=True, pipeline_class=Whole)(entry)
            dispatcher._cache = KernelCache(entry.__qualname__)
            dispatcher.compile(numba.int64(*intrinsics.KERNEL_ARGUMENTS))
            dispatcher.disable_compile()
            return dispatcher
    finally:
        numba.config.BOUNDSCHECK = setting
        if collecting:
            gc.enable()

"""Reads a user's typed function step by step, and lets it compile only if each step is `allowed`.

Each operation is also tried in Python on sample values, and must give there the kind of result that numba expects.
"""

import math
import operator
import warnings
from collections import defaultdict
from itertools import product
from typing import Any

import numpy as np
from numba import types
from numba.core import ir
from numba.core.inline_closurecall import length_of_iterator
from numba.np.numpy_support import as_dtype
from numba.np.unsafe.ndarray import empty_inferred

from blindplay.native.allowed import (
    ATTRIBUTES,
    FILLERS,
    FUNCTIONS,
    KEYWORDS,
    METHODS,
    NUMBERS,
    PLUMBING,
    SELECTORS,
    SHIFTS,
    is_known,
    kind,
    kind_of_value,
    samples_of,
)
from blindplay.native.intrinsics import INTRINSICS
from blindplay.native.unbound import require_bound
from blindplay.native.views import Span, View
from blindplay.protocols.errors import Uncompilable


class Audit:
    """Raises Uncompilable at the first step of a typed function that is not known to mean what it does in Python."""

    def __init__(self, function: ir.FunctionIR, typemap: Any) -> None:
        self.typemap = typemap
        self.steps = [step for block in function.blocks.values() for step in block.body]
        self.definitions: dict[str, list[Any]] = defaultdict(list)
        for step in self.steps:
            if isinstance(step, ir.Assign):
                self.definitions[step.target.name].append(step.value)
        # Numba gives a variable one type. These are the ones that in Python may hold a narrower one.
        self.maybe_bool: set[str] = set()
        self.maybe_int: set[str] = set()
        while sum([self._trace(step) for step in self.steps if isinstance(step, ir.Assign)]):
            pass

    def run(self) -> None:
        for step in self.steps:
            self.step = step
            self._statement(step)

    def refuse(self, reason: str) -> None:
        raise Uncompilable(f"{reason} (line {self.step.loc.line})")

    def type(self, variable: ir.Var) -> Any:
        return self.typemap[variable.name]

    def kind(self, variable: ir.Var) -> Any:
        return kind(self.type(variable))

    def source(self, variable: ir.Var) -> Any:
        """The one expression that gives a variable its value, if there is only one."""
        found = self.definitions[variable.name]
        return None if len(found) != 1 else self.source(found[0]) if isinstance(found[0], ir.Var) else found[0]

    def constant(self, variable: ir.Var) -> Any:
        """The function or module that a name such as `np.exp` stands for."""
        source = self.source(variable)
        if getattr(source, "op", None) == "getattr" and isinstance(self.type(source.value), types.Module):
            return getattr(self.type(source.value).pymod, source.attr)
        return source.value if isinstance(source, ir.Global | ir.FreeVar) else None

    def puts_back(self, step: Any) -> bool:
        """Whether this ends `self.array *= x`, by assigning the field the very array that it holds."""
        if not (isinstance(step, ir.SetAttr) and isinstance(self.type(step.value), types.Array)):
            return False
        change = self.source(step.value)
        field: Any = self.source(change.lhs) if getattr(change, "op", None) == "inplace_binop" else None
        return getattr(field, "op", None) == "getattr" and (field.value, field.attr) == (step.target, step.attr)

    def _trace(self, step: ir.Assign) -> bool:
        name, value, held = step.target.name, step.value, self.kind(step.target)
        before = len(self.maybe_bool) + len(self.maybe_int)
        copies, op = isinstance(value, ir.Var), getattr(value, "op", None)
        if copies and held in ("i", "f") and (self.kind(value) == "b" or value.name in self.maybe_bool):
            self.maybe_bool.add(name)
        if held == "f":
            if op == "call" and self.constant(value.func) in (abs, min, max):
                whole = any(map(self._may_be_whole, value.args))
            elif op in ("binop", "inplace_binop", "unary") and value.fn not in (operator.truediv, operator.itruediv):
                whole = all(map(self._may_be_whole, value.list_vars()))
            else:
                whole = copies and self._may_be_whole(value)
            self.maybe_int |= {name} if whole else set()
        return len(self.maybe_bool) + len(self.maybe_int) > before

    def _may_be_whole(self, variable: ir.Var) -> bool:
        return self.kind(variable) in ("b", "i") or variable.name in self.maybe_int

    def _statement(self, step: Any) -> None:
        value: Any = getattr(step, "value", None)
        op = getattr(value, "op", None) if isinstance(step, ir.Assign) else None
        tests = (op == "call" and self.constant(value.func) in (bool, int, float, require_bound)) or (
            op == "unary" and value.fn is operator.not_
        )
        copies = isinstance(step, ir.Assign) and isinstance(value, ir.Var)
        mixed = {variable.name for variable in step.list_vars()} & self.maybe_bool
        if mixed and not (tests or copies or isinstance(step, ir.Branch | ir.Del)):
            self.refuse("a variable holds now True or False, and now a number; convert it with int()")
        if isinstance(step, ir.Assign):
            if not is_known(target := self.type(step.target)):
                self.refuse(f"compiled code is not known to treat a value of type {target} as Python does")
            if copies or op == "cast":
                self._conversion(self.type(value if copies else value.value), target, copies)
            elif op:
                self._expression(value, target)
        elif isinstance(step, ir.SetItem | ir.StaticSetItem):
            if isinstance(self.type(step.target), Span):
                self.refuse("it changes an array that is not its own")
            self._index(step.target, step.index if isinstance(step, ir.SetItem) else step.index_var)
            self._store(self.type(step.target), step.value)
        elif isinstance(step, ir.SetAttr):
            view = self.type(step.target)
            if not isinstance(view, View):
                self.refuse(f"it assigns `.{step.attr}`")
            if self.kind(value) == "b" and kind(view.field_type(step.attr)) != "b":
                self.refuse(f"self.{step.attr} is declared as a number, but is assigned True or False; use int()")
        elif not isinstance(step, ir.Branch | ir.Jump | ir.Return | ir.Del | ir.PopBlock | ir.StaticRaise):
            self.refuse("it uses a statement that compiled code is not known to treat as Python does")

    def _conversion(self, given: Any, held: Any, traced: bool) -> None:
        pair = kind(given), kind(held)
        if pair[0] != pair[1] and pair != ("i", "f") and not (traced and pair[0] == "b"):
            self.refuse(f"one value is now a {types.unliteral(given)}, and now a {held}")

    def _expression(self, expr: Any, result: Any) -> None:
        if expr.op in ("binop", "inplace_binop"):
            self._operator(expr, result)
        elif expr.op == "unary":
            self._compare(expr.fn, [expr.value], {}, result)
        elif expr.op == "call":
            self._call(expr, result)
        elif expr.op in ("getitem", "static_getitem"):
            if expr.op == "getitem" or not isinstance(self.type(expr.value), types.BaseTuple):
                self._index(expr.value, expr.index if expr.op == "getitem" else expr.index_var)
        elif expr.op == "getattr":
            owner = self.type(expr.value)
            methods = " ".join(names for cls, names in METHODS.items() if isinstance(owner, cls)).split()
            if not (isinstance(owner, View | types.Module | types.BaseTuple) or expr.attr in (*methods, *ATTRIBUTES)):
                self.refuse(f"compiled code is not known to treat `.{expr.attr}` as Python does")
        elif expr.op == "build_list":
            for item in expr.items:
                self._store(result, item)
        elif expr.op not in PLUMBING:
            self.refuse("it uses an expression that compiled code is not known to treat as Python does")

    def _operator(self, expr: Any, result: Any) -> None:
        function, operands = expr.fn if expr.op == "binop" else expr.immutable_fn, [expr.lhs, expr.rhs]
        left, right = map(self.type, operands)
        if isinstance(left, types.BaseTuple) and function is operator.add:
            return
        if function in (operator.is_, operator.is_not) and types.none not in (left, right):
            self.refuse("it compares numbers with `is`")
        if isinstance(result, types.List) and function is not operator.mul:
            self.refuse("it joins lists")
        if function is operator.pow and kind(getattr(result, "dtype", result)) == "i":
            negated = getattr(self.source(expr.rhs), "_kws", {}).get("fn") is operator.neg
            literal = getattr(right, "literal_value", None)
            if expr.op == "inplace_binop" and isinstance(result, types.Array):
                self.refuse("compiled code rounds `**=` of an array of whole numbers")
            if negated or (literal or 0) < 0 or (literal is None and isinstance(result, types.Array)):
                self.refuse("a whole number to a negative power is a fraction; write the base as a float, as in 2.0")
        if isinstance(result, types.Array) and (function in SHIFTS or result.dtype == types.int32):
            self.refuse("it shifts an array, or computes with arrays of 32-bit counts alone, which could overflow")
        if isinstance(result, types.Array) and function is operator.floordiv and result.dtype == types.float64:
            self.refuse("compiled code rounds `//` of an array of floats otherwise than NumPy")
        self._compare(expr.fn, operands, {}, result)

    def _index(self, container: ir.Var, index: ir.Var) -> None:
        base, key = self.type(container), self.type(index)
        parts = list(key) if isinstance(key, types.BaseTuple) else [key]
        if isinstance(base, types.Array):
            basic = all(isinstance(part, types.Integer | types.SliceType) for part in parts)
            known = basic or (base.ndim == 1 and kind(key) in (("array", "b", 1), ("array", "i", 1)))
        else:
            indexable = isinstance(base, types.UniTuple | types.List | Span)
            known = indexable and all(isinstance(part, types.Integer) for part in parts)
        if not known:
            self.refuse(f"compiled code is not known to index with a {types.unliteral(key)} as Python does")

    def _store(self, container: Any, value: ir.Var) -> None:
        if isinstance(container, types.List):
            if self.kind(value) != kind(container.dtype) or value.name in self.maybe_int:
                self.refuse("a list holds numbers of several types")
        elif self.kind(value) not in ("b", "i", "f"):  # a single number is checked as it is stored
            self._fits(self.type(value), container)

    def _fits(self, given: Any, array: Any) -> None:
        element = types.unliteral(getattr(given, "dtype", given))
        if element not in NUMBERS or not np.can_cast(as_dtype(element), as_dtype(array.dtype)):
            self.refuse(f"it puts {element} values into an array of {array.dtype}")

    def _call(self, expr: Any, result: Any) -> None:
        callee, function, arguments = self.type(expr.func), self.constant(expr.func), list(expr.args)
        keywords, owner = dict(expr.kws), getattr(callee, "this", None)
        kinds = [self.kind(argument) for argument in [*arguments, *keywords.values()]]
        if isinstance(owner, View):
            method = getattr(self.source(expr.func), "_kws", {}).get("attr")
            if owner.label.startswith("Rng_") and not set(kinds) <= ({"i", "f"} if method == "uniform" else {"i"}):
                self.refuse(f"it passes rng.{method} something that is not a number of the kind that it takes")
            return
        if isinstance(callee, types.Dispatcher | types.ExceptionClass):
            return
        if any(function is one for one in (require_bound, empty_inferred, length_of_iterator)):
            return
        if any(function is one for one in INTRINSICS.values()) and set(kinds) == {"i"}:
            return
        if isinstance(owner, types.Array | types.List) and (source := self.source(expr.func)):
            name, function = source.attr, getattr(np.ndarray if isinstance(owner, types.Array) else list, source.attr)
            if name == "append":
                return self._store(owner, arguments[0])
            if name in ("fill", "astype"):
                self._fits(*((self.type(arguments[0]), owner) if name == "fill" and arguments else (owner, result)))
            arguments.insert(0, source.value)
        else:
            name = getattr(function, "__name__", "a function in a variable")
            if not (callable(function) and function in FUNCTIONS):
                self.refuse(f"compiled code is not known to treat `{name}` as Python does")
        if expr.vararg or not set(keywords) <= set(KEYWORDS) or not self._plain(function, arguments, keywords, result):
            self.refuse(f"compiled code is not known to treat `{name}` with these arguments as Python does")
        if function in (min, max) and len(arguments) > 1:
            return  # of an int and a float, Python's result is either, as `maybe_int` notes
        self._compare(function, arguments, keywords, result)

    def _plain(self, function: Any, arguments: list[ir.Var], keywords: dict[str, ir.Var], result: Any) -> bool:
        """Whether a listed function is called in one of the ways in which numba matches it."""
        kinds, element = [self.kind(argument) for argument in arguments], getattr(result, "dtype", result)
        if isinstance(result, types.Array) and element == types.int32:
            return function in SELECTORS or function is np.ndarray.copy
        if function is np.power and kind(element) != "f":
            return False
        if isinstance(function, np.ufunc):
            return len(kinds) == function.nin and not keywords  # any more is `out`
        if function in (min, max) and len(kinds) > 1:
            return set(kinds) == {"b"} or set(kinds) <= {"i", "f"}
        if function in FILLERS and kind(element) != "f":
            return all(kind(getattr(self.type(x), "dtype", self.type(x))) != "f" for x in arguments[:2])
        if function is np.argsort:  # other sorts order ties in their own ways
            return "kind" in keywords and samples_of(self.type(keywords["kind"])) == ["mergesort"]
        if function is np.clip:
            return len(kinds) == 3 and set(kinds[1:]) <= {"i", "f"}
        if function is sum:  # Python's whole numbers do not overflow
            return len(kinds) == 1 and (kind(result) == "f" or isinstance(self.type(arguments[0]), types.Array))
        special = {round: [["f"]], np.arange: [["i"], ["i"] * 2, ["i"] * 3], math.log: [["i"], ["f"], ["b"]]}
        return kinds in special[function] if function in special else True

    def _compare(self, function: Any, arguments: list[ir.Var], keywords: dict[str, ir.Var], result: Any) -> None:
        """Try it in Python."""
        choices = [samples_of(self.type(argument)) for argument in [*arguments, *keywords.values()]]
        if isinstance(result, types.Array):  # an int that stands in a float's place would decide the dtype
            for samples, argument in zip(choices, arguments, strict=False):
                samples += [1] * (argument.name in self.maybe_int)
        for values in product(*choices):
            try:
                with warnings.catch_warnings(action="ignore"):
                    named = dict(zip(keywords, values[len(arguments) :], strict=True))
                    found = kind_of_value(function(*values[: len(arguments)], **named))
            except Exception:
                found = "an error"
            if found != kind(result):
                given = " and ".join(str(types.unliteral(self.type(argument))) for argument in arguments)
                hint = "; convert True or False with int()" * any(self.kind(x) == "b" for x in arguments)
                self.refuse(f"`{function.__name__}` of {given} can give another type in Python than compiled{hint}")

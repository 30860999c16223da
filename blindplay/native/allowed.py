"""The types and library functions that a user's code may use and still be compiled, with sample values of each type.

Numba's differences from Python are open-ended, so only what is listed here compiles. Before a function is added,
`python tests/rule_grammar.py library` must find no fault in it.
"""

import math
import operator
from typing import Any

import numpy as np
from numba import types
from numba.np.numpy_support import as_dtype

from blindplay.native.fragments import Fragment
from blindplay.native.views import Parts, Span, View


def _members(module: Any, names: str) -> set[Any]:
    return {getattr(module, name) for name in names.split()}


ROUNDERS = {int, round, np.int64, math.floor, math.ceil, math.trunc}
MATH = _members(
    math,
    "exp expm1 log log1p log2 log10 sqrt pow fabs hypot sin cos tan asin acos atan sinh cosh tanh erf erfc lgamma",
)
# These pick entries and compute none, so that they cannot overflow an array of 32-bit counts.
SELECTORS = _members(np, "copy sort unique where minimum maximum abs")
FILLERS = _members(np, "array full full_like")
FUNCTIONS = {abs, bool, divmod, enumerate, float, len, max, min, range, slice, sum, zip}
FUNCTIONS |= ROUNDERS | MATH | SELECTORS | FILLERS | _members(math, "isnan isinf isfinite")
FUNCTIONS |= _members(
    np,
    """float64 zeros ones zeros_like ones_like arange sum prod cumsum mean std var min max amin amax argmin
    argmax argsort all any count_nonzero nonzero flatnonzero searchsorted dot clip exp expm1 log log1p log2
    log10 sqrt square power sin cos tanh fabs sign floor ceil isnan isinf isfinite logical_and logical_or logical_not
    add subtract multiply divide logaddexp""",
)
METHODS = {
    types.Array: "sum prod cumsum mean std var min max argmin argmax all any nonzero copy fill astype sort dot",
    types.List: "append pop",
}
ATTRIBUTES = ("size", "shape", "ndim", "T", "dtype")
KEYWORDS = ("axis", "dtype", "kind", "minlength", "side")
NUMBERS = (types.boolean, types.int32, types.int64, types.float64)
OPAQUE = (
    *(View, Span, Parts, types.NoneType, types.StringLiteral, types.SliceType, types.RangeType, types.IteratorType),
    *(types.Pair, types.Module, types.Function, types.BoundFunction, types.NumberClass, types.DType),
    *(types.ExceptionClass, types.ExceptionInstance),
)
PLUMBING = ("getiter", "iternext", "pair_first", "pair_second", "exhaust_iter", "build_tuple", "cast", "null", "undef")
SHIFTS = (operator.lshift, operator.rshift)


def kind(numba_type: Any) -> Any:
    """What Python can tell apart: "b", "i" or "f" for a number, and the same within arrays, tuples and lists."""
    if isinstance(numba_type, types.Array):
        return "array", kind(numba_type.dtype), numba_type.ndim
    if isinstance(numba_type, types.BaseTuple):
        return "tuple", *map(kind, numba_type)
    if isinstance(numba_type, types.List):
        return "list", kind(numba_type.dtype)
    plain = types.unliteral(numba_type)
    return as_dtype(plain).kind if plain in NUMBERS else None


def kind_of_value(value: Any) -> Any:
    if isinstance(value, tuple):
        return "tuple", *map(kind_of_value, value)
    if isinstance(value, list):
        return "list", kind_of_value(value[0]) if value else None
    if not isinstance(value, int | float | np.generic | np.ndarray):
        return None
    dtype = np.asarray(value).dtype
    letter = dtype.kind if dtype.kind == "b" or dtype.itemsize == 8 else dtype.name
    return ("array", letter, value.ndim) if isinstance(value, np.ndarray) and value.ndim else letter


def samples_of(numba_type: Any) -> list[Any]:
    """Values of this type. A truth value may be Python's or NumPy's, which add and invert differently."""
    match numba_type:
        case types.Boolean():
            return [True, np.True_]
        case types.IntegerLiteral():
            return [max(-1, min(1, numba_type.literal_value))]
        case types.Integer() | types.Float():
            return [1 if kind(numba_type) == "i" else 0.5]
        case types.Array():
            return [np.ones((2,) * numba_type.ndim, _dtype(numba_type.dtype))]
        case Span():
            return [np.ones((2,) * numba_type.ndim, _dtype(numba_type.element))]
        case types.BaseTuple():
            return [tuple(samples_of(item)[-1] for item in numba_type)]
        case types.List():
            return [samples_of(numba_type.dtype)[:1] * 2]
        case types.StringLiteral():
            return [numba_type.literal_value]
        case types.NumberClass():
            return [as_dtype(numba_type.dtype)]
        case types.DType():
            return [_dtype(numba_type.dtype)]
        case types.Function():
            return [numba_type.typing_key]
        case types.RangeType() | types.IteratorType():
            return [range(2)]
    return [None]


def _dtype(element: Any) -> Any:
    return np.int64 if kind(element) == "i" else as_dtype(element)


def is_known(numba_type: Any) -> bool:
    if isinstance(numba_type, types.Array | types.List):
        return numba_type.dtype in NUMBERS
    if isinstance(numba_type, types.BaseTuple):
        return all(map(is_known, numba_type))
    if isinstance(numba_type, types.Dispatcher):  # numba compiles a lambda by itself, without any check
        return issubclass(numba_type.dispatcher._compiler.pipeline_class, Fragment)
    return isinstance(numba_type, OPAQUE) or types.unliteral(numba_type) in (*NUMBERS, types.unicode_type)

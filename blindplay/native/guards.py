"""Lowers a user's code so that each operation gives Python's result or raises. Nothing wraps round."""

import math
import operator
import sys
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, ir
from numba.core.lowering import Lower
from numba.np.arrayobj import extents_may_overlap, get_array_memory_extents

from blindplay.native.allowed import MATH, ROUNDERS, kind
from blindplay.native.views import WORD, Span, unpack

REAL = llvm.DoubleType()
LEAST, EXACT = -(2**63), 2**53
COMPARISONS = (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne)
WITH_OVERFLOW = {operator.add: "sadd", operator.sub: "ssub", operator.mul: "smul"}

TOO_BIG = OverflowError("a whole number passed 64 bits, which compiled code cannot hold; use floats, as in 2.0 ** x")
INEXACT = OverflowError("a number past 2**53 is used both as a whole number and as a float, which would round it")
NOT_WHOLE = OverflowError("a float that is infinite, NaN or past 64 bits cannot become a whole number")
OUTSIDE = IndexError("index is out of bounds")


class GuardedLower(Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self.overflowed = cgutils.alloca_once_value(self.builder, cgutils.false_bit)

    def fail_if(self, condition: Any, error: Exception) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.context.call_conv.return_user_exc(self.builder, type(error), error.args)

    def kind(self, variable: ir.Var) -> Any:
        return kind(self.typeof(variable.name))

    def whole(self, variable: ir.Var) -> Any:
        return self._cast_var(variable, types.int64)

    def real(self, variable: ir.Var) -> Any:
        return self._cast_var(variable, types.float64)

    def intrinsic(self, name: str, *values: Any) -> Any:
        signature = llvm.FunctionType(REAL, [REAL] * len(values))
        return self.builder.call(self.builder.module.declare_intrinsic(f"llvm.{name}", [REAL], signature), values)

    def below(self, value: Any, limit: float) -> Any:
        """Whether a float is smaller than `limit` either way. NaN is not."""
        return self.builder.fcmp_ordered("<", self.intrinsic("fabs", value), REAL(limit))

    def outside(self, value: Any, low: int, high: int) -> Any:
        builder = self.builder
        return builder.or_(builder.icmp_signed("<", value, WORD(low)), builder.icmp_signed(">", value, WORD(high)))

    # Numbers

    def check_exact(self, variable: ir.Var) -> None:
        """Where Python keeps an int as it is, and compiled code makes it a float."""
        if self.kind(variable) == "i":
            self.fail_if(self.outside(self.whole(variable), -EXACT, EXACT), INEXACT)

    def check_whole(self, variable: ir.Var) -> None:
        if self.kind(variable) == "f":
            self.fail_if(self.builder.not_(self.below(self.real(variable), 2.0**63)), NOT_WHOLE)

    def check_negation(self, variable: ir.Var) -> None:
        if self.kind(variable) == "i":
            least = WORD(self.typeof(variable.name).minval)
            self.fail_if(self.builder.icmp_signed("==", self.whole(variable), least), TOO_BIG)

    def check_division(self, left: ir.Var, right: ir.Var) -> None:
        if "f" in (self.kind(left), self.kind(right)):  # past 2**53, the remainder of a rounded int is arbitrary
            size = self.intrinsic("fabs", self.real(left))
            self.fail_if(self.builder.fcmp_ordered(">=", size, REAL(EXACT)), INEXACT)
        else:
            ends = [self.builder.icmp_signed("==", self.whole(x), WORD(end)) for x, end in ((left, LEAST), (right, -1))]
            self.fail_if(self.builder.and_(*ends), TOO_BIG)

    def check_domain(self, result: Any, arguments: list[ir.Var]) -> None:
        """Python raises where C makes a NaN or an infinity of its own."""
        builder = self.builder
        with cgutils.if_unlikely(builder, builder.not_(self.below(result, math.inf))):
            values = [self.real(argument) for argument in arguments]
            made_nan, finite = builder.fcmp_unordered("uno", result, result), cgutils.true_bit
            for value in values:
                made_nan = builder.and_(made_nan, builder.fcmp_ordered("ord", value, value))
                finite = builder.and_(finite, self.below(value, math.inf))
            self.fail_if(made_nan, ValueError("math domain error"))
            self.fail_if(finite, OverflowError("math range error: a power or a function of `math` is infinite"))

    def lower_assign(self, held: Any, step: ir.Assign) -> Any:
        source = step.value.value if getattr(step.value, "op", None) == "cast" else step.value
        if isinstance(source, ir.Var) and kind(held) == "f":
            self.check_exact(source)
        return super().lower_assign(held, step)

    def lower_inst(self, step: Any) -> None:
        if isinstance(step, ir.SetAttr) and kind(self.typeof(step.target.name).field_type(step.attr)) == "f":
            self.check_exact(step.value)
        elif isinstance(step, ir.Return):
            self.fail_if(self.builder.load(self.overflowed), OverflowError("math range error"))
        super().lower_inst(step)

    def lower_expr(self, result: Any, expr: Any) -> Any:
        if expr.op == "unary" and expr.fn is operator.neg:
            self.check_negation(expr.value)
        return super().lower_expr(result, expr)

    def lower_binop(self, result: Any, expr: Any, function: Any) -> Any:
        kinds, value = {self.kind(expr.lhs), self.kind(expr.rhs)}, None
        if expr.op == "inplace_binop" and all(isinstance(self.typeof(x.name), types.Array) for x in expr.list_vars()):
            self.check_in_place(expr.lhs, expr.rhs)
        elif kinds <= {"b", "i", "f"}:
            if function in (operator.floordiv, operator.mod):
                self.check_division(expr.lhs, expr.rhs)
            elif function in COMPARISONS and "f" in kinds:
                self.check_exact(expr.lhs)
                self.check_exact(expr.rhs)
            elif function is operator.pow and "f" in kinds:  # numba multiplies instead, which rounds otherwise
                value = self.intrinsic("pow", self.real(expr.lhs), self.real(expr.rhs))
                self.check_domain(value, [expr.lhs, expr.rhs])
            elif "f" not in kinds and kind(result) != "b":
                value = self.arithmetic(function, self.whole(expr.lhs), self.whole(expr.rhs))
        if value is None:
            return super().lower_binop(result, expr, function)
        return self.context.cast(self.builder, value, types.float64 if "f" in kinds else types.int64, result)

    def arithmetic(self, function: Any, left: Any, right: Any) -> Any:
        """On whole numbers. None leaves it to numba."""
        builder = self.builder
        if function in WITH_OVERFLOW:
            pair = getattr(builder, f"{WITH_OVERFLOW[function]}_with_overflow")(left, right)
            self.fail_if(builder.extract_value(pair, 1), TOO_BIG)
            return builder.extract_value(pair, 0)
        if function is operator.pow:
            negative = ValueError("a whole number to a negative power is a fraction; write the base as in 2.0 ** x")
            self.fail_if(cgutils.is_neg_int(builder, right), negative)
            size = self.intrinsic("pow", builder.sitofp(left, REAL), builder.sitofp(right, REAL))
            self.fail_if(builder.not_(self.below(size, 2.0**63 * (1 - 1e-12))), TOO_BIG)
            return self.context.compile_internal(builder, _power, types.int64(types.int64, types.int64), [left, right])
        if function in (operator.lshift, operator.rshift):
            self.fail_if(cgutils.is_neg_int(builder, right), ValueError("negative shift count"))
            far = builder.icmp_signed(">", right, WORD(63))
            count = builder.select(far, WORD(63), right)
            if function is operator.rshift:
                return builder.ashr(left, count)
            value = builder.shl(left, count)
            lost = builder.icmp_signed("!=", builder.select(far, WORD(0), builder.ashr(value, count)), left)
            self.fail_if(lost, TOO_BIG)
            return value
        return None

    def lower_call(self, result: Any, expr: Any) -> Any:
        callee, arguments = self.typeof(expr.func.name), list(expr.args)
        function = np.int64 if callee == types.NumberClass(types.int64) else getattr(callee, "typing_key", None)
        if not isinstance(callee, types.Function | types.NumberClass):
            return super().lower_call(result, expr)
        if function in ROUNDERS and arguments:
            if self.kind(arguments[0]) == "i":  # numba would go by way of a float
                return self._cast_var(arguments[0], result)
            self.check_whole(arguments[0])
        elif function is abs:
            self.check_negation(arguments[0])
        elif function is divmod and self.kind(arguments[0]) in ("b", "i", "f"):
            self.check_division(*arguments)
        elif function is np.clip:  # numba ignores a bound that is NaN
            self.fail_if(
                self.builder.fcmp_unordered("uno", *map(self.real, arguments[1:])), ValueError("a bound is NaN")
            )
        elif function in (min, max) and kind(result) == "f":
            for argument in arguments:
                self.check_exact(argument)
        if function is math.exp:  # raised on return, since a branch here slows a softmax by 40%
            power, builder = self.real(arguments[0]), self.builder
            great = builder.fcmp_ordered(">", power, REAL(math.log(sys.float_info.max)))
            overflows = builder.and_(great, builder.fcmp_ordered("<", power, REAL(math.inf)))
            builder.store(builder.or_(builder.load(self.overflowed), overflows), self.overflowed)
            return super().lower_call(result, expr)
        if function is math.pow:  # as for `**`
            value = self.intrinsic("pow", *map(self.real, arguments))
        else:
            value = super().lower_call(result, expr)
        if function in MATH:
            self.check_domain(value, arguments)
        return value

    # Arrays

    def array(self, variable: ir.Var) -> Any:
        return self.context.make_array(self.typeof(variable.name))(
            self.context, self.builder, self.loadvar(variable.name)
        )

    def shape(self, variable: ir.Var) -> list[Any]:
        return cgutils.unpack_tuple(self.builder, self.array(variable).shape)

    def check_in_place(self, target: ir.Var, source: ir.Var) -> None:
        """Numba would run past the end of the shorter array, and read entries that it has already changed."""
        builder, shapes = self.builder, [self.shape(target), self.shape(source)]
        for wanted, given in zip(shapes[0][::-1], shapes[1][::-1], strict=False):
            differs = builder.and_(builder.icmp_signed("!=", given, wanted), builder.icmp_signed("!=", given, WORD(1)))
            self.fail_if(differs, ValueError("operands could not be broadcast together, since their shapes differ"))
        if target.name != source.name:
            ends = []
            for variable, shape in zip((target, source), shapes, strict=True):
                array, held = self.array(variable), self.typeof(variable.name)
                strides = cgutils.unpack_tuple(builder, array.strides)
                ends += get_array_memory_extents(self.context, builder, held, array, shape, strides, array.data)
            overlap = ValueError("the two sides of an in-place operator overlap; take a .copy() of the right one")
            self.fail_if(extents_may_overlap(self.context, builder, *ends), overlap)

    def wrapped(self, index: Any, held: Any, size: Any) -> Any:
        builder, index = self.builder, self.context.cast(self.builder, index, held, types.int64)
        index = builder.select(cgutils.is_neg_int(builder, index), builder.add(index, size), index)
        self.fail_if(builder.icmp_unsigned(">=", index, size), OUTSIDE)
        return index

    def check_index(self, container: ir.Var, index: ir.Var) -> None:
        """Numba checks whole numbers alone, and misses some among slices, in arrays and in masks."""
        base, key, builder = self.typeof(container.name), self.typeof(index.name), self.builder
        if not isinstance(base, types.Array):
            return
        shape, value = self.shape(container), self.loadvar(index.name)
        if kind(key) == ("array", "b", 1):
            wrong = IndexError("boolean index did not match the length of the indexed array")
            self.fail_if(builder.icmp_signed("!=", self.shape(index)[0], shape[0]), wrong)
        elif isinstance(key, types.Array):
            within = self.context.compile_internal(builder, _within, types.boolean(key, types.int64), [value, shape[0]])
            self.fail_if(builder.not_(within), OUTSIDE)
        elif base.ndim > 1:
            parts = (
                (key, cgutils.unpack_tuple(builder, value)) if isinstance(key, types.BaseTuple) else ([key], [value])
            )
            for held, part, size in zip(*parts, shape, strict=False):
                if kind(held) == "i":
                    self.wrapped(part, held, size)

    def span_index(self, span: ir.Var, index: ir.Var) -> Any:
        """The engine's own arrays are unchecked, and do not count from the end."""
        key, value, builder = self.typeof(index.name), self.loadvar(index.name), self.builder
        shape = cgutils.unpack_tuple(builder, unpack(builder, self.loadvar(span.name))[1])
        if kind(key) == "i":
            return self.wrapped(value, key, shape[0])
        parts = zip(cgutils.unpack_tuple(builder, value), key, shape, strict=True)
        return cgutils.pack_array(builder, [self.wrapped(*part) for part in parts])

    def lower_getitem(self, result: Any, expr: Any, container: ir.Var, index: ir.Var, signature: Any) -> Any:
        if isinstance(self.typeof(container.name), Span):
            arguments = [self.loadvar(container.name), self.span_index(container, index)]
            value = self.context.get_function(operator.getitem, signature)(self.builder, arguments)
            return self.context.cast(self.builder, value, signature.return_type, result)
        self.check_index(container, index)
        return super().lower_getitem(result, expr, container, index, signature)

    def lower_setitem(self, container: ir.Var, index: ir.Var, value: ir.Var, signature: Any) -> Any:
        self.check_index(container, index)
        element = self.typeof(container.name).dtype
        if kind(element) == "i" and self.kind(value) in ("i", "f"):  # like NumPy, it cuts off a fraction
            self.check_whole(value)
            narrow = OverflowError(f"a number does not fit into an array of {element}")
            self.fail_if(self.outside(self.whole(value), element.minval, element.maxval), narrow)
        return super().lower_setitem(container, index, value, signature)


def _power(base: int, exponent: int) -> int:
    result = 1
    while exponent:
        if exponent & 1:
            result *= base
        exponent >>= 1
        if exponent:
            base *= base
    return result


def _within(indices: Any, size: int) -> bool:
    for index in indices:  # noqa: SIM110
        if not -size <= index < size:
            return False
    return True

"""The compiled forms of the word operations in `streams` and the row operations in `primitives`."""

import copy
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from blindplay.native import primitives
from blindplay.native.views import (
    BYTE,
    WORD,
    Span,
    View,
    element,
    make_array,
    number,
    pack,
    set_field,
    store,
    unpack,
    word,
)
from blindplay.protocols import streams

POINTER, WIDE = BYTE.as_pointer(), ir.IntType(128)
KERNEL_ARGUMENTS = (types.int64,) * 5
# For each byte, the places of its bits, the set ones first. Only AVX-512 has an instruction for that.
PLACES = bytes(at for byte in range(256) for at in sorted(range(8), key=lambda at: ~byte >> at & 1))


def _on_words(emit: Callable[..., Any]) -> Any:
    """Numba's own signed arithmetic is undefined on overflow."""

    def operation(typing_context: Any, a: Any, b: Any) -> Any:
        return types.int64(types.int64, types.int64), lambda context, builder, sig, args: emit(builder, *args)

    return intrinsic(operation)


def _scale(builder: Any, a: Any, size: Any) -> Any:
    return builder.trunc(builder.lshr(builder.mul(builder.zext(a, WIDE), builder.zext(size, WIDE)), WIDE(64)), WORD)


@overload(float, strict=False)
def _float_of_flag(flag: Any) -> Any:
    """Numba lacks `float(a > b)`."""
    return (lambda flag: 1.0 if flag else 0.0) if isinstance(flag, types.Boolean) else None


@intrinsic
def wipe(typing_context: Any, view: View) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        row, table = unpack(builder, args[0])
        cgutils.memset(builder, row, word(builder, view, table, 0), 0)

    return types.none(view), emit


@intrinsic
def overwrite(typing_context: Any, target: View, source: View) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        (row, table), (other, _) = (unpack(builder, value) for value in args)
        cgutils.raw_memcpy(builder, row, other, word(builder, target, table, 0), 1)

    return types.none(target, target), emit


@intrinsic
def preset(typing_context: Any, view: View) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        for name, field in view.fields.items():
            if field.preset:
                dtype = view.field_type(name)
                value = number(context, builder, word(builder, view, unpack(builder, args[0])[1], field.preset), dtype)
                set_field(context, builder, types.none(view, dtype), (args[0], value), name)

    return types.none(view), emit


@intrinsic
def same(typing_context: Any, one: View, other: View) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        (row, table), (twin, _) = (unpack(builder, value) for value in args)
        kind = ir.FunctionType(ir.IntType(32), [POINTER, POINTER, WORD])
        memcmp = cgutils.get_or_insert_function(builder.module, kind, "memcmp")
        return cgutils.is_null(builder, builder.call(memcmp, [row, twin, word(builder, one, table, 0)]))

    return types.boolean(one, one), emit


@intrinsic
def sealed(typing_context: Any, view: View) -> Any:
    twin = type(view)(view.label, view.fields, view.parts, guest=True, sealed=True)
    twin.fixed = copy.copy(view.fixed)
    return twin(view), lambda context, builder, sig, args: args[0]


@intrinsic
def line(typing_context: Any, span: Span, i: Any, j: Any, start: Any, size: Any) -> Any:
    result = types.Array(span.element, 1, "C", readonly=True)

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        start = element(context, builder, span, args[0], args[1:4])
        return make_array(context, builder, result, start, [args[4]])

    return result(span, *[types.int64] * 4), emit


@intrinsic
def call(typing_context: Any, kernel: Any, row: Any, table: Any, other: View, argument: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        # Numba's own convention, and not C's, so that an exception in the rule comes through.
        convention = context.call_conv
        function = builder.inttoptr(args[0], convention.get_function_type(types.int64, KERNEL_ARGUMENTS).as_pointer())
        addresses = [builder.ptrtoint(pointer, WORD) for pointer in unpack(builder, args[3])]
        values = [args[1], args[2], *addresses, args[4]]
        status, result = convention.call_function(builder, function, types.int64, KERNEL_ARGUMENTS, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return types.int64(types.int64, types.int64, types.int64, other, types.int64), emit


@intrinsic
def is_below(typing_context: Any, index: Any, size: Any) -> Any:
    signature = types.boolean(types.int64, types.int64)
    return signature, lambda context, builder, sig, args: builder.icmp_unsigned("<", *args)


@intrinsic
def append_equal(typing_context: Any, flags: Any, wanted: Any, start: Any, listed: Any, size: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        lanes, entry = primitives.LANES, ir.IntType(32)
        bytes_, entries = ir.VectorType(BYTE, lanes), ir.VectorType(entry, lanes)

        def pointer(at: int, index: Any, kind: Any) -> Any:
            if isinstance(array := sig.args[at], Span):
                return builder.bitcast(element(context, builder, array, args[at], [index]), kind.as_pointer())
            data = context.make_array(array)(context, builder, args[at]).data
            return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())

        held = builder.icmp_unsigned("!=", builder.load(pointer(0, args[2], bytes_), align=1), bytes_(None))
        bits = builder.zext(builder.bitcast(builder.select(args[1], held, builder.not_(held)), BYTE), WORD)
        table = cgutils.global_constant(
            builder, builder.module.get_unique_name("places"), cgutils.make_bytearray(PLACES)
        )
        row = builder.gep(table, [WORD(0), builder.mul(bits, WORD(lanes))])
        places = builder.load(builder.bitcast(row, bytes_.as_pointer()), align=1)
        first = builder.insert_element(entries(None), builder.trunc(args[2], entry), entry(0))
        found = builder.add(builder.shuffle_vector(first, first, entries(None)), builder.zext(places, entries))
        builder.store(found, pointer(3, args[4], entries), align=4)
        return builder.add(args[4], builder.ctpop(bits))

    kinds = [(x.element, "C") if isinstance(x, Span) else (x.dtype, x.layout) for x in (flags, listed)]
    fits = kinds == [(types.boolean, "C"), (types.int32, "C")]
    return (types.int64(flags, types.boolean, types.int64, listed, types.int64), emit) if fits else None


@intrinsic
def prefetch(typing_context: Any, span: Span, index: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [POINTER, flag, flag, flag])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [element(context, builder, span, args[0], [args[1]]), flag(1), flag(3), flag(1)])

    return types.none(span, types.int64), emit


def opener(view: View, table_bytes: int) -> Any:
    """A function from the addresses of a row and a table to the instance."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        row, table = (builder.inttoptr(address, POINTER) for address in args)
        # This lets LLVM read the table ahead of a loop, even where the loop reads it only under a condition.
        table.set_metadata("dereferenceable", builder.module.add_metadata([WORD(table_bytes)]))
        return pack(builder, row, table)

    return intrinsic(lambda typing_context, row, table: (view(types.int64, types.int64), emit))


def rng_constructor(view: View) -> Any:
    """`Rng(state)`. The row is on the caller's stack, so it ends up in a register, and must not be returned."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        row = builder.bitcast(cgutils.alloca_once(builder, WORD), POINTER)
        store(context, builder, row, types.int64, f"{view.label}.state", args[0])
        return pack(builder, row, POINTER(None))

    return intrinsic(lambda typing_context, state: (view(types.int64), emit))


INTRINSICS: dict[Any, Any] = {
    streams.add: _on_words(lambda builder, a, b: builder.add(a, b)),
    streams.multiply: _on_words(lambda builder, a, b: builder.mul(a, b)),
    streams.shift: _on_words(lambda builder, a, b: builder.lshr(a, b)),
    streams.scale: _on_words(_scale),
    primitives.wipe: wipe,
    primitives.overwrite: overwrite,
    primitives.preset: preset,
    primitives.same: same,
    primitives.sealed: sealed,
    primitives.line: line,
    primitives.call: call,
    primitives.is_below: is_below,
    primitives.prefetch: prefetch,
    primitives.append_equal: append_equal,
}

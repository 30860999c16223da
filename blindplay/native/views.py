"""Numba types for rows: a View reads and writes the fields of a Layout, and a Span is an unchecked array in one."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global, signature
from numba.extending import lower_builtin, models, register_model
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import from_dtype

from blindplay.native.layout import Field

BYTE, WORD = ir.IntType(8), ir.IntType(64)


class View(types.Type):
    """Two pointers: the row and the table. `fixed` holds the words of the table that are compiled in as constants."""

    def __init__(self, name: str, fields: dict[str, Field], parts: dict[str, "View"], guest: bool, sealed: bool):
        super().__init__(name + ".sealed" * sealed)
        self.label, self.fields, self.parts, self.guest, self.sealed = name, fields, parts, guest, sealed
        self.fixed: dict[int, int] = {}
        self.columns = False

    def field_type(self, name: str) -> Any:
        field = self.fields[name]
        if field.kind == "part":
            return self.parts[name]
        if field.kind == "parts":
            return Parts(self.parts[name])
        dtype = from_dtype(np.dtype(field.dtype))
        if not field.ndim:
            return dtype
        if self.guest:
            order = "A" if self.columns and field.kind == "array" else "C"
            return types.Array(dtype, field.ndim, order, readonly=self.sealed or field.kind == "table")
        return Span(dtype, field.ndim, f"{self.label}.{name}")


class Parts(types.Type):
    def __init__(self, view: View) -> None:
        super().__init__(f"{view.name}[]")
        self.view = view


class Span(types.Type):
    def __init__(self, dtype: Any, ndim: int, name: str) -> None:
        super().__init__(name)
        self.element, self.ndim = dtype, ndim
        self.value = types.int64 if isinstance(dtype, types.Integer) else dtype


class ViewModel(models.StructModel):
    def __init__(self, manager: Any, view: View) -> None:
        super().__init__(manager, view, [("row", types.voidptr), ("table", types.voidptr)])


@register_model(Parts)
class PartsModel(models.StructModel):
    def __init__(self, manager: Any, parts: Parts) -> None:
        super().__init__(manager, parts, [("row", types.voidptr), ("table", types.voidptr), ("size", types.int64)])


@register_model(Span)
class SpanModel(models.StructModel):
    def __init__(self, manager: Any, span: Span) -> None:
        super().__init__(manager, span, [("data", types.voidptr), ("shape", types.UniTuple(types.int64, span.ndim))])


def unpack(builder: Any, value: Any) -> list[Any]:
    return cgutils.unpack_tuple(builder, value, len(value.type.elements))


def pack(builder: Any, *values: Any) -> Any:
    return cgutils.pack_struct(builder, values)


def word(builder: Any, view: View, table: Any, at: int) -> Any:
    if at in view.fixed:
        return WORD(view.fixed[at])
    value = builder.load(builder.bitcast(_offset(builder, table, WORD(8 * at)), WORD.as_pointer()), align=1)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def number(context: Any, builder: Any, bits: Any, dtype: Any) -> Any:
    """What a word of the table stands for."""
    if dtype == types.float64:
        return builder.bitcast(bits, ir.DoubleType())
    return context.cast(builder, bits, types.int64, dtype)


def _offset(builder: Any, pointer: Any, distance: Any) -> Any:
    return builder.gep(pointer, [distance], inbounds=True)


def _within(builder: Any, view: View, value: Any, offset: Any) -> Any:
    """The address of the byte of an instance that would have this offset if the instance lay by itself."""
    row, table = unpack(builder, value)
    if view.columns:
        offset = builder.mul(builder.lshr(offset, WORD(3)), word(builder, view, table, 1))
    return _offset(builder, row, offset)


def tag(module: Any, access: Any, name: str) -> Any:
    """Tell LLVM that no two fields overlap, so that it can keep them in registers."""
    tags = vars(module).setdefault("tags", {})  # llvmlite is slow to find a node again
    if name not in tags:
        node = module.add_metadata([name, module.add_metadata(["blindplay"]), WORD(0)])
        tags[name] = module.add_metadata([node, node, WORD(0)])
    access.set_metadata("tbaa", tags[name])
    return access


def load(context: Any, builder: Any, pointer: Any, dtype: Any, name: str) -> Any:
    model = context.data_model_manager[dtype]
    value = tag(builder.module, builder.load(builder.bitcast(pointer, model.get_data_type().as_pointer())), name)
    if dtype != types.boolean:
        return value
    value.set_metadata("range", builder.module.add_metadata([BYTE(0), BYTE(2)]))
    return builder.trunc(value, ir.IntType(1))


def store(context: Any, builder: Any, pointer: Any, dtype: Any, name: str, value: Any) -> None:
    data = context.data_model_manager[dtype].as_data(builder, value)
    tag(builder.module, builder.store(data, builder.bitcast(pointer, data.type.as_pointer())), name)


def make_array(context: Any, builder: Any, array_type: Any, data: Any, shape: list[Any], stride: Any = None) -> Any:
    """An ordinary array over memory that it does not own."""
    array = context.make_array(array_type)(context, builder)
    item = WORD(context.get_abi_sizeof(context.get_data_type(array_type.dtype)))
    strides = [stride or item]
    for size in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], size))
    populate_array(array, builder.bitcast(data, array.data.type), shape, strides, item, meminfo=None)
    return array._getvalue()


def element(context: Any, builder: Any, span: Span, value: Any, indices: list[Any]) -> Any:
    data, shape = unpack(builder, value)
    flat = indices[0]
    for size, index in zip(cgutils.unpack_tuple(builder, shape)[1:], indices[1:], strict=True):
        flat = builder.add(builder.mul(flat, size), index)
    return builder.bitcast(
        builder.gep(builder.bitcast(data, context.get_data_type(span.element).as_pointer()), [flat], inbounds=True),
        BYTE.as_pointer(),
    )


@infer_getattr
class ViewAttributes(AttributeTemplate):
    key = View

    def generic_resolve(self, view: View, name: str) -> Any:
        return view.field_type(name) if name in view.fields else None


@lower_getattr_generic(View)
def get_field(context: Any, builder: Any, view: View, value: Any, name: str) -> Any:
    (row, table), field, result = unpack(builder, value), view.fields[name], view.field_type(name)
    if field.kind == "state":
        return load(context, builder, _within(builder, view, value, WORD(field.at)), result, f"{view.label}.{name}")
    first = word(builder, view, table, field.at)
    if field.kind == "value":
        return number(context, builder, first, result)
    start = builder.inttoptr(first, row.type) if field.kind == "table" else _within(builder, view, value, first)
    if field.kind == "part":
        return pack(builder, start, _offset(builder, table, WORD(8 * field.at + 8)))
    if field.kind == "parts":
        size = word(builder, view, table, field.at + 1)
        return pack(builder, start, _offset(builder, table, WORD(8 * field.at + 16)), size)
    places = [field.at + 1 + axis for axis in range(field.ndim)]
    for axis, length in enumerate(field.lengths):  # so that LLVM sees that `range(self.k)` stays within a PerAction
        if length in view.fields and places[axis] not in view.fixed:
            places[axis] = view.fields[length].at
    shape = [word(builder, view, table, at) for at in places]
    if view.guest:
        return make_array(
            context, builder, result, start, shape, result.layout == "A" and word(builder, view, table, 1)
        )
    return pack(builder, start, cgutils.pack_array(builder, shape))


@lower_setattr_generic(View)
def set_field(context: Any, builder: Any, sig: Any, args: Any, name: str) -> None:
    view, dtype = sig.args
    if view.fields[name].kind != "state" or view.sealed:
        raise TypeError(f"self.{name} cannot be assigned: to fill an array, write self.{name}[:] = ...")
    pointer = _within(builder, view, args[0], WORD(view.fields[name].at))
    store(context, builder, pointer, dtype, f"{view.label}.{name}", args[1])
    if (flag := f"{name}_assigned") in view.fields:
        set_field(context, builder, sig.replace(args=(view, types.boolean)), (args[0], cgutils.true_bit), flag)


def check_assignment(view: View, name: str, value: Any) -> None:
    """Numba would silently round a fraction that is assigned to an int, where Python keeps it."""
    holds = {"int64": (types.Integer, types.Boolean), "bool": (types.Boolean,)}.get(view.fields[name].dtype)
    if holds and not isinstance(value, holds):
        raise TypeError(f"self.{name} is declared as {view.fields[name].dtype}, but is assigned a {value}")


def _index_type(span: Span) -> Any:
    return types.int64 if span.ndim == 1 else types.UniTuple(types.int64, span.ndim)


@infer_global(operator.getitem)
class GetItem(AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        if isinstance(args[0], Parts):
            return signature(args[0].view, args[0], types.int64)
        return signature(args[0].value, args[0], _index_type(args[0])) if isinstance(args[0], Span) else None


@infer_global(operator.setitem)
class SetItem(AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        span, _, value = args
        # A fraction is never rounded to a whole number silently.
        if isinstance(span, Span) and (span.value == types.float64 or isinstance(value, types.Integer | types.Boolean)):
            return signature(types.none, span, _index_type(span), span.value)
        return None


@infer_global(len)
class Length(AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        return signature(types.int64, args[0]) if isinstance(args[0], Span | Parts) else None


def _entry(context: Any, builder: Any, span: Span, args: Any) -> Any:
    return element(
        context, builder, span, args[0], cgutils.unpack_tuple(builder, args[1]) if span.ndim > 1 else [args[1]]
    )


@lower_builtin(operator.getitem, Span, types.Any)
def get_item(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    span = sig.args[0]
    value = load(context, builder, _entry(context, builder, span, args), span.element, span.name)
    return context.cast(builder, value, span.element, span.value)


@lower_builtin(operator.setitem, Span, types.Any, types.Any)
def set_item(context: Any, builder: Any, sig: Any, args: Any) -> None:
    span = sig.args[0]
    value = context.cast(builder, args[2], span.value, span.element)
    store(context, builder, _entry(context, builder, span, args), span.element, span.name, value)


@lower_builtin(operator.getitem, Parts, types.Any)
def get_part(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    row, table, _ = unpack(builder, args[0])
    return pack(builder, _offset(builder, row, builder.mul(args[1], word(builder, sig.return_type, table, 0))), table)


@lower_builtin(len, Span)
def span_length(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return builder.extract_value(args[0], [1, 0])


@lower_builtin(len, Parts)
def parts_length(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 2)

"""Where the fields of a class lie in memory.

An instance is a *row* of bytes that holds its state, beside a read-only *table* of 64-bit words that all instances
share. The table holds parameters, and the offsets and sizes that depend on n and k, so one compiled kernel serves
every size.
"""

import hashlib
import math
import struct
from collections.abc import Collection, Mapping
from functools import cache, cached_property, lru_cache
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blindplay.native.settings import Settings
from blindplay.protocols.fields import dtype_of, shape_of
from blindplay.protocols.identity import identify
from blindplay.protocols.inspection import field_hints, methods

Rows = NDArray[np.uint8]
CACHE_LINE = 64  # bytes
SCALARS = {int: "int64", float: "float64", bool: "bool"}


class Field(NamedTuple):
    """`kind` says what `at` locates.

    state: a number at byte `at` of the row.    array: words offset, *shape, of an array in the row.
    value: a number in word `at`.               table: words address, *shape, of a read-only array.
    part: a word offset, then the part's table. parts: words offset, count, then the parts' table.
    """

    kind: str
    at: int
    dtype: str = ""
    ndim: int = 0
    preset: int = 0  # the word that holds the first value of a number of the state, unless that is zero
    lengths: tuple[str, ...] = ()  # for each axis of an array, the read-only number that it is as long as, if any


class Length(int):
    """A given number that keeps its name if a shape takes it as it is."""

    name: str


class Many(NamedTuple):
    """A field that holds `size` instances."""

    layout: "Layout"
    size: int


_own_hints = cache(field_hints)
_own_hash = cache(lambda cls: identify(list(methods(cls).items())))
_field = cache(Field)  # a study of tiny cells spends most of its time on layouts


_dtype = cache(dtype_of)


@lru_cache(maxsize=4096)
def _key(structure: tuple[Any, ...], settings: Settings | None) -> str:
    named = [identify(x) if isinstance(x, FunctionType) else x for x in getattr(settings, "__dict__", {}).values()]
    return hashlib.sha256(repr((structure, named)).encode()).hexdigest()[:20]


def _word(value: Any) -> int:
    return struct.unpack("q", struct.pack("d", value))[0] if isinstance(value, float | np.floating) else int(value)


class Layout:
    """`given` holds the read-only fields, the parts, and whatever shapes are computed from. Other annotated fields
    are state, and so are those in `preset`, which start at their given values. Arrays declared as NDArray[Any] get
    `settings.dtype`. Assigning a field `x` also sets the field `x_assigned`, if there is one.

    `guest` is the hash of a rule's, game's or metric's code. A guest gets ordinary arrays with bounds checks; the
    engine's are unchecked.

    With `columns`, that many instances are interleaved word by word, so that a loop over them can use vector
    instructions. The row then holds them all, and the second word of the table is the distance between their words.
    """

    def __init__(
        self,
        cls: type,
        given: Mapping[str, Any],
        settings: Settings | None = None,
        hints: Mapping[str, Any] | None = None,
        guest: str = "",
        preset: Collection[str] = (),
        columns: int = 0,
    ) -> None:
        self.cls, self.given, self.guest = cls, given, guest
        self.settings: Any = settings
        self.hints = _own_hints(cls) if hints is None else hints
        self.fields: dict[str, Field] = {}
        self.parts: dict[str, Layout] = {}
        self.columns = columns = -(-columns // 8) * 8  # so that each column starts a cache line
        self.alignment = CACHE_LINE if columns else 8  # of its row
        self.words = [0, 8 * columns] if columns else [0]  # the first is the distance between instances
        self._kept: list[NDArray[Any]] = []  # the table holds their addresses
        self.size = 0
        self.constant_sizes: dict[int, int] = {}  # words that are the same whatever n and k are, by position
        self._compiled_in: list[tuple[str, int]] = []
        self._varies = False  # whether `size` so far depends on n or k
        numbers = [(name, SCALARS[hint]) for name, hint in self.hints.items() if hint in SCALARS]
        state = [(name, dtype) for name, dtype in numbers if name not in given or name in preset]
        for name, dtype in sorted(state, key=lambda item: item[1] == "bool"):
            self.fields[name] = _field("state", self.size, dtype, 0, len(self.words) * (name in preset))
            self.words += [_word(given[name])] if name in preset else []
            self.size += 1 if dtype == "bool" and not columns else 8
        named = SimpleNamespace(**given)
        for name, dtype in numbers if guest else ():
            if dtype == "int64" and name not in self.fields and type(given[name]) is int:
                vars(named)[name] = length = Length(given[name])
                length.name = name
        for name, hint in self.hints.items():
            if shape := shape_of(hint):
                self._add_array(name, _dtype(hint) or vars(settings)["dtype"], shape(named))
            elif name in given and name not in self.fields:
                self._add_given(name, given[name])
        self.words[0] = self._reserve(0, varies=False, at=0, alignment=8 if columns else self.alignment)
        if columns:
            self.words[0] = self.constant_sizes[0] = 8

    def _add_array(self, name: str, dtype: str, shape: int | tuple[int, ...]) -> None:
        shape = shape if isinstance(shape, tuple) else (shape,)
        shape, lengths = tuple(map(int, shape)), tuple(x.name if isinstance(x, Length) else "" for x in shape)
        if min(shape) < 0:
            raise ValueError(f"{name} has the shape {shape}")
        self.fields[name] = _field("array", len(self.words), dtype, len(shape), 0, lengths)
        self.words += [self._reserve(math.prod(shape) * np.dtype(dtype).itemsize, varies=True), *shape]

    def _add_given(self, name: str, value: Any) -> None:
        at = len(self.words)
        if isinstance(value, Layout):
            self.fields[name], self.parts[name] = _field("part", at), value
            self.words += [self._reserve(value.size, value._varies, alignment=value.alignment), *value.words]
        elif isinstance(value, Many):
            self.fields[name], self.parts[name] = _field("parts", at), value.layout
            size = value.layout.size * (value.layout.columns or value.size)
            self.words += [self._reserve(size, True, alignment=value.layout.alignment), value.size, *value.layout.words]
        elif type(value) in (np.ndarray, np.memmap) and value.dtype.kind in "bif" and value.ndim:
            # Other subclasses, such as masked arrays, mean more than their numbers.
            self._kept.append(array := np.ascontiguousarray(value, value.dtype.newbyteorder("=")))
            self.fields[name] = _field("table", at, array.dtype.name, array.ndim)
            self.words += [array.ctypes.data, *array.shape]
        elif isinstance(value, float | np.floating):
            self.fields[name] = _field("value", at, "float64")
            self.words.append(_word(value))
        elif isinstance(value, int | np.integer | np.bool_) and -(2**63) <= int(value) < 2**63:
            self.fields[name] = _field("value", at, "bool" if isinstance(value, bool | np.bool_) else "int64")
            self.words.append(_word(value))

    def _reserve(self, size: int, varies: bool, at: int | None = None, alignment: int = 8) -> int:
        """The offset of `size` more bytes, which goes into the word `at`: by default, the next."""
        offset, self.alignment = -(-self.size // alignment) * alignment, max(self.alignment, alignment)
        if not self._varies:
            self.constant_sizes[len(self.words) if at is None else at] = offset
        self.size, self._varies = offset + size, self._varies or varies
        return offset

    @cached_property
    def key(self) -> str:
        """Equal for layouts that can run the same machine code."""
        code, parts = self.guest or _own_hash(self.cls), tuple(part.key for part in self.parts.values())
        fields = *self.fields.items(), *self._compiled_in
        return _key((self.cls.__qualname__, code, parts, bool(self.columns), *fields), self.settings)

    def sizes(self) -> dict[int, int]:
        """The words of the table that hold offsets and sizes, by position."""
        places = [0, 1] if self.columns else [0]
        for name, (kind, at, _, ndim, *_) in self.fields.items():
            if kind != "state" and (kind != "value" or name in ("n", "k")):
                places += range(at + (kind == "table"), at + 1 + ndim + (kind == "parts"))
        return self.constant_sizes | {at: self.words[at] for at in places}

    def compile_in(self, name: str) -> None:
        """Make a read-only number part of the machine code, and so of `key`, which must not have been read yet."""
        if (field := self.fields[name]).kind == "value":
            self.constant_sizes[field.at] = self.words[field.at]
            self._compiled_in.append((name, self.words[field.at]))

    @cached_property
    def table(self) -> NDArray[np.int64]:
        return np.array(self.words, np.int64)

    def allocate(self) -> Rows:
        spare = np.zeros(self.size + self.alignment - 8, np.uint8)
        start = -spare.ctypes.data % self.alignment
        return spare[start : start + self.size]

    def shape(self, name: str) -> tuple[int, ...]:
        field = self.fields[name]
        return tuple(self.words[field.at + 1 : field.at + 1 + field.ndim])

    def view(self, rows: Rows, path: str) -> NDArray[Any]:
        """A field such as `play.counts` as an array over `rows`, with an axis for each set of parts on the way."""
        name, _, rest = path.partition(".")
        field, lead = self.fields[name], rows.shape[:-1]
        start = field.at if field.kind == "state" else self.words[field.at]
        if name in self.parts:
            part = self.parts[name]
            shape: tuple[int, ...] = (self.words[field.at + 1],) * (field.kind == "parts") + (part.size,)
            inner = rows[..., start : start + (part.size * part.columns or math.prod(shape))]
            if part.columns:  # a copy, in the usual order
                words = inner.view(np.int64).reshape(*lead, -1, part.columns)[..., : shape[0]]
                inner = np.ascontiguousarray(words.swapaxes(-1, -2)).view(np.uint8)
            inner = inner.reshape(lead + shape)
            return part.view(inner, rest) if rest else inner
        shape, dtype = self.shape(name), np.dtype(field.dtype)
        return rows[..., start : start + math.prod(shape) * dtype.itemsize].view(dtype).reshape(lead + shape)

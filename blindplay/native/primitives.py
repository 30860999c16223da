"""The few operations on rows that Python has no syntax for. `intrinsics` holds their compiled forms."""

import copy
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def seldom(method: T) -> T:
    """Marks a costly method that few rounds need. It is compiled once, and not into each of its callers."""
    vars(method)["seldom"] = True
    return method


def wipe(instance: Any) -> None:
    """Zero its state, and that of its parts."""
    instance._wipe(instance)


def preset(instance: Any) -> None:
    """Give its state the first values that were declared. An interpreted instance is made with them."""


def sealed(instance: T) -> T:
    """The instance in a form through which it cannot be changed."""
    return getattr(instance, "_sealed", None) or copy.deepcopy(instance)


def line(array: Any, i: int, j: int, start: int, size: int) -> Any:
    """`array[i, j, start : start + size]`, for a rule to read."""
    values = np.asarray(array)[i, j, start : start + size]
    # A copy, since an interpreted rule could watch a view change; and a wide one, since NumPy's int32 would overflow.
    values = values.astype(np.int64 if values.dtype.kind == "i" else values.dtype)
    values.flags.writeable = False
    return values


def overwrite(target: Any, source: Any) -> None:
    """Copy one row over another."""
    target._row[:] = source._row


def same(one: T, other: T) -> bool:
    """Whether two rows hold the same bytes."""
    raise NotImplementedError("compiled code only")


def call(kernel: int, row: int, table: int, other: Any, argument: int) -> int:
    """Call the kernel at this address on the instance at these addresses."""
    raise NotImplementedError("compiled code only")


def is_below(index: int, size: int) -> bool:
    """`0 <= index < size`, in one comparison. The size must not be negative."""
    return 0 <= index < size


LANES = 8


def append_equal(flags: Any, wanted: bool, start: int, listed: Any, size: int) -> int:
    """Append to `listed[:size]` each of LANES indices from `start` on whose flag is `wanted`, and return the new size.

    Nothing is checked, and all of `listed[size : size + LANES]` may be overwritten.
    """
    found = start + np.flatnonzero(np.asarray(flags)[start : start + LANES] == wanted)
    np.asarray(listed)[size : size + len(found)] = found
    return size + len(found)


def list_equal(flags: Any, wanted: bool, listed: Any) -> int:
    """Fill `listed` with the indices whose flag is `wanted`, in order, and return how many there are."""
    size, whole = 0, min(len(flags), len(listed)) // LANES * LANES
    for start in range(0, whole, LANES):
        size = append_equal(flags, wanted, start, listed, size)
    for index in range(whole, len(flags)):
        listed[size] = index
        size += flags[index] == wanted
    return size


def prefetch(array: Any, index: int) -> None:
    """Tell the processor that this entry will soon be needed."""

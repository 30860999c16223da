"""The few operations on rows that Python has no syntax for. `intrinsics` holds their compiled forms."""

import copy
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def wipe(instance: Any) -> None:
    """Zero its state."""
    for name, value in vars(instance).items():
        if name in instance._state:
            setattr(instance, name, np.zeros_like(value) if isinstance(value, np.ndarray) else type(value)())


def sealed(instance: T) -> T:
    """The instance in a form through which it cannot be changed."""
    return copy.deepcopy(instance)


def line(array: Any, i: int, j: int) -> Any:
    """`array[i, j, :]`, for a rule to read."""
    values = np.asarray(array)[i, j]
    # A copy, since an interpreted rule could watch a view change; and a wide one, since NumPy's int32 would overflow.
    values = values.astype(np.int64 if values.dtype.kind == "i" else values.dtype)
    values.flags.writeable = False
    return values


def overwrite(target: T, source: T) -> None:
    """Copy one row over another."""
    raise NotImplementedError("compiled code only")


def call(kernel: int, row: int, table: int, other: Any, argument: int) -> int:
    """Call the kernel at this address on the instance at these addresses."""
    raise NotImplementedError("compiled code only")

"""Annotations for the fields of rules. `Annotated[Floats, lambda self: shape]` gives an array of any size."""

import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from blindplay.protocols.errors import InputError
from blindplay.protocols.inspection import field_hints, methods, stores
from blindplay.protocols.kinds import defined_at, is_builtin

Floats = NDArray[np.float64]  #: an array of floats
Ints = NDArray[np.int64]  #: an array of whole numbers
Indices = NDArray[np.int32]  # actions, seats and counts, at half the memory of Ints
Flags = NDArray[np.bool_]  #: an array of truth values

PerAction = Annotated[Floats, lambda self: self.k]  #: a float for each action
IntPerAction = Annotated[Ints, lambda self: self.k]  #: a whole number for each action
PerAgent = Annotated[Floats, lambda self: self.n]  #: a float for each agent
IntPerAgent = Annotated[Ints, lambda self: self.n]  #: a whole number for each agent


@dataclass(frozen=True)
class Between:
    """A parameter may take the values from `low` to `high`, as in `Annotated[int, Between(1, 10)]`."""

    low: float
    high: float = math.inf


Probability = Annotated[float, Between(0, 1)]  #: a parameter from 0 to 1
NonNegative = Annotated[float, Between(0)]  #: a parameter of 0 or more
Positive = Annotated[float, Between(1e-300)]  #: a parameter above 0


def shape_of(hint: Any) -> Callable[[Any], int | tuple[int, ...]] | None:
    """The function that gives the shape of an array field, if this is one."""
    note = getattr(hint, "__metadata__", (None,))[0]
    return note if callable(note) else None


def dtype_of(hint: Any) -> str | None:
    """The type of the entries of an array field. None for NDArray[Any]."""
    element = get_args(hint.__origin__)[-1]
    element = (get_args(element) or [element])[0]
    return None if element is Any else np.dtype(element).name


def refuse_lost_values(label: str, owner: Any, zeroed: Iterable[str], remedy: str) -> None:
    """These fields of a class or an instance are set anew for play, so any other value than zero would go unused."""
    for name in zeroed:
        if np.any(getattr(owner, name, 0)):
            raise InputError(f"{label} gives `{name}` a value that would be lost, because {remedy}")


def declared_arrays(cls: type) -> list[str]:
    """The arrays that a user's class declares as state."""
    inherited = {name for base in cls.__mro__ if is_builtin(base) for name in inspect.get_annotations(base)}
    return [name for name, hint in field_hints(cls).items() if shape_of(hint) and name not in inherited]


def refuse_counting(label: str, cls: type, counter: str) -> None:
    """The engine counts the rounds in this field, so a count of the class's own would come out wrong."""
    for method in methods(cls).values():
        for line in (line for name, line in stores(method, "self") if name == counter):
            raise InputError(
                f"{label} assigns self.{counter}{defined_at(method, line)}, which blindplay counts for it; "
                "take that line out, or give your own count another name"
            )


def blank_state(instance: Any) -> dict[str, Any]:
    """Zeros for its arrays that are declared with a shape, and for its other declared fields that have no value."""
    hints = field_hints(type(instance))
    kinds = {name: get_origin(hint) or hint for name, hint in hints.items() if not hasattr(instance, name)}
    numbers = {name: kind() for name, kind in kinds.items() if kind in (int, float, bool, str, list, dict, set)}
    shapes = {name: shape for name, hint in hints.items() if (shape := shape_of(hint))}
    return numbers | {name: np.zeros(shape(instance), dtype_of(hints[name])) for name, shape in shapes.items()}

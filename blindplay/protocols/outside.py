"""What a user's code must leave alone: global generators, the clock, files, and variables that agents would share."""

import datetime
import random
from collections.abc import Iterable, Mapping
from itertools import pairwise
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from blindplay.protocols.errors import InputError
from blindplay.protocols.identity import examine
from blindplay.protocols.inspection import (
    assignments,
    code_objects,
    instructions,
    is_library,
    names_in,
    reads,
    references,
)
from blindplay.protocols.kinds import defined_at
from blindplay.protocols.readers import READING_NAMES, is_reader

GENERATORS = (random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator)
SEEDED = (random.Random, np.random.default_rng, np.random.RandomState, np.random.SeedSequence, np.random.PCG64)
ENTROPY = {"secrets", "uuid", "urandom", "getrandom", "SystemRandom"}
CLOCKS = {"now", "utcnow", "today"}


def refuse_outside(label: str, played: Iterable[FunctionType], setup: Iterable[FunctionType] = ()) -> None:
    """`setup` runs before play. It may read files, since what it makes of them is part of a result's identity."""
    played = list(played)
    for function in [*played, *setup]:
        if source := _chance(function):
            raise InputError(
                f"{label} draws from a global random generator ({source} in `{function.__name__}`), which the seed "
                "does not control; use the `rng` that is passed in during play, or a generator with a seed of its own"
            )
    for function in played:
        if source := _world(function):
            raise InputError(
                f"{label} uses the clock, a file or the environment during play ({source} in `{function.__name__}`), "
                "so one seed would not give one history; read what it needs beforehand, as in `prepare`"
            )
        free = function.__code__.co_freevars
        for step in (step for code in code_objects(function.__code__) for step in instructions(code)):
            if step.opname == "STORE_GLOBAL" or (step.opname == "STORE_DEREF" and step.argval in free):
                raise _shares(label, step.argval)


def _used(function: FunctionType) -> dict[str, Any]:
    """With what it takes from modules that it imports in its own body."""
    found = reads(function)
    for name, module in list(found.items()):
        for _ in range(2):  # as in numpy.random.rand
            if name.startswith("import ") and isinstance(module, ModuleType):
                taken = {member: vars(module)[member] for member in names_in(function) if member in vars(module)}
                found |= {f"{module.__name__}.{member}": value for member, value in taken.items()}
                module = taken.get("random")
    return found


def _origin(value: Any, function: FunctionType) -> set[str]:
    """The package and the name of a library's function."""
    named = callable(value) and hasattr(value, "__name__") and hasattr(value, "__module__")
    return (
        {(value.__module__ or "").partition(".")[0], value.__name__} if named and is_library(value, function) else set()
    )


def _chance(function: FunctionType) -> str | None:
    """Making a generator of one's own is fine, if it is given a seed."""
    used = _used(function)
    for name, value in used.items():
        if isinstance(getattr(value, "__self__", value), GENERATORS) or value is np.random.seed:
            return name
        if _origin(value, function) & ENTROPY:
            return name
    makers = {name.rpartition(".")[2] for name, value in used.items() if any(value is maker for maker in SEEDED)}
    for code in code_objects(function.__code__):
        steps = [step for step in instructions(code) if step.opname not in ("PRECALL", "PUSH_NULL")]
        for step, call in pairwise(steps):
            if call.opname == "CALL" and call.arg == 0 and step.opname[:4] == "LOAD" and step.argval in makers:
                return f"{step.argval}() without a seed"
    return None


def _world(function: FunctionType) -> str | None:
    names = set(names_in(function))
    for name, value in _used(function).items():
        origin = _origin(value, function)
        if any(map(is_reader, origin)) or (origin & {"time", "timeit"} and "sleep" not in origin):
            return name
        if (value is datetime.datetime or value is datetime.date) and names & CLOCKS:
            return name
    return min(names & READING_NAMES, default=None)


def _shares(label: str, name: str) -> InputError:
    return InputError(
        f"{label} changes `{name}`, which all agents in a process would share; keep state in fields of `self`"
    )


def refuse_kept_generators(label: str, instance: Any, played: Iterable[FunctionType]) -> None:
    """Each trial starts from a copy of a game or a metric, and so of any generator that it holds."""
    for name, value in vars(instance).items():
        users = [function for function in played if isinstance(value, GENERATORS) and name in names_in(function)]
        if users and not any(name in assignments(function) for function in users):
            raise InputError(
                f"{label} draws from self.{name} in `{users[0].__name__}`{defined_at(users[0])}, which would give the "
                "same numbers in every trial; use the `rng` that a game's `start`, `update` and `realised` are passed"
            )


class SharedState:
    """All that a class's code can reach outside its instance, as it is now in this process.

    Compiled code cannot change any of it. Interpreted code can, at any time, so no result counts before `verify`.
    """

    def __init__(self, label: str, cls: type, played: Iterable[FunctionType], values: Mapping[str, Any]) -> None:
        self.label, self.cls, self.played = label, cls, list(played)
        self.values = {name: x for name, x in values.items() if callable(x)}  # each agent has its own copy of the rest
        self.before = self._now()

    def verify(self) -> None:
        now = self._now()
        for name in now | self.before:
            if now.get(name) != self.before.get(name):
                raise _shares(self.label, name)

    def _now(self) -> dict[str, str]:
        classes = [cls for cls in self.cls.__mro__[:-1] if not cls.__module__.startswith("blindplay.")]
        state: dict[str, Any] = {}
        for function in (one for one in self.played if not (one.__module__ or "").startswith("blindplay.")):
            found = references(function)
            own = (function.__defaults__, function.__kwdefaults__, vars(function))
            state |= found | {f"{function.__name__}'s defaults": own}
            classes += [x for x in found.values() if isinstance(x, type) and not is_library(x, function)]
        classes += [x for cls in classes for x in vars(cls).values() if isinstance(x, type) and x.__name__ == "Summary"]
        state |= {f"{cls.__name__}.{name}": x for cls in classes for name, x in vars(cls).items() if name[:2] != "__"}
        data = {name: x for name, x in state.items() if not isinstance(x, FunctionType | ModuleType | type)}
        return {name: examine(x, stored=True).hash for name, x in (data | self.values).items()}

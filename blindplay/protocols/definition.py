"""Reads a Rule class, checks it, and binds it to parameters and to what it may know."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from types import FunctionType, NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np

from blindplay.protocols.channel import find_channel
from blindplay.protocols.errors import BlindplayError, InputError, unknown
from blindplay.protocols.fields import Between, refuse_counting, refuse_lost_values, shape_of
from blindplay.protocols.identity import SETUP, Identity, examine, identify, members
from blindplay.protocols.inspection import assignments, field_hints, helpers, methods, names_in, reachable, reached
from blindplay.protocols.outside import SharedState
from blindplay.protocols.rule import KNOWLEDGE, Rule
from blindplay.protocols.specs import flag, format_spec, one_of, real, whole

FACTS = {"n": ("n",), "bounds": ("lowest", "highest"), "kind": ("disperses",), "delay": ("delay",)}
RESERVED = {*Rule.__annotations__, "Summary"}


class Definition:
    """What a Rule class declares and what its code touches."""

    def __init__(self, cls: type[Rule]) -> None:
        self.cls, self.name = cls, vars(cls).get("name", cls.__name__)
        self.builtin = cls.__module__.startswith("blindplay.rules.")
        self.summary: type | None = getattr(cls, "Summary", None)
        self.hints = {name: hint for name, hint in field_hints(cls).items() if name not in RESERVED}
        self.summary_hints = field_hints(self.summary) if self.summary else {}
        self.sees = tuple(find_channel(f"channel of {self.name}", channel) for channel in _several(cls.sees))
        declared = [*_several(cls.knows), *(fact for channel in self.sees for fact in channel.needs)]
        self.knows = tuple(dict.fromkeys(map(str, declared)))
        attributes = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
        self.defaults = {
            name: value
            for name, value in attributes.items()
            if name in self.hints or (isinstance(value, int | float | str) and name not in RESERVED and name[0] != "_")
        }
        self.extras = self._check_methods()
        if not self.builtin:
            self._check_fields()

    def __reduce_ex__(self, protocol: Any) -> Any:
        return (define, (self.cls,)) if self.builtin else super().__reduce_ex__(protocol)

    def _check_fields(self) -> None:
        label, known = f"rule {self.name}", [name for fact in self.knows for name in _fields_of(fact)]
        given = ["k", "action", "round", "settled", "asleep", "revised", *known, *{"seat"} & {*self.knows}]
        refuse_lost_values(label, self.cls, given, "blindplay sets that field itself; choose another name")
        refuse_lost_values(label, self.summary, self.summary_hints, "a Summary starts at zero; set it in `read`")
        refuse_counting(label, self.cls, "round")

    def _check_methods(self) -> list[str]:
        """The arguments that `learn` takes after the feedback."""
        if not self.sees:
            raise InputError(f"rule {self.name} declares no channel: add a line such as `sees = OwnPayoff`")
        if self.cls.act is Rule.act:
            raise InputError(f"rule {self.name} has no `act(self, rng)` method")
        if self.cls.__init__ is not Rule.__init__:
            raise InputError(f"rule {self.name} has an __init__, which is never called: use `start(self, rng)`")
        for name in ("start", "act"):
            if len(inspect.signature(getattr(self.cls, name)).parameters) != 2:
                raise InputError(f"rule {self.name}: write `{name}(self, rng)`")
        if self.summary and not (hasattr(self.summary, "read") and all(channel.public for channel in self.sees)):
            raise InputError(f"rule {self.name}: a Summary needs a `read` method, and public channels only")
        if not hasattr(self.cls, "learn"):
            return []
        arguments = list(inspect.signature(self.cls.learn).parameters)[1:]
        feedback, extras = arguments[: len(self.sees)], arguments[len(self.sees) :]
        wanted = ["summary"] * bool(self.summary)
        if len(feedback) < len(self.sees) or "rng" in feedback or extras not in (wanted, [*wanted, "rng"]):
            form = ", ".join(["self", *(channel.name.replace("-", "_") for channel in self.sees), *wanted])
            raise InputError(f"rule {self.name}: write `learn({form})` or `learn({form}, rng)`")
        return extras

    @cached_property
    def played(self) -> list[FunctionType]:
        """The code that runs during play."""
        own = [method for name, method in (methods(self.cls) | helpers(self.cls)).items() if name not in SETUP]
        return reachable([*own, *(methods(self.summary).values() if self.summary else ())])

    @cached_property
    def mentioned(self) -> set[str]:
        return {name for function in self.played for name in names_in(function)}

    @cached_property
    def assigned(self) -> set[str]:
        played = [f for f in self.played if not (self.summary and f in methods(self.summary).values())]
        return set().union(*map(assignments, played))

    @cached_property
    def learning(self) -> list[FunctionType]:
        """The code that runs within `learn`."""
        return reached([self.cls.learn], [self.cls]) if hasattr(self.cls, "learn") else []

    @cached_property
    def learn_assigns(self) -> set[str]:
        return set().union(*map(assignments, self.learning))

    @cached_property
    def rests_on_feedback(self) -> bool:
        """It has one way to rest, takes it only in `learn`, and never changes its action there."""
        flags = self.mentioned & {"settled", "asleep"}
        allowed: dict[Any, set[str]] = {getattr(self.cls, "learn", None): flags}
        allowed |= {self.cls.act: {"action"}, self.cls.start: {"action"}}
        tidy = all(assignments(f) & {"action", *flags} <= allowed.get(f, set()) for f in self.played)
        return len(flags) == 1 and tidy and not self.mentioned & {"learn", "act", "start"}

    @cached_property
    def code_hash(self) -> str:
        return self.code.key()

    @cached_property
    def code(self) -> Identity:
        """Of all that its machine code depends on. Parameters, and what `prepare` sets, are data to a kernel."""
        found = {name: value for base in self.cls.__mro__[-2::-1] for name, value in members(base).items()}
        unused = {*SETUP, *self.defaults} - (self.mentioned & set(SETUP))
        code = {name: value for name, value in found.items() if name not in unused}
        return examine([*self.played, code, self.sees])

    @cached_property
    def identity(self) -> str:
        """Of the whole class. Only the same `prepare`, reading the same things, is sure to set the same values."""
        return self.name + self.code_hash if self.builtin else identify([self.cls, self.cls.prepare])

    def parameters(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options, checked against the annotations."""
        for name in options:
            if name not in self.defaults:
                raise unknown(f"parameter of {self.name}", name, self.defaults)
        values = self.defaults | dict(options)
        return {
            name: None  # left for `prepare` to fill in
            if value is None is self.defaults[name]
            else checked(f"{name} of {self.name}", value, self.hints.get(name, type(self.defaults[name])))
            for name, value in values.items()
        }


_builtin_definition: Callable[[Any], Definition] = cache(Definition)


def define(cls: type[Rule]) -> Definition:
    """A user's class is read anew each time, since a constant or helper that it uses may have been redefined."""
    return _builtin_definition(cls) if cls.__module__.startswith("blindplay.rules.") else Definition(cls)


@dataclass(frozen=True, eq=False)
class Plan:
    """A rule with its parameters."""

    definition: Definition
    options: Mapping[str, Any] = field(default_factory=dict)
    obstacle: str = ""  # why it runs interpreted; empty if it is compiled

    def __post_init__(self) -> None:
        self.definition.parameters(self.options)

    @property
    def name(self) -> str:
        return format_spec(self.definition.name, self.options)

    @property
    def identity(self) -> str:
        """Equal only for plans that play alike, however their parameters were spelled."""
        return identify((self.definition.identity, self.definition.parameters(self.options)))

    def shared_state(self, values: Mapping[str, Any]) -> SharedState:
        return SharedState(f"rule {self.definition.name}", self.definition.cls, self.definition.played, values)

    def state_names(self, values: Mapping[str, Any]) -> set[str]:
        """The fields that differ from agent to agent, given what `resolve` returned."""
        definition = self.definition
        declared = {name for name, hint in definition.hints.items() if hint in (int, float, bool) or shape_of(hint)}
        assigned = {name for name in definition.assigned if isinstance(values.get(name), int | float)}
        return (
            (declared - set(values))
            | (assigned - {"k"})
            | (definition.mentioned & {"settled", "asleep", "revised"})
            | {"action"}
        )

    def resolve(self, k: int, facts: Mapping[str, Any]) -> dict[str, Any]:
        """All that its agents can read: k, the facts that it declares, its parameters, and what `prepare` adds."""
        definition = self.definition
        known = {name: facts[name] for fact in definition.knows for name in _fields_of(fact)}
        rule = definition.cls()
        vars(rule).update(definition.parameters(self.options), k=k, **known)
        try:
            rule.prepare()
        except BlindplayError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"rule {self.name} failed in `prepare`: {explain(error)}") from None
        return vars(rule)


def explain(error: BaseException) -> str:
    """An exception from a rule's code, in the user's terms."""
    if isinstance(error, AttributeError) and isinstance(error.obj, Rule):
        for fact, names in (FACTS | {"seat": ("seat",)}).items():
            if error.name in names:
                return f'it reads self.{error.name} without declaring `knows = "{fact}"`'
    if isinstance(error, IndexError):
        return f"it reads or writes past the end of an array (IndexError: {error})"
    return f"{type(error).__name__}: {error}"


def _fields_of(fact: str) -> tuple[str, ...]:
    return FACTS.get(fact, () if fact in KNOWLEDGE else (fact,))


def _several(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def checked(name: str, value: Any, hint: Any) -> Any:
    if get_origin(hint) in (Union, UnionType):
        return None if value is None else checked(name, value, next(a for a in get_args(hint) if a is not NoneType))
    if get_origin(hint) is Literal:
        return one_of(name, value, get_args(hint))
    hint, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
    limits = next(((note.low, min(note.high, 2**62)) for note in notes if isinstance(note, Between)), ())
    if hint in (int, float):
        return (whole if hint is int else real)(name, value, *limits)
    if hint is bool:
        return flag(name, value)
    if np.ndarray in (hint, type(value), get_origin(getattr(hint, "__value__", hint))):
        return np.array(value, order="C")
    return value

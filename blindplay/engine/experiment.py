"""One game, one population and one set of conditions: all that decides the history of each trial."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from operator import index
from typing import Any, Self

import numpy as np

from blindplay.engine.traits import OPAQUE, Traits, traits_of
from blindplay.protocols.channel import Channel
from blindplay.protocols.definition import Plan, explain
from blindplay.protocols.errors import InputError, unknown
from blindplay.protocols.fields import Ints
from blindplay.protocols.game import Game
from blindplay.protocols.identity import identify
from blindplay.protocols.kinds import is_builtin
from blindplay.protocols.metric import Metric
from blindplay.protocols.outside import SharedState
from blindplay.protocols.restrictions import Restrictions
from blindplay.protocols.specs import format_spec, one_of, parse_spec, real, whole

# Raise it with any change that gives a seed another history, so that stored rows are never mixed with new ones.
HISTORY_VERSION = 2
LARGEST_COPIED = 10**4

_builtin_code = cache(lambda cls: identify([cls.read, cls.blur] if issubclass(cls, Channel) else cls))


@dataclass(frozen=True)
class Stop:
    """`never`; `goal` in a share of the last `window` rounds; `dominant` actions in a share of each agent's; or
    `stable`, when nobody has changed policy for `window` rounds.
    """

    when: str
    share: float = 1.0
    window: int = 1

    @classmethod
    def parse(cls, spec: str) -> Self:
        when, options = parse_spec(spec)
        one_of("stopping condition", when, ("never", "goal", "dominant", "stable"))
        valid = {"never": (), "stable": ("window",)}.get(when, ("share", "window"))
        for key in options.keys() - set(valid):
            raise unknown(f"option of the stopping condition {when!r}", key, valid)
        share = real("share", options.get("share", 0.9 if when == "dominant" else 1.0), 1e-9, 1)
        return cls(
            when, share, whole("window", options.get("window", 1000 if share < 1 or when == "stable" else 1), 1, 10**8)
        )

    @property
    def needed(self) -> int:
        return math.ceil(round(self.share * self.window, 6))

    @property
    def windowed(self) -> bool:
        """Whether the referee must keep the last rounds."""
        return self.when == "dominant" or (self.when == "goal" and self.window > 1)

    def __str__(self) -> str:
        if self.when == "stable":
            return f"stable:window={self.window}"
        return format_spec(self.when, {"share": self.share, "window": self.window} if self.windowed else {})


@dataclass(frozen=True)
class Recording:
    """What to keep beyond one row a trial. It never changes a history."""

    rounds: tuple[int, ...] | range = ()  # ascending, or the multiples of a number; a trial's last is always added
    actions: bool = False  # everyone's action in the marked rounds
    state: tuple[str, ...] = ()  # fields of the agents' state, at the end of each trial

    @property
    def traces(self) -> bool:
        return bool(self.rounds) or self.actions


@dataclass(frozen=True, eq=False)
class Group:
    """The seats that follow one plan and have k actions each."""

    plan: Plan
    k: int
    values: Mapping[str, Any]  # all that these agents can read
    seats: range | Ints

    def split(self, parts: int) -> list[Self]:
        parts = min(parts, len(self.seats))
        return [type(self)(self.plan, self.k, self.values, self.seats[part::parts]) for part in range(parts)]

    @cached_property
    def seat_array(self) -> Any:
        seats = self.seats
        return (
            np.arange(seats.start, seats.stop, seats.step, dtype=np.int32)
            if isinstance(seats, range)
            else np.int32(seats)
        )


@dataclass(frozen=True, eq=False)
class Experiment:
    game: Game
    groups: tuple[Group, ...]
    rule: str  # the name of the population
    rounds: int  # the cap
    stop: Stop
    seed: int
    root: int  # the key that all streams derive from
    restrictions: Restrictions = field(default_factory=Restrictions)
    recording: Recording = field(default_factory=Recording)
    sleeping: bool = True  # skip resting agents; it changes no history
    metrics: tuple[Metric, ...] = ()
    burn_in: int = 0  # rounds that no mean or metric counts
    obstacle: str = ""  # why the game, the channels and the metrics run interpreted; empty if they are compiled
    stepped: bool = False  # the experimenter may force actions

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("traits", "_codes")}

    @property
    def interpreted(self) -> bool:
        return bool(self.obstacle) or any(group.plan.obstacle for group in self.groups)

    @cached_property
    def channels(self) -> tuple[type[Channel], ...]:
        return tuple(dict.fromkeys(channel for group in self.groups for channel in group.plan.definition.sees))

    @cached_property
    def user_classes(self) -> dict[type, str]:
        """The user's own game, channels and metrics, each with what to call it."""
        named: dict[type, str] = {type(self.game): f"game {type(self.game).__name__}"}
        named |= {channel: f"channel {channel.name}" for channel in self.channels}
        named |= {type(metric): f"metric {metric.name}" for metric in self.metrics}
        return {cls: name for cls, name in named.items() if not is_builtin(cls)}

    @cached_property
    def traits(self) -> Traits:
        return traits_of(self.game, self.channels, self.metrics)

    def shared_states(self) -> list[SharedState]:
        """What an interpreted game, channel or metric could change outside itself."""
        owners = self.user_classes.items() if self.obstacle else ()
        return [SharedState(name, cls, self.traits.played, {}) for cls, name in owners]

    def needs(self, *fields: str) -> bool:
        """Whether the referee must keep any of these fields of the play."""
        stops = "stable" in fields and self.stop.when == "stable"
        return stops or bool(self.obstacle) or not self.traits.mentioned.isdisjoint({*fields, *OPAQUE})

    @cached_property
    def _codes(self) -> dict[type, str]:
        return {}

    def code_of(self, cls: type) -> str:
        """The identity of the code of its game, or of one of its channels or metrics."""
        if is_builtin(cls):
            return _builtin_code(cls)
        if cls not in self._codes:
            self._codes[cls] = identify(cls)
        return self._codes[cls]

    @cached_property
    def widths(self) -> dict[type[Channel], Ints]:
        """For each channel whose seats differ in that, the entries of each seat."""
        found = {}
        for channel in (channel for channel in self.channels if channel.entries == "own"):
            try:
                found[channel] = np.array([index(channel.width(self.game, seat)) for seat in range(self.game.n)])
            except Exception as error:
                raise InputError(f"channel {channel.name} failed in `width`: {explain(error)}") from None
            whole(f"the width of channel {channel.name}", found[channel].min(), 0)
        return found

    @property
    def metric_width(self) -> int:
        return sum(metric.width for metric in self.metrics)

    @cached_property
    def restricted(self) -> bool:
        sampled = any(channel.entries == "sample" for channel in self.channels)
        return bool(self.restrictions.active()) or sampled or self.stepped

    def relabels(self, group: Group) -> bool:
        """Whether the group's agents get private labels.

        Each then needs its own copy of public feedback, which takes n x k time a round. A large game spares the
        built-in rules that treat all actions alike: relabelling cannot change the law of their play.
        """
        definition = group.plan.definition
        copies = any(channel.public and channel.entries != "one" for channel in definition.sees)
        indifferent = definition.builtin and definition.cls.symmetric
        spared = copies and indifferent and self.game.n * self.game.k > LARGEST_COPIED
        return self.restrictions.private_labels and not spared

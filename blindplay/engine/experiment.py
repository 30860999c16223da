"""One game, one population and one set of conditions: all that decides the history of each trial."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from blindplay.protocols.definition import Plan
from blindplay.protocols.errors import unknown
from blindplay.protocols.fields import Ints
from blindplay.protocols.game import Game
from blindplay.protocols.metric import Metric
from blindplay.protocols.restrictions import Restrictions
from blindplay.protocols.specs import format_spec, one_of, parse_spec, real, whole

# Raise it with any change that gives a seed another history, so that stored rows are never mixed with new ones.
HISTORY_VERSION = 1
LARGEST_COPIED = 10**4


@dataclass(frozen=True)
class Stop:
    """`never`; `goal` in a share of the last `window` rounds; or `dominant` actions in a share of each agent's."""

    when: str
    share: float = 1.0
    window: int = 1

    @classmethod
    def parse(cls, spec: str) -> Self:
        when, options = parse_spec(spec)
        one_of("stopping condition", when, ("never", "goal", "dominant"))
        valid = () if when == "never" else ("share", "window")
        for key in options.keys() - set(valid):
            raise unknown(f"option of the stopping condition {when!r}", key, valid)
        share = real("share", options.get("share", 0.9 if when == "dominant" else 1.0), 1e-9, 1)
        return cls(when, share, whole("window", options.get("window", 1000 if share < 1 else 1), 1, 10**8))

    @property
    def needed(self) -> int:
        return math.ceil(round(self.share * self.window, 6))

    @property
    def windowed(self) -> bool:
        return self.when == "dominant" or self.window > 1

    def __str__(self) -> str:
        return format_spec(self.when, {"share": self.share, "window": self.window} if self.windowed else {})


@dataclass(frozen=True)
class Recording:
    """What to keep beyond one row a trial. It never changes a history."""

    rounds: tuple[int, ...] = ()  # marked rounds, ascending; the last round of a trial is always added
    actions: bool = False  # everyone's action in the marked rounds
    state: tuple[str, ...] = ()  # fields of the agents' state, at the end of each trial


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

    @property
    def interpreted(self) -> bool:
        return any(group.plan.obstacle for group in self.groups)

    @cached_property
    def restricted(self) -> bool:
        channels = (channel for group in self.groups for channel in group.plan.definition.sees)
        return bool(self.restrictions.active()) or any(channel.entries == "sample" for channel in channels)

    def relabels(self, group: Group) -> bool:
        """Whether the group's agents get private labels.

        Each then needs its own copy of public feedback, which takes n x k time a round. A large game spares the
        built-in rules that are tested to treat all actions alike: relabelling cannot change the law of their play.
        """
        definition = group.plan.definition
        copies = any(channel.public and channel.entries != "one" for channel in definition.sees)
        indifferent = definition.builtin and "labels" not in definition.knows
        spared = copies and indifferent and self.game.n * self.game.k > LARGEST_COPIED
        return self.restrictions.private_labels and not spared

    @cached_property
    def marks(self) -> Ints:
        return np.array([*(mark for mark in self.recording.rounds if mark < self.rounds), self.rounds], np.int64)

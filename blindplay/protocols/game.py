"""What every game provides."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Flags, Floats, Ints
from blindplay.protocols.names import Labels, Names
from blindplay.protocols.play import Play
from blindplay.protocols.specs import whole

MAX_SIZE = 2**30  # seats, actions and counts are stored in 32 bits


class Game(ABC):
    """A game of n agents with at most k actions each.

    `update`, `payoff`, `welfare` and `at_goal` are compiled into the referee. They may use numbers, loops, other
    methods, and the annotated fields of the class. Arrays there support only `len` and a full index, unchecked.
    A field annotated with a shape is scratch space, one per trial; the others are read-only.
    """

    kind: ClassVar[str]
    disperses: ClassVar[bool] = False  # the referee keeps counts, and a trial ends at the goal by default
    allows_absence: ClassVar[bool] = True  # payoffs are defined when an agent has crashed or not yet joined
    goal: ClassVar[str] = "a pure equilibrium"

    name = "game"
    names = Names()
    rounding = np.zeros(1)  # the error that cancelling terms can leave in a payoff, for everyone or per agent
    n: int
    k: int

    def update(self, play: Play) -> None:  # noqa: B027
        """Called once a round, before the three methods below."""

    @abstractmethod
    def payoff(self, play: Play, seat: int, action: int) -> float:
        """What `seat` gets for `action` while the others play as they do."""

    @abstractmethod
    def welfare(self, play: Play) -> float:
        """The sum of the payoffs of those present."""

    @abstractmethod
    def at_goal(self, play: Play) -> bool: ...

    @abstractmethod
    def content(self) -> tuple[Any, ...]:
        """The numbers and arrays that define the payoffs. Names and labels are no part of it."""

    @abstractmethod
    def bounds(self) -> tuple[float, float]:
        """No payoff lies outside these."""

    @abstractmethod
    def best_welfare(self, present: int | None = None) -> float:
        """The greatest welfare of everyone, or of any `present` agents. NaN where that is not one known number."""

    def dominant(self) -> Flags:
        """[seat, action]: whether the action is a best reply to whatever the others do."""
        raise InputError(f"{self.name} has no dominant actions")

    def payoff_channel(self) -> str:
        """The weakest channel from which an agent that knows its payoff function can work out its payoff."""
        return "full-profile"

    @property
    def action_counts(self) -> Ints:
        return np.broadcast_to(np.int64(self.k), self.n)

    def label(self, seat: int, action: int) -> str:
        return self.names.label(seat, action)

    def agent(self, seat: int) -> str:
        return self.names.agent(seat)

    def set_names(self, labels: Labels | None = None, agents: Sequence[str] | None = None, title: str = "") -> Self:
        """Name the actions (one list for everyone, or a list per agent), the agents and the game."""
        self.names = Names.checked(self.action_counts, labels, agents, title)
        return self

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content, which keys the random streams and stored results."""
        digest = hashlib.sha256(self.kind.encode())
        for part in self.content():
            array = np.asarray(part, "<f8") + 0.0  # the sum turns -0.0 into 0.0
            digest.update(repr(array.shape).encode() + array.tobytes())
        return digest.hexdigest()

    def play(self, profile: Sequence[int]) -> Play:
        """The round in which everyone plays `profile`, ready for `payoff`, `welfare` and `at_goal`."""
        if len(profile) != self.n:
            raise InputError(f"a profile of {self.name} has {self.n} actions, not {len(profile)}")
        counts = self.action_counts
        actions = [whole(f"the action of agent {i}", a, 0, int(counts[i]) - 1) for i, a in enumerate(profile)]
        play = Play.of(actions, self.k)
        self.update(play)
        return play

    def payoffs(self, profile: Sequence[int]) -> Floats:
        """Every agent's payoff. Actions count from 0."""
        play = self.play(profile)
        return np.array([self.payoff(play, seat, action) for seat, action in enumerate(profile)], float)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

"""The interface of a learning rule."""

from collections.abc import Callable
from typing import Any, ClassVar

from blindplay.protocols.channel import Channel
from blindplay.protocols.streams import Rng

KNOWLEDGE = {
    "n": "the number of agents, as `self.n`",
    "seat": "its own index among the agents, as `self.seat`",
    "labels": "that all agents number the actions alike",
    "clock": "that all agents count the rounds alike",
    "bounds": "the least and greatest payoff of the game, as `self.lowest` and `self.highest`",
    "payoffs": "its own payoff function, which the `action-payoffs` channel applies for it",
    "kind": "whether it plays a dispersion game, as `self.disperses`",
    "delay": "by how many rounds its feedback is late, as `self.delay`",
}


class Rule:
    """How one agent plays. Subclass it, declare `sees`, and write `act` and `learn`.

    A field with a default is a parameter; one without is the agent's state, and starts at zero.

    `learn(self, ...)` takes one argument for each channel in `sees`. It may then take `summary`, and then `rng`.
    A rule with a public channel may name a `Summary` class, with fields of its own and a method `read` that takes the
    same feedback. It runs once for all agents that got the same feedback, and must depend on nothing else.
    """

    name: ClassVar[str]
    sees: ClassVar[type[Channel] | tuple[type[Channel], ...]] = ()  #: the channel that it hears, or a tuple of them
    knows: ClassVar[str | tuple[str, ...]] = ()  #: what it knows beforehand, such as "n" or "labels"
    source: ClassVar[str] = ""
    columns: ClassVar[bool] = False  #: store each field of all agents together, to play several at once
    symmetric: ClassVar[bool] = False  # built-in only: renumbering the actions cannot change the law of its play
    learn: ClassVar[Callable[..., None]]  #: takes in the feedback on a round

    k: int  #: how many actions it has
    action: int  #: its last action; in `learn`, the action that the feedback is about
    round: int  #: rounds since it joined, from 1; in `learn`, the round that the feedback is about
    settled: bool  #: set it to repeat `self.action` for good, so that the rule is not called again
    asleep: bool  #: set it to repeat `self.action` without `act`, until `learn` clears it
    revised: bool  #: set it when its policy changes, for the stop `stable`; otherwise a change of action counts

    # Present only if declared in `knows`.
    n: int  #: the number of agents, if it knows "n"
    seat: int  #: its own index, if it knows "seat"
    lowest: float  #: the least payoff, if it knows "bounds"
    highest: float  #: the greatest payoff, likewise
    disperses: bool  #: whether this is a dispersion game, if it knows "kind"

    def __init__(self, **parameters: Any) -> None:
        """`Mine(rate=0.5)` stands for the rule with these parameters."""
        vars(self).update(parameters)

    def prepare(self) -> None:
        """Runs once before play, as ordinary Python. What it sets, such as defaults and tables, all agents read."""

    @classmethod
    def objection(cls, game: Any) -> str | None:
        """Why the rule cannot play `game`, if it cannot. This is for the experimenter, and no agent learns of it."""
        return None

    def start(self, rng: Rng) -> None:
        """Set the agent's state for a new trial. Any random draw comes from `rng`."""

    def act(self, rng: Rng) -> int:
        """The action for this round, from 0 to k - 1. Any random draw comes from `rng`."""
        raise NotImplementedError

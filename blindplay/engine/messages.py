"""All that passes between the referee and one team of agents in one trial.

Fused, both sides share one Messages. On actors each side has its own, and `mail` carries the changes across.
"""

from dataclasses import dataclass
from typing import Annotated

from blindplay.engine.readings import Readings
from blindplay.native.settings import Settings
from blindplay.protocols.fields import Indices, Ints

HEAR, ACT = 1, 2  # the bits of an order: what an agent is to do this round


@dataclass(frozen=True)
class MessageSettings(Settings):
    restrictions: bool
    everyone: bool  # nobody ever leaves `who`, so the compiler need not look at it
    revisions: bool


WITH: MessageSettings


class Messages:
    """Agents are numbered within the team. Those not in `who` repeat their actions, and cost nothing."""

    round: int  # the round to play
    count: int
    who: Annotated[Indices, lambda self: self.size]
    keys: Annotated[Ints, lambda self: self.size]  # of the agents' streams

    # From the referee.
    feedback: Readings
    about: int  # under restrictions: the round that the feedback is about, ...
    slot: int  # ... where it lies, ...
    orders: Annotated[Indices, lambda self: self.ordered]  # ... what each agent is to do, ...
    played: Annotated[Indices, lambda self: (self.slots, self.ordered)]  # ... and what it played then

    # From the agents.
    choices: Annotated[Ints, lambda self: self.size]  # in the order of `who`
    revised: bool  # one of them changed its policy
    dozed_count: int
    dozed: Annotated[Indices, lambda self: self.sleepers]  # those who just left `who`, to be woken on a change

    def awake(self) -> int:
        return len(self.who) if WITH.everyone else self.count

    def agent(self, place: int) -> int:
        return place if WITH.everyone else self.who[place]

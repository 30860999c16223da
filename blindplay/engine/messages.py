"""All that passes between the referee and one team of agents in one trial.

Fused, both sides share one Messages. On actors each side has its own, and `mail` carries the changes across.
"""

from typing import Annotated, Any

from numpy.typing import NDArray

from blindplay.engine.referee import NOISE, SAMPLE, Referee
from blindplay.native.primitives import line
from blindplay.protocols.channels import Channel
from blindplay.protocols.fields import Indices, Ints
from blindplay.protocols.streams import Rng, derive, permute, scale, skip

REST, ACT, LEARN = 0, 1, 2  # what an agent is to do this round; LEARN includes acting

# Constants that each Layout sets; the first line is from the Channel.
READ, BLUR, SALT, PUBLIC, CAPPABLE, NAMES_ACTIONS = Channel.read, Channel.blur, 0, False, False, False
SCALAR = PER_ACTION = SAMPLED = MORE = RESTRICTED = EVERYONE = False


class Readings:
    """The readings of one channel: by slot (for late feedback), by agent unless all share one, and by entry."""

    values: Annotated[NDArray[Any], lambda self: (self.slots, self.copies) + (self.width,) * (not self.SCALAR)]
    told: Annotated[NDArray[Any], lambda self: self.sleepers]  # the entry on its own action that a sleeper last heard
    deck: Annotated[Indices, lambda self: self.k * self.SAMPLED]  # each action's displacement, zero between samples
    width: int
    shared: bool  # under restrictions, whether a public channel is still the same for all
    next: "Readings"

    def read(self, slot: int, agent: int) -> tuple[Any, ...]:
        copy = 0 if PUBLIC and (not RESTRICTED or self.shared) else agent
        if SCALAR:  # noqa: SIM108 (the two have different types)
            value = self.values[slot, copy]
        else:
            value = line(self.values, slot, copy)
        if MORE:
            return (value,) + self.next.read(slot, agent)  # noqa: RUF005
        return (value,)

    def write(self, referee: Referee, slot: int, agent: int, seat: int, shared: bool) -> None:
        """Called once a round with `shared`, and once for each agent without."""
        if shared == (PUBLIC and (not RESTRICTED or self.shared)):
            if RESTRICTED:
                self.write_restricted(referee, slot, agent, seat)
            elif SCALAR:
                self.values[0, agent] = READ(referee.game, referee.play, seat, 0)
            else:
                for index in range(self.width):
                    self.values[0, agent, index] = READ(referee.game, referee.play, seat, index)
        if MORE:
            self.next.write(referee, slot, agent, seat, shared)

    def write_restricted(self, referee: Referee, slot: int, agent: int, seat: int) -> None:
        k, about = referee.sizes[seat], referee.play.round - 1
        noise = Rng(skip(referee.key(NOISE + SALT, seat), about))
        sample, labels, private = (
            derive(referee.key(SAMPLE, seat), about),
            referee.labels(seat),
            referee.relabelled[seat],
        )
        for index in range(self.width):
            source = index
            if SAMPLED:  # one step of a Fisher-Yates shuffle
                pick = index + scale(derive(sample, index), k - index)
                source = pick + self.deck[pick]
                self.deck[pick] = index + self.deck[index] - pick
            if PER_ACTION and private:
                source = permute(labels, index, k, False)
            value = READ(referee.game, referee.play, seat, source)
            if NAMES_ACTIONS and private and 0 <= value < k:
                value = permute(labels, value, k, True)
            if referee.noise > 0:
                value = BLUR(value, referee.noise, k, noise)
            if CAPPABLE and referee.count_cap > 0:
                value = min(value, referee.count_cap)
            if SCALAR:
                self.values[slot, agent] = value
            else:
                self.values[slot, agent, index] = value
        if SAMPLED:
            for index in range(self.width):
                self.deck[index + scale(derive(sample, index), k - index)] = 0

    def remember(self, agent: int, action: int) -> None:
        if SCALAR:
            self.told[agent] = self.values[0, 0 if PUBLIC else agent]
        else:
            self.told[agent] = self.values[0, 0 if PUBLIC else agent, action]
        if MORE:
            self.next.remember(agent, action)

    def changed(self, referee: Referee, agent: int, seat: int) -> bool:
        """Whether the feedback on a sleeper's own action would differ from what it last heard."""
        differs = READ(referee.game, referee.play, seat, referee.play.actions[seat]) != self.told[agent]
        if MORE:
            differs |= self.next.changed(referee, agent, seat)
        return differs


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
    orders: Annotated[Indices, lambda self: self.size * self.RESTRICTED]  # ... what each agent is to do, ...
    played: Annotated[Indices, lambda self: (self.slots, self.size * self.RESTRICTED)]  # ... and what it played then

    # From the agents.
    choices: Annotated[Ints, lambda self: self.size]  # in the order of `who`
    dozed_count: int
    dozed: Annotated[Indices, lambda self: self.sleepers]  # those who just left `who`, to be woken on a change

    # If nobody ever leaves `who`, the compiler need not look at it.
    def awake(self) -> int:
        return len(self.who) if EVERYONE else self.count

    def agent(self, place: int) -> int:
        return place if EVERYONE else self.who[place]

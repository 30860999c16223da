"""The feedback of one team on one channel: how the referee works it out, and where agents read it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from numpy.typing import NDArray

from blindplay.engine.referee import NOISE, SAMPLE, Referee
from blindplay.native.primitives import line
from blindplay.native.settings import Settings
from blindplay.protocols.fields import Indices, Ints
from blindplay.protocols.streams import Rng, derive, mix, scale, skip


@dataclass(frozen=True)
class ChannelSettings(Settings):
    restrictions: bool
    more: bool  # the readings of another channel follow
    dtype: str
    public: bool
    scalar: bool  # a reading is one value, ...
    per_action: bool  # ... has an entry for each action, ...
    sampled: bool  # ... for each of a few random actions, ...
    ragged: bool  # ... or as many as its seat has

    # Only the referee's side has these.
    code: str = ""  # the identity of a user's channel
    read: Callable[..., Any] = None  # type: ignore[assignment]
    blur: Callable[..., Any] = None  # type: ignore[assignment]
    salt: int = 0
    cappable: bool = False
    names_actions: bool = False


WITH: ChannelSettings


class Readings:
    """Values lie by slot (for late feedback), by agent unless all share one, and by entry.

    Ragged readings lie end to end, as if they were one agent's.
    """

    values: Annotated[NDArray[Any], lambda self: (self.slots, self.copies, *self.entries)]
    told: Annotated[NDArray[Any], lambda self: self.sleepers]  # the entry on its own action that a sleeper last heard
    deck: Annotated[Indices, lambda self: self.deck_size]  # each action's displacement, zero between samples
    width: int
    starts: Ints  # if ragged: where each agent's entries begin, and where the last one's end
    shared: bool  # under restrictions, whether a public channel is still the same for all
    noise: float
    next: "Readings"

    def is_shared(self) -> bool:
        return WITH.public and (not WITH.restrictions or self.shared)

    def read(self, slot: int, agent: int) -> tuple[Any, ...]:
        copy = 0 if self.is_shared() else agent
        if WITH.scalar:
            value = self.values[slot, copy]
        elif WITH.ragged:
            value = line(self.values, slot, 0, self.starts[agent], self.starts[agent + 1] - self.starts[agent])
        else:
            value = line(self.values, slot, copy, 0, self.width)
        if WITH.more:
            return (value,) + self.next.read(slot, agent)  # noqa: RUF005
        return (value,)

    def write(self, referee: Referee, slot: int, agent: int, seat: int, shared: bool) -> None:
        """Called once a round with `shared`, and once for each agent without."""
        if shared == self.is_shared():
            if WITH.scalar:
                self.values[slot, agent] = self.entry(referee, seat, 0, 0)
            elif WITH.ragged:
                self.write_entries(
                    referee, slot, 0, seat, self.starts[agent], self.starts[agent + 1] - self.starts[agent]
                )
            else:
                self.write_entries(referee, slot, agent, seat, 0, self.width)
        if WITH.more:
            self.next.write(referee, slot, agent, seat, shared)

    def write_entries(self, referee: Referee, slot: int, copy: int, seat: int, start: int, width: int) -> None:
        """As `entry` for each, but one step at a time, in loops that are simple enough for vector instructions."""
        if WITH.sampled:
            self.write_sample(referee, slot, copy, seat)
        elif WITH.restrictions and WITH.per_action and referee.relabelled[seat]:
            for index in range(width):
                self.values[slot, copy, index] = self.truth(referee, seat, referee.relabel(seat, index, False))
        else:
            for index in range(width):
                self.values[slot, copy, start + index] = self.truth(referee, seat, index)
        if WITH.restrictions:
            noise, k, cap = self.noise, referee.sizes[seat], referee.count_cap
            if noise > 0:
                key = self.noise_key(referee, seat)
                for index in range(width):
                    value = self.values[slot, copy, start + index]
                    self.values[slot, copy, start + index] = WITH.blur(value, noise, k, Rng(skip(key, index)))
            if WITH.cappable and cap > 0:
                for index in range(start, start + width):
                    self.values[slot, copy, index] = min(self.values[slot, copy, index], cap)

    def write_sample(self, referee: Referee, slot: int, agent: int, seat: int) -> None:
        k, key = referee.sizes[seat], derive(referee.key(SAMPLE, seat), referee.play.round)
        for index in range(self.width):  # the first steps of a Fisher-Yates shuffle
            pick = index + scale(derive(key, index), k - index)
            source = pick + self.deck[pick]
            self.deck[pick] = index + self.deck[index] - pick
            self.values[slot, agent, index] = self.truth(referee, seat, source)
        for index in range(self.width):
            self.deck[index + scale(derive(key, index), k - index)] = 0

    def truth(self, referee: Referee, seat: int, source: int) -> Any:
        """The channel's entry `source`, in the agent's own labels."""
        value = WITH.read(referee.game, referee.shown(), seat, source)
        if WITH.restrictions and WITH.names_actions and referee.relabelled[seat] and 0 <= value < referee.sizes[seat]:
            value = referee.relabel(seat, value, True)
        return value

    def noise_key(self, referee: Referee, seat: int) -> int:
        """Each entry has a stream of its own under this key, so that one can be read without the others."""
        key = skip(referee.key(NOISE + WITH.salt, seat), referee.play.round)
        return key if WITH.scalar else mix(key)

    def entry(self, referee: Referee, seat: int, index: int, source: int) -> Any:
        """What `seat` hears as its entry `index`, which is the channel's entry `source`."""
        value = self.truth(referee, seat, source)
        if WITH.restrictions:
            if self.noise > 0:
                rng = Rng(skip(self.noise_key(referee, seat), index))
                value = WITH.blur(value, self.noise, referee.sizes[seat], rng)
            if WITH.cappable and referee.count_cap > 0:
                value = min(value, referee.count_cap)
        return value

    def remember(self, agent: int, action: int) -> None:
        copy = 0 if self.is_shared() else agent
        if WITH.scalar:
            self.told[agent] = self.values[0, copy]
        else:
            self.told[agent] = self.values[0, copy, action]
        if WITH.more:
            self.next.remember(agent, action)

    def changed(self, referee: Referee, agent: int, seat: int) -> bool:
        """Whether the feedback on a sleeper's own action would differ from what it last heard."""
        source = 0 if WITH.scalar else referee.play.actions[seat]
        index = referee.executed[seat] if WITH.restrictions and not WITH.scalar else source
        differs = self.entry(referee, seat, index, source) != self.told[agent]
        if WITH.more:
            differs |= self.next.changed(referee, agent, seat)
        return differs

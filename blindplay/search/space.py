"""What the automata of one search can hear, and what they can do."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from blindplay.channels.counts import AllCounts, Collided, OwnCount, Singles
from blindplay.protocols.channel import Channel, find_channel
from blindplay.protocols.errors import InputError
from blindplay.protocols.game import Game
from blindplay.protocols.kinds import is_builtin
from blindplay.protocols.loading import load_class, split_file_spec
from blindplay.protocols.restrictions import Restrictions
from blindplay.protocols.specs import listed, whole
from blindplay.search.automaton import MOVES, Move

MOST_SYMBOLS = 64


class Reading(NamedTuple):
    """One channel, as an automaton hears it: a value from `low` to `high`, on its own action if each has one."""

    channel: type[Channel]
    low: int  # 1 for a count that includes the agent
    high: int
    file: str = ""  # that a user's channel came from

    @property
    def argument(self) -> str:
        name = self.channel.name.replace("-", "_")
        return name if is_builtin(self.channel) else f"heard_{self.channel.__name__.lower()}"

    @property
    def per_action(self) -> bool:
        return self.channel.entries == "action"

    @property
    def variable(self) -> str:
        return f"{self.argument}_here" if self.per_action else self.argument

    def words(self, value: int) -> str:
        if self.channel.dtype == "bool":
            return "not " * (not value) + self.channel.name
        return f"{self.channel.name} {value}" + "+" * (self.channel.cappable and value == self.high)

    def test(self, value: int) -> str:
        if self.channel.dtype == "bool":
            return "not " * (not value) + self.variable
        return f"{self.variable} {'>=' if value == self.high else '<=' if value == self.low else '=='} {value}"


def readings(channels: Any, game: Game, count_cap: int) -> tuple[Reading, ...]:
    """`channels` is a name, a class or `file.py:Name`; or several of these, in a list or joined by `+`."""
    named = [part for one in listed(channels) for part in (one.split("+") if isinstance(one, str) else [one])]
    found = tuple(_reading(one, game, count_cap) for one in named)
    if not found or len({one.argument for one in found}) < len(found):
        raise InputError("search needs one or more different channels, as in collided or collided+mdo-bit")
    return found


def _reading(spec: Any, game: Game, count_cap: int) -> Reading:
    if (file := split_file_spec(spec)) and file.options:
        raise InputError(f"a channel takes no options, but {spec} has some")
    given = load_class(file.file, file.name, Channel) if file else spec.strip() if isinstance(spec, str) else spec
    channel = find_channel("channel", given)
    size = channel.alphabet(game) if channel.entries in ("one", "action") and not channel.names_actions else None
    if size is None:
        raise InputError(
            "search needs a channel that gives one of finitely many values, or one for each action, and "
            f"{channel.name} does not; try collided, mdo-bit, own-count, singles or all-counts"
        )
    high = whole(f"the alphabet of {channel.name}", size, 1) - 1
    high = min(high, count_cap) if channel.cappable and count_cap else high
    return Reading(channel, int(channel in (OwnCount, AllCounts)), high, file.file if file else "")


@dataclass(frozen=True)
class Space:
    readings: tuple[Reading, ...]
    states: int
    restrictions: Restrictions

    def __post_init__(self) -> None:
        if (size := math.prod(one.high - one.low + 1 for one in self.readings)) > MOST_SYMBOLS:
            raise InputError(
                f"an agent could hear {size:,} different things, and search takes at most {MOST_SYMBOLS}; "
                "count_cap makes counts coarser"
            )

    @cached_property
    def symbols(self) -> list[tuple[int, ...]]:
        """Each has a value for each channel."""
        return list(product(*(range(one.low, one.high + 1) for one in self.readings)))

    @cached_property
    def words(self) -> list[str]:
        return [", ".join(map(Reading.words, self.readings, symbol)) for symbol in self.symbols]

    def collisions(self) -> list[bool] | None:
        """For each symbol, whether the agent collided, if these channels tell that."""
        for at, one in enumerate(self.readings):
            if one.channel in (Collided, Singles) or (one.channel in (OwnCount, AllCounts) and one.high > 1):
                alone = int(one.channel is not Collided)
                return [symbol[at] != alone for symbol in self.symbols]
        return None

    @cached_property
    def moves(self) -> dict[str, Move]:
        limits = self.restrictions
        has = {"": True, "labels": "labels" not in limits.withheld(), "lag": bool(limits.delay or limits.tremble)}
        moves = {name: move for name, move in MOVES.items() if has[move.needs]}
        for one in self.readings:
            for value in range((one.high + 1) * one.per_action):
                code = f"seek({one.argument}, {value}, {one.high}, self.choice, rng)"
                moves[f"to {one.words(value)}"] = Move(code, "draw among the actions with that entry, if there are any")
        return moves

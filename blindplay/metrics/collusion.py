"""Metrics of where play ends up, by which collusion is judged."""

import math
from typing import Annotated, Any

from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Between, Floats, Ints
from blindplay.protocols.metric import Metric
from blindplay.protocols.play import Play
from blindplay.protocols.streams import skip

SPAN = 60  # rounds that must repeat, so the longest cycle that is found has half as many


class CycleLength(Metric):
    """The length of the cycle that play last went round for 60 rounds, within the last `window` rounds.

    It is 1 if the actions stayed the same, and 0 if no cycle of up to 30 rounds lasted so long.
    """

    name = "cycle-length"
    window: Annotated[int, Between(1, 10**6)] = 1000
    profiles: Annotated[Ints, lambda self: self.window]  # a ring of their hashes
    slot: int

    def prepare(self, game: Any) -> None:
        if self.window < SPAN:
            raise InputError(f"a cycle must last {SPAN} rounds, so {self.name} needs a window of at least that many")

    def update(self, game: Any, play: Play) -> None:
        self.note(play)

    def note(self, play: Play) -> None:
        code = 0
        for seat in range(self.n):
            code = skip(play.actions[seat], code)
        self.slot = self.slot + 1 if self.slot + 1 < self.window else 0
        self.profiles[self.slot] = code

    def back(self, rounds: int) -> int:
        """The slot of so many rounds ago."""
        return self.slot - rounds + (self.window if rounds > self.slot else 0)

    def last_cycle(self) -> tuple[int, int]:
        """Its length, and how many rounds ago play left it."""
        for end in range(min(self.rounds, self.window) - SPAN + 1):
            for length in range(1, SPAN // 2 + 1):
                ago, last = end, end + SPAN - length
                while ago < last and self.profiles[self.back(ago)] == self.profiles[self.back(ago + length)]:
                    ago += 1
                if ago == last:
                    return length, end
        return 0, 0

    def value(self, game: Any, play: Play) -> float:
        return self.last_cycle()[0]


class ProfitGain(CycleLength):
    """The firms' mean profit over the last `window` rounds, on a scale from Nash (0) to monopoly (1).

    With `cycle=true` it is taken on the cycle that cycle-length finds, if any, and so leaves exploring moves out.
    """

    name, higher_is_better = "profit-gain", True
    cycle: bool = False
    profits: Annotated[Floats, lambda self: self.window]

    def prepare(self, game: Any) -> None:
        if not (hasattr(game, "nash_profit") and hasattr(game, "monopoly_profit")):
            raise InputError(f"profit-gain needs a nash_profit and a monopoly_profit, as in pricing, not {game.name}")
        if self.cycle:
            super().prepare(game)
        self.nash, self.range = float(game.nash_profit), float(game.monopoly_profit - game.nash_profit)

    def update(self, game: Any, play: Play) -> None:
        self.note(play)
        self.profits[self.slot] = game.welfare(play) if play.everyone else math.nan  # the scale is for all n firms

    def value(self, game: Any, play: Play) -> float:
        length, end = self.last_cycle() if self.cycle else (0, 0)
        length, total = length or min(self.rounds, self.window), 0.0
        for ago in range(end, end + length):
            total += self.profits[self.back(ago)]
        return (total / (length * self.n) - self.nash) / self.range

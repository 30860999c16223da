"""Metrics of how much an agent could gain by playing otherwise, which is zero at an equilibrium."""

import math
from typing import Annotated, Any

import numpy as np

from blindplay.games.tables import payoff_table, table_size
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Floats, IntPerAgent, Ints
from blindplay.protocols.metric import Metric
from blindplay.protocols.play import Play

LARGEST_TABLE = 2**20


class Deviations(Metric):
    """For each agent and action: what it would have gained, had it played that action in place of its own."""

    higher_is_better = False
    sizes: Ints  # each agent's number of actions
    played: IntPerAgent
    gains: Annotated[Floats, lambda self: (self.n, self.cases, self.k)]  # a case for each own action, or one for all

    def prepare(self, game: Any) -> None:
        self.sizes, self.cases = np.array(game.action_counts), 1

    def update(self, game: Any, play: Play) -> None:
        for seat in range(self.n):
            own = play.actions[seat]
            if own < self.k:
                self.played[seat] += 1
                earned, case = game.payoff(play, seat, own), min(own, self.cases - 1)
                for action in range(self.sizes[seat]):
                    self.gains[seat, case, action] += game.payoff(play, seat, action) - earned

    def regret(self, seat: int) -> float:
        total = 0.0
        for case in range(self.cases):
            best = -math.inf
            for action in range(self.sizes[seat]):
                best = max(best, self.gains[seat, case, action])
            total += best
        return total / self.played[seat] if self.played[seat] else math.nan


class ExternalRegret(Deviations):
    """How much more each agent would have earned a round with its best fixed action, while the others did as they did.

    It uses expected payoffs, and is negative if the agent did better than any fixed action.
    """

    name, entries = "external-regret", "agent"

    def value(self, game: Any, play: Play, seat: int) -> float:
        return self.regret(seat)


class CoarseGap(Deviations):
    """The distance of the outcomes played from a coarse correlated equilibrium.

    It is the most that any agent would have gained a round by one fixed action, or 0.
    """

    name = "coarse-gap"

    def value(self, game: Any, play: Play) -> float:
        gap = 0.0
        for seat in range(self.n):
            if self.played[seat]:
                gap = max(gap, self.regret(seat))
        return gap


class CorrelatedGap(CoarseGap):
    """The distance of the outcomes played from a correlated equilibrium.

    It is the most that any agent would have gained a round by replacing each of its actions with another.
    """

    name = "correlated-gap"

    def prepare(self, game: Any) -> None:
        super().prepare(game)
        self.cases = self.k


class NashGap(Metric):
    """The distance of the agents' action frequencies from a Nash equilibrium.

    If all drew independently from their own frequencies, it is the most that any of them could gain by a best reply.
    It needs the game's table, of at most 2^20 payoffs, and is missing if an agent was ever absent.
    """

    name, higher_is_better = "nash-gap", False
    table: Floats  # [outcome, seat]
    sizes: Ints
    chosen: Annotated[Floats, lambda self: (self.n, self.k + 1)]
    replies: Annotated[Floats, lambda self: (self.n, self.k)]
    profile: IntPerAgent

    def prepare(self, game: Any) -> None:
        if table_size(game) > LARGEST_TABLE:
            raise InputError(f"nash-gap goes through every outcome, and {game.name} has too many; coarse-gap does not")
        self.table, self.sizes = payoff_table(game).reshape(-1, self.n), np.array(game.action_counts)

    def update(self, game: Any, play: Play) -> None:
        for seat in range(self.n):
            self.chosen[seat, play.actions[seat]] += 1

    def value(self, game: Any, play: Play) -> float:
        for seat in range(self.n):
            if self.chosen[seat, self.k]:
                return math.nan
        self.find_replies()
        gap = 0.0
        for seat in range(self.n):
            best, earned = -math.inf, 0.0
            for action in range(self.sizes[seat]):
                best = max(best, self.replies[seat, action])
                earned += self.replies[seat, action] * self.chosen[seat, action] / self.rounds
            gap = max(gap, best - earned)
        return gap

    def find_replies(self) -> None:
        """What each action of each agent pays against the others' frequencies."""
        for seat in range(self.n):
            for action in range(self.k):
                self.replies[seat, action] = 0.0
        for outcome in range(len(self.table)):
            rest = outcome
            for seat in range(self.n - 1, -1, -1):
                rest, self.profile[seat] = rest // self.sizes[seat], rest % self.sizes[seat]
            for seat in range(self.n):
                chance = 1.0
                for other in range(self.n):
                    chance *= 1.0 if other == seat else self.chosen[other, self.profile[other]] / self.rounds
                self.replies[seat, self.profile[seat]] += chance * self.table[outcome, seat]

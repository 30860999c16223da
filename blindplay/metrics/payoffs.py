"""Metrics of what agents earn."""

import math
from typing import Any

from blindplay.protocols.fields import IntPerAgent, PerAgent
from blindplay.protocols.metric import Metric
from blindplay.protocols.play import Play


class Earnings(Metric):
    """Adds up what each agent earns."""

    higher_is_better = True
    earned: PerAgent
    played: IntPerAgent

    def amount(self, game: Any, play: Play, seat: int) -> float:
        return game.payoff(play, seat, play.actions[seat])

    def update(self, game: Any, play: Play) -> None:
        for seat in range(self.n):
            if play.actions[seat] < self.k:
                self.earned[seat] += self.amount(game, play, seat)
                self.played[seat] += 1

    def mean(self, seat: int) -> float:
        return self.earned[seat] / self.played[seat] if self.played[seat] else math.nan


class Payoff(Earnings):
    """Each agent's expected payoff, averaged over the rounds in which it was present."""

    name, entries = "payoff", "agent"

    def value(self, game: Any, play: Play, seat: int) -> float:
        return self.mean(seat)


class RealisedPayoff(Payoff):
    """Each agent's payoff as it was drawn, averaged over the rounds in which it was present."""

    name = "realised-payoff"

    def amount(self, game: Any, play: Play, seat: int) -> float:
        return game.paid(play, seat, play.actions[seat])


class Fairness(Earnings):
    """Jain's index of the agents' mean payoffs: 1 if all are equal, and 1/n if one agent has everything.

    It is the square of their sum, over n times the sum of their squares. It is missing if their signs differ.
    """

    name = "fairness"

    def value(self, game: Any, play: Play) -> float:
        count, total, size, squares = 0, 0.0, 0.0, 0.0
        for seat in range(self.n):
            if self.played[seat]:
                mean = self.mean(seat)
                count, total, size, squares = count + 1, total + mean, size + abs(mean), squares + mean * mean
        if size > abs(total):
            return math.nan
        return total * total / (count * squares) if squares else 1.0

"""Metrics of what agents play."""

from typing import Any

from blindplay.protocols.fields import IntPerAction, IntPerAgent
from blindplay.protocols.metric import Metric
from blindplay.protocols.play import Play


class ActionFrequencies(Metric):
    """For each action, its share of all the moves that were made."""

    name, entries = "action-frequencies", "action"
    chosen: IntPerAction
    moves: int

    def update(self, game: Any, play: Play) -> None:
        self.moves += play.present()
        for action in range(self.k):
            self.chosen[action] += play.counts[action]

    def value(self, game: Any, play: Play, action: int) -> float:
        return self.chosen[action] / self.moves


class Switches(Metric):
    """How many times each agent changed its action from one counted round to the next."""

    name, entries, higher_is_better = "switches", "agent", False
    last: IntPerAgent
    switches: IntPerAgent

    def update(self, game: Any, play: Play) -> None:
        for seat in range(self.n):
            old, new = self.last[seat], play.actions[seat]
            self.switches[seat] += self.rounds > 1 and old != new and max(old, new) < self.k
            self.last[seat] = new

    def value(self, game: Any, play: Play, seat: int) -> float:
        return self.switches[seat]


class PeakLoad(Metric):
    """The number of agents on the fullest action, averaged over rounds."""

    name, higher_is_better = "peak-load", False
    total: int

    def update(self, game: Any, play: Play) -> None:
        peak = 0
        for action in range(self.k):
            peak = max(peak, play.counts[action])
        self.total += peak

    def value(self, game: Any, play: Play) -> float:
        return self.total / self.rounds
